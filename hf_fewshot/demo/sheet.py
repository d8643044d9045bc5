"""A file as the page reads it: its texts, and the labels that it came with."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from ..notes import InputError, Note, listening, notify
from ..runtime.texts import joined
from ..tables.cells import cell_text, shortened
from ..tables.columns import NAMES, Columns, matches, word_count
from ..tables.corrections import Answer, Labelled, our_columns
from ..tables.extraction import Fields
from ..tables.fields import Field, find_fields
from ..tables.labels import merge_spellings, spelling_key
from ..tables.reading import read_table
from ..tables.table import Row, Table
from .limits import Limits, check, check_file

_ENDING = re.compile(r"(\.\w{1,10})?(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """How a file is read. What is `None` is found."""

    text: str | None = None
    label: str | None = None  # "" for no column
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None

    @property
    def columns(self) -> Columns:
        text, label = ((name,) if name else () for name in (self.text, self.label))
        return Columns(text, None, label, self.header, self.encoding, our_output=True)


class Doubt(NamedTuple):
    """A column that may hold labels, and is not used until the visitor says so."""

    column: str
    rows: int
    values: list[str]  # the commonest


class Sheet:
    """Only rows with a text count here, and each is known by its index among those. Labels are text."""

    def __init__(self, name: str, content: bytes, reading: Reading, limits: Limits) -> None:
        table = _read(name, content, reading, limits)
        self.earlier = Labelled(table) if our_columns(table) else None  # if it is one of our downloads
        self.table = self.earlier.table if self.earlier else table
        self.title = table.workbook.title if table.workbook else ""
        fields = Fields(self.table, reading.columns, labelled=False)
        rows = [(row, text) for row in self.table.rows() if (text := fields.text(row)) is not None]
        if not rows:
            raise ValueError(f"{name} has no texts.")
        if blank := table.size - len(rows):
            notify("no text", f"{name}: rows with no text are not shown, and get no prediction: {blank}.")
        self.texts: list[Any] = [whole(it) if isinstance(it, str) else tuple(map(whole, it)) for _, it in rows]
        self.places = [row.place for row, _ in rows]
        self.indices = {place: index for index, place in enumerate(self.places)}
        self.doubt: Doubt | None = None

        given = self._given_earlier()
        column, own = self._column_labels(reading, [row for row, _ in rows], given, limits)
        # What was found is kept with the work, so that no later version finds something else.
        self.reading = replace(reading, text=self._name(fields.choice.text[0]), label=column, sheet=self.title or None)
        self._typed = {whole(cell_text(label)): label for label in (own | given).values()}
        labels = merge_spellings(name, [whole(cell_text(label)) for label in (own | given).values()])
        self.labels = dict(zip(own | given, labels, strict=True))
        check(name, len(set(labels)), limits.classes, "classes")

    def joined_text(self, index: int) -> str:
        return joined(self.texts[index])

    def number(self, index: int) -> int:
        return self.table.row_number(self.places[index])

    def typed(self, classes: list[str]) -> dict[str, Any]:
        """Each class as the file has it, such as a number, unless that would mix types."""
        typed = {label: self._typed.get(label, label) for label in classes}
        kinds = set(map(type, typed.values()))
        return typed if len(kinds) == 1 and kinds <= {int, float, bool} else {label: label for label in classes}

    def _given_earlier(self) -> dict[int, Any]:
        """The labels that a person gave, in a table that we wrote."""
        answers = self.earlier.answers(None) if self.earlier else {}
        answers = {self.indices[place]: it for place, it in answers.items() if place in self.indices}
        given = {index: it.label for index, it in answers.items() if it.label is not None and not _is_guess(it)}
        if answers:
            cause = f"{self.table.name} has predictions. Those with no confidence are read as labels: {len(given)}."
            advice = "The others are guessed again. To keep one that you corrected, delete its confidence in the file."
            notify("earlier predictions", cause, advice)
        return given

    def _column_labels(
        self, reading: Reading, rows: list[Row], given: dict[int, Any], limits: Limits
    ) -> tuple[str | None, dict[int, Any]]:
        """The label column's name, which is `None` while it is in doubt, and its labels."""
        if reading.label == "":
            return "", {}
        try:
            fields = Fields(self.table, reading.columns, labelled=True, partly=True)
            labels = {index: label for index, row in enumerate(rows) if (label := fields.label(row)) is not None}
        except ValueError as error:
            if reading.label:
                raise
            if isinstance(error, InputError) and error.note.kind.startswith("several"):
                notify(error.note.kind, f"No labels are read. {error.note.text}")
            return "", {}
        column, labels = fields.choice.label[0], {index: it for index, it in labels.items() if index not in given}
        values = Counter(map(cell_text, labels.values()))
        if not reading.label and len(set(map(spelling_key, values))) > limits.classes:
            cause = f"{column.name!r} has more than {limits.classes} different values, so it is not read as labels."
            notify("no label column", cause)
            return "", {}
        if reading.label or (not self.earlier and _are_labels(column, values, len(rows))):
            return self._name(column), labels
        if labels:
            commonest = [shortened(value, 60) for value, _ in values.most_common(3)]
            self.doubt = Doubt(self._name(column), len(labels), commonest)
        return None if labels else "", {}

    def _name(self, field: Field) -> str:
        return _choosable(field, self.table.header)


