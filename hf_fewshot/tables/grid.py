"""Turn the rows of a CSV file or a sheet into a table, once its header is found."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..notes import InputError, notify
from .cells import cell_text
from .columns import Columns
from .header import DOUBTFUL, extent, find_header
from .table import Column, Row, Table, check_width, gather, selected


def grid_table(
    name: str, sample: Sequence[Row], wanted: Columns, rows: Iterable[Row], unit: str, delimiter: str | None = None
) -> Table:
    """`rows` are all that are not empty. With a `delimiter`, one that is wider than the table is broken."""
    header = find_header(sample, wanted)
    if wanted.header_row and header.certainty == DOUBTFUL:
        raise ValueError(f"{name} has no header on {unit} {wanted.header_row}: it must be within the first rows.")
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
    columns, further, repeats = list(map(Column, names)), list[Row](), list[int]()

    def body() -> Iterator[Row]:
        for row in rows:
            if row.place <= start:
                continue
            if len(further) < header.further:
                further.append(row)
                continue
            size = extent(row.cells)
            if size > 1 and (row.cells == names or any(row.cells == it.cells for it in further)):
                repeats.append(row.place)
                continue
            if size > len(columns) and delimiter:
                raise ValueError(
                    f"{name}, {unit} {row.place}: {len(row.cells)} cells, but the table has {len(columns)} columns. "
                    f"Put quotes around a text that contains {delimiter!r}."
                )
            columns.extend(Column("") for _ in range(len(columns), size))
            yield Row(row.place, row.cells[: len(columns)])

    table = gather(name, columns, body(), unit, absent="" if delimiter else None)
    for place, column in enumerate(columns):
        column.place = place
    table = selected(table, [place for place, it in enumerate(columns) if it.name.strip() or it.filled or it.failed])
    if header.position is None:
        for number, column in enumerate(table.columns, 1):
            column.name = f"column_{number}" if len(table.columns) > 1 else "text"
        notify("no header", f"{name} has no header, so its first row is data.", "If it is one, give --header.")
    elif header.position:
        notify("title", f"{name}: the header is on {unit} {start}; rows above it are left out: {header.position}.")
    if further:
        shown = ", ".join(filter(None, (cell_text(cell)[:40] for cell in further[0].cells[:5])))
        advice = "" if wanted.header_rows else "If they are data, give --header-rows 1."
        notify("header rows", f"{name}: further rows of the header ({shown}) are left out: {len(further)}.", advice)
    if repeats:
        cause = f"{name}: the header comes again on {unit} {repeats[0]}; repeats are left out: {len(repeats)}."
        notify("repeated header", cause)
    places = [start, *(row.place for row in further), *repeats] if start else []
    return replace(table, header_places=places, delimiter=delimiter)
