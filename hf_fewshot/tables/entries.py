"""Each row of an output as it is now, beside the record of what we wrote into it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .cells import cell_text, is_blank
from .extraction import Fields
from .fields import Field
from .label_cells import LabelCells
from .outputs import OLDER_RECORD, Block, Output
from .record import RECORD, Record, read_record, text_checksum
from .table import Row

DOUBTS = ("doubtful", "unknown")  # what we write into `review`


class Entry(NamedTuple):
    place: int
    record: Record
    prediction: Any  # a label, a list of them, or None
    has_confidence: bool
    guess: Any
    review: str
    label: str  # the text in the label column

    @property
    def given(self) -> str:
        """The person's label that we wrote into `prediction`, if any."""
        return self.record.get("copied") or self.record.get("typed", "")

    @property
    def written(self) -> str:
        return self.given or self.record.get("guess", "")

    @property
    def was_guessed(self) -> bool:
        return "guess" in self.record or "held" in self.record


def label_text(row: Row, column: Sequence[Field]) -> str:
    cells = [cell_text(field.cell(row)).strip() for field in column]
    return "|".join(cells) if any(cells) else ""


def read_entries(
    output: Output, block: Block, fields: Fields, column: Sequence[Field], separator: str | None
) -> list[Entry]:
    table = output.whole
    ours = {name: Field.of(table, position) for name, position in block.positions.items()}
    predictions, guesses = (
        LabelCells(table, [ours[name]] if name in ours else [], separator) for name in ("prediction", "guess")
    )
    entries, texts = [], []
    for row in table.rows():
        cells, own = {name: field.cell(row) for name, field in ours.items()}, output.own_row(row)
        label = label_text(own, column)
        record = read_record(cells[RECORD]) if block.has_record else _older_record(cells, label)
        review, has_confidence = cell_text(cells.get("review")).strip(), not is_blank(cells.get("confidence"))
        entries.append(
            Entry(row.place, record, predictions.read(row), has_confidence, guesses.read(row), review, label)
        )
        texts.append(text_checksum(fields.text(own)))
    if block.has_record:
        entries = list(_with_own_records(entries, texts))
    for entry in entries:
        if entry.prediction is not None and entry.has_confidence and not (entry.written or entry.was_guessed):
            raise ValueError(
                f"{table.name}, {table.unit} {entry.place}: there is no record of what was predicted, so a correction "
                "cannot be told. In such rows, delete the confidence if the label is yours, and else the prediction."
            )
    return entries


def _with_own_records(entries: list[Entry], texts: list[str]) -> Iterator[Entry]:
    """Sorting only the visible columns leaves the records behind, and each is found again by its text."""
    strays = {text for entry, text in zip(entries, texts, strict=True) if entry.record.get("text") != text}
    strays.discard(text_checksum(None))
    found: dict[str, dict[str, Record]] = {}
    for entry in entries:
        if entry.record.get("text") in strays:
            found.setdefault(entry.record["text"], {})[entry.written] = entry.record
    present = set(texts)
    for entry, text in zip(entries, texts, strict=True):
        recorded = entry.record.get("text")
        if recorded != text and text in found:
            twins = found[text]
            yield entry._replace(record=twins.get(cell_text(entry.prediction), next(iter(twins.values()))))
        elif recorded != text and found and recorded in present:
            yield entry._replace(record={})
        else:
            yield entry


def _older_record(cells: dict[str, Any], label: str) -> Record:
    """What a table from before the record tells. Its `OLDER_RECORD` is empty in the rows that were corrected."""
    prediction, review, guess, written = (
        cell_text(cells.get(name)).strip() for name in ("prediction", "review", "guess", OLDER_RECORD)
    )
    if review and guess:
        return {"held": guess, "review": review if review in DOUBTS else DOUBTS[0]}
    if not is_blank(cells.get("confidence")):
        return {"guess": written or prediction}
    given = written or prediction
    if label and (written or label == prediction):
        return {"copied": given, "label": given}
    return {"typed": given} if given else {}
