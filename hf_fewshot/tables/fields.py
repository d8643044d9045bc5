"""What can be chosen as a text or a label: a table's columns, and the fields nested in them by their dotted paths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .labels import spelling_key
from .signs import meaning
from .table import Column, Row, Table

_MOST_NESTED, DEEPEST = 1000, 10


@dataclass(eq=False)
class Field(Column):
    position: int = 0  # of its column in the table
    path: tuple[str, ...] = ()  # the keys that lead to it within that column
    nothing: frozenset[str] = frozenset()  # the keys of the signs that are no label in it
    doubtful: tuple[str, ...] = ()  # those of its signs that could be classes as well

    @classmethod
    def of(cls, table: Table, position: int) -> "Field":
        return cls(**vars(table.columns[position]), position=position)

    @property
    def key(self) -> str:
        """The last part of its name."""
        return self.path[-1] if self.path else self.name

    @property
    def number(self) -> int:
        """As its file counts columns, from 1."""
        return 1 + (self.position if self.place is None else self.place)

    def cell(self, row: Row) -> Any:
        return _follow(row.cells[self.position], self.path)

    def as_labels(self, texts: int, partly: bool, missing: Sequence[str] | None) -> "Field":
        """Without the signs for no label, which are found unless they are given as `missing`."""
        classes = {spelling_key(text) for text in self.sample if text not in self.signs}
        meanings = {
            sign: meaning(spelling_key(sign), classes, 2 * rows > texts, self.filled < texts, partly)
            for sign, rows in (self.signs if missing is None else {}).items()
        }
        signs = [sign for sign, own in meanings.items() if own != "class"] if missing is None else missing
        nothing = frozenset(spelling_key(sign) for sign in signs if sign)
        sample = [text for text in self.sample if spelling_key(text) not in nothing]
        sampled = sum(spelling_key(text) in nothing for text in self.sample if text not in self.signs)
        empty = sampled + sum(rows for sign, rows in self.signs.items() if spelling_key(sign) in nothing)
        doubtful = tuple(sign for sign, own in meanings.items() if own == "either")
        return replace(self, sample=sample, filled=self.filled - empty, nothing=nothing, doubtful=doubtful)


def find_fields(table: Table) -> list[Field]:
    """The columns, and then the nested fields."""
    columns = [Field.of(table, position) for position in range(len(table.columns))]
    parents = [column for column in columns if column.types & {dict, list}]
    nested: dict[tuple[int, tuple[str, ...]], Field] = {}
    for row in table.rows() if parents else ():
        for parent in parents:
            for path in filter(None, dict.fromkeys(_paths(parent.cell(row), DEEPEST))):
                key = parent.position, path
                if key not in nested and len(nested) < _MOST_NESTED:
                    nested[key] = Field(".".join([parent.name, *path]), position=parent.position, path=path)
                if key in nested:
                    nested[key].note(nested[key].cell(row))
    return [*columns, *nested.values()]


def _paths(value: Any, depth: int) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and depth:
        yield from ((key, *rest) for key, item in value.items() for rest in _paths(item, depth - 1))
    elif isinstance(value, list) and depth:
        yield from (path for item in value for path in _paths(item, depth - 1))
    else:
        yield ()


def _follow(value: Any, path: tuple[str, ...]) -> Any:
    """A path that goes through a list gives the values from all its items."""
    if not path:
        return value
    if not isinstance(value, list):
        return _follow(value.get(path[0]), path[1:]) if isinstance(value, dict) else None
    found = (_follow(item, path) for item in value)
    return [it for own in found for it in (own if isinstance(own, list) else [own]) if it is not None] or None
