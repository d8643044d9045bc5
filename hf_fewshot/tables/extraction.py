"""Take the texts, or the labelled examples, out of a table. What is chosen, skipped or merged is told in a note."""

from collections.abc import Iterable
from shlex import quote
from typing import Any, NamedTuple

from ..core.texts import Text
from ..limits import check_task_size
from ..notes import InputError, notify
from .cells import cell_text, is_blank
from .columns import Choice, Columns, check_labels_recur, matches
from .fields import Field
from .label_cells import LabelCells
from .labels import all_labels, consistent, spelling_key
from .signs import is_no_text
from .table import Row, Table

_VERDICTS = {"accept", "reject", "ignore"}  # in the column `answer`, where annotators judged suggested labels


class Examples(NamedTuple):
    texts: list[Text]
    labels: list[Any]


class Fields:
    """The text and label of each row of a table, from the columns that are chosen here."""

    def __init__(self, table: Table, columns: Columns, labelled: bool, partly: bool = False) -> None:
        if columns.separator == "":
            raise ValueError("--label-separator must not be empty. Give one such as ';'.")
        self.table, self._columns, self._partly = table, columns, partly
        self.choice: Choice = columns.choose(table, labelled, partly)
        notify("columns", f"{table.name}: {self.choice}.")
        for field in self.choice.label:
            _report_signs(table, field)
        self._labels = LabelCells(table, self.choice.label, columns.separator, guess=not columns.verbatim)
        chosen = {field.position for fields in self.choice for field in fields}
        answers = (index for index in matches(table.header, "answer") if index not in chosen)
        self._verdicts = [index for index in answers if set(table.columns[index].sample) <= _VERDICTS]

    def text(self, row: Row) -> Text | None:
        """The row's text or pair, or `None` if it has no text."""
        text = "\n".join(filter(None, (self._text(row, field) for field in self.choice.text)))
        if not text:
            return None
        return (text, self._text(row, self.choice.pair[0])) if self.choice.pair else text

    def label(self, row: Row) -> Any:
        """The row's label, or a list if a text may have several, or `None` if it is not labelled."""
        return None if self._is_rejected(row) else self._labels.read(row)

    def examples(
        self, rows: Iterable[Row] | None = None, *, limited: bool = False, fewest_classes: int = 2
    ) -> Examples:
        """From all rows or the given ones. If `limited`, it stops as soon as they are too many for a classifier."""
        name, texts, targets, classes, rejected = self.table.name, [], [], set[str](), 0
        for row in self.table.rows() if rows is None else rows:
            if (target := self.label(row)) is None:
                rejected += self._is_rejected(row)
            elif (text := self.text(row)) is not None:
                texts.append(text)
                targets.append(target)
                if limited:
                    classes.update(map(spelling_key, all_labels([target])))
                    check_task_size(len(texts), len(classes))
        if rejected:
            notify("rejected labels", f"{name}: rows whose 'answer' is reject or ignore are no examples: {rejected}.")
        if not all_labels(targets):
            raise ValueError(f"{name} has no examples: no row has both a text and a label.")
        if limited and fewest_classes > 1 and not self._columns.label:
            check_labels_recur(self.table, self.choice.label[0], len(all_labels(targets)), len(classes))
        targets = consistent(name, targets)
        labels = all_labels(targets)
        if len(set(labels)) < fewest_classes:
            raise ValueError(f"{name} has examples of only one class, {labels[0]!r}. Add examples of another.")
        skipped = self.table.size - len(texts)
        if skipped and rows is None and not self._partly:
            notify("skipped rows", f"{name}: rows with no text or no label are skipped: {skipped}.")
        return Examples(texts, targets)

    def example_rows(self) -> list[int]:
        """The numbers of the rows that `examples` takes, as a spreadsheet program shows them."""
        rows = (row for row in self.table.rows() if self.label(row) is not None and self.text(row) is not None)
        return [self.table.row_number(row.place) for row in rows]

    def _is_rejected(self, row: Row) -> bool:
        return any(row.cells[index] in ("reject", "ignore") for index in self._verdicts)

    def _text(self, row: Row, field: Field) -> str:
        cell = field.cell(row)
        if isinstance(cell, list) and field.path and all(isinstance(it, str) for it in cell):
            return "\n".join(cell)
        if isinstance(cell, list | dict) and cell:
            raise ValueError(f"{self.table.where(row)}: {field.name!r} must hold a single value.")
        text = "" if isinstance(cell, list | dict) else cell_text(cell)
        return "" if (is_blank if self._columns.verbatim else is_no_text)(text) else text


def _report_signs(table: Table, field: Field) -> None:
    """Tell what is read as no label, or ask where it could be a class."""
    if field.doubtful:
        sign = field.doubtful[0]
        cause = f"{table.name}: {sign!r} in {field.name!r} could be a class, or mean no label."
        advice = f"If it is no label, give --missing-label={quote(sign)}. If it is a class, give --missing-label=''."
        raise InputError("several meanings", cause, advice)
    for sign, rows in field.signs.items():
        if spelling_key(sign) in field.nothing:
            cause = f"{table.name}: {sign!r} in {field.name!r} is read as no label: {rows}."
            notify("missing labels", cause, "If it is a class, give --missing-label=''.")
    if field.failed:
        cause = f"{table.name}: errors such as #N/A, and formulas with no result, are no labels: {field.failed}."
        notify("failed labels", cause)


def extract_examples(table: Table, columns: Columns) -> Examples:
    """The texts and labels of the rows that have both."""
    return Fields(table, columns, labelled=True).examples()
