"""The cell in which each row of an output says what we wrote, so that a later change to the row shows.

It is a saved format: marks such as `row=5d1c09aa&text=0b7e44f1&guess=billing`. Values stand as they are, so that a
spreadsheet's "replace all" or a lossy encoding changes them along with the cells. Unknown marks are carried along.

    row      a checksum of the row's other cells
    text     a checksum of its text, if the row has our `prediction`
    guess    our guess, in `prediction`
    held     our guess, in `guess`, for a row that was left for review
    copied   the label that `prediction` took from the label column
    typed    the label that a person gave in any other way; empty if they took that of the label column away
    source   "elsewhere", if the guess needed examples or classes that the table does not have
    known    the class of the guess or label had examples or a name elsewhere
    label    what the label column held, and `column` its name unless that is "label"
    random   the row was put before a person as a random one. With no label, it was skipped or not reached
    review   what `review` held
    columns  where our columns are, counted from this one, in a sheet that has no header to name them
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any
from zlib import crc32

from ..core.texts import Text, joined
from .cells import cell_text
from .table import Column, Row, Table, with_cells, with_columns

Record = dict[str, str]

RECORD = "fewshot_record"  # the column's name
RECORD_NAME = re.compile(rf"(.+_)?{RECORD}(_\d+)?", re.IGNORECASE)  # with its question and number, if any
RANDOM = {"random": "1"}

_START = re.compile(r"row=[0-9a-f]{8}(&|$)")
_BETWEEN = re.compile(r"&(?=[a-z]+=)")
_LIKE_ESCAPE = re.compile(r"%(?=2[56])")
_MOMENT = re.compile(r"-?\d+( days?, \d+)?[-:]\d\d[-:]\d\d[\dt :.+-]*")
_CHECKED_CHARACTERS = 10_000  # of a cell; a workbook may cut a longer one


def record_column() -> Column:
    return Column(RECORD, types={str}, sample=[record_text({"row": _checksum([])})], hidden=True)


def is_record(text: str) -> bool:
    return bool(_START.match(text))


def holds_records(column: Column) -> bool:
    return any(map(is_record, column.sample))


def read_record(cell: Any) -> Record:
    """Empty if the cell is none."""
    if not isinstance(cell, str) or not cell.startswith("row="):
        return {}
    marks = (mark.partition("=") for mark in _BETWEEN.split(cell))
    return {name: value.replace("%26", "&").replace("%25", "%") for name, _, value in marks}


def record_text(record: Record) -> str:
    marks = {"row": ""} | record
    return "&".join(f"{name}={_escaped(value)}" for name, value in marks.items())


def text_checksum(text: Text | None) -> str:
    return _checksum([text and joined(text)])


def with_checksums(table: Table) -> Table:
    """The last step before a table is written. One that has no record gets one."""
    if not _record_positions(table):
        table = with_columns(table, [record_column()], lambda rows: [[None]] * len(rows))
    positions = _record_positions(table)

    def checked(row: Row) -> list[Any]:
        checksum = _row_checksum(row.cells, positions)
        for index in positions:
            row.cells[index] = record_text(read_record(row.cells[index]) | {"row": checksum})
        return row.cells

    columns = [replace(it, added=True, hidden=True) if at in positions else it for at, it in enumerate(table.columns)]
    return with_cells(table, columns, checked)


def changed_rows(table: Table) -> Iterator[Row]:
    """Those of an output that were added or edited since it was written."""
    positions = _record_positions(table)
    for row in table.rows():
        if read_record(row.cells[positions[-1]]).get("row") != _row_checksum(row.cells, positions):
            yield row


def _record_positions(table: Table) -> list[int]:
    return [index for index, column in enumerate(table.columns) if holds_records(column)]


def _row_checksum(cells: list[Any], records: list[int]) -> str:
    return _checksum(cell for index, cell in enumerate(cells) if index not in records)


def _checksum(cells: Iterable[Any]) -> str:
    content = "\t".join(filter(None, map(_essence, cells)))
    return f"{crc32(content.encode(errors='backslashreplace')):08x}"


def _essence(cell: Any) -> str:
    """What every format keeps of a cell."""
    text = " ".join(cell_text(cell).lstrip("'")[:_CHECKED_CHARACTERS].split()).casefold()
    if not text or (text[0].isalpha() and text not in ("inf", "nan")):
        return text
    if text.startswith(('{"', '[{"')) or _MOMENT.fullmatch(text):
        return "?"
    try:
        number = float(text)
    except ValueError:
        return text
    return f"{number:.10g}" if math.isfinite(number) else ""


def _escaped(value: str) -> str:
    """Only what would be read as the start of a mark, or as an escape."""
    return _BETWEEN.sub("%26", _LIKE_ESCAPE.sub("%25", value))
