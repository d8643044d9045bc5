"""Read CSV and TSV: find the delimiter and the header, then parse the rows."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

from .columns import Columns
from .table import Table

_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"  # A delimiter that no text has.
_SAMPLE_ROWS, _TITLE_ROWS = 100, 10


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Layout(NamedTuple):
    rank: tuple[Any, ...]  # the higher, the likelier
    delimiter: str
    header: _Row
    title_rows: int


def read_delimited(path: Path, text: str, columns: Columns) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiters = _DELIMITERS
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's way to name the delimiter.
        delimiters, text = hint[1], text[hint.end() :]
    layouts = [layout for delimiter in delimiters + _ONE_COLUMN for layout in _layouts(text, delimiter, columns)]
    if not layouts:
        return Table(path, [], [], [])
    layout = max(layouts, key=lambda layout: layout.rank)
    if layout.title_rows:
        warnings.warn(
            f"{path}: the header is on line {layout.header.line}; what is above it is left out.", stacklevel=2
        )

    header, rows = layout.header.cells, _body(path, text, layout)
    for line, cells in rows:
        if _extent(cells) > len(header):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {len(header)}. "
                f"Put quotes around a text that contains {layout.delimiter!r}."
            )
        cells.extend([""] * (len(header) - len(cells)))
    used = [index for index, name in enumerate(header) if name.strip() or any(row.cells[index].strip() for row in rows)]
    kept = [[row.cells[index] for index in used] for row in rows]
    return Table(path, [header[index] for index in used], kept, [row.line for row in rows])


def _layouts(text: str, delimiter: str, columns: Columns) -> Iterator[_Layout]:
    """The ways to read the file with this delimiter. A title is a row that ends earlier than most."""
    sample = list(islice(_parse(text[:1_000_000], delimiter), _SAMPLE_ROWS))
    usual = median_low([_extent(row.cells) for row in sample[1:]] or [0])
    after_title = next((index for index, row in enumerate(sample) if _extent(row.cells) >= max(usual, 1)), 0)
    for index, row in enumerate(sample[:_TITLE_ROWS]):
        below = sample[index + 1 :]
        agreement = sum(len(other.cells) == len(row.cells) for other in below) / max(len(below), 1)
        named, known = columns.names_text(row.cells), columns.is_header(row.cells)
        if delimiter == _ONE_COLUMN:
            possible = index == 0 or named
        elif len(row.cells) == 1:
            possible = False
        elif index == 0:
            possible = after_title == 0 or _extent(row.cells) > 1
        else:
            # Lines of prose in a single column also split at their commas, but there a space follows.
            prose = not known and any(cell.startswith(" ") for cell in row.cells)
            possible = (named or index == after_title) and agreement > 0.5 and not prose
        if possible:
            yield _Layout((named, delimiter != _ONE_COLUMN, known, agreement, -index), delimiter, row, index)


def _body(path: Path, text: str, layout: _Layout) -> list[_Row]:
    """The rows below the header.

    Many programs write TSV with no quoting, so that a quote is a character like any other. That reading is taken when
    it makes each line a whole row, and the usual one fails or joins lines.
    """

    def parse(**dialect: Any) -> list[_Row]:
        return [row for row in _parse(text, layout.delimiter, **dialect) if row.line > layout.header.line]

    unquoted = parse(quoting=csv.QUOTE_NONE) if layout.delimiter == "\t" else []
    whole_lines = unquoted and all(len(row.cells) == len(layout.header.cells) for row in unquoted)
    try:
        rows = parse(strict=True)
    except ValueError as error:
        if whole_lines:
            return unquoted
        raise ValueError(f"{path}, {error}") from None
    if whole_lines and len(unquoted) > len(rows):
        warnings.warn(f"{path}: each line is read as one row, with its quotes as part of the text.", stacklevel=3)
        return unquoted
    return rows


def _parse(text: str, delimiter: str, **dialect: Any) -> Iterator[_Row]:
    """Yield each row with the line on which it starts. Empty rows are left out, except a single column's `""`."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **dialect)
    line = 1
    try:
        for cells in reader:
            if _extent(cells) or (cells == [""] and delimiter == _ONE_COLUMN):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f'line {line}: a quote is not closed where its cell ends ({error}). Inside quotes, write " as "".'
        ) from None


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1].strip()), 0)
