"""Excel workbooks."""

import math
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from ... import limits
from ...notes import InputError
from ..cells import Formatted, cell_text, cell_value
from ..columns import Columns
from ..grid import grid_table
from ..header import BY_NAME, SAMPLE_ROWS, extent, find_header
from ..table import Row, Table

_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767  # the most that Excel holds
# A workbook has what XML cannot hold as _xHHHH_, and so also the underscore of a text that looks like that.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_")
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def read_workbook(name: str, file: IO[bytes], columns: Columns, sheet: str | None) -> Table:
    with _readable(name):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if unpacked > limits.UNPACKED_BYTES:
        raise ValueError(f"{name} unpacks to more than {limits.UNPACKED_BYTES:,} bytes, which is the limit.")
    book = _Book(name, file)
    title = _choose_sheet(book, columns) if sheet is None else _find_sheet(book, sheet)
    name = f"{name} [{title}]" if len(book.sheets) > 1 else name
    rows = book.rows(title)
    if not (sample := list(islice(rows, SAMPLE_ROWS))):
        raise ValueError(f"{name} is empty.")
    return grid_table(name, sample, find_header(sample, columns), chain(sample, rows), "row")


class _Book:
    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name, self._file = name, file
        self.sheets = self._load(data_only=False)

    def _load(self, data_only: bool) -> dict[str, Any]:
        # openpyxl warns of every style and extension that it does not know.
        with _readable(self.name), warnings.catch_warnings(action="ignore"):
            book = load_workbook(self._file, read_only=True, data_only=data_only, keep_links=False)
        return {sheet.title: sheet for sheet in book.worksheets}

    def rows(self, title: str) -> Iterator[Row]:
        """Those that are not empty. A formula gives its last result, or itself if it has never been computed."""
        results = None  # openpyxl gives one or the other, so a sheet with formulas is read twice, side by side.
        for number, cells in enumerate(self._cells(self.sheets[title]), 1):
            if results is None and any(cell.data_type == "f" for cell in cells):
                results = islice(self._cells(self._load(data_only=True)[title]), number - 1, None)
            if results is not None:
                pairs = zip(cells, next(results), strict=True)
                cells = [own if new.value is None and new.data_type != "str" else new for own, new in pairs]
            with _readable(self.name):
                values = list(map(_value, cells))
            while values and values[-1] is None:
                values.pop()
            if extent(values):
                yield Row(number, values)

    def _cells(self, sheet: Any) -> Iterator[Any]:
        sheet.reset_dimensions()  # Some programs declare wrong ones, and what lies outside would be dropped.
        with _readable(self.name):
            rows = sheet.iter_rows()
            yield from islice(rows, _SHEET_ROWS)
            if next(rows, None) is not None:
                raise ValueError("it has more rows than a sheet can")


def _value(cell: Any) -> Any:
    value = getattr(cell.value, "text", cell.value)  # An array formula is an object.
    if isinstance(value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
    if cell.data_type == "f":
        return None
    return value if value is None or cell.number_format == "General" else Formatted(value, cell.number_format)


def _choose_sheet(book: _Book, columns: Columns) -> str:
    """The one sheet with content, or else the one whose header names the texts. Hidden ones count last."""
    visible = [title for title, sheet in book.sheets.items() if sheet.sheet_state == "visible"] or list(book.sheets)
    if len(visible) == 1:
        return visible[0]
    samples = {title: sample for title in visible if (sample := list(islice(book.rows(title), SAMPLE_ROWS)))}
    if not samples:
        raise ValueError(f"{book.name} is empty.")
    tables = {title: sample for title, sample in samples.items() if len(sample) > 1} or samples
    certainty = {title: find_header(sample, columns).certainty for title, sample in tables.items()}
    likely = [title for title in tables if certainty[title] >= max(BY_NAME, *certainty.values())] or list(tables)
    if len(likely) > 1:
        advice = "Choose one with --sheet, or for --examples with --examples-sheet."
        raise InputError("sheet", f"{book.name} has the sheets {', '.join(map(repr, likely))}.", advice)
    return likely[0]


def _find_sheet(book: _Book, sheet: str) -> str:
    """By its name, or else by its number from 1."""
    titles = {str(number): title for number, title in enumerate(book.sheets, 1)}
    titles |= {title.strip().casefold(): title for title in book.sheets}
    if (title := titles.get(sheet.strip().casefold())) is None:
        raise ValueError(f"{book.name} has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, book.sheets))}.")
    return title


@contextmanager
def _readable(name: str) -> Iterator[None]:
    faults = (zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError, LookupError, TypeError, ValueError)
    try:
        yield
    except (*faults, RuntimeError) as error:
        raise ValueError(f"{name} is damaged, or is not an .xlsx workbook: {error}") from error


def check_fits_workbook(table: Table) -> None:
    advice = "Write CSV, JSON Lines or Parquet instead."
    if table.size >= _SHEET_ROWS or len(table.columns) > limits.COLUMNS:
        raise ValueError(f"{table.name} has more rows or columns than a sheet holds. {advice}")
    if any(max(column.longest, len(column.name)) > _CELL_CHARACTERS for column in table.columns):
        long = (row for row in table.rows() if any(len(cell_text(cell)) > _CELL_CHARACTERS for cell in row.cells))
        where = next(map(table.where, long), table.name)
        raise ValueError(
            f"{where}: a cell has more than the {_CELL_CHARACTERS:,} characters that Excel holds. {advice}"
        )


def write_workbook(table: Table, path: Path) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("labelled")
    sheet.freeze_panes = "A2"
    try:
        for cells in chain([table.header], (row.cells for row in table.rows())):
            sheet.append([_cell(sheet, cell) for cell in cells])
    except BaseException:
        with suppress(Exception):  # Left open, the sheet would print tracebacks of its own as Python exits.
            sheet.close()
        raise
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:  # `book.save` leaves it open if it fails.
        ExcelWriter(book, archive).write_data()


def _cell(sheet: Any, cell: Any) -> Any:
    """What Excel would run, round or refuse is written as text."""
    if isinstance(cell, Formatted):
        written = WriteOnlyCell(sheet, cell.value)
        written.number_format = cell.number_format
        return written
    value = cell_value(cell)
    number = isinstance(value, int | float) and abs(value) < 10**15 and math.isfinite(value)
    moment = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if number or (moment and getattr(value, "year", 1900) >= 1900):
        return value
    if not (text := cell_text(cell)):
        return None
    written = WriteOnlyCell(sheet)
    # Past the setter, which would take some texts for formulas or errors, and cut a long one that has escapes.
    written._value = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)  # type: ignore[attr-defined]
    written.data_type = "s"
    return written
