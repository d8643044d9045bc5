"""Put our columns into a table, with their record. They take the places of those that we wrote before."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from ..notes import notify
from .cells import cell_text
from .corrections import Corrections
from .entries import label_text
from .labels import all_labels, spelling_key
from .outputs import OLDER_RECORD, Block
from .record import RANDOM, RECORD, Record, read_record, record_column, record_text, text_checksum
from .table import Column, Row, Table, cell_types, free_suffix, with_cells

Answer = dict[str, Any]  # a row's cells, by their columns' plain names; one that is missing is empty

_REWRITTEN = {"guess", "held", "copied", "typed", "source", "known", "review", "columns"}


class Answers(NamedTuple):
    """To one question. A guess has a `confidence`, and a list of labels goes into one cell."""

    corrections: Corrections
    columns: Sequence[Column]
    given: Sequence[Any]  # the person's labels, which need not be of the type of a saved classifier's
    at: Callable[[int], Answer]  # a row's place
    random: Container[int]  # the places of the rows that were put before the person as random ones


def with_answers(questions: Sequence[Answers], separator: str | None = None) -> Table:
    output = questions[0].corrections.output
    columns = list(output.whole.columns)
    writers = [_Writer(answers, columns, separator) for answers in questions]

    def filled(row: Row) -> list[Any]:
        cells = row.cells + [None] * (len(columns) - len(row.cells))
        for writer in writers:
            writer.fill(cells, output.own_row(row))
        return cells

    return with_cells(output.whole, columns, filled)


def _label_cell(label: Any, separator: str | None) -> Any:
    """A text that has none of several labels gets the separator alone."""
    separator = separator or ";"
    return separator.join(map(cell_text, label)) or separator if isinstance(label, list) else label


class _Writer:
    """Of one question. It puts its own into `columns`."""

    def __init__(self, answers: Answers, columns: list[Column], separator: str | None) -> None:
        corrections = answers.corrections
        self._corrections, self._answers, self._separator = corrections, answers, separator
        wanted = {column.name: column for column in [*answers.columns, record_column()]}
        textless = corrections.said.keys() - corrections.labels.keys() - corrections.copied
        self._textless = {place: corrections.said[place] for place in textless}  # Their labels are kept.
        said = cell_types(_label_cell(label, separator) for label in [*answers.given, *self._textless.values()])
        wanted["prediction"] = replace(wanted["prediction"], types=wanted["prediction"].types | said)
        block = corrections.block or _free_block(corrections, list(wanted), columns)
        self._positions = dict(block.positions)
        for name, position in block.positions.items():
            column, old = wanted.get(name, Column(name, types={str})), columns[position]
            columns[position] = replace(column, name=old.name, place=old.place, added=True)
        for name in (name for name in wanted if name not in block.positions):
            self._positions[name] = len(columns)
            columns.append(replace(wanted[name], name=block.prefix + name + block.suffix, added=True))
        table = corrections.output.whole
        self._layout = self._describe(columns) if table.workbook and not table.header_places else None

    def fill(self, cells: list[Any], own: Row) -> None:
        corrections, text = self._corrections, self._corrections.fields.text(own)
        is_kept = own.place in self._textless
        given = {"prediction": self._textless[own.place]} if is_kept else self._answers.at(own.place)
        answer = {name: _label_cell(cell, self._separator) for name, cell in given.items()}
        if own.place in corrections.remarks:
            answer["review"] = corrections.remarks[own.place]
        entry = corrections.entries.get(own.place)
        old = entry.record if entry else read_record(cells[self._positions[RECORD]])
        record = {"text": text_checksum(text)} | self._marks(own, answer, old, has_text=text is not None)
        labels = all_labels([given.get("prediction", given.get("guess"))])
        if labels and corrections.known.issuperset(map(spelling_key, labels)):
            record["known"] = "1"
        carried = {mark: value for mark, value in old.items() if mark not in _REWRITTEN and mark not in record}
        answer[RECORD] = record_text(record | carried)
        answer[OLDER_RECORD] = record.get("guess") or record.get("copied")
        for name, position in self._positions.items():
            cells[position] = answer.get(name)

    def _marks(self, own: Row, answer: Answer, old: Record, has_text: bool) -> Record:
        corrections, prediction = self._corrections, cell_text(answer.get("prediction"))
        marks = {}
        if answer.get("confidence") is not None:
            marks = {"guess": prediction} if prediction else {"held": cell_text(answer["guess"])}
            if corrections.has_others:
                marks["source"] = "elsewhere"
        elif prediction:
            said = _label_cell(corrections.said.get(own.place), self._separator)
            is_copied = own.place in corrections.copied and spelling_key(said) == spelling_key(prediction)
            marks = {"copied" if is_copied else "typed": prediction}
        is_overruled = corrections.column_counts or old.get("typed") == ""
        if has_text and own.place in corrections.in_column and is_overruled and "copied" not in marks:
            marks.setdefault("typed", "")
        if corrections.column:
            marks["label"] = label_text(own, corrections.column)
            if corrections.column_name != "label" or "column" in old:
                marks["column"] = corrections.column_name
        if answer.get("review"):
            marks["review"] = answer["review"]
        if own.place in self._answers.random:
            marks |= RANDOM
        if self._layout:
            marks["columns"] = self._layout
        return marks

    def _describe(self, columns: list[Column]) -> str:
        free = count(1 + max(column.place or 0 for column in columns))
        places = [next(free) if column.place is None else column.place for column in columns]
        start = places[self._positions[RECORD]]
        return ",".join(f"{columns[at].name}:{places[at] - start}" for at in self._positions.values())


def _free_block(corrections: Corrections, names: list[str], columns: list[Column]) -> Block:
    """A record that stands alone, as of `suggest`, is used."""
    prefix, blocks = corrections.prefix, corrections.output.blocks
    alone = {(it.prefix, it.suffix): it for it in blocks if not it.has_answers and not it.has_record}
    unused = {position for block in alone.values() for position in block.positions.values()}
    taken = (column.name for position, column in enumerate(columns) if position not in unused)
    suffix = free_suffix([prefix + name for name in names], taken)
    if suffix:
        shown = " and ".join(prefix + name + suffix for name in names[:-1])
        notify("renamed columns", f"{corrections.output.own.name} already has such columns, so ours are {shown}.")
    return alone.get((prefix, suffix), Block(prefix, suffix, {}))
