"""Write a table as the one sheet of a new Excel workbook."""

import math
import re
from contextlib import suppress
from datetime import date, time, timedelta
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from ... import limits
from ...notes import InputError, notify
from ..cells import Formatted, cell_text, cell_value
from ..table import Row, Table, with_changed_cells

# A workbook has what XML cannot hold as _xHHHH_, and so also the underscore of a text that looks like that.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class NewWorkbook:
    def __init__(self, table: Table, cut_long_cells: bool) -> None:
        advice = "Write CSV, JSON Lines or Parquet instead"
        if table.size >= limits.SHEET_ROWS or len(table.columns) > limits.COLUMNS:
            raise ValueError(f"{table.name} has more rows or columns than a sheet holds. {advice}.")
        long = _long_cells(table)
        if long and not cut_long_cells:
            cause = f"{long[0]}: a cell has more than the {limits.SHEET_CELL_CHARACTERS:,} characters that Excel holds."
            raise InputError("long cell", cause, f"{advice}, or give --cut-long-cells.")
        self._table = with_changed_cells(table, _cut) if cut_long_cells else table
        self._long = long

    def announce(self) -> None:
        """What will not be as it was."""
        table, long = self._table, self._long
        if long:
            notify("cut cells", f"Cells that are cut to what Excel holds: {len(long)}, the first at {long[0]}.")
        if table.workbook:
            ending = table.workbook.ending
            advice = f"write to a name that ends in {ending}" if ending else "save it as .xlsx first"
            cause = "only this table's values will be written, with no other sheets, styles or formulas"
            notify("not kept", f"{table.name}: {cause}.", f"To keep those, {advice}.")

    def write(self, path: Path) -> None:
        table = self._table
        book = Workbook(write_only=True)
        sheet = book.create_sheet("labelled")
        sheet.freeze_panes = "A2"
        for number, column in enumerate(table.columns, 1):
            if column.hidden:
                sheet.column_dimensions[get_column_letter(number)].hidden = True
        try:
            for number, (place, cells) in enumerate(chain([Row(0, list(table.header))], table.rows()), 1):
                if place in table.hidden_rows:
                    sheet.row_dimensions[number].hidden = True
                sheet.append([_cell(sheet, cell) for cell in cells])
        except BaseException:
            with suppress(Exception):  # Left open, the sheet would print tracebacks of its own as Python exits.
                sheet.close()
            raise
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:  # `book.save` leaves it open if it fails.
            ExcelWriter(book, archive).write_data()


def escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def is_exact_number(value: Any) -> bool:
    """Whether Excel holds it without rounding."""
    return isinstance(value, int | float) and abs(value) < 10**15 and math.isfinite(value)


def _cell(sheet: Any, cell: Any) -> Any:
    """What Excel would run, round or refuse is written as text."""
    if isinstance(cell, Formatted):
        written = WriteOnlyCell(sheet, cell.value)
        written.number_format = cell.number_format
        return written
    value = cell_value(cell)
    moment = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if is_exact_number(value) or (moment and getattr(value, "year", 1900) >= 1900):
        return value
    if not (text := cell_text(cell)):
        return None
    written = WriteOnlyCell(sheet)
    # Past the setter, which would take some texts for formulas or errors, and cut a long one that has escapes.
    written._value = escaped(text)  # type: ignore[attr-defined]
    written.data_type = "s"
    return written


def _long_cells(table: Table) -> list[str]:
    """Where each is."""
    found = [table.name for name in table.header if _is_long(name)]
    if any(2 * column.longest > limits.SHEET_CELL_CHARACTERS for column in table.columns):
        found += [table.where(row) for row in table.rows() for cell in row.cells if _is_long(cell)]
    return found


def _is_long(cell: Any) -> bool:
    return _cut(cell) is not cell


def _cut(cell: Any) -> Any:
    """Excel counts in UTF-16, where an emoji is two units of two bytes."""
    units, most = cell_text(cell).encode("utf-16-le", "surrogatepass"), 2 * limits.SHEET_CELL_CHARACTERS
    return units[:most].decode("utf-16-le", "ignore") if len(units) > most else cell
