"""Read CSV, TSV and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from .decoding import read_text
from .table import ABSENT, Number, Table, file_format

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # A delimiter that no text has.
_SAMPLE_ROWS = 100

Rows = list[tuple[int, list[str]]]


class _Layout(NamedTuple):
    delimiter: str
    line: int  # of the header
    header: list[str]
    agreement: float  # the share of the rows below it that are as wide


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table:
    """Read a file. `is_header` recognises its column names, which settles the delimiter where that is in doubt."""
    kind = file_format(path)
    text = read_text(path)
    table = _read_json_lines(path, text) if kind == "jsonl" else _read_delimited(path, text, is_header)
    if not table.columns:
        raise ValueError(f"{path} is empty.")
    return table


def _read_json_lines(path: Path, text: str) -> Table:
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line, parse_float=Number)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise ValueError(
                f"{path}, line {number}: not valid JSON ({reason}). Put one object on each line."
            ) from None
        if not isinstance(records[number], dict):
            raise ValueError(f'{path}, line {number}: expected one object, such as {{"text": "..."}}.')
    columns = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [[record.get(column, ABSENT) for column in columns] for record in records.values()]
    return Table(path, columns, rows, list(records))


def _read_delimited(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiters = _DELIMITERS
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's way to name the delimiter.
        delimiters, text = hint[1], text[hint.end() :]
    layout = _find_layout(text, delimiters, is_header)
    if layout is None:
        return Table(path, [], [], [])
    rows = [(line, cells) for line, cells in _parse_all(path, text, layout.delimiter) if line > layout.line]

    columns = layout.header
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {len(columns)}. "
                f"Put quotes around a text that contains {layout.delimiter!r}."
            )
        cells.extend([""] * (len(columns) - len(cells)))
    used = [
        index for index, name in enumerate(columns) if name.strip() or any(cells[index].strip() for _, cells in rows)
    ]
    kept = [[cells[index] for index in used] for _, cells in rows]
    return Table(path, [columns[index] for index in used], kept, [line for line, _ in rows])


def _find_layout(text: str, delimiters: str, is_header: Callable[[list[str]], bool]) -> _Layout | None:
    """The likeliest delimiter and header. Rows of one cell above a header of several are a title."""
    layouts = []
    for delimiter in delimiters + _ONE_COLUMN:
        sample = list(islice(_parse(text[:1_000_000], delimiter), _SAMPLE_ROWS))
        wide = [index for index, (_, cells) in enumerate(sample) if sum(bool(cell.strip()) for cell in cells) > 1]
        for index in dict.fromkeys([*wide[:1], 0] if sample else []):
            line, header = sample[index]
            below = sample[index + 1 :]
            agreement = sum(len(cells) == len(header) for _, cells in below) / max(len(below), 1)
            if (len(header) > 1 or delimiter == _ONE_COLUMN) and (index == 0 or agreement > 0.5):
                layouts.append(_Layout(delimiter, line, header, agreement))
    return max(layouts, key=lambda it: (is_header(it.header), len(it.header) > 1, it.agreement), default=None)


def _parse_all(path: Path, text: str, delimiter: str) -> Rows:
    try:
        return list(_parse(text, delimiter, strict=True))
    except ValueError as error:
        if delimiter == "\t":  # Many programs write TSV with no quoting, so that a quote is a character like any other.
            return list(_parse(text, delimiter, quoting=csv.QUOTE_NONE))
        raise ValueError(f"{path}, {error}") from None


def _parse(text: str, delimiter: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """Yield the line on which each row starts, and its cells. Empty rows are left out."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **dialect)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f'line {line}: a quote is not closed where its cell ends ({error}). Inside quotes, write " as "".'
        ) from None
