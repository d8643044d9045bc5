"""A table in memory, with its cells as they were read."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}

ABSENT: Any = object()  # The cell of a JSON object that lacks a key which others have.


class Number(str):
    """A JSON number with a point or an exponent, kept as it was written."""


@dataclass
class Table:
    path: Path
    columns: list[str]
    rows: list[list[Any]]
    lines: list[int]  # where each row starts in the file


def file_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"The format of {path} is not supported. Use a file that ends in {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def cell_text(cell: Any) -> str:
    if cell is None or cell is ABSENT:
        return ""
    return cell if isinstance(cell, str) else to_json(cell)


def to_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_json(key)}: {to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_json, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
