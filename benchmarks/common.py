"""What the benchmark scripts share: reading tasks, drawing examples and recording results."""

import gzip
import json
import os
import platform
import random
import subprocess
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def draw(rows: Sequence[Row], shots: Callable[[int], int], seed: int) -> list[Row]:
    """`shots(index)` rows of each class, with the classes in sorted order."""
    generator, drawn = random.Random(seed), []
    for index, label in enumerate(sorted({row["label"] for row in rows})):
        members = [row for row in rows if row["label"] == label]
        drawn += generator.sample(members, min(shots(index), len(members)))
    return drawn


def summary(values: Sequence[float]) -> dict[str, float]:
    """The mean, and half the width of its 95% interval."""
    margin = stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5
    return {"mean": round(float(np.mean(values)), 2), "interval": round(float(margin), 2)}


def record(name: str, results: dict[str, Any]) -> None:
    folder = Path(__file__).parent
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=folder, text=True).strip()
    setting = {
        "commit": commit,
        "hardware": f"{os.cpu_count()} {platform.machine()} CPU cores",
        "versions": {package: version(package) for package in ("torch", "transformers", "peft")},
    }
    text = json.dumps(setting | results, indent=2)
    (folder / "results").mkdir(exist_ok=True)
    (folder / "results" / f"{name}.json").write_text(text + "\n")
    print(text)
