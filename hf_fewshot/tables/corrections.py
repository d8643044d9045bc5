"""Read back a table that we wrote, after its user has worked on it."""

import math
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from .cells import cell_text, is_blank
from .fields import Field
from .formats.delimited import unescaped
from .label_cells import LabelCells
from .table import Column, Row, Table, selected, with_changed_cells

RECORD = "uncorrected"  # the column that repeats each prediction, so that a change to one shows
_OURS = re.compile(
    rf"(prediction|confidence|novelty|review|guess|{RECORD}|top\d+_(?:label|probability)"
    r"|runner_up(?:_probability)?|nearest\d_(?:text|label))(_\d+)?"
)


class Answer(NamedTuple):
    """What our columns now say in one row."""

    label: Any
    confidence: float | None
    recorded: Any
    for_review: bool  # We left its prediction empty.


class Labelled:
    def __init__(self, table: Table) -> None:
        self._whole = with_changed_cells(table, unescaped) if table.delimiter else table
        if not (ours := our_columns(table)):
            raise ValueError(f"{table.name} has no columns 'prediction' and 'confidence', so leave out --update.")
        self._ours, self.has_record = ours, RECORD in ours
        self._own = [index for index in range(len(table.columns)) if index not in ours.values()]
        self.table = selected(self._whole, self._own)  # as the user gave it

    def answers(self, separator: str | None) -> dict[int, Answer]:
        """By the rows' places."""
        whole = self._whole
        fields = {name: Field(**vars(whole.columns[index]), position=index) for name, index in self._ours.items()}
        labels = LabelCells(whole, [fields["prediction"]], separator)
        records = LabelCells(whole, [fields[RECORD]] if self.has_record else [], separator)
        return {
            row.place: Answer(
                labels.read(row),
                _number(fields["confidence"].cell(row)),
                records.read(row),
                "review" in fields and not is_blank(fields["review"].cell(row)),
            )
            for row in whole.rows()
        }

    def updated(self, fresh: Table, corrected: Container[int]) -> Table:
        """`fresh` is `table` with new columns. They take the places of the old ones, and old extras are emptied."""
        width, first = len(fresh.columns), len(self._own)
        suffix = self._whole.header[self._ours["prediction"]].strip()[len("prediction") :]
        new = {re.sub(r"_\d+$", "", it.name): index for index, it in enumerate(fresh.columns) if index >= first}
        new[RECORD] = width
        sources = [*fresh.columns, replace(fresh.columns[first]), Column("")]
        columns, order = list(self._whole.columns), dict(zip(self._own, range(first), strict=True))
        for name in dict.fromkeys([*self._ours, *new]):
            column = replace(sources[source := new.get(name, width + 1)], name=name + suffix, added=True)
            if name in self._ours:
                old = columns[self._ours[name]]
                columns[self._ours[name]] = replace(column, name=old.name, place=old.place)
            else:
                columns.append(column)
            order[self._ours.get(name, len(columns) - 1)] = source

        def chunks() -> Iterator[list[Row]]:
            for chunk in fresh.chunks():
                full = ((place, [*cells, None if place in corrected else cells[first], None]) for place, cells in chunk)
                yield [Row(place, [cells[order[index]] for index in range(len(columns))]) for place, cells in full]

        return replace(fresh, columns=columns, chunks=chunks)


def our_columns(table: Table) -> dict[str, int]:
    """The positions of those that were added last, by their names without a number. None if we did not write it."""
    groups: dict[str, dict[str, int]] = {}
    for index, name in enumerate(table.header):
        if match := _OURS.fullmatch(name.strip().lower()):
            groups.setdefault(match[2], {})[match[1]] = index
    ours = next((own for own in reversed(groups.values()) if {"prediction", "confidence"} <= own.keys()), {})
    # The user's own columns may have such names, above all `review`.
    usual = ("prediction", "confidence", RECORD)
    ours = {name: index for name, index in ours.items() if name in usual or index > ours["confidence"]}
    return {name: index for name, index in ours.items() if name != "review" or "guess" in ours}


def _number(cell: Any) -> float | None:
    """As a spreadsheet may have saved it again: with a decimal comma, or as a percentage."""
    if not (text := cell_text(cell).strip().replace(",", ".")):
        return None
    with suppress(ValueError):
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    return math.nan