def choices(name: str, content: bytes, reading: Reading, limits: Limits) -> dict[str, list[str]]:
    """The sheets and columns that a visitor can choose among, as far as the file can be read."""
    found: dict[str, list[str]] = {"sheets": [], "columns": []}
    with suppress(CalamineError):
        found["sheets"] = CalamineWorkbook.from_filelike(BytesIO(content)).sheet_names
    with suppress(ValueError), listening(lambda _: None):
        table = _read(name, content, reading, limits)
        table = Labelled(table).table if our_columns(table) else table
        found["columns"] = [_choosable(field, table.header) for field in find_fields(table)]
    return found


def whole(text: str) -> str:
    """Without the lone surrogates that JSON can hold, and SQLite cannot."""
    return text.encode(errors="replace").decode()


def stem(name: str) -> str:
    return _ENDING.sub("", name, count=1)


def _read(name: str, content: bytes, reading: Reading, limits: Limits) -> Table:
    """Only the ending of a visitor's `name` gets into a path, and the path gets into no message.

    Columns are chosen from the table as it is read, so their names must not change how it is read.
    """
    check_file(name, content, limits)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "file" + name[len(stem(name)) :])).write_bytes(content)
        notes: list[Note] = []
        try:
            with listening(notes.append):
                table = read_table(path, reading.columns._replace(text=(), label=()), reading.sheet)
        except InputError as error:
            raise InputError(*(part.replace(str(path), name) for part in error.note)) from None
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), name)) from None
    for note in notes:
        notify(*(part.replace(str(path), name) for part in note))
    check(name, table.size, limits.rows, "rows")
    check(name, len(table.columns), limits.columns, "columns")
    return replace(table, name=name)


def _choosable(field: Field, header: list[str]) -> str:
    """Its name, or its number where the name would not find it."""
    return field.name if field.name.strip() and header.count(field.name) < 2 else str(field.number)


def _is_guess(answer: Answer) -> bool:
    corrected = answer.recorded is not None and spelling_key(answer.recorded) != spelling_key(answer.label)
    return answer.confidence is not None and not answer.for_review and not corrected


def _are_labels(column: Field, values: Counter[str], rows: int) -> bool:
    """Whether it is named as labels are, holds no remarks, and is no finished column such as a product's category."""
    remarks = bool(values) and median(map(word_count, values)) > 3 and 2 * len(values) > values.total()
    names = NAMES["label"] if values.total() < rows else ("label", "labels")
    return bool(matches([column.key], *names, "label_text", "label_name")) and not remarks
