"""Tell our columns from the user's own, in a table that may be one of our outputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .columns import Columns, matches
from .fields import Field
from .formats.delimited import unescaped
from .reading import read_table
from .record import RANDOM, RECORD, RECORD_NAME, Record, holds_records, read_record
from .table import Column, Row, Table, gather, selected, with_cells, with_changed_cells

OLDER_RECORD = "uncorrected"  # a copy of `prediction`, which older tables have if they came from --update
HOW_TO_MARK = (
    "If hf-fewshot wrote them, delete the confidence of each row that you corrected, "
    f"and add an empty column '{OLDER_RECORD}'."
)

_EXTRA = re.compile(r"novelty|guess|top\d+_(label|probability)|runner_up(_probability)?|nearest\d_(text|label)")


@dataclass(frozen=True)
class Block:
    """The columns that we added for one question."""

    prefix: str
    suffix: str
    positions: dict[str, int]  # by their names without those two
    has_answers: bool = False  # as opposed to a record alone
    has_record: bool = False  # of those answers
    label_column: str | None = None  # as its record names it
    is_unnamed: bool = False  # in its file, which has no header


class Output:
    """Any table. `own` is what the user gave: all but the `blocks`, whose columns are ours to replace.

    Columns that the user has `named` are theirs. If they have `vouched` for predictions with no record, those are ours.
    """

    def __init__(self, table: Table, named: Sequence[str] = (), vouched: bool = False) -> None:
        restored = _with_our_names(table)
        blocks = (replace(block, is_unnamed=restored is not table) for block in _find_blocks(restored, vouched))
        self.blocks = [_disowned(block) if _is_named(restored, block, named) else block for block in blocks]
        ours = {position for block in self.blocks for position in block.positions.values()}
        self.whole = _as_written(restored, max(ours)) if ours else table
        self._own = [position for position in range(len(restored.columns)) if position not in ours]
        if not self._own:
            raise ValueError(f"{table.name} has only the columns that were added to it, and no texts.")
        self.own = selected(self.whole, self._own) if ours else table

    @property
    def has_answers(self) -> bool:
        return any(block.has_answers for block in self.blocks)

    def own_row(self, row: Row) -> Row:
        return Row(row.place, [row.cells[position] for position in self._own])

    def block(self, label_column: str | None, prefix: str = "") -> Block | None:
        """The last that answers this question. One that belongs to another of the label columns does not."""
        blocks = [block for block in reversed(self.blocks) if block.has_answers]
        same = [block for block in blocks if label_column and block.label_column == label_column]
        free = [
            block
            for block in blocks
            if block.prefix.casefold() == prefix.casefold()
            and not (label_column and block.label_column in self.own.header)
        ]
        return next(iter(same + free), None)


def read_output(source: str | Path, columns: Columns, part: str | None = None, usual_split: str = "train") -> Output:
    return Output(read_table(source, columns, part, usual_split), columns.names)


def random_places(output: Output) -> set[int]:
    """Of the rows that were put before a person as random ones."""
    positions = [block.positions[RECORD] for block in output.blocks if RECORD in block.positions]
    rows = output.whole.rows() if positions else ()
    return {row.place for row in rows for at in positions if RANDOM.keys() <= read_record(row.cells[at]).keys()}


def unrecorded_predictions(table: Table) -> Block | None:
    """Another tool's, or ours from a release that kept no record: the two cannot be told apart."""
    suffixes = [name[len("prediction") :] for name in table.header if re.fullmatch(r"prediction(_\d+)?", name)]
    blocks = (_block(table, "", suffix, len(table.columns)) for suffix in reversed(suffixes))
    return next((block for block in blocks if "confidence" in block.positions), None)


