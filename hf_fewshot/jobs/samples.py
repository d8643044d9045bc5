"""Find the rows of other sheets in a job's table, and which of them were drawn at random."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from ..core.texts import Text, joined
from ..evaluation.sampling import text_key
from ..notes import listening, notify
from ..tables.cells import shortened
from ..tables.columns import Columns, matches
from ..tables.corrections import read_examples
from ..tables.extraction import Examples
from ..tables.labels import joined_labels
from ..tables.outputs import Output, random_places
from .job import Job
from .texts import Texts

_CHANCE = 0.001
_ADVICE = "A sample must be drawn from these very texts. Give other labelled rows as --examples."


def with_sample(job: Job, sheet: Output, columns: Columns, is_random: bool) -> Job:
    """Its labels become those of the table's rows. Unless we wrote it, the user is taken to have drawn it at random."""
    name, columns = sheet.own.name, _sample_columns(job, sheet, columns)
    examples, numbers = read_examples(sheet, columns, fewest_classes=1)
    labels, texts = dict(zip(numbers, examples.labels, strict=True)), _texts(sheet, columns)
    rows = _rows_of(job, list(texts), name)
    in_sheet = zip(rows, map(sheet.own.row_number, texts.places), strict=True)
    given = {row: labels[number] for row, number in in_sheet if number in labels}
    marked = _marked(sheet, texts) or job.texts.at(set(_drawn_by_us(job, set(rows))))
    job = _with_labels(job, given, name)
    if marked:
        return _with_shown(job, marked)
    if sheet.blocks and not is_random:
        cause = f"{name} has no rows that were drawn at random, so it only teaches."
        notify("not random", cause, "If you drew them at random yourself, give --random-sample.")
        return job
    unreached = takewhile(lambda row: row not in given, reversed(rows))
    return replace(job, sampled=job.sampled | set(rows).difference(unreached))


def with_marks(job: Job, sheet: Output, columns: Columns) -> Job:
    """The random rows of a sheet of examples. Some of them may have been skipped."""
    return _with_shown(job, _marked(sheet, _texts(sheet, columns))) if random_places(sheet) else job


def with_random_examples(job: Job, sheet: Output | None) -> Job:
    """Those of their own sheet, or of the label column. Corrections are never random, so they are left out."""
    if sheet:
        return replace(job, sampled=frozenset(_rows_of(job, job.corrections.others.texts, sheet.own.name)))
    return replace(job, sampled=frozenset(job.labels.keys() & job.texts.rows(job.corrections.in_column)))


def without_unreached(job: Job) -> Job:
    """A sheet may be left half done. Its random rows after the last labelled one were not skipped, and come again."""
    shown = [row for row in job.texts.order.tolist() if row in job.shown] if job.shown else []
    unreached = takewhile(lambda row: row not in job.known, reversed(shown))
    return replace(job, shown=job.shown.difference(unreached))


def _sample_columns(job: Job, sheet: Output, columns: Columns) -> Columns:
    """Those of the job's table, as far as the sheet has them. One of several questions must have its own."""

    def present(*choices: Sequence[str]) -> tuple[str, ...]:
        return next((tuple(it) for it in choices if it and all(matches(sheet.own.header, name) for name in it)), ())

    columns = columns.within(sheet.own, job.table)
    text = present([field.name for field in job.texts.fields.choice.text]) or columns.text
    label = columns.label if job.question else present(columns.label, [field.name for field in job.corrections.column])
    return columns._replace(text=text, label=label)


def _rows_of(job: Job, texts: list[Text], name: str) -> list[int]:
    """The row that has each text. Of several copies, each is taken in its turn in the random order."""
    keys, order = list(map(text_key, texts)), job.texts.order
    copies = defaultdict(list)
    for row in order[job.texts.copies_of(texts)[order]].tolist():
        copies[job.texts.keys.item(row)].append(row)
    missing = [text for text, key in zip(texts, keys, strict=True) if key not in copies]
    if missing:
        raise ValueError(
            f"{name} has texts that {job.table.name} lacks: {len(missing):,} of {len(texts):,}, "
            f"such as {shortened(joined(missing[0]), 60)!r}. {_ADVICE}"
        )
    return [copies[key].pop(0) if len(copies[key]) > 1 else copies[key][0] for key in keys]


def _drawn_by_us(job: Job, rows: set[int]) -> list[int]:
    """A sheet of ours that has lost its record still has the next random rows, which chance alone would not give."""
    start = list(takewhile(rows.__contains__, job.next_random(len(rows))))
    left = len(job.texts) - len(job.shown.union(job.known))
    return start if start and min(1, len(rows) / left) ** len(start) < _CHANCE else []


def _texts(sheet: Output, columns: Columns) -> Texts:
    with listening(lambda _: None):  # Its columns have been named already.
        return Texts.read(sheet.own, columns)


def _marked(sheet: Output, texts: Texts) -> list[Text]:
    """Those that its record has as random ones."""
    return texts.at(set(texts.rows(random_places(sheet))))


def _with_shown(job: Job, texts: list[Text]) -> Job:
    return replace(job, shown=job.shown.union(np.flatnonzero(job.texts.copies_of(texts)).tolist()))


def _with_labels(job: Job, given: dict[int, Any], name: str) -> Job:
    """They win over examples with the same text. The table's own labels win over them."""
    keys = set(job.texts.keys[list(given)].tolist())
    others = [(text, label) for text, label in zip(*job.others, strict=True) if text_key(text) not in keys]
    labels = iter(joined_labels(name, [*(label for _, label in others), *job.labels.values()], list(given.values())))
    kept = Examples([text for text, _ in others], [next(labels) for _ in others])
    own, new = ({row: next(labels) for row in rows} for rows in (job.labels, given))
    overruled = sum(own.get(row, label) != label for row, label in new.items())
    if overruled:
        notify("overruled", f"Rows of {name} that have another label in {job.table.name}, which counts: {overruled}.")
    return replace(job, labels=dict(sorted((new | own).items())), others=kept)
