"""Render the result files into the tables of docs/results.md."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "results.md"

# For each result file, the heading of each column, the keys that lead to its figure, and the decimals to show.
COLUMNS: dict[str, list[tuple[str, tuple[str, ...], int]]] = {
    "banking77": [
        ("accuracy, %", ("accuracy",), 1),
        ("above frozen", ("above_frozen",), 1),
        ("mean confidence, %", ("confidence",), 1),
        ("seconds", ("seconds",), 1),
        ("peak memory, GB", ("peak_gb",), 2),
    ],
    "head_settings": [
        ("accuracy, 8 a class", ("8", "accuracy"), 1),
        ("log loss, 1 a class", ("1", "log_loss"), 2),
        ("log loss, 8 a class", ("8", "log_loss"), 2),
        ("accuracy, 2 or 40", ("2 or 40", "accuracy"), 1),
        ("on the classes of 2", ("2 or 40", "small_class_accuracy"), 1),
    ],
}


def cell(figures: Any, keys: tuple[str, ...], decimals: int) -> str:
    for key in keys:
        figures = figures.get(key, {})
    return f"{figures['mean']:.{decimals}f} ± {figures['interval']:.{decimals}f}" if figures else ""


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(name: str) -> str:
    record, columns = json.loads((FOLDER / "results" / f"{name}.json").read_text()), COLUMNS[name]
    rows = [[row, *(cell(figures, *column[1:]) for column in columns)] for row, figures in record["results"].items()]
    header = [["model", *(column[0] for column in columns)], ["---"] * (len(columns) + 1)]
    return "\n".join(map(line, header + rows)) + f"\n\nMeasured on {record['hardware']}."


if __name__ == "__main__":
    block = re.compile(r"<!-- (\w+) -->\n.*?<!-- /\1 -->", re.DOTALL)
    page = block.sub(
        lambda match: f"<!-- {match[1]} -->\n{table(match[1])}\n<!-- /{match[1]} -->", PAGE.read_text("utf-8")
    )
    PAGE.write_text(page, "utf-8")
