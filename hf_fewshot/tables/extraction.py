"""Take the texts, or the labelled examples, out of a table. What is chosen, skipped or merged is told in a note."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..limits import check_task_size
from ..notes import InputError, notify
from ..runtime.texts import Text
from .cells import cell_text, is_blank
from .columns import Choice, Columns, matches
from .fields import Field
from .label_cells import LabelCells
from .labels import all_labels, consistent, note_joined, spelling_key
from .table import Row, Table

_VERDICTS = {"accept", "reject", "ignore"}  # in the column `answer`, where annotators judged suggested labels
_MANY_ROWS, _MOSTLY = 30, 0.8


class Examples(NamedTuple):
    texts: list[Text]
    labels: list[Any]


class Fields:
    """The text and label of each row of a table, from the columns that are chosen here."""

    def __init__(self, table: Table, columns: Columns, labelled: bool, partly: bool = False) -> None:
        if columns.separator == "":
            raise ValueError("--label-separator must not be empty. Give one such as ';'.")
        self.table, self._columns = table, columns
        self.choice: Choice = columns.choose(table, labelled, partly)
        notify("columns", f"{table.name}: {self.choice}.")
        self._labels = LabelCells(table, self.choice.label, columns.separator)
        chosen = {field.position for fields in self.choice for field in fields}
        answers = (index for index in matches(table.header, "answer") if index not in chosen)
        self._verdicts = [index for index in answers if set(table.columns[index].sample) <= _VERDICTS]

    def text(self, row: Row) -> Text | None:
        """The row's text or pair, or `None` if it has no text."""
        if not (text := "\n".join(filter(None, (self._text(row, field) for field in self.choice.text)))):
            return None
        return (text, self._text(row, self.choice.pair[0])) if self.choice.pair else text

    def label(self, row: Row) -> Any:
        """The row's label, or a list if a text may have several, or `None` if it is not labelled."""
        return None if self._is_rejected(row) else self._labels.read(row)

    def examples(
        self, rows: Iterable[Row] | None = None, *, limited: bool = False, fewest_classes: int = 2
    ) -> Examples:
        """From all rows or the given ones. If `limited`, it stops as soon as they are too many for a classifier."""
        name, texts, targets, classes, failed, rejected = self.table.name, [], [], set[str](), 0, 0
        for row in self.table.rows() if rows is None else rows:
            if (target := self.label(row)) is None:
                failed, rejected = failed + self._labels.has_failed(row), rejected + self._is_rejected(row)
            elif (text := self.text(row)) is not None:
                texts.append(text)
                targets.append(target)
                if limited:
                    classes.update(map(spelling_key, all_labels([target])))
                    check_task_size(len(texts), len(classes))
        if failed:
            cause = f"{name}: cells with an error such as #N/A, or a formula with no result, are no labels: {failed}."
            notify("failed labels", cause)
        if rejected:
            notify("rejected labels", f"{name}: rows whose 'answer' is reject or ignore are no examples: {rejected}.")
        if not all_labels(targets):
            raise ValueError(f"{name} has no examples: no row has both a text and a label.")
        if limited and fewest_classes > 1:
            self._check_labels_recur(len(all_labels(targets)), len(classes))
        labels = all_labels(targets := consistent(name, targets))
        if len(set(labels)) < fewest_classes:
            raise ValueError(f"{name} has examples of only one class, {labels[0]!r}. Add examples of another.")
        if not self._columns.separator:
            note_joined(name, labels)
        return Examples(texts, targets)

    def example_rows(self) -> list[int]:
        """The numbers of the rows that `examples` takes, as a spreadsheet program shows them."""
        rows = (row for row in self.table.rows() if self.label(row) is not None and self.text(row) is not None)
        return [self.table.row_number(row.place) for row in rows]

    def _check_labels_recur(self, labels: int, classes: int) -> None:
        """Titles and ids must not pass for labels by a guess."""
        name = self.choice.label[0].key
        guessed = not self._columns.label and not matches([name], "label", "labels")
        if guessed and labels >= _MANY_ROWS and classes > _MOSTLY * labels:
            cause = f"{self.table.name}: {name!r} has {classes} different values in {labels} rows, unlike labels."
            raise InputError("no label column", cause, "Name this or the right column with --label-column.")

    def _is_rejected(self, row: Row) -> bool:
        return any(row.cells[index] in ("reject", "ignore") for index in self._verdicts)

    def _text(self, row: Row, field: Field) -> str:
        if isinstance(cell := field.cell(row), list) and field.path and all(isinstance(it, str) for it in cell):
            return "\n".join(cell)
        if isinstance(cell, list | dict) and cell:
            raise ValueError(f"{self.table.where(row)}: {field.name!r} must hold a single value.")
        return "" if isinstance(cell, list | dict) or is_blank(cell) else cell_text(cell)


def extract_examples(table: Table, columns: Columns, *, limited: bool = False, fewest_classes: int = 2) -> Examples:
    """The texts and labels of the rows that have both."""
    return all_examples(Fields(table, columns, labelled=True), limited=limited, fewest_classes=fewest_classes)


def all_examples(fields: Fields, *, limited: bool = False, fewest_classes: int = 2) -> Examples:
    """The same, where the columns are chosen already."""
    examples = fields.examples(limited=limited, fewest_classes=fewest_classes)
    if skipped := fields.table.size - len(examples.texts):
        notify("skipped rows", f"{fields.table.name}: rows with no text or no label are skipped: {skipped}.")
    return examples
