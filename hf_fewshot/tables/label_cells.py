"""A row's labels as its cells give them: one value, a list, a 0 or 1 for each class, or a column for each.

Forms join several in one cell: `Billing;Bug;` or `Billing, Late, lost or damaged`.
"""

import json
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ..notes import InputError, notify
from .cells import cell_text, cell_value, is_blank
from .fields import Field
from .labels import is_multi_hot, spelling_key
from .signs import is_failure
from .table import Row, Table

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED.pattern})[\s,]*)*[\])}}]")
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]")
_DECIMAL = re.compile(r"-?\d+,(5|\d{2,})")
_TICKS = dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "✔", "checked"), True)
_TICKS |= dict.fromkeys(("0", "false", "no", "n", "unchecked", ""), False)


class LabelCells:
    def __init__(self, table: Table, fields: Sequence[Field], separator: str | None, guess: bool = False) -> None:
        """With `guess`, a separator that is not given is looked for."""
        self._table, self._fields, self._separator = table, fields, separator
        self._inner: set[tuple[str, str]] = set()
        if len(fields) == 1 and str in fields[0].types and (guess or separator == ","):
            self._find_joints(fields[0])
        sample = [spelling_key(text) for field in fields for text in field.sample]
        self._ticked = len(fields) > 1 and 2 * sum(text in _TICKS for text in sample) > len(sample)
        self._by_position = False
        if len(fields) == 1 and not fields[0].class_names:
            self._by_position = is_multi_hot(filter(None, map(self._labels, table.rows())))
        counts = (len(labels) for labels in map(self._labels, table.rows()) if labels is not None)
        may_be_several = len(fields) > 1 or self._separator is not None
        self._several = bool(separator) or (may_be_several and any(count != 1 for count in counts))

    def read(self, row: Row) -> Any:
        """A string, number or boolean, or a list of them if a text may have several. `None` if it is not labelled."""
        if (labels := self._labels(row)) is None or self._several:
            return labels
        if len(labels) > 1:
            cause = f"{self._table.where(row)}: {self._fields[0].name!r} must hold a single value."
            raise InputError("several labels", cause, "To give a text several labels, use --label-separator ';'.")
        return labels[0] if labels else None

    def _find_joints(self, field: Field) -> None:
        values = (cell for cell in map(field.cell, self._table.rows()) if type(cell) is str and len(cell) < 1000)
        cells = Counter(cell for cell in values if not _QUOTED_LIST.fullmatch(cell.strip()))
        given, found = self._separator, _find_separator(cells, ";|,#")
        self._separator = given or found
        if found == self._separator == ",":
            self._inner = _inner_commas(cells, fewest_rows=2 if given else 1)
        where = f"{self._table.name}: in {field.name!r}"
        if found and not given:
            notify("separator", f"{where}, {found!r} is read as standing between labels.")
        elif not given and (sign := _find_separator(cells, "/+&")):
            cause = f"{where}, two classes with {sign!r} between them are read as a third."
            notify("joined labels", cause, f"If they are several, give --label-separator {sign!r}.")

    def _labels(self, row: Row) -> list[Any] | None:
        cells = ((field, field.cell(row)) for field in self._fields)
        if not (filled := [(field, cell) for field, cell in cells if not _is_nothing(field, cell)]):
            return None
        if self._ticked:
            return [field.name for field, cell in filled if self._is_ticked(row, field, cell)]
        labels = [_typed(field, item) for field, cell in filled for item in self._items(row, field, cell)]
        if self._by_position:
            return [position for position, label in enumerate(labels) if spelling_key(label) in ("1", "true")]
        return [label for label in labels if label is not None]

    def _is_ticked(self, row: Row, field: Field, cell: Any) -> bool:
        if (ticked := _TICKS.get(spelling_key(cell))) is None:
            raise ValueError(f"{self._table.where(row)}: {field.name!r} must be 0 or 1, not {cell_text(cell)[:40]!r}.")
        return ticked

    def _items(self, row: Row, field: Field, cell: Any) -> list[Any]:
        if isinstance(cell, dict) and cell:
            raise ValueError(f"{self._table.where(row)}: {field.name!r} must hold a single value.")
        if isinstance(value := cell_value(cell), list | dict):
            return list(value)
        if not isinstance(value, str):
            return [value]
        if (items := _written_list(value.strip(), self._separator)) is not None:
            return items
        return _split(value, self._separator, self._inner) if self._separator else [value]


