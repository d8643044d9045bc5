"""A table of any size, which is read in chunks."""

import pickle
import weakref
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, pairwise
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from .. import limits
from ..notes import notify
from .cells import ABSENT, cell_text, cell_value
from .signs import is_failure, is_sign

SAMPLE_CELLS, SAMPLE_CHARACTERS = 500, 200
_CHUNK_ROWS, _CHUNK_SIZE = 2048, 4_000_000  # the second in cells and characters together
_IN_MEMORY = 16 * 2**20


class Row(NamedTuple):
    place: int  # where it starts in its source, in the table's `unit`
    cells: list[Any]


@dataclass(eq=False)
class Column:
    name: str
    arrow_field: Any = None  # where the source has one
    class_names: list[str] | None = None  # what the numbers of a dataset's `ClassLabel` stand for
    types: set[type] = field(default_factory=set)  # of its values; `str` for an integer that a float would round
    sample: list[str] = field(default_factory=list)  # the starts of the first cells that are not blank
    filled: int = 0  # how many cells are not blank
    signs: Counter[str] = field(default_factory=Counter)  # those that may stand for nothing; `sample` has two of each
    failed: int = 0  # how many are errors, which count as blank
    longest: int = 0
    place: int | None = None  # its index in the sheet or CSV file, whose empty columns count too
    added: bool = False  # by us
    hidden: bool = False  # in a workbook; other formats just write it

    def note(self, cell: Any) -> int:
        """Take account of one more cell, and give its length."""
        text, value = (cell, cell) if type(cell) is str else (cell_text(cell), cell_value(cell))
        if value is not None:
            self.types.add(str if type(value) is int and abs(value) > 2**53 else type(value))
        start = text.strip()[:SAMPLE_CHARACTERS]
        if is_failure(cell):
            self.failed += 1
        elif start and value != []:
            self.filled += 1
            if is_sign(start):
                self.signs[start] += 1
            if len(self.sample) < SAMPLE_CELLS and self.signs.get(start, 0) <= 2:
                self.sample.append(start)
        self.longest = max(self.longest, len(text))
        return len(text)


def cell_types(cells: Iterable[Any]) -> set[type]:
    """The `types` of a column that will hold such cells."""
    column = Column("")
    for cell in cells:
        column.note(cell)
    return column.types


class Workbook(NamedTuple):
    """The one that a table came from."""

    content: bytes
    ending: str  # that a copy must have, or "" if none can be made
    title: str  # of the table's sheet


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    columns: list[Column]
    size: int
    chunks: Callable[[], Iterator[list[Row]]]  # Each call starts at the first row.
    unit: str = "line"
    arrow_metadata: dict[bytes, bytes] | None = None  # in which pandas and `datasets` keep their own types
    header_places: Sequence[int] = ()  # of all the rows that are part of the header, or repeat it
    delimiter: str | None = None  # of a CSV file
    byte_order_mark: bool = False
    workbook: Workbook | None = None
    hidden_rows: Collection[int] = ()  # their places, in a workbook
    continued_lines: Sequence[int] = ()  # of a CSV file: those that start no row in a spreadsheet, in order

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.chunks())

    def where(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.place}"

    def row_number(self, place: int) -> int:
        """As a spreadsheet program shows it."""
        return place - bisect_left(self.continued_lines, place)


def gather(name: str, columns: list[Column], rows: Iterable[Row], unit: str = "line", absent: Any = ABSENT) -> Table:
    """Read a source once, into a temporary file, so that a broken row is found before any work or output.

    `columns` may grow as the rows come. A row that ends early has `absent` in the others.
    """
    spool = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    offsets, size = [0], 0
    for chunk in _chunked(f"{name}, {unit}", columns, rows):
        pickle.dump(chunk, spool)
        offsets.append(spool.tell())
        size += len(chunk)

    def chunks() -> Iterator[list[Row]]:
        for start, end in pairwise(offsets):
            spool.seek(start)
            chunk = pickle.loads(spool.read(end - start))
            for _, cells in chunk:
                cells.extend([absent] * (len(columns) - len(cells)))
            yield chunk

    weakref.finalize(chunks, spool.close)
    return Table(name, columns, size, chunks, unit)


def _chunked(where: str, columns: list[Column], rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        check_width(f"{where} {row.place}", len(columns))
        lengths = list(map(Column.note, columns, row.cells))
        if max(lengths, default=0) > limits.CELL_CHARACTERS:
            raise cell_too_long(f"{where} {row.place}")
        chunk.append(row)
        size += len(columns) + sum(lengths)
        if len(chunk) == _CHUNK_ROWS or size > _CHUNK_SIZE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def check_width(where: str, width: int) -> None:
    if width > limits.COLUMNS:
        raise ValueError(f"{where}: more than {limits.COLUMNS:,} columns, which is the limit.")


def cell_too_long(where: str) -> ValueError:
    return ValueError(f"{where}: a cell has more than {limits.CELL_CHARACTERS:,} characters, which is the limit.")


def with_cells(table: Table, columns: list[Column], cells: Callable[[Row], list[Any]]) -> Table:
    """The same rows under these `columns`. Their `cells` are made as they are read."""

    def chunks() -> Iterator[list[Row]]:
        for chunk in table.chunks():
            yield [Row(row.place, cells(row)) for row in chunk]

    return replace(table, columns=columns, chunks=chunks)


def with_columns(table: Table, new: Sequence[Column], compute: Callable[[list[Row]], Iterable[Sequence[Any]]]) -> Table:
    """The table with more columns, which are computed a chunk at a time."""
    suffix = free_suffix([column.name for column in new], table.header)
    new = [replace(column, name=column.name + suffix, added=True) for column in new]
    if suffix:
        names = " and ".join(column.name for column in new)
        notify("renamed columns", f"{table.name} already has such columns, so the new ones are {names}.")

    def chunks() -> Iterator[list[Row]]:
        for chunk in table.chunks():
            yield [Row(row.place, [*row.cells, *more]) for row, more in zip(chunk, compute(chunk), strict=True)]

    return replace(table, columns=[*table.columns, *new], chunks=chunks)


def selected(table: Table, positions: Sequence[int]) -> Table:
    """The table with only these columns, in this order."""
    return with_cells(table, [table.columns[at] for at in positions], lambda row: [row.cells[at] for at in positions])


def with_changed_cells(table: Table, change: Callable[[Any], Any]) -> Table:
    columns = [replace(column, name=change(column.name)) for column in table.columns]
    return with_cells(table, columns, lambda row: list(map(change, row.cells)))


def free_suffix(names: Sequence[str], header: Iterable[str]) -> str:
    """If the header has one of these names, they all get a number."""
    taken = {name.strip().casefold() for name in header}
    suffixes = chain([""], (f"_{number}" for number in count(2)))
    return next(suffix for suffix in suffixes if not any((name + suffix).casefold() in taken for name in names))


def distinct_names(header: Sequence[str]) -> list[str]:
    """A spreadsheet may repeat a name, and JSON and Parquet cannot."""
    own, names = set(header), dict[str, None]()
    for given in header:
        choices = (given if number == 1 else f"{given}_{number}" for number in count(1))
        names[next(name for name in choices if name not in names and (name == given or name not in own))] = None
    return list(names)
