"""Take the texts, or the labelled examples, out of a table. What is chosen, skipped or merged is told in a warning."""

import math
import unicodedata
import warnings
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from .columns import Columns
from .table import Number, Table, cell_text

Text = str | tuple[str, str]


class Examples(NamedTuple):
    texts: list[Text]
    labels: list[Any]


def extract_texts(table: Table, columns: Columns) -> list[Text | None]:
    """Each row's text or pair, or `None` where it has no text."""
    texts = _texts(table, _choose(table, columns, "text"))
    if blank := texts.count(None):
        warnings.warn(f"{table.path}: rows with no text get no prediction: {blank}.", stacklevel=2)
    return texts


def extract_examples(table: Table, columns: Columns) -> Examples:
    """The texts and labels of the rows that have both."""
    chosen = _choose(table, columns, "text", "label")
    rows = list(zip(_texts(table, chosen), _cells(table, chosen["label"]), table.lines, strict=True))
    usable = [(text, label, line) for text, label, line in rows if text is not None and label is not None]
    if not usable:
        raise ValueError(f"{table.path} has no examples: no row has both a text and a label.")
    if skipped := len(rows) - len(usable):
        warnings.warn(f"{table.path}: rows with no text or no label are skipped: {skipped}.", stacklevel=2)

    labels: list[Any] = [float(label) if isinstance(label, Number) else label for _, label, _ in usable]
    for label, (_, _, line) in zip(labels, usable, strict=True):
        if type(label) is not type(labels[0]):
            raise ValueError(
                f"{table.path}, line {line}: the label {label!r} is not of the same type as the first, {labels[0]!r}."
            )
    if isinstance(labels[0], str):
        labels = merge_spellings(table.path, labels)
    if len(set(labels)) == 1:
        raise ValueError(f"{table.path} has examples of only one class, {labels[0]!r}. Add examples of another.")
    return Examples([text for text, _, _ in usable], labels)


def _choose(table: Table, columns: Columns, *roles: str) -> dict[str, int]:
    """The column of each of the roles, and the pair column if there is one."""
    chosen = {role: columns.require(table, role) for role in roles}
    if (pair := columns.find(table, "pair")) is not None:
        chosen["pair"] = pair
    shown = ", ".join(f"{role} column {table.columns[index]!r}" for role, index in chosen.items())
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"{table.path}: one column cannot have two roles ({shown}).")
    warnings.warn(f"{table.path}: {shown}.", stacklevel=3)
    return chosen


def _texts(table: Table, chosen: dict[str, int]) -> list[Text | None]:
    texts = [None if cell is None else cell_text(cell) for cell in _cells(table, chosen["text"])]
    if "pair" not in chosen:
        return list(texts)
    pairs = zip(texts, _cells(table, chosen["pair"]), strict=True)
    return [None if text is None else (text, cell_text(pair)) for text, pair in pairs]


def _cells(table: Table, column: int) -> list[Any]:
    """A column's cells, with `None` for every kind of blank."""
    cells = []
    for row, line in zip(table.rows, table.lines, strict=True):
        cell = row[column]
        if isinstance(cell, list | dict):
            raise ValueError(f"{table.path}, line {line}: {table.columns[column]!r} must hold a single value.")
        blank = not cell_text(cell).strip() or (isinstance(cell, float) and math.isnan(cell))
        cells.append(None if blank else cell)
    return cells


def spelling_key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


def merge_spellings(path: Path, labels: list[str]) -> list[str]:
    """Labels that differ only in case and spacing are one class, under its commonest spelling."""
    spellings: dict[str, Counter[str]] = {}
    for label in labels:
        spellings.setdefault(spelling_key(label), Counter())[label] += 1
    names: dict[str, str] = {}
    for counts in spellings.values():
        name = max(sorted(counts), key=counts.__getitem__).strip()
        names |= dict.fromkeys(counts, name)
        if len(counts) > 1:
            warnings.warn(f"{path}: {', '.join(map(repr, counts))} are one class, {name!r}.", stacklevel=3)
    return [names[label] for label in labels]
