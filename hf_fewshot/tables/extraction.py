"""Take the texts, or the labelled examples, out of a table. What is chosen, skipped or merged is told in a note."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..limits import check_task_size
from ..notes import notify
from .cells import cell_text, cell_value, is_blank
from .columns import Choice, Columns
from .labels import all_labels, merge_spellings, regrouped, spelling_key
from .table import Row, Table

Text = str | tuple[str, str]


class Examples(NamedTuple):
    texts: list[Text]
    labels: list[Any]


class Fields:
    """The text and label of each row of a table, from the columns that are chosen here."""

    def __init__(self, table: Table, columns: Columns, labelled: bool, partly: bool = False) -> None:
        if columns.separator == "":
            raise ValueError("--label-separator must not be empty. Give one such as ';'.")
        self.table, self.separator = table, columns.separator
        self.choice: Choice = columns.choose(table, labelled, partly)
        notify("columns", f"{table.name}: {self.choice.describe(table)}.")

    def text(self, row: Row) -> Text | None:
        """The row's text or pair, or `None` if it has no text."""
        parts = [cell_text(cell) for column in self.choice.text if (cell := self._cell(row, column)) is not None]
        if not parts:
            return None
        text = "\n".join(parts)
        return text if self.choice.pair is None else (text, cell_text(self._cell(row, self.choice.pair)))

    def label(self, row: Row) -> Any:
        """The row's label as a string, number or boolean, or `None` if it has none. With a separator, a list."""
        if (column := self.choice.label) is None:
            return None
        if isinstance(cell := row.cells[column], list):
            if self.separator:
                return [label for item in cell if (label := self._label(item)) is not None]
            if cell:
                raise ValueError(
                    f"{self.table.where(row)}: {self.table.header[column]!r} must hold a single value. "
                    "To give a text several labels, use --label-separator."
                )
        if (label := self._label(self._cell(row, column))) is None or not self.separator:
            return label
        parts = map(str.strip, label.split(self.separator)) if isinstance(label, str) else [label]
        return [part for part in parts if not is_blank(part)]

    def examples(
        self, rows: Iterable[Row] | None = None, *, limited: bool = False, fewest_classes: int = 2
    ) -> Examples:
        """From all rows or the given ones. If `limited`, it stops as soon as they are too many for a classifier."""
        name, texts, targets, classes = self.table.name, [], [], set[str]()
        for row in self.table.rows() if rows is None else rows:
            if (target := self.label(row)) is not None and (text := self.text(row)) is not None:
                texts.append(text)
                targets.append(target)
                if limited:
                    classes.update(map(spelling_key, all_labels([target])))
                    check_task_size(len(texts), len(classes))
        if not (labels := all_labels(targets)):
            raise ValueError(f"{name} has no examples: no row has both a text and a label.")
        if len(set(map(type, labels))) > 1:
            notify("label types", f"{name}: the labels are of several types, so all are read as text.")
            labels = list(map(cell_text, labels))
        if isinstance(labels[0], str):
            labels = merge_spellings(name, labels)
        if len(set(labels)) < fewest_classes:
            raise ValueError(f"{name} has examples of only one class, {labels[0]!r}. Add examples of another.")
        return Examples(texts, regrouped(labels, targets))

    def _label(self, cell: Any) -> Any:
        if is_blank(label := cell_value(cell)):
            return None
        if (names := self.table.columns[self.choice.label or 0].class_names) and isinstance(label, int):
            return names[label] if 0 <= label < len(names) else None
        return label if isinstance(label, str | int | float) else cell_text(label)

    def _cell(self, row: Row, column: int) -> Any:
        """`None` stands for every kind of blank."""
        if isinstance(cell := row.cells[column], list | dict) and cell:
            raise ValueError(f"{self.table.where(row)}: {self.table.header[column]!r} must hold a single value.")
        return None if isinstance(cell, list | dict) or is_blank(cell) else cell


def extract_examples(table: Table, columns: Columns, *, limited: bool = False, fewest_classes: int = 2) -> Examples:
    """The texts and labels of the rows that have both."""
    examples = Fields(table, columns, labelled=True).examples(limited=limited, fewest_classes=fewest_classes)
    if skipped := table.size - len(examples.texts):
        notify("skipped rows", f"{table.name}: rows with no text or no label are skipped: {skipped}.")
    return examples
