"""Add the predictions to a table, a chunk at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..notes import notify
from ..tables.extraction import Fields
from ..tables.table import Row, Table, with_columns
from .messages import note
from .results import Extras, ResultColumns

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier


@contextmanager
def labelled(
    fields: Fields, classifier: "FewShotClassifier", known: Mapping[int, Any], extras: Extras
) -> Iterator[Table]:
    """The table with `prediction`, `confidence` and the extras. A row whose place is in `known` gets that label."""
    table, blank = fields.table, 0
    labeller = classifier.fitted_.labeller(classifier.backend)
    columns = ResultColumns(classifier, labeller.head, extras)

    def compute(rows: list[Row]) -> list[list[Any]]:
        nonlocal blank
        results = [columns.given(known.get(row.place)) for row in rows]
        texts = {index: fields.text(row) for index, row in enumerate(rows) if row.place not in known}
        present = {index: text for index, text in texts.items() if text is not None}
        predicted = (cells for chunk in labeller.chunks(list(present.values())) for cells in columns.cells(chunk))
        for index, cells in zip(present, predicted, strict=True):
            results[index] = cells
        blank += len(texts) - len(present)
        labeller.advance(len(texts) - len(present))
        return results

    with labeller.running(table.size - len(known), classifier.progress):
        yield with_columns(table, columns.columns, compute)
    if blank:
        notify("no text", f"{table.name}: rows with no text get no prediction: {blank}.")
    if extras.review:
        note(f"Rows left for review: {columns.left}.")
