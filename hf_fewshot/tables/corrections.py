"""What a person has said last about each row: in the label column, or by changing what we wrote."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ..limits import check_task_size
from ..notes import listening
from .cells import cell_text
from .changes import Changes
from .columns import Columns, matches
from .entries import DOUBTS, Entry, read_entries
from .extraction import Examples, Fields
from .fields import Field, find_fields
from .labels import all_labels, joined_labels, spelling_key
from .outputs import Block, Output
from .record import RECORD, read_record
from .table import Column, Table

Labels = dict[int, Any]  # by the rows' places


class Corrections:
    """The `labels` that a person gave to the texts of a table, for one question. None of them is a guess of ours.

    All labels in the label column of `fields` count. If it has none, as where the `others` are the examples, the one
    that `columns` names or that is called `label` is only watched: what is typed there after we wrote it counts.
    `classes` need no example, and `prefix` begins the names of our columns where there are several questions.
    """

    def __init__(
        self,
        output: Output,
        fields: Fields,
        columns: Columns | None,
        others: Examples | None = None,
        classes: Sequence[str] = (),
        prefix: str = "",
    ) -> None:
        self.output, self.fields, self.prefix = output, fields, prefix
        self.has_others = others is not None or bool(classes)
        self.others = others or Examples([], [])
        self._classes = list(dict.fromkeys([*all_labels(self.others.labels), *classes]))
        self.known = set(map(spelling_key, self._classes))
        self.column_counts = bool(fields.choice.label)
        self.column, self.in_column = _labels(fields) if self.column_counts else _watched(output, columns, prefix)
        self.column_name = "+".join(field.name for field in self.column)
        self.block = output.block(self.column_name, prefix)
        self.entries: dict[int, Entry] = {}
        self.remarks: dict[int, str] = {}  # that were typed into `review`
        self.guessed_classes: set[str] = set()  # if the guesses were made with others
        self.said: Labels = self.in_column if self.column_counts else {}  # also of the rows that have no text
        self.copied = set(self.said)  # the places of those that come from the label column
        if self.block:
            self._read_changes(self.block, columns.separator if columns else None)
        elif not output.has_answers:
            _check_not_renamed(output, fields.choice.label)
        rows = output.own.rows() if self.said else ()
        self.texts = {row.place: fields.text(row) for row in rows if row.place in self.said}
        self.labels: Labels = {place: self.said[place] for place, text in self.texts.items() if text is not None}

    def examples(self, limited: bool = True) -> Examples:
        """The others and then these rows, which win where a text is in both."""
        texts = list(filter(None, self.texts.values()))
        overruled = set(texts)
        kept = [(text, label) for text, label in zip(*self.others, strict=True) if text not in overruled]
        labels = joined_labels(self.output.own.name, [label for _, label in kept], list(self.labels.values()))
        if limited:
            check_task_size(len(labels), len(set(all_labels(labels))))
        return Examples([*(text for text, _ in kept), *texts], labels)

    def _read_changes(self, block: Block, separator: str | None) -> None:
        table = self.output.own
        if any(isinstance(label, list) for label in [*self.others.labels, *self.said.values()]):
            separator = separator or ";"
        entries = read_entries(self.output, block, self.fields, self.column, separator)
        changes = Changes(table, entries, self._classes, separator)
        written = [entry for entry in entries if entry.written]
        is_in_place = any(changes.is_as_written(entry.written, entry.prediction) for entry in written)
        if block.is_unnamed and len(written) > 1 and not is_in_place:
            raise ValueError(
                f"{table.name} has no header, and its predictions are not where they were written. "
                "Move the columns that you put among ours to the end."
            )
        self.entries = {entry.place: entry for entry in entries}
        if any("source" in entry.record for entry in entries):
            self.guessed_classes = changes.recorded("guess", "held")
        self.said, self.copied = {}, set()
        for entry in entries:
            label, is_copied = self._last_word(entry, changes)
            if label is not None:
                self.said[entry.place] = changes.restored(label)
                if is_copied:
                    self.copied.add(entry.place)
            is_moved = entry.review != entry.record.get("review") and changes.names_classes(entry.review)
            if entry.review not in ("", *DOUBTS) and not is_moved:
                self.remarks[entry.place] = entry.review
        if self._classes:
            _check_none_left_behind(table, self.said, changes.lost_classes())

    def _last_word(self, entry: Entry, changes: Changes) -> tuple[Any, bool]:
        """The row's label if it has one, and whether that comes from the label column."""
        in_column, was_copied = self.in_column.get(entry.place), "copied" in entry.record
        typed = changes.typed(entry)
        is_relabelled = bool(self.column) and changes.is_relabelled(entry)
        if typed is not None:
            return typed, is_relabelled and spelling_key(typed) == spelling_key(in_column)
        if is_relabelled and (in_column is not None or was_copied):
            return in_column, True
        if entry.prediction is not None and (entry.given or changes.is_confirmed(entry)):
            spellings = [in_column, entry.prediction]
            same = (it for it in spellings if it is not None and spelling_key(it) == spelling_key(entry.written))
            return entry.prediction if isinstance(entry.prediction, list) else next(same, entry.written), was_copied
        is_taken_away = entry.record.get("typed") == ""
        return in_column if (self.column_counts or was_copied) and not is_taken_away else None, True


