"""Put out a table: to a file, a pipe or a terminal."""

import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..data.cells import cell_text
from ..data.formats.delimited import write_delimited
from ..data.reading import STANDARD_INPUT
from ..data.table import Table
from ..data.writing import check_writable, write_table
from .messages import note, printable

_CELL_WIDTH = 200  # The characters of a cell that a terminal shows.


def check_output(output: Path | None, *inputs: str | None) -> None:
    if output is None:
        return
    check_writable(output)
    if output.exists() and any(_is_same(output, name) for name in inputs if name):
        raise ValueError(f"-o {output} would overwrite an input. Choose another name.")


def _is_same(output: Path, name: str) -> bool:
    try:
        own = os.fstat(sys.stdin.fileno()) if name == STANDARD_INPUT else Path(name).expanduser().stat()
    except (AttributeError, OSError, ValueError):
        return False
    return os.path.samestat(output.stat(), own)


def put_out(labelling: AbstractContextManager[Table], output: Path | None, escape_formulas: bool) -> None:
    """A terminal gets its table once the progress bar of `labelling` has ended."""
    grid = None
    with labelling as rows:
        if output is not None:
            write_table(rows, output, escape_formulas)
        elif sys.stdout.isatty():
            grid = _grid(rows)
        else:
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[union-attr]
            write_delimited(rows, sys.stdout, ",", escape_formulas)
    if output is not None:
        note(f"Wrote {rows.size} rows to {output}.")
    elif grid is not None:
        from rich.console import Console

        Console().print(grid)


def _grid(rows: Table) -> Any:
    from rich import box, table, text

    def shown(cell: Any) -> text.Text:
        content = cell_text(cell)
        return text.Text(printable(content[:_CELL_WIDTH]) + "…" * (len(content) > _CELL_WIDTH))

    grid = table.Table(box=box.SIMPLE_HEAD)
    for name in rows.header:
        grid.add_column(shown(name), overflow="fold")
    for row in rows.rows():
        grid.add_row(*map(shown, row.cells))
    return grid
