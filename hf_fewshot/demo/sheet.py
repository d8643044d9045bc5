"""A visitor's table, the labels that its rows have, and the predictions for the rest."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..notes import InputError, notify
from ..tables.cells import cell_text
from ..tables.columns import Columns
from ..tables.extraction import Fields
from ..tables.labels import merge_spellings, spelling_key
from ..tables.reading import read_table
from ..tables.table import Column, Table, cell_types, with_columns
from . import limits

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier

Learner = Callable[[list[Any], list[Any]], "FewShotClassifier"]  # from texts and labels to a fitted classifier
LIKELIEST = 6  # the classes that are kept for each row


class Reading(NamedTuple):
    """What the visitor said about a file."""

    columns: Columns = Columns()
    sheet: str | None = None
    with_labels: bool = True


class Prediction(NamedTuple):
    labels: list[str]  # the likeliest first
    confidence: float


class Sheet:
    """A row is known by its position from 0. Labels are text here, and get the file's type back on their way out."""

    def __init__(self, path: Path, reading: Reading) -> None:
        limits.check_file(path)
        # As a `Path` it is neither a Hub id nor standard input, and as an absolute one it is not in a home folder.
        self.table = replace(read_table(path.absolute(), reading.columns, reading.sheet), name=path.name)
        limits.check(path.name, self.table.size, limits.ROWS, "rows")
        limits.check(path.name, len(self.table.columns), limits.COLUMNS, "columns")
        fields, rows = _fields(self.table, reading), list(self.table.rows())
        self._places = [row.place for row in rows]
        self.texts = {index: text for index, row in enumerate(rows) if (text := fields.text(row)) is not None}
        if not self.texts:
            raise ValueError(f"{path.name} has no texts.")
        if blank := len(rows) - len(self.texts):
            notify("no text", f"{path.name}: rows with no text get no prediction: {blank}.")
        own = {index: label for index in self.texts if (label := fields.label(rows[index])) is not None}
        self._typed = {cell_text(label): label for label in own.values()}
        self._own = dict(zip(own, merge_spellings(path.name, list(map(cell_text, own.values()))), strict=True))
        limits.check(path.name, len(set(self._own.values())), limits.CLASSES, "classes")
        self._edits: dict[int, str] = {}  # An empty one takes the file's label away.
        self._learned: dict[int, str] | None = None
        self.predictions: dict[int, Prediction] = {}

    @property
    def labels(self) -> dict[int, str]:
        return {row: label for row, label in (self._own | self._edits).items() if label}

    @property
    def classes(self) -> Counter[str]:
        return Counter(self.labels.values())

    @property
    def is_stale(self) -> bool:
        """Whether the labels have changed since the last run."""
        return self._learned not in (None, self.labels)

    def set_label(self, row: int, label: str) -> None:
        """Another spelling of a class is that class, and a blank takes the label away."""
        if row not in self.texts:
            raise ValueError("That row is not in this file.")
        others = {spelling_key(name): name for other, name in self.labels.items() if other != row}
        if (key := spelling_key(label)) and key not in others:
            limits.check("The label", len(label), limits.LABEL_CHARACTERS, "characters")
            limits.check("With that label, the table", len(others) + 1, limits.CLASSES, "classes")
        self._edits[row] = others.get(key, " ".join(label.split())) if key else ""

    def keep_labels(self, earlier: "Sheet") -> None:
        """Take over what the visitor said about each row that still has the same text."""
        for row, label in earlier._edits.copy().items():
            if self.texts.get(row) == earlier.texts[row]:
                self.set_label(row, label)

    def examples(self) -> list[int]:
        return sorted(self.labels)

    def rest(self) -> list[int]:
        """The rows with no label, the most doubtful first."""
        unlabelled = sorted(self.texts.keys() - self.labels.keys())
        return sorted(unlabelled, key=lambda row: self.predictions[row].confidence if row in self.predictions else 0)

    def fit(self, learn: Learner, labels: dict[int, str]) -> "FewShotClassifier":
        if len(set(labels.values())) < 2:
            raise ValueError("Label some rows first: it takes at least two classes, with a row for each.")
        typed = self._types(set(labels.values()))
        return learn([self.texts[row] for row in labels], [typed[label] for label in labels.values()])

    def run(self, learn: Learner) -> None:
        """Learn from every row that has a label, and predict the others."""
        classifier = self.fit(learn, labels := self.labels)
        classes = list(map(cell_text, classifier.classes_.tolist()))
        rest = [row for row in self.texts if row not in labels]
        probabilities = classifier.predict_proba([self.texts[row] for row in rest]) if rest else ()
        self.predictions = {
            row: Prediction([classes[index] for index in (-own).argsort(kind="stable")[:LIKELIEST]], float(own.max()))
            for row, own in zip(rest, probabilities, strict=True)
        }
        self._learned = labels

    def labelled(self) -> Table:
        """The table with `prediction` and `confidence`. A row that has a label gets that one, with no confidence."""
        results: dict[int, tuple[str, float | None]] = {
            row: (prediction.labels[0], round(prediction.confidence, 4)) for row, prediction in self.predictions.items()
        }
        results |= {row: (label, None) for row, label in self.labels.items()}
        typed = self._types({label for label, _ in results.values()})
        cells = {self._places[row]: (typed[label], confidence) for row, (label, confidence) in results.items()}
        columns = [Column("prediction", types=cell_types(typed.values())), Column("confidence", types={float})]
        return with_columns(self.table, columns, lambda chunk: [cells.get(row.place, (None, None)) for row in chunk])

    def _types(self, classes: set[str]) -> dict[str, Any]:
        """Each class as the file has it, unless that would mix types."""
        typed = {label: self._typed.get(label, label) for label in classes}
        return typed if len(set(map(type, typed.values()))) == 1 else {label: label for label in classes}


def _fields(table: Table, reading: Reading) -> Fields:
    """A file needs no label column, unless the visitor names one."""
    if not reading.with_labels:
        return Fields(table, reading.columns, labelled=False)
    try:
        return Fields(table, reading.columns, labelled=True, partly=True)
    except ValueError as error:
        if reading.columns.label:
            raise
        fields = Fields(table, reading.columns, labelled=False)
        if isinstance(error, InputError) and error.note.kind == "several label columns":
            notify(error.note.kind, f"No labels are read. {error.note.text}")
        return fields
