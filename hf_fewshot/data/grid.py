"""Turn the rows of a CSV file or a sheet into a table: find the header below any title, or that there is none."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

from .cells import cell_text, is_blank
from .columns import NAMES, Columns, matches, word_count
from .table import SAMPLE_CHARACTERS, Column, Row, Table, check_width, gather

SAMPLE_ROWS = 200
_TITLE_ROWS = 20
_KNOWN = [name for names in NAMES.values() for name in names]

Cells = list[str]


class Header(NamedTuple):
    position: int | None  # among the rows that are not empty, or `None` if there is no header
    certainty: int  # from 0 for a toss-up, through content and known names, to a name that the user gave


DOUBTFUL, BY_CONTENT, BY_NAME, BY_FLAG = range(4)


def find_header(sample: Sequence[Row], columns: Columns) -> Header:
    """`sample` has the first rows that are not empty."""
    rows = [[cell_text(cell).strip()[:SAMPLE_CHARACTERS] for cell in row.cells[: extent(row.cells)]] for row in sample]
    # A title is a row that ends earlier than the table's rows.
    width = max((size for size, count in Counter(map(len, rows)).items() if count > max(1, len(rows) // 4)), default=0)
    width = width or max(map(len, rows[1:]), default=0)
    start = next((index for index, row in enumerate(rows[:_TITLE_ROWS]) if len(row) >= width), 0)
    above = [index for index in range(start) if len(rows[index]) > 1]
    below = range(start + 1, min(len(rows), _TITLE_ROWS))

    def names(index: int, wanted: Iterable[str]) -> int:
        """A label such as `question` is also a column's name, but it recurs."""
        cells, others = rows[index], [row for row in rows[index + 1 :] if row != rows[index]]
        return sum(cells[place] not in _column(others, place) for place in matches(cells, *wanted))

    for index in (start, *above, *below):
        if names(index, columns.text or columns.names):
            return Header(index, BY_FLAG)
    for index in (start, *above, *below):
        plain = index < below.start or not any(cell.isdigit() for cell in rows[index])
        # "Feedback, March" may be a title, and "question" the label of the first text.
        sure = names(index, ["text"]) or names(index, _KNOWN) > 1
        if plain and (sure or (index < below.start and names(index, _KNOWN) and _votes(rows[index:]) >= 0)):
            return Header(index, BY_NAME)
    if columns.header is not None:
        return Header(start if columns.header else None, BY_CONTENT)
    votes = {index: _votes(rows[index:]) for index in (start, *above[:1])}
    if votes[best := max(votes, key=votes.__getitem__)] > 0:
        return Header(best, BY_CONTENT)
    return Header(None, BY_CONTENT if votes[start] else DOUBTFUL)


def _votes(rows: list[Cells]) -> int:
    """Above zero if the first row is unlike the others, and below if it is like them."""
    votes = 0
    for place, first in enumerate(rows[0]):
        others = _column([row for row in rows[1:] if row != rows[0]], place)
        if not first or not others:
            votes -= word_count(first) > 3
        elif first in others:
            votes -= 3
        elif sum(map(_is_code, others)) >= 0.9 * len(others):
            votes += -3 if _is_code(first) else 3
        elif len(set(others)) <= len(others) / 2:
            votes += 1
        elif median(map(word_count, others)) > 3:
            # A survey's header is its questions.
            asks = first.endswith("?") and sum(text.endswith("?") for text in others) < len(others) / 10
            votes += 0 if asks else 1 if word_count(first) < 3 else -1
    return votes


def _is_code(text: str) -> bool:
    """A number, a date or an id."""
    return word_count(text) <= 1 and bool(re.search(r"\d", text))


def _column(rows: list[Cells], place: int) -> Cells:
    return [row[place] for row in rows if place < len(row) and row[place]]


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((size for size in range(len(cells), 0, -1) if not is_blank(cells[size - 1])), 0)


def grid_table(
    name: str, sample: Sequence[Row], header: Header, rows: Iterable[Row], unit: str, delimiter: str | None = None
) -> Table:
    """`rows` are all that are not empty. With a `delimiter`, one that is wider than the table is broken."""
    if header.certainty == DOUBTFUL:
        shown = ", ".join(repr(cell_text(cell)[:40]) for cell in sample[0].cells[:10])
        raise ValueError(f"Cannot tell whether {name} starts with a header: {shown}. Give --header or --no-header.")
    if header.position is None:
        start, names = 0, [""] * Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    else:
        start, names = sample[header.position].place, list(map(cell_text, sample[header.position].cells))
    check_width(name, len(names))
    columns, repeats = list(map(Column, names)), list[int]()

    def body() -> Iterator[Row]:
        for row in rows:
            if row.place <= start:
                continue
            if (size := extent(row.cells)) > 1 and row.cells == names:
                repeats.append(row.place)
                continue
            if size > len(columns) and delimiter:
                raise ValueError(
                    f"{name}, {unit} {row.place}: {len(row.cells)} cells, but the table has {len(columns)} columns. "
                    f"Put quotes around a text that contains {delimiter!r}."
                )
            columns.extend(Column("") for _ in range(len(columns), size))
            yield Row(row.place, row.cells[: len(columns)])

    table = _without_empty_columns(gather(name, columns, body(), unit, absent="" if delimiter else None))
    if header.position is None:
        for number, column in enumerate(table.columns, 1):
            column.name = f"column_{number}" if len(table.columns) > 1 else "text"
        warnings.warn(f"{name} has no header, so its first row is data. If it is one, give --header.", stacklevel=2)
    elif header.position:
        warnings.warn(f"{name}: the header is on {unit} {start}; what is above it is left out.", stacklevel=2)
    if repeats:
        warnings.warn(f"{name}: the header comes again on {unit} {repeats[0]}; repeats are left out.", stacklevel=2)
    return table


def _without_empty_columns(table: Table) -> Table:
    used = [index for index, column in enumerate(table.columns) if column.name.strip() or column.filled]

    def chunks() -> Iterator[list[Row]]:
        for chunk in table.chunks():
            yield [Row(place, [cells[index] for index in used]) for place, cells in chunk]

    return replace(table, columns=[table.columns[index] for index in used], chunks=chunks)