def _with_our_names(table: Table) -> Table:
    """In a sheet with no header, the record says where our columns are. Those that are empty were not read."""
    positions = {position if it.place is None else it.place: position for position, it in enumerate(table.columns)}
    names: dict[int, str] = {}
    for place, position in positions.items():
        column = table.columns[position]
        if holds_records(column) and not RECORD_NAME.fullmatch(column.name.strip()):
            layout = _first_record(table, position).get("columns", f"{RECORD}:0")
            names |= {place + int(offset): name for name, offset in re.findall(r"([^,]+):(-?\d+)", layout)}
    if not names:
        return table
    places = sorted(place for place in positions.keys() | names.keys() if place >= 0)
    found = (table.columns[positions[it]] if it in positions else Column("", place=it) for it in places)
    columns = [replace(column, name=names.get(it, column.name)) for it, column in zip(places, found, strict=True)]

    def spread(row: Row) -> list[Any]:
        return [row.cells[positions[place]] if place in positions else None for place in places]

    return with_cells(table, columns, spread)


def _first_record(table: Table, position: int) -> Record:
    return next(filter(None, (read_record(row.cells[position]) for row in table.rows())), {})


def _find_blocks(table: Table, vouched: bool) -> list[Block]:
    blocks = []
    for position, column in enumerate(table.columns):
        if match := RECORD_NAME.fullmatch(column.name.strip()):
            blocks.append(_recorded_block(table, match[1] or "", match[2] or "", position))
    older = unrecorded_predictions(table)
    if not older or not (vouched or OLDER_RECORD in older.positions):
        return blocks
    same = next((block for block in blocks if (block.prefix, block.suffix) == ("", older.suffix)), None)
    if same is None:
        blocks.append(older)
    elif not same.has_record:
        blocks[blocks.index(same)] = replace(older, positions=older.positions | same.positions)
    return blocks


def _recorded_block(table: Table, prefix: str, suffix: str, position: int) -> Block:
    """A column of records that was emptied still shows that the predictions are ours."""
    record = _first_record(table, position)
    if record and "text" not in record:
        return Block(prefix, suffix, {RECORD: position})
    block = _block(table, prefix, suffix, position)
    label_column = record.get("column", "label") if "label" in record else None
    block = replace(block, positions=block.positions | {RECORD: position}, has_record=True, label_column=label_column)
    return block if "prediction" in block.positions or "columns" in record else _disowned(block)


def _block(table: Table, prefix: str, suffix: str, near: int) -> Block:
    """Of two columns with one name, that `near` the record is ours. The user's may have such names, as `review`."""
    pattern = re.compile(f"{re.escape(prefix)}(.+){re.escape(suffix)}", re.IGNORECASE)
    found = ((pattern.fullmatch(name.strip()), position) for position, name in enumerate(table.header))
    names = {position: match[1].lower() for match, position in found if match}
    nearest = {names[position]: position for position in sorted(names, key=lambda it: -abs(near - it))}
    positions = {name: nearest[name] for name in ("prediction", "confidence", OLDER_RECORD) if name in nearest}
    first = positions.get("prediction", 0)
    positions |= {name: position for name, position in nearest.items() if _EXTRA.fullmatch(name) and position > first}
    reviews = [at for at, name in names.items() if name.startswith("review") and first < at < positions.get("guess", 0)]
    if reviews:
        positions["review"] = reviews[-1]
    return Block(prefix, suffix, positions, has_answers=True)


def _is_named(table: Table, block: Block, named: Sequence[str]) -> bool:
    if "prediction" not in block.positions:
        return False
    field = Field.of(table, block.positions["prediction"])
    return bool(matches([field.name, str(field.number)], *named))


def _disowned(block: Block) -> Block:
    positions = {name: position for name, position in block.positions.items() if name in (RECORD, OLDER_RECORD)}
    return replace(block, positions=positions, has_answers=False)


def _as_written(table: Table, position: int) -> Table:
    """Without our escapes, and without the further rows of a workbook's header, which repeat our name at `position`."""
    name = table.header[position]
    repeats = {row.place for row in table.rows() if row.cells[position] == name}
    if repeats:
        columns = [Column(column.name, place=column.place, hidden=column.hidden) for column in table.columns]
        body = gather(table.name, columns, (row for row in table.rows() if row.place not in repeats), table.unit)
        header_places = sorted({*table.header_places, *repeats})
        table = replace(table, columns=columns, size=body.size, chunks=body.chunks, header_places=header_places)
    return with_changed_cells(table, unescaped) if table.delimiter else table
