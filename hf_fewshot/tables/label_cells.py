"""A row's labels as its cells give them: one value, a list, a 0 or 1 for each class, or a column for each."""

import json
import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..notes import InputError
from .cells import Formula, cell_text, cell_value, is_blank
from .fields import Field
from .labels import is_multi_hot, spelling_key
from .table import Row, Table

_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED.pattern})[\s,]*)*[\])}}]")
_BARE_LIST = re.compile(r"\[([^\[\]]*)\]")
_TICKS = dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "✔", "checked"), True)
_TICKS |= dict.fromkeys(("0", "false", "no", "n", "unchecked", ""), False)


class LabelCells:
    def __init__(self, table: Table, fields: Sequence[Field], separator: str | None) -> None:
        self._table, self._fields, self._separator = table, fields, separator
        sample = [spelling_key(text) for field in fields for text in field.sample]
        self._ticked = len(fields) > 1 and 2 * sum(text in _TICKS for text in sample) > len(sample)
        self._by_position = False
        if len(fields) == 1 and not fields[0].class_names:
            self._by_position = is_multi_hot(filter(None, map(self._labels, table.rows())))
        counts = (len(labels) for labels in map(self._labels, table.rows()) if labels is not None)
        self._several = bool(separator) or (len(fields) > 1 and any(count != 1 for count in counts))

    def read(self, row: Row) -> Any:
        """A string, number or boolean, or a list of them if a text may have several. `None` if it is not labelled."""
        if (labels := self._labels(row)) is None or self._several:
            return labels
        if len(labels) > 1:
            cause = f"{self._table.where(row)}: {self._fields[0].name!r} must hold a single value."
            raise InputError("several labels", cause, "To give a text several labels, use --label-separator ';'.")
        return labels[0] if labels else None

    def has_failed(self, row: Row) -> bool:
        return any(_is_failure(field.cell(row)) for field in self._fields)

    def _labels(self, row: Row) -> list[Any] | None:
        cells = ((field, field.cell(row)) for field in self._fields)
        if not (filled := [(field, cell) for field, cell in cells if not is_blank(cell) and not _is_failure(cell)]):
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
        return list(map(str.strip, value.split(self._separator))) if self._separator else [value]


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


def _is_failure(cell: Any) -> bool:
    """A spreadsheet's error, or a formula that has no result."""
    return isinstance(cell, Formula) or (isinstance(cell, str) and bool(_ERROR.fullmatch(cell.strip())))
