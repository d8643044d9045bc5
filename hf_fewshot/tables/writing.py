"""The one way out: write a table in the format that a file's name asks for, whole or not at all."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from ..hub.staging import check_file_destination, staged_file
from .formats.delimited import write_delimited
from .formats.records import write_json_lines
from .table import Table

if TYPE_CHECKING:
    from .formats.new_workbook import NewWorkbook
    from .formats.workbook_copy import WorkbookCopy

_ENDINGS = (".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".parquet")
_WORKBOOKS = (".xlsx", ".xlsm")


class Style(NamedTuple):
    """How the user wants a table written."""

    escape_formulas: bool = True
    for_excel: bool = False  # CSV with a byte-order mark, even if the input has none
    cut_long_cells: bool = False  # in a workbook


USUAL_STYLE = Style()


def check_writable(path: Path) -> None:
    check_file_destination(path)
    if path.suffix.lower() not in _ENDINGS:
        raise ValueError(f"The format of {path} cannot be written. Use a name that ends in {', '.join(_ENDINGS)}.")


def announce(table: Table, path: Path | None, style: Style) -> None:
    """Raise now what writing would raise after the work, and say what it will not keep. No path is standard output."""
    if path and path.suffix.lower() in _WORKBOOKS:
        _workbook(table, path.suffix.lower(), style).announce()


def write_table(table: Table, path: Path, style: Style = USUAL_STYLE) -> None:
    """The chunks are appended to a temporary file, which then takes the place of `path`."""
    check_writable(path)
    ending = path.suffix.lower()
    with staged_file(path) as staged:
        if ending in _WORKBOOKS:
            _workbook(table, ending, style).write(staged)
        elif ending == ".parquet":
            from .formats.arrow import write_parquet

            write_parquet(table, staged)
        else:
            # A lone surrogate, which JSON can hold and UTF-8 cannot, goes out as its JSON escape.
            with staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if ending in (".csv", ".tsv"):
                    write_csv(table, file, style, "\t" if ending == ".tsv" else None)
                else:
                    write_json_lines(table, file)


def write_csv(table: Table, file: TextIO, style: Style, delimiter: str | None = None) -> None:
    """With the input's mark and delimiter. Asking for CSV from another kind of file with tabs is asking for commas."""
    if style.for_excel or table.byte_order_mark:
        file.write("\ufeff")
    keeps_delimiter = table.delimiter != "\t" or table.name.lower().endswith((".csv", ".csv.gz"))
    own = table.delimiter if keeps_delimiter else None
    write_delimited(table, file, delimiter or own or ",", style.escape_formulas)


def _workbook(table: Table, ending: str, style: Style) -> "NewWorkbook | WorkbookCopy":
    from .formats.new_workbook import NewWorkbook
    from .formats.workbook_copy import WorkbookCopy

    if table.workbook and table.workbook.ending == ending:
        return WorkbookCopy(table, table.workbook)
    if ending == ".xlsm":
        raise ValueError(f"{table.name} is not a workbook with macros. Write to a name that ends in .xlsx.")
    return NewWorkbook(table, style.cut_long_cells)
