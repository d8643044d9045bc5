"""CSV and TSV, and plain text with one text a line."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from statistics import fmean
from typing import Any, NamedTuple, TextIO

from ... import limits
from ...notes import notify
from ..cells import cell_text
from ..columns import Columns, matches
from ..decoding import TextFile
from ..grid import grid_table
from ..header import BY_NAME, SAMPLE_ROWS, Header, extent, find_header
from ..table import Column, Row, Table, cell_too_long, check_width, gather

PREFIXED_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_DELIMITERS = "\t;|,"  # Where two fit equally well, the one that is rarer in texts is taken.
_RARE = ("\t", ";", "|")  # So rare in texts that programs may write them with no quoting.
_ONE_COLUMN = "\udfff"  # A delimiter that no text has.
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]+')  # Excel's way to name the delimiter.
_NUMBER = re.compile(r"[+-][.,]?\d[\d.,]*([eE][+-]?\d+)?%?")
_SAMPLE_CHARACTERS = 1_000_000


class _Layout(NamedTuple):
    delimiter: str
    sample: list[Row]
    header: Header
    spaced: bool  # whether a space follows each delimiter of the first row, as it does in prose
    agreement: float  # the share of rows that are as wide as that one


def read_delimited(file: TextFile, columns: Columns, maybe_lines: bool) -> Table:
    """With `maybe_lines`, a file that is not clearly a table has one text a line."""
    maybe_lines = maybe_lines and not columns.header_row and not columns.header_rows
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS + 1))
    start = file.first_lines(_SAMPLE_CHARACTERS)
    hint = _HINT.fullmatch(start[0]) if start else None
    tried = (_layout(file.name, start, delimiter, columns) for delimiter in (hint[1] if hint else _DELIMITERS))
    layouts = [layout for layout in tried if layout and _splits(layout, maybe_lines and not hint)]
    if not layouts and maybe_lines:
        return replace(_read_lines(file, columns), byte_order_mark=file.marked)
    best = max(layouts, key=lambda it: (it.header.certainty >= BY_NAME, not it.spaced, it.agreement), default=None)
    best = best or _layout(file.name, start, _ONE_COLUMN, columns)
    if not best:
        raise ValueError(f"{file.name} is empty.")
    table = _read(file, best, columns, backslashes=any('\\"' in line for line in start))
    _note_joined_lines(table, best.delimiter)
    return replace(table, delimiter=best.delimiter.replace(_ONE_COLUMN, ","), byte_order_mark=file.marked)


def _layout(name: str, lines: list[str], delimiter: str, columns: Columns) -> _Layout | None:
    def sample(**dialect: Any) -> list[Row]:
        # One long text must not make the search slow, or fail it for the delimiters that it has many of.
        starts = (line[:_SAMPLE_CHARACTERS] for line in lines)
        return list(islice(_parse(name, starts, delimiter, **dialect), SAMPLE_ROWS))

    rows = sample()
    if not rows:
        return None
    header = find_header(rows, columns)
    first = rows[header.position or 0].cells
    spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    if spaced:
        rows = sample(skipinitialspace=True)
    top, agreement = rows[header.position or 0], 0.0
    for own in (rows, sample(quoting=csv.QUOTE_NONE)) if delimiter in _RARE else [rows]:
        agreement = max(agreement, fmean([_fits(row, top) for row in own if row.place > top.place] or [own is rows]))
    return _Layout(delimiter, rows, header, spaced, agreement)


def _fits(row: Row, top: Row) -> bool:
    """Whether they are equally wide, apart from delimiters at the end of either."""
    return extent(row.cells) <= len(top.cells) and extent(top.cells) <= len(row.cells)


def _splits(layout: _Layout, maybe_lines: bool) -> bool:
    """Whether the delimiter separates columns, and is not just a sign in the texts."""
    top, *below = (len(row.cells) for row in layout.sample[layout.header.position or 0 :])
    if top == 1:
        return False
    if layout.header.certainty >= BY_NAME and layout.header.position == 0:
        return not (maybe_lines and layout.spaced and layout.agreement < 1)
    if layout.spaced:
        has_header = layout.header.certainty >= BY_NAME or (layout.header.position == 0 and len(below) > 2)
        return has_header and layout.agreement == 1
    if maybe_lines:
        return layout.agreement > 0.9 and bool(below)
    return 2 * sum(size > 1 for size in below) >= len(below)


def _read(file: TextFile, layout: _Layout, columns: Columns, backslashes: bool) -> Table:
    """Not every program quotes as the standard says, so two other ways are tried where that fails or joins lines."""

    def parse(**dialect: Any) -> Iterator[Row]:
        return _parse(file.name, file.lines(), layout.delimiter, skipinitialspace=layout.spaced, **dialect)

    def read(**dialect: Any) -> Table:
        continued: list[int] = []
        rows = parse(continued=continued, **dialect)
        table = grid_table(file.name, layout.sample, columns, rows, "line", layout.delimiter)
        return replace(table, continued_lines=continued)

    may_be_unquoted = layout.delimiter == "\t" or (layout.delimiter in _RARE and not backslashes)
    if may_be_unquoted and _is_unquoted(parse, layout):
        notify("layout", f"{file.name}: each line is read as one row, with its quotes as part of the text.")
        return read(quoting=csv.QUOTE_NONE)
    try:
        return read(strict=True)
    except ValueError:
        if backslashes:
            with suppress(ValueError):
                table = read(strict=True, escapechar="\\")
                notify("layout", f'{file.name}: a backslash is read as an escape, as in \\".')
                return table
        raise


def _is_unquoted(parse: Callable[..., Iterator[Row]], layout: _Layout) -> bool:
    """Whether each line is a whole row, and the usual reading fails or, between tabs, joins some."""
    top, has_tabs = layout.sample[layout.header.position or 0], layout.delimiter == "\t"
    narrowest = 0
    with suppress(ValueError):
        if not any(has_tabs and ("\n" in cell or "\r" in cell) for row in parse(strict=True) for cell in row.cells):
            return False
        narrowest = len(top.cells)  # A part of a row can look whole but for the empty columns at its end.
    lines = (row for row in parse(quoting=csv.QUOTE_NONE) if row.place >= top.place)
    return all(_fits(row, top) and len(row.cells) >= narrowest for row in lines)


def _note_joined_lines(table: Table, delimiter: str) -> None:
    """Two stray quotes make one cell of the rows between them, which is valid CSV. Each line then has a row's shape."""
    between, spans = re.compile(f"{re.escape(delimiter)}(?! )"), []
    for place, cells in table.rows() if len(table.columns) > 1 else ():
        every = re.split(r"\r\n?|\n", delimiter.join(cells))
        lines = list(filter(None, every))
        if len(lines) > 1 and all(len(between.findall(line)) == len(cells) - 1 for line in lines):
            spans.append(f"{place} to {place + len(every) - 1}")
    if spans:
        cause = f"{table.name}: quotes make one row of lines {', '.join(spans[:5])}{', ...' * (len(spans) > 5)}."
        notify("joined lines", cause, "If those are separate rows, remove the stray quote.")


