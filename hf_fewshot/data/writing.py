"""Write CSV, TSV and JSON Lines."""

import csv
import re
import warnings
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from ..hub.staging import staged_file
from .table import ABSENT, Table, cell_text, file_format, to_json

_NUMBER = re.compile(r"[+-][.,]?\d[\d.,]*([eE][+-]?\d+)?%?")


def with_columns(table: Table, new: dict[str, list[Any]]) -> Table:
    """The table with more columns. If one of their names is taken, they all get a number."""
    taken = {column.strip().casefold() for column in table.columns}
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    suffix = next(suffix for suffix in suffixes if not any(name + suffix in taken for name in new))
    names = [name + suffix for name in new]
    if suffix:
        warnings.warn(
            f"{table.path} already has such columns, so the new ones are {' and '.join(names)}.", stacklevel=2
        )
    rows = [[*row, *cells] for row, *cells in zip(table.rows, *new.values(), strict=True)]
    return replace(table, columns=table.columns + names, rows=rows)


def write_table(table: Table, path: Path, escape_formulas: bool) -> None:
    """Write a whole file, or leave `path` as it was."""
    kind = file_format(path)
    # A lone surrogate, which JSON can hold and UTF-8 cannot, goes out as its JSON escape.
    with staged_file(path) as staged, staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if kind == "jsonl":
            _write_json_lines(table, file)
        else:
            write_delimited(table, file, "\t" if kind == "tsv" else ",", escape_formulas)


def write_delimited(table: Table, file: TextIO, delimiter: str, escape_formulas: bool) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    for row in (table.columns, *table.rows):
        cells = map(cell_text, row)
        writer.writerow(map(_as_text, cells) if escape_formulas else cells)


def _as_text(cell: str) -> str:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    bare = cell.strip()
    return f"'{cell}" if bare.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(bare) else cell


def _write_json_lines(table: Table, file: TextIO) -> None:
    keys: list[str] = []
    for column in table.columns:  # A CSV file may repeat a name, and an object cannot.
        names = (column if number == 1 else f"{column}_{number}" for number in count(1))
        keys.append(next(name for name in names if name not in keys and (name == column or name not in table.columns)))
    for row in table.rows:
        print(to_json({key: cell for key, cell in zip(keys, row, strict=True) if cell is not ABSENT}), file=file)
