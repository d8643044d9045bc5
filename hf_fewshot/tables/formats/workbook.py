"""Read a sheet of a workbook: from Excel, old or new, or from LibreOffice."""

import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import chain, islice
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHARED_STRINGS
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ... import limits
from ...notes import InputError, notify
from ..cells import Formatted, Formula, cell_text
from ..columns import NAMES, Columns, matches, word_count
from ..grid import grid_table
from ..header import BY_NAME, SAMPLE_ROWS, Header, extent, find_header
from ..table import Row, Table, Workbook
from .sheet_xml import SheetXml, area_of, is_hidden, shared_strings

_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")  # a unit of UTF-16
_TOTAL = re.compile(r"=(?:SUBTOTAL\(\d+,|(?:SUM|COUNTA?|AVERAGE)\()([A-Z]+)\d+:\1\d+\)")
_ENDINGS = {b"spreadsheetml.sheet.main+xml": ".xlsx", b"sheet.macroEnabled.main+xml": ".xlsm"}  # by content type


def read_workbook(name: str, file: IO[bytes], columns: Columns, sheet: str | None) -> Table:
    file.seek(0)
    content = file.read()
    book, ending = _open(name, content)
    title = _choose_sheet(book, columns) if sheet is None else _find_sheet(book, sheet)
    name = f"{name} [{title}]" if len(book.visible) > 1 else name
    with _readable(book.name):
        layout = book.layout(title)
    totals = layout.totals
    rows = (row for row in _unmerged(book.rows(title, totals), layout.merged) if row.place not in totals)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise ValueError(f"{name} is empty.")
    table = grid_table(name, sample, columns, chain(sample, rows), "row")
    if totals:
        notify("totals", f"{name}: rows of totals, such as row {min(totals)}, are left out: {len(totals)}.")
    for column in table.columns:
        column.hidden = any((column.place or 0) + 1 in numbers for numbers in layout.hidden_columns)
    return replace(table, workbook=Workbook(content, ending, title), hidden_rows=layout.hidden_rows)


@dataclass
class _Layout:
    """What a sheet says about its cells beside their values. Rows and columns count from 1 here."""

    merged: list[CellRange]
    hidden_columns: list[range] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """openpyxl drops each `x005F_`, after which a text that only looks like an escape cannot be told from one."""
        if part := self.package.find(SHARED_STRINGS):
            self.shared_strings = list(shared_strings(self.archive.open(part.PartName[1:])))


class _ExcelBook:
    """An .xlsx file, through openpyxl, which gives number formats and formulas."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self._content = name, content
        self._sheets = self._load(data_only=False)
        self.visible = {title: sheet.sheet_state == "visible" for title, sheet in self._sheets.items()}

    def _load(self, data_only: bool) -> dict[str, Any]:
        with _readable(self.name), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of every style and extension that it does not know.
            reader = _Reader(BytesIO(self._content), read_only=True, data_only=data_only, keep_links=False)
            reader.read()
        return {sheet.title: sheet for sheet in reader.wb.worksheets}

    def layout(self, title: str) -> _Layout:
        sheet = SheetXml(self._content, title)
        hidden = [range(int(it.attrib["min"]), int(it.attrib["max"]) + 1) for it in sheet.columns if is_hidden(it)]
        totals = {area_of(table).max_row for table in sheet.tables.values() if table.get("totalsRowCount") == "1"}
        return _Layout(sheet.merged, hidden, sheet.hidden_rows, totals)

    def rows(self, title: str, totals: set[int]) -> Iterator[Row]:
        """A formula gives its last result, or itself if it has none. A row that adds up a column joins `totals`."""
        results = None  # openpyxl gives one or the other, so a sheet with formulas is read twice, side by side.
        for number, cells in enumerate(self._cells(self._sheets[title]), 1):
            formulas = [cell for cell in cells if cell.data_type == "f"]
            if any(map(_is_total, formulas)):
                totals.add(number)
            if results is None and formulas:
                results = islice(self._cells(self._load(data_only=True)[title]), number - 1, None)
            if results is not None:
                pairs = zip(cells, next(results), strict=True)
                cells = [own if new.value is None and new.data_type != "str" else new for own, new in pairs]
            with _readable(self.name):
                values = list(map(_value, cells))
            while values and values[-1] is None:
                values.pop()
            yield Row(number, values)

    def _cells(self, sheet: Any) -> Iterator[Any]:
        sheet.reset_dimensions()  # Some programs declare wrong ones, and what lies outside would be dropped.
        with _readable(self.name):
            rows = sheet.iter_rows()
            yield from islice(rows, limits.SHEET_ROWS)
            if next(rows, None) is not None:
                raise ValueError("it has more rows than a sheet can")


class _OtherBook:
    """An .xls, .xlsb, .ods or Strict Open XML file, through calamine, which gives values alone."""

    def __init__(self, name: str, content: bytes) -> None:
        with _readable(name):
            self.name, self._book = name, CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = (sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
        self.visible = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in sheets}

    def layout(self, title: str) -> _Layout:
        merged = self._book.get_sheet_by_name(title).merged_cell_ranges or []
        return _Layout([CellRange(None, left + 1, top + 1, left + 1, end + 1) for (top, left), (end, _) in merged])

    def rows(self, title: str, totals: set[int]) -> Iterator[Row]:
        with _readable(self.name):
            rows = self._book.get_sheet_by_name(title).to_python(skip_empty_area=False)
        for number, cells in enumerate(rows, 1):
            values = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells]
            yield Row(number, [None if value == "" else value for value in values[: extent(values)]])


_Book = _ExcelBook | _OtherBook


def _open(name: str, content: bytes) -> tuple[_Book, str]:
    """The book, and the ending that a copy of it must have."""
    if not content.startswith(b"PK"):
        return _OtherBook(name, content), ""
    with _readable(name):
        archive = zipfile.ZipFile(BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
        raise ValueError(f"{name} unpacks to more than {limits.UNPACKED_BYTES:,} bytes, which is the limit.")
    with _readable(name):
        parts = [archive.read(part) for part in archive.namelist() if part in ("[Content_Types].xml", "_rels/.rels")]
    index = b"".join(parts)
    usual = b".main+xml" in index and b"purl.oclc.org/ooxml" not in index
    ending = next((ending for kind, ending in _ENDINGS.items() if kind in index), "")
    return (_ExcelBook if usual else _OtherBook)(name, content), ending


def _value(cell: Any) -> Any:
    value = getattr(cell.value, "text", cell.value)  # An array formula is an object.
    if cell.data_type == "f":
        return Formula(value) if isinstance(value, str) else None
    if isinstance(value, str):
        units = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
        return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return value if value is None or cell.number_format == "General" else Formatted(value, cell.number_format)


def _is_total(cell: Any) -> bool:
    """Whether its formula adds up its own column."""
    total = _TOTAL.fullmatch(str(cell.value))
    return total is not None and total[1] == cell.column_letter


def _unmerged(rows: Iterable[Row], merged: list[CellRange]) -> Iterator[Row]:
    """The rows that are not empty, with a merged cell's value in each of its rows."""
    starting = defaultdict(list)
    held: dict[int, tuple[int, object]] = {}  # by column, the last row and the value
    for area in merged:
        starting[area.min_row].append(area)
    for place, cells in (row for row in rows if extent(row.cells)):
        held = {index: (end, value) for index, (end, value) in held.items() if end >= place}
        for index, (_, value) in held.items():
            cells.extend([None] * (index + 1 - len(cells)))
            cells[index] = value
        for area in starting.pop(place, []):
            if area.min_col <= len(cells):
                held[area.min_col - 1] = area.max_row, cells[area.min_col - 1]
        yield Row(place, cells)


