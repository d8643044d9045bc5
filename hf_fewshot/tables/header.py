"""Find the header among the first rows of a CSV file or a sheet, below any title, or that there is none."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import median
from typing import Any, NamedTuple

from .. import limits
from .cells import cell_text, is_blank
from .columns import NAMES, Columns, matches, word_count
from .record import RECORD_NAME, is_record, read_record
from .signs import is_sign
from .table import SAMPLE_CHARACTERS, Row

SAMPLE_ROWS = 200
_TITLE_ROWS = 20
_FURTHER_ROWS = 3  # the most that a header is guessed to have below its names
_SUBHEAD = "Open-Ended Response"  # what survey tools write below such a question
_CLEAR = 2  # votes for a header
_KNOWN = [name for names in NAMES.values() for name in names]
_NUMBERED = re.compile(r"\W*[^\W\d].*", re.DOTALL)  # Its letters come before its digits.

Cells = list[str]


class Header(NamedTuple):
    position: int | None  # among the rows that are not empty, or `None` if there is no header
    certainty: int  # from 0 for a toss-up, through content and known names, to a name that the user gave
    further: int = 0  # how many rows below it are part of it, such as a survey's questions


DOUBTFUL, BY_CONTENT, BY_NAME, BY_FLAG = range(4)


def find_header(sample: Sequence[Row], columns: Columns) -> Header:
    """`sample` has the first rows that are not empty."""
    if columns.header_rows == 0:
        return Header(None, BY_FLAG)
    sample = [Row(place, cells[: limits.COLUMNS]) for place, cells in sample]
    rows = [[cell_text(cell).strip()[:SAMPLE_CHARACTERS] for cell in row.cells[: extent(row.cells)]] for row in sample]
    recorded = next((index for index, row in enumerate(rows) if any(map(is_record, row))), None)
    for index, row in enumerate(rows[: recorded or 1]):
        if any(map(RECORD_NAME.fullmatch, row)):  # We wrote it, so the flags describe the input that it came from.
            return Header(index, BY_FLAG)
    if recorded is not None:
        return _above_records(sample, rows, columns, recorded)
    header = _find_names(sample, rows, columns)
    if header.position is None:
        return header
    names, *below = rows[header.position :]
    further = columns.header_rows - 1 if columns.header_rows else _further_rows(names, *below)
    ours = _prediction_places(names)
    predicted = (index for index, row in enumerate(below[:further]) if any(_column([row], it) for it in ours))
    return header._replace(further=next(predicted, further))


def _above_records(sample: Sequence[Row], rows: list[Cells], columns: Columns, first: int) -> Header:
    """In an output of ours that does not name its records. From the `first` row that has one, all are data."""
    if any("columns" in read_record(cell) for cell in sample[first].cells):  # It was written with no header.
        columns = columns._replace(header=bool(columns.header))
    if columns.header_row and columns.header_row >= sample[first].place:
        columns = columns._replace(header_row=None)
    header = _find_names(sample, rows, columns)
    return header if (header.position or 0) < first else Header(None, BY_FLAG)


def _find_names(sample: Sequence[Row], rows: list[Cells], columns: Columns) -> Header:
    if rows and _prediction_places(rows[0]):
        return Header(0, BY_FLAG)
    if columns.header_row is None:
        return _guess(sample, rows, columns._replace(header=True) if columns.header_rows else columns)
    position = next((index for index, row in enumerate(sample) if row.place >= columns.header_row), None)
    return Header(position, DOUBTFUL if position is None else BY_FLAG)


def _prediction_places(names: Cells) -> list[int]:
    """Those of the last `prediction` and `confidence`, by which an output with no record shows."""
    places = [place for place, name in enumerate(names) if re.fullmatch(r"(prediction|confidence)(_\d+)?", name)]
    return places[-2:] if {"prediction", "confidence"} <= set(names) else []


def _guess(sample: Sequence[Row], rows: list[Cells], columns: Columns) -> Header:
    starts, top = _starts(sample, rows), range(min(len(rows), _TITLE_ROWS))

    def names(index: int, wanted: Iterable[str]) -> int:
        """A label such as `question` is also a column's name, but it recurs. So does a name that ticks its column."""
        cells, others = rows[index], [row for row in rows[min(index, starts[0]) :] if row != rows[index]]
        places = matches(cells, *wanted)
        return sum(
            cells[it] not in _column(others, it) or (index in starts and _ticks(cells, others, it)) for it in places
        )

    def stray(index: int) -> bool:
        """Whether `text` is only a value in this row, as in a column of channels, with the texts in another."""
        others = [row for row in rows if row != rows[index]]
        words = [median(map(word_count, _column(others, place) or [""])) for place in range(len(rows[index]))]
        return (
            any(words[place] <= 1 < max(words) for place in matches(rows[index], "text")) and names(index, _KNOWN) < 2
        )

    def sure(index: int) -> bool:
        """Where the table does not seem to start, only a row of nothing but names will do."""
        if not names(index, ["text"]) and names(index, _KNOWN) < 2:
            return False
        plain = all(word_count(cell) < 3 and not _is_code(cell) for cell in rows[index])
        if index in starts:
            return not stray(index) or (columns.header is not False and _votes(rows[index:]) >= 0)
        return plain and len(rows[index]) > 1 and _votes(rows[index:]) >= 0 and not stray(index)

    given = [name for name in columns.text or columns.names if not name.strip().isdecimal()]  # An id may be 2 too.
    for index in (*starts, *top):
        if names(index, given) and (index in starts or not stray(index)):
            return Header(index, BY_FLAG)
    searched = {None: (*starts, *top), True: starts, False: starts[:1]}[columns.header]
    if (found := next(filter(sure, searched), None)) is not None:
        return Header(found, BY_NAME)
    if columns.header is False:
        return Header(None, BY_CONTENT)
    votes = {index: _votes(rows[index:]) for index in starts}
    for index in starts:
        if names(index, _KNOWN) and votes[index] >= 0:
            return Header(index, BY_NAME)
        if votes[index] >= _CLEAR:
            break
    if not columns.header and len(rows) > 2 and max(map(len, rows)) == 1 and names(1, NAMES["text"]):
        return Header(1, BY_NAME)  # A title is above a single column.
    best = next((index for index in starts if votes[index] >= _CLEAR), max(starts, key=votes.__getitem__))
    if columns.header or votes[best] >= _CLEAR:
        return Header(best, BY_CONTENT)
    return Header(None, BY_CONTENT if votes[best] < 0 else DOUBTFUL)


