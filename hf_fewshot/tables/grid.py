"""Turn the rows of a CSV file or a sheet into a table, once its header is found."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..notes import InputError, notify
from .cells import cell_text
from .header import DOUBTFUL, Header, extent
from .table import Column, Row, Table, check_width, gather


def grid_table(
    name: str, sample: Sequence[Row], header: Header, rows: Iterable[Row], unit: str, delimiter: str | None = None
) -> Table:
    """`rows` are all that are not empty. With a `delimiter`, one that is wider than the table is broken."""
    if header.certainty == DOUBTFUL:
        shown = ", ".join(repr(cell_text(cell)[:40]) for cell in sample[0].cells[:10])
        raise InputError(
            "header", f"Cannot tell whether {name} starts with a header: {shown}.", "Give --header or --no-header."
        )
    if header.position is None:
        start, names = 0, [""] * Counter(len(row.cells) for row in sample).most_common(1)[0][0]
    else:
        start, names = sample[header.position].place, list(map(cell_text, sample[header.position].cells))
    check_width(name, len(names))
    columns, repeats = list(map(Column, names)), list[int]()

    def body() -> Iterator[Row]:
        for row in rows:
            if row.place <= start:
                continue
            if (size := extent(row.cells)) > 1 and row.cells == names:
                repeats.append(row.place)
                continue
            if size > len(columns) and delimiter:
                raise ValueError(
                    f"{name}, {unit} {row.place}: {len(row.cells)} cells, but the table has {len(columns)} columns. "
                    f"Put quotes around a text that contains {delimiter!r}."
                )
            columns.extend(Column("") for _ in range(len(columns), size))
            yield Row(row.place, row.cells[: len(columns)])

    table = _without_empty_columns(gather(name, columns, body(), unit, absent="" if delimiter else None))
    if header.position is None:
        for number, column in enumerate(table.columns, 1):
            column.name = f"column_{number}" if len(table.columns) > 1 else "text"
        notify("no header", f"{name} has no header, so its first row is data.", "If it is one, give --header.")
    elif header.position:
        notify("title", f"{name}: the header is on {unit} {start}; what is above it is left out.")
    if repeats:
        notify("repeated header", f"{name}: the header comes again on {unit} {repeats[0]}; repeats are left out.")
    return table


def _without_empty_columns(table: Table) -> Table:
    used = [index for index, column in enumerate(table.columns) if column.name.strip() or column.filled]

    def chunks() -> Iterator[list[Row]]:
        for chunk in table.chunks():
            yield [Row(place, [cells[index] for index in used]) for place, cells in chunk]

    return replace(table, columns=[table.columns[index] for index in used], chunks=chunks)