def _choose_sheet(book: _Book, columns: Columns) -> str:
    """The one sheet with texts, or else the one whose header names them. Hidden ones count last."""
    visible = [title for title, shown in book.visible.items() if shown] or list(book.visible)
    if len(visible) == 1:
        return visible[0]
    filled = {title: (row for row in book.rows(title, set()) if extent(row.cells)) for title in visible}
    starts = {title: list(islice(rows, SAMPLE_ROWS)) for title, rows in filled.items()}
    samples = {title: sample for title, sample in starts.items() if sample}
    if not samples:
        raise ValueError(f"{book.name} is empty.")
    samples = {title: sample for title, sample in samples.items() if len(sample) > 1} or samples
    headers = {title: find_header(sample, columns) for title, sample in samples.items()}
    headers = {title: own for title, own in headers.items() if _has_texts(samples[title], own, columns)} or headers
    surest = max(BY_NAME, *(header.certainty for header in headers.values()))
    likely = [title for title, header in headers.items() if header.certainty >= surest] or list(headers)
    if len(likely) > 1:
        cause = f"{book.name} has the sheets {', '.join(map(repr, likely))}."
        raise InputError("sheet", cause, "Choose one with --sheet.")
    return likely[0]


def _has_texts(sample: Sequence[Row], header: Header, columns: Columns) -> bool:
    """As opposed to a summary, which has only classes and figures."""
    rows = [row.cells for row in sample[header.position or 0 :]]
    names = [] if header.position is None else list(map(cell_text, rows.pop(0)))
    labels = matches(names, *NAMES["label"], *columns.label)
    cells = (cell for row in rows for place, cell in enumerate(row) if place not in labels and type(cell) is str)
    return bool(matches(names, *NAMES["text"], *columns.text)) or any(word_count(cell) > 1 for cell in cells)


def _find_sheet(book: _Book, sheet: str) -> str:
    """By its name, or else by its number from 1."""
    titles = {str(number): title for number, title in enumerate(book.visible, 1)}
    titles |= {title.strip().casefold(): title for title in book.visible}
    title = titles.get(sheet.strip().casefold())
    if title is None:
        raise ValueError(f"{book.name} has no sheet {sheet!r}. Its sheets are {', '.join(map(repr, book.visible))}.")
    return title


@contextmanager
def _readable(name: str) -> Iterator[None]:
    faults = (zipfile.BadZipFile, zlib.error, EOFError, OSError, SyntaxError, LookupError, TypeError, ValueError)
    try:
        yield
    except PasswordError:
        raise ValueError(f"{name} has a password. Save it with none.") from None
    except (*faults, RuntimeError, CalamineError) as error:
        raise ValueError(f"{name} is damaged, or is not a workbook: {error}") from error
