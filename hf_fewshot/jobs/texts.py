"""The texts of a table, and what depends on them alone."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from ..core.texts import UNLABELLED_SAMPLE, Text, steady_sample
from ..evaluation.sampling import random_order, text_key
from ..tables.columns import Columns, named_field
from ..tables.extraction import Fields
from ..tables.fields import find_fields
from ..tables.table import Row, Table

Value = TypeVar("Value")

_SMALLEST_PILE = 100  # Fewer texts show nothing of their classes.
_SPREAD = 200


class Texts:
    """Only rows that have a text count. A `row` is an index among those, and its place is where it is in the file."""

    def __init__(self, fields: Fields, places: list[int] | None = None) -> None:
        self.fields, self.table = fields, fields.table
        self.places = places or [row.place for row in self.table.rows() if fields.text(row)]

    @staticmethod
    def read(table: Table, columns: Columns, beside: Table | None = None) -> "Texts":
        """With no regard to labels. Some of the `columns` may be meant for the table `beside` it."""
        return Texts(Fields(table, columns.within(table, beside or table), labelled=False))

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Text]:
        return chain.from_iterable(self.parts())

    def parts(self) -> Iterator[list[Text]]:
        """Some at a time, so that they need not fit in the memory."""
        for chunk in self.table.chunks():
            yield list(filter(None, map(self.fields.text, chunk)))

    def at(self, rows: Collection[int]) -> list[Text]:
        found = {row: text for row, text in enumerate(self) if row in rows} if rows else {}
        return [found[row] for row in rows]

    def row(self, place: int) -> int | None:
        row = bisect_left(self.places, place)
        return row if self.places[row : row + 1] == [place] else None

    def rows(self, places: Iterable[int]) -> list[int]:
        """Of those that have a text."""
        return [row for row in map(self.row, places) if row is not None]

    def by_row(self, by_place: Mapping[int, Value]) -> dict[int, Value]:
        return {row: by_place[self.places[row]] for row in self.rows(sorted(by_place))}

    def table_rows(self) -> Iterator[Row]:
        return (row for row in self.table.rows() if self.row(row.place) is not None)

    def cells(self, column: str) -> list[Any]:
        """Each row's, in the column of this name or number."""
        found = named_field(self.table, find_fields(self.table), column)
        return list(map(found.cell, self.table_rows()))

    def copies_of(self, texts: Iterable[Text]) -> np.ndarray:
        """Whether each row has one of these, in any case and spacing."""
        return np.isin(self.keys, list(map(text_key, texts)))

    def spread(self) -> list[Text]:
        """A few from all over the table, which tell its language."""
        return list(islice(self, 0, None, 1 + len(self) // _SPREAD))

    @cached_property
    def sample(self) -> dict[Text, int]:
        """Those that a fit reads as evidence, each with a row that has it."""
        sample = dict.fromkeys(steady_sample(self, UNLABELLED_SAMPLE), 0)
        if len(sample) < _SMALLEST_PILE:
            return {}
        return sample | {text: row for row, text in enumerate(self) if text in sample}

    @cached_property
    def order(self) -> np.ndarray:
        """All rows, in the order in which they are drawn at random."""
        return random_order(self)

    @cached_property
    def keys(self) -> np.ndarray:
        """The `text_key` of each row."""
        return np.fromiter(map(text_key, self), np.int64, len(self))
