"""The one way out: write a table in the format that a file's name asks for, whole or not at all."""

from pathlib import Path

from ..hub.staging import check_file_destination, staged_file
from .formats.delimited import write_delimited
from .formats.records import write_json_lines
from .table import Table

_ENDINGS = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".parquet")


def check_writable(path: Path, table: Table | None = None) -> None:
    """Raise now what `write_table` would raise after the work is done."""
    check_file_destination(path)
    if path.suffix.lower() not in _ENDINGS:
        raise ValueError(f"The format of {path} cannot be written. Use a name that ends in {', '.join(_ENDINGS)}.")
    if table is not None and path.suffix.lower() == ".xlsx":
        from .formats.workbook import check_fits_workbook

        check_fits_workbook(table)


def write_table(table: Table, path: Path, escape_formulas: bool = True) -> None:
    """The chunks are appended to a temporary file, which then takes the place of `path`."""
    check_writable(path, table)
    ending = path.suffix.lower()
    with staged_file(path) as staged:
        if ending == ".xlsx":
            from .formats.workbook import write_workbook

            write_workbook(table, staged)
        elif ending == ".parquet":
            from .formats.arrow import write_parquet

            write_parquet(table, staged)
        else:
            # A lone surrogate, which JSON can hold and UTF-8 cannot, goes out as its JSON escape.
            with staged.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if ending in (".csv", ".tsv"):
                    write_delimited(table, file, "\t" if ending == ".tsv" else ",", escape_formulas)
                else:
                    write_json_lines(table, file)