def read_examples(
    output: Output, columns: Columns, limited: bool = True, fewest_classes: int = 2
) -> tuple[Examples, list[int]]:
    """The labelled texts of a table, and the numbers of their rows as a spreadsheet shows them."""
    table = output.own
    if not output.has_answers:
        fields = Fields(table, columns, labelled=True)
        return fields.examples(limited=limited, fewest_classes=fewest_classes), fields.example_rows()
    corrections = Corrections(output, corrected_fields(output, columns, partly=False), columns)
    examples = corrections.examples(limited)
    if len(set(all_labels(examples.labels))) < fewest_classes:
        raise ValueError(
            f"{table.name} has too few classes with a label or a correction. Its guesses are no examples: "
            "if you have checked them all, give --label-column prediction."
        )
    return examples, list(map(table.row_number, corrections.labels))


def corrected_fields(output: Output, columns: Columns, partly: bool = True) -> Fields:
    """Those of a table with our predictions. A column of remarks that was added must not pass for its labels."""
    names = columns.label or label_column_of(output, columns, partly)
    return Fields(output.own, columns._replace(label=names), labelled=bool(names), partly=partly)


def label_column_of(output: Output, columns: Columns, partly: bool = True) -> tuple[str, ...]:
    """The one that its record names, or else one that holds the classes that it knows."""
    recorded = [block for block in output.blocks if block.has_answers][-1]
    if names := _recorded_column(output, recorded):
        return names
    ours = [output.whole.columns[at] for name, at in recorded.positions.items() if name in ("prediction", "guess")]
    found = column_with(output, columns, [label for column in ours for label in column.sample], partly)
    return (found.name or str(found.number),) if found else ()


def column_with(output: Output, columns: Columns, classes: Iterable[Any], partly: bool = True) -> Field | None:
    """The likeliest label column, if it is called so or mostly holds these classes."""
    try:
        found = columns.choose(output.own, labelled=True, partly=partly).label[0]
    except ValueError:
        return None
    return found if holds_classes(found, classes) or matches([found.key], "label", "labels") else None


def holds_classes(column: Column, classes: Iterable[Any]) -> bool:
    known = set(map(spelling_key, classes))
    return 2 * sum(spelling_key(label) in known for label in column.sample) > len(column.sample)


def _recorded_column(output: Output, block: Block) -> tuple[str, ...]:
    names = [field.name for field in find_fields(output.own)]
    recorded = block.label_column or ""
    choices = ([recorded], recorded.split("+")) if recorded else ()
    return next((tuple(own) for own in choices if all(names.count(name) == 1 for name in own)), ())


def _labels(fields: Fields) -> tuple[list[Field], Labels]:
    labels = ((row.place, fields.label(row)) for row in fields.table.rows())
    return fields.choice.label, {place: label for place, label in labels if label is not None}


def _watched(output: Output, columns: Columns | None, prefix: str) -> tuple[list[Field], Labels]:
    """Nothing depends on this column, so one that cannot be read as labels is left alone."""
    if columns is None or (prefix and not columns.label):
        return [], {}
    header = output.own.header
    recorded = [_recorded_column(output, block) for block in output.blocks if not block.prefix]
    usual = tuple(header[index] for index in matches(header, "label", "labels")[:1])
    names = columns.label or next(filter(None, reversed(recorded)), usual)
    with suppress(ValueError), listening(lambda _: None):
        if names:
            return _labels(Fields(output.own, columns._replace(label=names), labelled=True))
    return [], {}


def _check_none_left_behind(table: Table, said: Labels, lost: set[str]) -> None:
    """A class that was renamed or merged only among the examples would live on in the corrections, as a second one."""
    for place, target in said.items():
        for label in (cell_text(label) for label in all_labels([target]) if spelling_key(label) in lost):
            raise ValueError(
                f"{table.name}, {table.unit} {place}: {label!r} is no longer among the given classes. If it has "
                f"a new name, give that to the rows that you labelled so. To keep it, give --class {label!r}."
            )


def _check_not_renamed(output: Output, label_column: Sequence[Field]) -> None:
    """Our predictions under another name may have been corrected, or be kept as the answer to an earlier question."""
    for block in (block for block in output.blocks if block.has_record):
        guesses, agreeing = 0, [0] * len(output.own.columns)
        for row in output.whole.rows():
            if guess := read_record(row.cells[block.positions[RECORD]]).get("guess"):
                guesses += 1
                cells = output.own_row(row).cells
                agreeing = [count + (cell_text(cell) == guess) for count, cell in zip(agreeing, cells, strict=True)]
        best = max(range(len(agreeing)), key=agreeing.__getitem__)
        name, usual = output.own.header[best], f"{block.prefix}prediction{block.suffix}"
        is_in_use = usual in output.own.header or best in (field.position for field in label_column)
        if 2 * agreeing[best] > guesses and not is_in_use:
            raise ValueError(
                f"{output.own.name}: {name!r} has our predictions. To learn from its corrections, call it {usual!r} "
                f"again. To leave it alone, delete the column '{block.prefix}{RECORD}{block.suffix}', which a workbook "
                "hides."
            )
