"""Whole commands: how soon they answer a mistake, and their time and memory at one and ten times the size.

python benchmarks/scaling.py DATA [startup] [scaling]
"""

import compileall
import os
import random
import sys
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from commands import run, write
from common import draw, read_rows, record
from openpyxl import Workbook

import hf_fewshot


def startup(_: Path) -> dict[str, Any]:
    compileall.compile_dir(hf_fewshot.__path__[0], quiet=1)  # as pip does on installing
    write("broken.csv", [("text", "label"), ("a", "x"), ("b", "c", "y")])
    (book := Workbook()).worksheets[0].append(["text", "label"])
    book.save("empty.xlsx")
    commands = [
        "--help",
        "classify --wrong",
        "fit broken.csv -o x",
        "fit empty.xlsx -o x",
        "predict nowhere broken.csv",
    ]
    results = {}
    for command in commands:
        runs = [run(*command.split()) for _ in range(7)]
        if {status for _, status, _ in runs} != {0 if command == "--help" else 2}:
            sys.exit(runs[0][2])
        results[f"hf-fewshot {command}"] = {"seconds": {"mean": median(it["seconds"]["mean"] for it, *_ in runs)}}
    return results


def scaling(data: Path) -> dict[str, Any]:
    def succeed(*arguments: str) -> dict[str, Any]:
        figures, status, notes = run(*arguments)
        return sys.exit(notes) if status else figures

    def label(task: str, size: int) -> dict[str, Any]:
        write("texts.csv", [["text"], *([row["text"]] for row in islice(cycle(rows[task]), size))])
        return succeed("predict", task, "texts.csv", "-o", "labelled.csv")

    def fit(size: int, classes: int) -> dict[str, Any]:
        # Each real class is cut into parts, for as many classes as are wanted.
        examples = sorted(islice(cycle(rows["banking77"]), size), key=lambda row: row["label"])
        write(
            "examples.csv", [("text", "label"), *((row["text"], i * classes // size) for i, row in enumerate(examples))]
        )
        return succeed("fit", "examples.csv", "-o", "saved")

    rows = {}
    for task in ("banking77", "enron_spam"):
        rows[task] = read_rows(data / "tasks" / task / "train.jsonl.gz")
        random.Random(0).shuffle(rows[task])
        rows[task] = rows[task][: 10_000 if task == "banking77" else 500]  # so that both sizes have the same texts
        write(
            "examples.csv", [("text", "label"), *((it["text"], it["label"]) for it in draw(rows[task], lambda _: 8, 0))]
        )
        succeed("fit", "examples.csv", "-o", task)
    jobs = {
        "10,000 short texts to label": lambda factor: label("banking77", 10_000 * factor),
        "500 long texts to label": lambda factor: label("enron_spam", 500 * factor),
        "100 classes of 8 examples": lambda factor: fit(800 * factor, 100 * factor),
        "10,000 examples of 1,000 classes": lambda factor: fit(10_000 * factor, 1000),
    }
    results = {}
    for name, job in jobs.items():
        small, large = job(1), job(10)
        time_ratio, memory_ratio = ({"mean": large[key]["mean"] / small[key]["mean"]} for key in small)
        results[name] = {"small": small, "large": large, "time_ratio": time_ratio, "memory_ratio": memory_ratio}
        print(name, results[name], flush=True)
    return results


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in sys.argv[2:] or ["startup", "scaling"]:
            record(part, {"results": {"startup": startup, "scaling": scaling}[part](folder)})
