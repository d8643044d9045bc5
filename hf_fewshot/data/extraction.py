"""Take the texts, or the labelled examples, out of a table. What is chosen, skipped or merged is told in a warning."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .cells import cell_text, cell_value, is_blank
from .columns import Choice, Columns
from .table import Row, Table

Text = str | tuple[str, str]


class Examples(NamedTuple):
    texts: list[Text]
    labels: list[Any]


class Fields:
    """The text and label of each row of a table, from the columns that are chosen here."""

    def __init__(self, table: Table, columns: Columns, labelled: bool, partly: bool = False) -> None:
        self.table = table
        self.choice: Choice = columns.choose(table, labelled, partly)
        warnings.warn(f"{table.name}: {self.choice.describe(table)}.", stacklevel=2)

    def text(self, row: Row) -> Text | None:
        """The row's text or pair, or `None` if it has no text."""
        parts = [cell_text(cell) for column in self.choice.text if (cell := self._cell(row, column)) is not None]
        if not parts:
            return None
        text = "\n".join(parts)
        return text if self.choice.pair is None else (text, cell_text(self._cell(row, self.choice.pair)))

    def label(self, row: Row) -> Any:
        """The row's label as a string, number or boolean, or `None` if it has none."""
        if self.choice.label is None or (label := cell_value(self._cell(row, self.choice.label))) is None:
            return None
        if (names := self.table.columns[self.choice.label].class_names) and isinstance(label, int):
            return names[label] if 0 <= label < len(names) else None
        return label if isinstance(label, str | int | float) else cell_text(label)

    def examples(
        self, rows: Iterable[Row] | None = None, check_size: Callable[[int, int], None] | None = None
    ) -> Examples:
        """From all rows or the given ones. `check_size` gets the numbers of examples and classes, as they grow."""
        name, texts, labels, classes = self.table.name, [], [], set()
        for row in self.table.rows() if rows is None else rows:
            if (label := self.label(row)) is not None and (text := self.text(row)) is not None:
                texts.append(text)
                labels.append(label)
                if check_size:
                    classes.add(spelling_key(cell_text(label)))
                    check_size(len(texts), len(classes))
        if not texts:
            raise ValueError(f"{name} has no examples: no row has both a text and a label.")
        if len(set(map(type, labels))) > 1:
            warnings.warn(f"{name}: the labels are of several types, so all are read as text.", stacklevel=2)
            labels = list(map(cell_text, labels))
        if isinstance(labels[0], str):
            labels = merge_spellings(name, labels)
        if len(set(labels)) == 1:
            raise ValueError(f"{name} has examples of only one class, {labels[0]!r}. Add examples of another.")
        return Examples(texts, labels)

    def _cell(self, row: Row, column: int) -> Any:
        """`None` stands for every kind of blank."""
        if isinstance(cell := row.cells[column], list | dict) and cell:
            raise ValueError(f"{self.table.where(row)}: {self.table.header[column]!r} must hold a single value.")
        return None if isinstance(cell, list | dict) or is_blank(cell) else cell


def extract_examples(table: Table, columns: Columns, check_size: Callable[[int, int], None] | None = None) -> Examples:
    """The texts and labels of the rows that have both."""
    examples = Fields(table, columns, labelled=True).examples(check_size=check_size)
    if skipped := table.size - len(examples.texts):
        warnings.warn(f"{table.name}: rows with no text or no label are skipped: {skipped}.", stacklevel=2)
    return examples


def spelling_key(label: str) -> str:
    visible = label.replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split()).removesuffix(".")


def merge_spellings(source: object, labels: list[str]) -> list[str]:
    """Labels that differ only in case, spacing and a closing full stop are one class, under its commonest spelling."""
    spellings: dict[str, Counter[str]] = {}
    for label, count in Counter(labels).items():
        spellings.setdefault(spelling_key(label), Counter())[label] = count
    names: dict[str, str] = {}
    for counts in spellings.values():
        name = max(sorted(counts), key=counts.__getitem__).strip()
        names |= dict.fromkeys(counts, name)
        if len(counts) > 1:
            warnings.warn(f"{source}: {', '.join(map(repr, counts))} are one class, {name!r}.", stacklevel=3)
    return [names[label] for label in labels]