def _written_list(text: str, separator: str | None) -> list[Any] | None:
    """As Python, NumPy, pandas or JSON write one. Without quotes or a separator, `[urgent]` may be a class's name."""
    if _QUOTED_LIST.fullmatch(text):
        with suppress(SyntaxError, ValueError):
            return [json.loads(it) if it[0] == '"' else literal_eval(it) for it in _QUOTED.findall(text)]
    if not (bare := _BARE_LIST.fullmatch(text)):
        return None
    items = [item.strip() for item in bare[1].replace(separator or ",", ",").split(",")]
    if re.fullmatch(r"([\d.\s]|True|False)+", items[0]):
        items[:1] = items[0].split()
    return items if separator or is_multi_hot([items]) else None


def _typed(field: Field, cell: Any) -> Any:
    if is_blank(label := cell_value(cell)):
        return None
    if field.class_names and isinstance(label, int):
        return field.class_names[label] if 0 <= label < len(field.class_names) else None
    return label if isinstance(label, str | int | float) else cell_text(label)


def _is_nothing(field: Field, cell: Any) -> bool:
    return is_blank(cell) or is_failure(cell) or bool(field.nothing and spelling_key(cell) in field.nothing)


def _find_separator(cells: Collection[str], signs: str) -> str | None:
    """The first of the `signs` that closes most of these different cells, or stands between two classes in one."""
    keys = {spelling_key(cell).strip("[]") for cell in cells if not _DECIMAL.fullmatch(cell)}
    for sign in signs:
        lists = [tuple(map(str.strip, key.rstrip(";|,").split(sign))) for key in keys]
        known, several = set(lists), [parts for parts in lists if len(parts) > 1 and all(parts)]
        closes = sign in ";|," and 2 * sum(key.endswith(sign) for key in keys) > len(keys)
        # A class that is never alone still shows, by being first in one cell and last in another.
        moves = sign in ";|" and {parts[0] for parts in several} & {parts[-1] for parts in several}
        if closes or moves or any(_starts_and_ends_with(known, parts) for parts in several):
            return sign
    return None


def _starts_and_ends_with(known: set[tuple[str, ...]], parts: tuple[str, ...]) -> bool:
    cuts = range(1, len(parts))
    return any(parts[:cut] in known for cut in cuts) and any(parts[cut:] in known for cut in cuts)


def _inner_commas(cells: Counter[str], fewest_rows: int) -> set[tuple[str, str]]:
    """The parts on both sides of a comma within a name: the first ends no cell, and only it comes before the second."""
    pairs, last = Counter[tuple[str, str]](), set()
    for cell, rows in cells.items():
        parts = [spelling_key(part) for part in cell.rstrip(", ").split(",")]
        last.add(parts[-1])
        pairs.update(dict.fromkeys(pairwise(["", *parts]), rows))
    ways_in = Counter(second for _, second in pairs)
    sure = (pair for pair, rows in pairs.items() if rows >= fewest_rows and all(pair))
    return {(first, second) for first, second in sure if first not in last and ways_in[second] == 1}


def _split(cell: str, separator: str, inner: Collection[tuple[str, str]]) -> list[str]:
    """A comma within a name has a space after it."""
    parts = cell.split(separator)
    labels = parts[:1]
    for before, part in pairwise(parts):
        if part.startswith(" ") and (spelling_key(before), spelling_key(part)) in inner:
            labels[-1] += separator + part
        else:
            labels.append(part)
    return list(map(str.strip, labels))
