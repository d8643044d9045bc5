"""Add the predictions to a table, a chunk at a time."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..data.extraction import Fields
from ..data.table import Column, Row, Table, with_columns

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier


@contextmanager
def labelled(fields: Fields, classifier: "FewShotClassifier", known: Mapping[int, Any]) -> Iterator[Table]:
    """The table with `prediction` and `confidence`. A row whose place is in `known` gets that label, with none."""
    table, classes, blank = fields.table, classifier.classes_.tolist(), 0
    labeller = classifier._labeller()

    def compute(rows: list[Row]) -> list[tuple[Any, float | None]]:
        nonlocal blank
        results: list[tuple[Any, float | None]] = [(known.get(row.place), None) for row in rows]
        texts = {index: fields.text(row) for index, row in enumerate(rows) if row.place not in known}
        present = {index: text for index, text in texts.items() if text is not None}
        for index, best, confidence in zip(present, *labeller.best(list(present.values())), strict=True):
            results[index] = classes[best], round(float(confidence), 4)
        blank += len(texts) - len(present)
        labeller.advance(len(texts) - len(present))
        return results

    prediction, confidence = Column("prediction"), Column("confidence", types={float})
    for label in classes:
        prediction.note(label)
    with labeller.running(table.size - len(known), classifier.progress):
        yield with_columns(table, [prediction, confidence], compute)
    if blank:
        warnings.warn(f"{table.name}: rows with no text get no prediction: {blank}.", stacklevel=2)