def _starts(sample: Sequence[Row], rows: list[Cells]) -> list[int]:
    """Where the table may start, the likeliest first. A title ends earlier than the rows do, or has a gap below it."""
    widths, top = Counter(map(len, rows)), range(min(len(rows), _TITLE_ROWS))
    usual = max((size for size, count in widths.items() if count > max(1, len(rows) // 4)), default=0)
    usual = usual or max(map(len, rows[1:]), default=0)
    first = next((index for index in top if len(rows[index]) >= usual), 0)
    others = [index for index in range(first) if len(rows[index]) > 1][:1]
    # Rows that wait for their labels are as narrow as a title.
    others += [index for index in top if len(rows[index]) > max(1, len(rows[first]))][: len(rows[first]) == 1]
    lines = [1 + sum(str(cell).count("\n") for cell in row.cells) for row in sample]
    gaps = [index for index in range(1, len(rows)) if sample[index].place > sample[index - 1].place + lines[index - 1]]
    below_gap = [
        index for index in gaps[:1] if index in top and len(gaps) <= max(1, len(rows) // 4) and rows[index + 1 :]
    ]
    named_above = any(matches(row, "text", "label") for row in rows[: sum(below_gap)])
    titled = [index for index in below_gap if index >= first and not named_above and _votes(rows[index:]) >= _CLEAR]
    return [*titled, first, *others]


def _votes(rows: list[Cells]) -> int:
    """Above zero if the first row is unlike the others, and below if it is like them."""
    votes, body = 0, [row for row in rows[1 + _further_rows(*rows) :] if row != rows[0]]
    for place, first in enumerate(rows[0]):
        others, words = _column(body, place), word_count(first)
        if not first or not others or _ticks(rows[0], body, place):
            votes -= words > 3
        elif first in others:
            votes -= 3
        elif _are_codes(others):
            votes += -3 if _is_like(first, others) else 3
        elif len(set(others)) <= len(others) / 2:
            votes += 1
        elif median(lengths := list(map(word_count, others))) >= 3:
            if first.endswith("?") and sum(text.endswith("?") for text in others) < len(others) / 10:
                continue  # It may be a survey's question.
            votes += -1 if words > 2 or first[-1] in ".!" else 2 if words <= 1 < min(lengths) else 1
    return votes


def _further_rows(names: Cells, *rows: Cells) -> int:
    if not rows or max(map(word_count, rows[0]), default=0) < 2:  # Single words are as likely to be data.
        return 0
    counts = (count for count in range(_FURTHER_ROWS, 0, -1) if len(rows) > count + 1)
    return next((count for count in counts if all(_heads(row, names, rows[count:]) for row in rows[:count])), 0)


def _heads(row: Cells, names: Cells, body: Sequence[Cells]) -> bool:
    """Whether it is a further row of the header: in no column like the rows below, and in several unlike them."""
    if not all(word_count(cell) for cell in row if cell):
        return False
    signs, new_value = 0.0, False
    for place, (name, cell) in enumerate(zip_longest(names, row, fillvalue="")):
        if len(others := _column(body, place)) < 2:
            continue
        if (cell in others and len(set(others)) > 1) or (_are_codes(others) and _is_like(cell, others)):
            return False
        if not cell:
            signs += 0.5 * (_are_codes(others) and len(others) == len(body))
        elif matches([cell], name, _SUBHEAD) or (_are_codes(others) and not is_sign(cell)):
            signs += 1
        elif _is_code(name) and cell.endswith("?"):
            signs += sum(text.endswith("?") for text in others) < len(others) / 10
        elif cell not in others and len(set(others)) <= len(others) / 2:
            new_value = True
    return signs + new_value >= 2


def _ticks(names: Cells, body: Sequence[Cells], place: int) -> bool:
    """Forms give each choice a column, and repeat its name in the rows that chose it."""
    cells = _column(body, place)
    return set(cells) == {names[place]} and len(cells) < len(body)


def _are_codes(cells: Cells) -> bool:
    return sum(map(_is_code, cells)) >= 0.9 * len(cells)


def _is_like(text: str, codes: Cells) -> bool:
    """`Q1` is a code too, but not like the numbers below it."""
    return _is_code(text) and (not _NUMBERED.fullmatch(text) or any(map(word_count, codes)))


def _is_code(text: str) -> bool:
    """A number, a date or an id."""
    return word_count(text) <= 1 and bool(re.search(r"\d", text))


def _column(rows: Sequence[Cells], place: int) -> Cells:
    return [row[place] for row in rows if place < len(row) and row[place]]


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((size for size in range(len(cells), 0, -1) if not is_blank(cells[size - 1])), 0)
