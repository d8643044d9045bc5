"""A file as the page reads it: its texts, and the labels that it came with."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ..core.texts import Text, joined
from ..jobs.texts import Texts
from ..notes import InputError, Note, notify
from ..tables.cells import cell_text, is_blank, shortened
from ..tables.columns import NAMES, Columns, matches, word_count
from ..tables.corrections import Corrections, label_column_of
from ..tables.extraction import Fields
from ..tables.fields import Field, find_fields
from ..tables.labels import all_labels, merge_spellings, regrouped, spelling_key
from ..tables.outputs import HOW_TO_MARK, Output, random_places, unrecorded_predictions
from ..tables.table import Table
from .codebook import SEPARATOR, recorded_codebook
from .uploads import Limits, Reading, check_limit, choosable, read_upload, whole

_FILTERED = 50  # the most values that a column's filter lists
# A search ignores case, accents and the kind of apostrophe. So does `static/words.js`, which marks what is found.
_PLAIN = dict.fromkeys(range(0x300, 0x370)) | dict.fromkeys(map(ord, "\u2018\u2019\u02bc`"), "'")
_TERM = re.compile(r'["“„«]([^"”“»]*)["”“»]|([^\s"“”„«»]+)')


class HeldTexts(Texts):
    """The page goes through them at every label, so they are in the memory."""

    def __init__(self, fields: Fields) -> None:
        found = {row.place: text for row in fields.table.rows() if (text := fields.text(row))}
        super().__init__(fields, list(found))
        self.all = [whole(it) if isinstance(it, str) else (whole(it[0]), whole(it[1])) for it in found.values()]

    def parts(self) -> Iterator[list[Text]]:
        yield self.all

    def at(self, rows: Collection[int]) -> list[Text]:
        return [self.all[row] for row in rows]


class Question(NamedTuple):
    """About the labels that the file may have. They are not read until it is answered."""

    text: str
    answers: list[tuple[str, dict[str, str]]]  # each with what it changes in the `Reading`


class Sheet:
    """Its `labels` are lists of names, by row. Predictions with no record count once they are `vouched` to be ours."""

    def __init__(self, name: str, content: bytes, reading: Reading, limits: Limits, vouched: bool | None) -> None:
        table = read_upload(name, content, reading, limits)
        self.output = Output(table)
        self.unscored = 0 if self.output.has_answers else _count_unscored(self.output.own)
        if self.unscored and vouched:
            self.output = Output(table, vouched=True)
        self.table, self.title = self.output.own, table.workbook.title if table.workbook else ""
        self.columns = [choosable(it, self.table) for it in find_fields(self.table) if it.path or dict not in it.types]

        self.texts = HeldTexts(Fields(self.table, reading.columns, labelled=False))
        blank = self.table.size - len(self.texts)
        if not self.texts:
            raise ValueError(f"{name} has no texts.")
        if blank:
            notify("no text", f"{name}: rows with no text are not shown, and get no prediction: {blank}.")
        self.cells = {it: [whole(cell_text(cell)).strip() for cell in self.texts.cells(it)] for it in reading.shown}
        self.random_places = random_places(self.output)
        self.classes, self.several = recorded_codebook(self.output.whole, limits)

        self.question: Question | None = None
        column, fields = self._label_column(reading, limits)
        several = Columns(separator=SEPARATOR) if self.several else None
        self.corrections = Corrections(self.output, fields if column and fields else self.texts.fields, several)
        if column is None and fields:
            self.question = self._whether_labels(fields)
            column = None if self.question else ""
        self._read_labels(limits)
        # What was found is kept with the work, so that no later version finds something else.
        text_columns = [choosable(it, self.table) for it in self.texts.fields.choice.text]
        self.reading = replace(reading, text=text_columns, label=column, sheet=self.title or None)

    def row(self, place: int) -> int:
        row = self.texts.row(place)
        if row is None:
            raise ValueError("That row is not in this file.")
        return row

    def number(self, row: int) -> int:
        return self.table.row_number(self.texts.places[row])

    def joined_text(self, row: int) -> str:
        return joined(self.texts.all[row])

    def typed(self, names: list[str]) -> list[Any]:
        """These classes as the file has them, such as numbers, unless that would mix types."""
        typed = [self._typed.get(name, name) for name in names]
        return typed if set(map(type, typed)) in ({int}, {float}, {bool}) else names

    def matching(self, search: str) -> np.ndarray:
        """Whether each row has all its words and quoted phrases, in the text or in the cells that are shown."""
        found = np.ones(len(self.texts), bool)
        for term in (_folded(phrase or word) for phrase, word in _TERM.findall(search)):
            found &= [term in text for text in self._searched]
        return found

    @cached_property
    def filters(self) -> dict[str, list[str]]:
        """The values of each column that is shown, unless they are too many to choose from."""
        values = {name: set(cells) for name, cells in self.cells.items()}
        are_few = {name: len(own) <= _FILTERED and max(map(len, own)) <= 200 for name, own in values.items()}
        return {name: sorted(own) if are_few[name] else [] for name, own in values.items()}

    @cached_property
    def _searched(self) -> list[str]:
        rows = zip(map(joined, self.texts), *self.cells.values(), strict=True)
        return ["\n".join(map(_folded, parts)) for parts in rows]

    def _read_labels(self, limits: Limits) -> None:
        given = self.texts.by_row(self.corrections.labels)
        lists = [self._listed(label) for label in given.values()]
        self.several |= any(isinstance(label, list) for label in given.values())
        self._typed = {whole(cell_text(label)): label for label in all_labels(lists)}
        names = merge_spellings(self.table.name, [whole(cell_text(label)) for label in all_labels(lists)])
        self.labels: dict[int, list[str]] = dict(zip(given, regrouped(names, lists), strict=True))
        check_limit(self.table.name, len(set(names)), limits.classes, "classes")

    def _listed(self, label: Any) -> list[Any]:
        if self.several and isinstance(label, str):
            return [part for part in label.split(SEPARATOR) if part.strip()]
        return all_labels([label])

    def _label_column(self, reading: Reading, limits: Limits) -> tuple[str | None, Fields | None]:
        """Its name, which is "" if there is none and `None` while it is in doubt."""
        if reading.label == "":
            return "", None
        columns = reading.columns
        if not reading.label and any(block.has_answers and block.has_record for block in self.output.blocks):
            columns = columns._replace(label=label_column_of(self.output, columns)[:1])
        try:
            fields = Fields(self.table, columns, labelled=True, partly=True)
            values = Counter(all_labels(self._labels_in(fields).values()))
        except ValueError as error:
            if isinstance(error, InputError) and error.note.kind == "several labels" and not columns.separator:
                return self._label_column(replace(reading, separator=SEPARATOR), limits)
            self.question = self._question(error.note, columns) if isinstance(error, InputError) else None
            if reading.label and not self.question:
                raise
            return reading.label if self.question else "", None
        column = fields.choice.label[0]
        if not reading.label and len(set(map(spelling_key, values))) > limits.classes:
            cause = f"{column.name!r} has more than {limits.classes} different values, so it is not read as labels."
            notify("no label column", cause)
            return "", None
        is_sure = columns.label or (not self.output.has_answers and _are_labels(column, values, len(self.texts)))
        return choosable(column, self.table) if is_sure else None, fields

    def _labels_in(self, fields: Fields) -> dict[int, list[str]]:
        labels = {row.place: fields.label(row) for row in self.texts.table_rows()}
        return {place: list(map(cell_text, all_labels([it]))) for place, it in labels.items() if it is not None}

    def _question(self, stop: Note, columns: Columns) -> Question | None:
        """What the page asks where a command would stop."""
        if stop.kind == "several meanings":
            column = columns.choose(self.table, labelled=True, partly=True).label[0]
            name = choosable(column, self.table)
            answers = {"It means no label": column.doubtful[0], "It is a class": "blank"}
            return Question(stop.text, [(it, {"label": name, "missing": answers[it]}) for it in answers])
        if stop.kind == "several label columns":
            names = [choosable(it, self.table) for it in find_fields(self.table) if f"{it.name[:80]!r} (" in stop.text]
            return Question(stop.text, [*((f"Use “{it}”", {"label": it}) for it in names), ("None", {"label": ""})])
        return None

    def _whether_labels(self, fields: Fields) -> Question | None:
        """A column that would add none is not asked about."""
        labels = [it for place, it in self._labels_in(fields).items() if place not in self.corrections.labels]
        if not labels:
            return None
        name = choosable(fields.choice.label[0], self.table)
        commonest = ", ".join(f"“{shortened(it, 60)}”" for it, _ in Counter(all_labels(labels)).most_common(3))
        text = f"Does the column “{name}” hold labels? It has {commonest} and the like. Filled rows: {len(labels):,}."
        return Question(text, [("Use it as labels", {"label": name}), ("Leave it", {"label": ""})])


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKD", text.replace("\u00b4", "'")).casefold().translate(_PLAIN).split())


def _count_unscored(table: Table) -> int:
    """Of predictions that have no record, those that would be a person's labels if we had written them."""
    older = unrecorded_predictions(table)
    if older is None:
        return 0
    count = 0
    for row in table.rows():
        filled = {name for name, position in older.positions.items() if not is_blank(row.cells[position])}
        count += "prediction" in filled and ("confidence" not in filled or "review" in filled)
    if not count:
        cause = f"{table.name} has predictions with no record, which are not used."
        notify("unrecorded predictions", cause, HOW_TO_MARK)
    return count


def _are_labels(column: Field, values: Counter[str], rows: int) -> bool:
    """Whether it is named as labels are, holds no remarks, and is no finished column such as a product's category."""
    remarks = bool(values) and median(map(word_count, values)) > 3 and 2 * len(values) > values.total()
    names = NAMES["label"] if values.total() < rows else ("label", "labels")
    return bool(matches([column.key], *names, "label_text", "label_name")) and not remarks
