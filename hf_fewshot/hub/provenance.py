"""What a result or a trained model was made with."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]


def provenance() -> dict[str, Any]:
    return {
        "commit": _commit(),
        "hardware": f"{os.cpu_count()} {platform.machine()} CPU cores",
        "versions": {package: version(package) for package in ("hf-fewshot", "torch", "transformers", "peft")},
    }


def _commit() -> str | None:
    """The commit of a checkout. An installed package has none, whatever repository its folder lies in."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=_PACKAGE, text=True).strip()

    if not (_PACKAGE.parent / ".git").exists():
        return None
    try:
        return git("rev-parse", "--short", "HEAD") + ("-dirty" if git("status", "--porcelain", ".") else "")
    except (OSError, subprocess.CalledProcessError):
        return None
