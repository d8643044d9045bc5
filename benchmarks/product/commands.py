"""Run the command line on made-up files, and measure the whole process."""

import csv
import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

CAPS = {"RLIMIT_DATA": 2**30, "RLIMIT_CPU": 30}

# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURE = """
import json, resource, subprocess, sys, time
for name, limit in json.loads(sys.argv[1]).items():
    resource.setrlimit(getattr(resource, name), (limit, limit))
start = time.perf_counter()
status = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL).returncode
print(json.dumps([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, status]))
"""


def run(*arguments: str, capped: bool = False) -> tuple[dict[str, Any], int, str]:
    """The figures, exit status and notes of one command."""
    command = [sys.executable, "-c", _MEASURE, json.dumps(CAPS if capped else {}), sys.executable, "-m", "hf_fewshot"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    seconds, peak, status = json.loads(done.stdout)
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return {"seconds": {"mean": seconds}, "peak_gb": {"mean": gigabytes}}, status, done.stderr


def write(name: str, rows: Iterable[Iterable[object]], encoding: str = "utf-8", delimiter: str = ",") -> None:
    with Path(name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
