"""Whole commands: how soon they answer a mistake, and their time and memory at one and ten times the size.

python -m benchmarks.product.scaling DATA [startup] [rows] [examples]
"""

import compileall
import os
import random
import sys
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from openpyxl import Workbook

import hf_fewshot
from benchmarks.common import MODEL, Row, draw, read_rows, record, scratch_folder
from benchmarks.product.commands import run, write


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


def rows(data: Path) -> dict[str, Any]:
    """Both sizes have the same texts, each with its row's number so that none is a repeat."""

    def label(task: str, size: int, factor: int) -> dict[str, Any]:
        own = _shuffled(data, task)[:size]
        write("examples.csv", [("text", "label"), *((it["text"], it["label"]) for it in draw(own, lambda _: 1, 0))])
        numbered = enumerate(islice(cycle(own), size * factor), 100_000)
        write("texts.csv", [["text"], *([f"{number} {row['text']}"] for number, row in numbered)])
        _succeed("fit", "examples.csv", "--model", MODEL, "-o", "saved")
        return _succeed("predict", "saved", "texts.csv", "-o", "labelled.csv")

    return {
        "1,500 short texts to label": _tenfold(lambda factor: label("clinc150", 1500, factor)),
        "30 long texts to label": _tenfold(lambda factor: label("enron_spam", 30, factor)),
    }


def examples(data: Path) -> dict[str, Any]:
    """Each real class is cut into parts, for as many classes as are wanted."""

    def fit(size: int, classes: int) -> dict[str, Any]:
        own = sorted(islice(cycle(_shuffled(data, "banking77")), size), key=lambda row: row["label"])
        write("examples.csv", [("text", "label"), *((row["text"], i * classes // size) for i, row in enumerate(own))])
        return _succeed("fit", "examples.csv", "--model", MODEL, "-o", "saved")

    return {
        "100 classes of 8 examples": _tenfold(lambda factor: fit(800 * factor, 100 * factor)),
        "10,000 examples of 1,000 classes": _tenfold(lambda factor: fit(10_000 * factor, 1000)),
    }


def _tenfold(job: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
    small, large = job(1), job(10)
    time_ratio, memory_ratio = ({"mean": large[key]["mean"] / small[key]["mean"]} for key in small)
    return {"small": small, "large": large, "time_ratio": time_ratio, "memory_ratio": memory_ratio}


def _shuffled(data: Path, task: str) -> list[Row]:
    random.Random(0).shuffle(own := read_rows(data / "tasks" / task / "train.jsonl.gz"))
    return own


def _succeed(*arguments: str) -> dict[str, Any]:
    """The seconds are the processor's."""
    before = os.times()
    figures, status, notes = run(*arguments)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return sys.exit(notes) if status else figures | {"seconds": {"mean": seconds}}


if __name__ == "__main__":
    folder, parts = Path(sys.argv[1]).absolute(), {part.__name__: part for part in (startup, rows, examples)}
    with scratch_folder():
        for name in sys.argv[2:] or parts:
            record(f"scaling_{name}", {"results": parts[name](folder)})