def _parse(
    name: str, lines: Iterable[str], delimiter: str, continued: list[int] | None = None, **dialect: Any
) -> Iterator[Row]:
    """Yield each row with the line on which it starts. Empty rows are left out, except a single column's `""`.

    The lines that start no row in a spreadsheet are added to `continued`.
    """
    lines, continued = iter(lines), [] if continued is None else continued
    if _HINT.fullmatch(first := next(lines, "")):
        first = ""
        continued.append(1)
    reader = csv.reader(chain([first], lines), delimiter=delimiter, **dialect)
    line = 1
    try:
        for cells in reader:
            if dialect.get("strict"):
                check_width(f"{name}, line {line}", len(cells))
            if extent(cells) or (cells == [""] and delimiter == _ONE_COLUMN):
                yield Row(line, cells)
            continued.extend(range(line + 1, reader.line_num + 1))
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise cell_too_long(f"{name}, line {line}") from None
        raise ValueError(
            f'{name}, line {line}: a quote is not closed where its cell ends. Inside quotes, write " as "".'
        ) from None


def _read_lines(file: TextFile, columns: Columns) -> Table:
    """An empty line is a row too, so that the output lines up with the input. Those at either end are left out."""

    def rows() -> Iterator[Row]:
        last = 0
        for number, line in enumerate(file.lines(), 1):
            if line.strip():
                yield from (Row(empty, [""]) for empty in range(last + 1, number) if last)
                yield Row(last := number, [line.rstrip("\r\n")])

    texts = rows()
    if (first := next(texts, None)) is None:
        raise ValueError(f"{file.name} is empty.")
    notify("layout", f"{file.name} is read as one text a line.")
    if columns.header or matches(first.cells, "text", *columns.text):
        return gather(file.name, [Column(first.cells[0])], texts)
    return gather(file.name, [Column("text")], chain([first], texts))


def read_prefixed(file: TextFile) -> Table:
    """fastText's lines, in which each word that starts with `__label__` is a label."""

    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if line.strip():
                labels = PREFIXED_LABEL.findall(line)
                yield Row(number, [PREFIXED_LABEL.sub("", line).strip(), labels if labels[1:] else "".join(labels)])

    return gather(file.name, [Column("text"), Column("label")], rows())


def write_delimited(table: Table, file: TextIO, delimiter: str, escape_formulas: bool) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    shown = _as_text if escape_formulas else cell_text
    header = [table.header]  # It waits for the first chunk, so that an early error leaves no output.
    for chunk in chain(table.chunks(), [[]]):
        try:
            writer.writerows(map(shown, cells) for cells in (*header, *(row.cells for row in chunk)))
        except csv.Error:
            cause = f"{table.name} has a NUL character, which Python 3.10 cannot write to CSV."
            raise ValueError(f"{cause} Write a workbook, JSON Lines or Parquet instead.") from None
        header = []
        file.flush()


def unescaped(cell: Any) -> Any:
    """Without the apostrophe that `write_delimited` puts before a formula."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _as_text(cell[1:]) == cell else cell


def _as_text(cell: Any) -> str:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    bare = (text := cell_text(cell)).strip()
    return f"'{text}" if bare.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(bare) else text
