"""Label a table's texts and put out the result."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box, console, table, text

from ..data.extraction import Text
from ..data.table import Table, cell_text, file_format
from ..data.writing import with_columns, write_delimited, write_table
from ..hub.staging import check_file_destination
from .messages import note, printable

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier

_CELL_WIDTH = 200  # The characters of a cell that a terminal shows.


def check_output(output: Path | None, *inputs: Path) -> None:
    if output is None:
        return
    check_file_destination(output)
    file_format(output)
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"-o {output} would overwrite an input. Choose another name.")


def labelled(rows: Table, texts: list[Text | None], classifier: "FewShotClassifier") -> Table:
    from ..classifier.inference import best_classes

    def column(values: list[Any]) -> list[Any]:
        """The values in the rows that have a text, and `None` in the others."""
        remaining = iter(values)
        return [None if it is None else next(remaining) for it in texts]

    best, confidence = best_classes(classifier.model_, [it for it in texts if it is not None], classifier.progress)
    predictions, confidences = classifier.classes_[best].tolist(), confidence.round(4).tolist()
    return with_columns(rows, {"prediction": column(predictions), "confidence": column(confidences)})


def put_out(rows: Table, output: Path | None, escape_formulas: bool) -> None:
    if output is not None:
        write_table(rows, output, escape_formulas)
        note(f"Wrote {len(rows.rows)} rows to {output}.")
    elif sys.stdout.isatty():
        _show(rows)
    else:
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[union-attr]
        write_delimited(rows, sys.stdout, ",", escape_formulas)
        sys.stdout.flush()


def _show(rows: Table) -> None:
    def shown(cell: Any) -> text.Text:
        content = cell_text(cell)
        return text.Text(printable(content[:_CELL_WIDTH]) + "…" * (len(content) > _CELL_WIDTH))

    grid = table.Table(box=box.SIMPLE_HEAD)
    for column in rows.columns:
        grid.add_column(shown(column), overflow="fold")
    for row in rows.rows:
        grid.add_row(*map(shown, row))
    console.Console().print(grid)
