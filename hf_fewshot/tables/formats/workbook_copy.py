"""Write a copy of the workbook that a table came from, with our columns in its sheet.

The cells go straight into the sheet's XML, and the other parts are copied byte for byte. A library that loads and
saves a workbook drops what it does not know, such as shapes and the results of formulas.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.utils.cell import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from ... import limits
from ...notes import notify
from ..cells import cell_text, cell_value
from ..table import Table, Workbook
from .new_workbook import escaped, is_exact_number
from .sheet_xml import Element, SheetXml, add, area_of, cells_of, serialized

_WIDTH = "18"  # of a new column, in characters
_BEFORE_FILTER = ("{*}sheetData", "{*}sheetCalcPr", "{*}sheetProtection", "{*}protectedRanges", "{*}scenarios")


class WorkbookCopy:
    """Rows and columns count from 1 here."""

    def __init__(self, table: Table, workbook: Workbook) -> None:
        self._table, self._sheet = table, SheetXml(workbook.content, workbook.title)
        self._top = min(table.header_places, default=1)
        self._used = {column for column, row in self._sheet.last_rows.items() if row >= self._top}
        self._used |= {area.max_col for area in self._sheet.merged if area.max_row >= self._top}
        self._last = max(self._used)
        free = count(self._last + 1)
        added = {index: column for index, column in enumerate(table.columns) if column.added}
        self._columns = {index: next(free) if it.place is None else it.place + 1 for index, it in added.items()}
        self._new = {number: added[index].name for index, number in self._columns.items() if number > self._last}
        self._hidden = {number for index, number in self._columns.items() if added[index].hidden}
        if max(self._new, default=self._last + 2) > limits.COLUMNS:
            raise ValueError(f"{table.name} has no room for more columns. Write CSV, JSON Lines or Parquet instead.")
        self._growing = self._growing_tables() if self._new or not added else {}

    def announce(self) -> None:
        """What will not be as it was."""
        if any(part.startswith("_xmlsignatures/") for part in self._sheet.archive.namelist()):
            notify("not kept", f"{self._table.name}: its digital signature will not be valid for the copy.")
        if not self._table.header_places:
            notify("not kept", f"{self._table.name}: the new columns will have no names, since it has no header.")

    def write(self, path: Path) -> None:
        sheet = self._sheet
        self._lay_out_columns()
        if self._new:
            self._widen_ranges()
            self._widen_tables()
        for settings in sheet.book.iter("{*}calcPr"):  # Formulas may count the predictions.
            settings.set("fullCalcOnLoad", "1")
        edited: dict[str, Iterable[bytes]] = {part: [serialized(root)] for part, root in self._growing.items()}
        edited |= {sheet.book_part: [serialized(sheet.book)], sheet.part: sheet.serialized(self._filled_rows())}
        with ZipFile(path, "w", ZIP_DEFLATED) as copy:
            for member in sheet.archive.infolist():
                with copy.open(member.filename, "w", force_zip64=member.file_size > 5 * 10**8) as file:
                    if member.filename in edited:
                        file.writelines(edited[member.filename])
                    else:
                        shutil.copyfileobj(sheet.archive.open(member), file)

    def _growing_tables(self) -> dict[str, Element]:
        """Excel's own, by their parts. One that cannot take in the new columns would be sorted without them."""
        tables = {part: root for part, root in self._sheet.tables.items() if area_of(root).max_row >= self._top}
        for root in tables.values():
            area = area_of(root)
            if area.max_col < self._last:
                cause = f"column {get_column_letter(self._last)} is in use beside it"
            elif area.min_row not in self._table.header_places or root.get("tableType", "worksheet") != "worksheet":
                cause = "it is filled by a query, or does not start at the header"
            else:
                continue
            raise ValueError(
                f"{self._table.name}: its table {root.get('displayName')!r} would be sorted without the new columns, "
                f"since {cause}. In Excel, convert that table to a range. Or write CSV."
            )
        return tables

    def _lay_out_columns(self) -> None:
        """Ours are taken out of any range that would hide, show or narrow them."""
        frame = self._sheet.frame
        ranges = [(int(own.get("min")), int(own.get("max")), dict(own.attrib)) for own in self._sheet.columns]
        for number in {*self._new, *self._hidden}:
            before = [(start, min(end, number - 1), own) for start, end, own in ranges if start < number]
            after = [(max(start, number + 1), end, own) for start, end, own in ranges if end > number]
            layout = {"width": _WIDTH, "customWidth": "1", "hidden": "1" if number in self._hidden else "0"}
            ranges = [*before, (number, number, layout), *after]
        for columns in frame.findall("{*}cols"):
            frame.remove(columns)
        if ranges:
            columns = add(frame, "cols")
            frame.find("{*}sheetData").addprevious(columns)
            for start, end, own in ranges:
                add(columns, "col", **own | {"min": str(start), "max": str(end)})

    def _widen_ranges(self) -> None:
        """A filter takes in the new columns and all before them, or sorting would leave them behind."""
        frame, table = self._sheet.frame, self._table
        for dimension in frame.iterfind("{*}dimension"):
            dimension.set("ref", area_of(dimension).union(CellRange(None, 1, 1, max(self._new), 1)).coord)
        for defined in self._sheet.book.iter("{*}definedName"):
            if (defined.get("name"), defined.get("localSheetId")) == ("_xlnm._FilterDatabase", str(self._sheet.index)):
                defined.text = self._widened(defined.text or "")
        has_gap = len(self._used) <= self._last - min(self._used)  # Without a filter, sorting stops at an empty column.
        own = frame.find("{*}autoFilter")
        if own is not None:
            own.set("ref", self._widened(own.get("ref", "")))
        elif has_gap and table.size and table.header_places and not self._growing:
            area = CellRange(None, min(self._used), self._top, max(self._new), max(row.place for row in table.rows()))
            *_, before = frame.iterchildren(*_BEFORE_FILTER)
            before.addnext(add(frame, "autoFilter", ref=area.coord))

    def _widen_tables(self) -> None:
        for root in self._growing.values():
            for element in (root, *root.iter("{*}autoFilter")):
                element.set("ref", self._widened(element.get("ref", "")))
            columns = root.find("{*}tableColumns")
            first_id = 1 + max(int(column.get("id")) for column in columns)
            for number, name in enumerate(self._new.values(), first_id):
                add(columns, "tableColumn", id=str(number), name=escaped(name))
            columns.set("count", str(len(columns)))

    def _widened(self, reference: str) -> str:
        return re.sub(r"(:\$?)[A-Z]+(?=\$?\d+$)", rf"\g<1>{get_column_letter(max(self._new))}", reference)

    def _filled_rows(self) -> Iterator[Element]:
        rows, headers = self._table.rows(), set(self._table.header_places)
        waiting = next(rows, None)
        for number, row in self._sheet.rows():
            row.set("r", str(number))
            if number in headers:
                self._fill(row, self._new, is_header=True)
            elif waiting and number == waiting.place:
                self._fill(row, {column: waiting.cells[index] for index, column in self._columns.items()})
                waiting = next(rows, None)
            yield row
        if waiting:
            raise ValueError(f"{self._table.where(waiting)}: the sheet's rows are out of order. Save it again.")

    def _fill(self, row: Element, values: dict[int, Any], is_header: bool = False) -> None:
        """A name looks like the one before it, and a value like the one that it replaces. A formula stays."""
        cells, others = cells_of(row), row.xpath("*[local-name() != 'c']")
        for column, value in values.items():
            if column in cells and cells[column].find("{*}f") is not None:
                continue
            model = cells.get(self._last if is_header else column) if is_header or column <= self._last else None
            cells[column] = _add_cell(row, column, cell_value(value), "0" if model is None else model.get("s", "0"))
        row[:] = [*(cells[column] for column in sorted(cells)), *others]
        row.attrib.pop("spans", None)


def _add_cell(row: Element, column: int, value: Any, style: str) -> Element:
    """A text is always a text, and never a formula."""
    cell = add(row, "c", r=get_column_letter(column) + row.get("r"), s=style)
    if is_exact_number(value):
        cell.set("t", "b" if isinstance(value, bool) else "n")
        add(cell, "v").text = str(+value)
    elif text := escaped(cell_text(value)):
        cell.set("t", "inlineStr")
        add(add(cell, "is"), "t", **{"{http://www.w3.org/XML/1998/namespace}space": "preserve"}).text = text
    return cell
