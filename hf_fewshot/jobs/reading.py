"""From the tables that a command is given to a job for each question."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ..notes import InputError, notify
from ..tables.columns import Columns
from ..tables.corrections import Corrections, column_with, corrected_fields, holds_classes, read_examples
from ..tables.descriptions import NamedClasses
from ..tables.extraction import Examples, Fields
from ..tables.labels import all_labels, spelling_key
from ..tables.outputs import HOW_TO_MARK, Output, random_places, unrecorded_predictions
from ..tables.table import Table
from .job import Job
from .learner import Prior
from .samples import with_marks, with_random_examples, with_sample, without_unreached
from .texts import Texts

_NO_RECORD = "has predictions with no record, so corrections cannot be told among them."
_ONE_SHEET = "Without --examples, some rows must have a label and the others none."


class Inputs(NamedTuple):
    texts: Output
    examples: Output | None  # Without their own table, they are the texts that have a label.
    columns: Columns
    named: NamedClasses
    prior: Prior
    samples: Sequence[Output] = ()  # labelled rows of the texts' table, in sheets of their own
    are_random: bool = False  # the samples' rows, or else the examples', by the user's word

    @property
    def label_source(self) -> tuple[Table, Columns]:
        """The table with the examples, and what is said of its columns."""
        table = (self.examples or self.texts).own
        return table, self.columns.within(table, self.texts.own)

    @property
    def has_labels(self) -> bool:
        """Whether there is anything to learn from, apart from the samples."""
        return bool(self.examples or self.named.names or self.texts.has_answers or _has_labels(*self.label_source))


def read_jobs(inputs: Inputs, separate: bool | None) -> list[Job]:
    """Those of a table that is to be labelled: one for each label column if they are `separate` questions."""
    questions = _questions(*inputs.label_source, separate)
    if questions and (inputs.named.names or isinstance(inputs.prior, dict)):
        raise ValueError("--class, --descriptions and given shares are for one label column at a time.")
    asked = {f"{name}_": inputs.columns._replace(label=(column,)) for name, column in questions.items()}
    jobs = [read_job(inputs._replace(columns=own), prefix) for prefix, own in asked.items()] or [read_job(inputs)]
    for job in jobs:
        check_rows_are_left(job)
    check_unrecorded_predictions(jobs[0])
    return jobs


def read_job(inputs: Inputs, prefix: str = "", may_be_unlabelled: bool = False) -> Job:
    """With all that the sheets say: labels, corrections, and which rows were drawn at random."""
    if (inputs.samples or may_be_unlabelled) and not inputs.has_labels:
        job = read_pile(inputs.texts, inputs.columns, prefix)
    else:
        job = _read_labelled(inputs, prefix)
    job = replace(job, prior=inputs.prior, shown=frozenset(job.texts.rows(random_places(inputs.texts))))
    if inputs.examples:
        job = with_marks(job, inputs.examples, inputs.label_source[1])
    if inputs.are_random and not inputs.samples:
        job = with_random_examples(job, inputs.examples)
    for sheet in inputs.samples:
        job = with_sample(job, sheet, inputs.columns, inputs.are_random)
    return without_unreached(job)


def _read_labelled(inputs: Inputs, prefix: str) -> Job:
    source, given, columns, named = inputs.texts, inputs.examples, inputs.columns, inputs.named
    others, fewest_classes = None, 1 if named.names or inputs.samples else 2
    if given:
        others, _ = read_examples(given, inputs.label_source[1], fewest_classes=fewest_classes)
        columns = columns.within(source.own, given.own)
        fields = Fields(source.own, columns, labelled=False)
    else:
        with _advising_one_sheet():
            fields = _own_fields(source, columns, named)
    corrections, texts = Corrections(source, fields, columns, others, named.names, prefix), Texts(fields)
    if corrections.column_counts and not corrections.block:
        with _advising_one_sheet():
            examples = fields.examples(limited=True, fewest_classes=fewest_classes)
        left = len(texts) - len(examples.texts)
        notify("labelled rows", f"Rows that have a label: {len(examples.texts)}. Rows to label: {left}.")
    else:
        examples = corrections.examples()
        _note_corrections(corrections, texts)
        if given is None and not named.names:
            _check_has_its_examples(corrections, examples)
    first_own = len(examples.texts) - len(corrections.labels)
    labels = dict(zip(corrections.labels, examples.labels[first_own:], strict=True))
    others = Examples(examples.texts[:first_own], examples.labels[:first_own])
    return Job(corrections, texts, texts.by_row(labels), others, named)


def read_pile(source: Output, columns: Columns, prefix: str = "") -> Job:
    """A table from which nothing is learned. Its corrections are kept."""
    texts = Texts.read(source.own, columns)
    corrections = Corrections(source, texts.fields, columns, Examples([], []), prefix=prefix)
    _note_corrections(corrections, texts)
    return Job(corrections, texts, texts.by_row(corrections.labels))


def _note_corrections(corrections: Corrections, texts: Texts) -> None:
    if not corrections.block:
        return
    rest = [corrections.entries[place] for place in texts.places if place not in corrections.labels]
    new = sum(entry.prediction is None and not entry.has_confidence for entry in rest)
    corrected = len(corrections.labels.keys() - corrections.copied)
    notify("corrections", f"Corrected rows: {corrected:,}. New rows: {new:,}. Earlier guesses: {len(rest) - new:,}.")
    if corrections.remarks:
        remarks = len(corrections.remarks)
        notify("remarks", f"Remarks in 'review' that name no class are kept, and are no labels: {remarks}.")


def check_rows_are_left(job: Job) -> None:
    said = job.corrections
    if said.column_counts and not said.block and len(said.labels) == len(job.texts):
        raise ValueError(f"Every text of {job.table.name} has a label already. {_ONE_SHEET} See also --label-column.")


def check_is_ours(texts: Output) -> None:
    if texts.has_answers:
        return
    if unrecorded_predictions(texts.own):
        raise ValueError(f"{texts.own.name} {_NO_RECORD} {HOW_TO_MARK} If another tool did, leave out --update.")
    raise ValueError(f"{texts.own.name} has no predictions of hf-fewshot, so leave out --update.")


def check_unrecorded_predictions(job: Job) -> None:
    """They are left alone. But if they look just like ours, corrections are likely to be lost among them."""
    table, older = job.table, unrecorded_predictions(job.table)
    if older is None or job.corrections.output.has_answers:
        return
    predictions, confidences = (table.columns[older.positions[name]] for name in ("prediction", "confidence"))
    if predictions.name == job.corrections.column_name:
        return
    decimals = max((len(re.sub(r"^[01][.,]?", "", cell)) for cell in confidences.sample), default=0)
    if decimals == 4 and holds_classes(predictions, job.lesson.classes()):
        raise ValueError(f"{table.name} {_NO_RECORD} {HOW_TO_MARK} If another tool did, rename {predictions.name!r}.")
    notify("unrecorded predictions", f"{table.name} has predictions with no record, which are not used.", HOW_TO_MARK)


def _own_fields(texts: Output, columns: Columns, named: NamedClasses) -> Fields:
    """Where classes are named, there may be no label column."""
    table = texts.own
    if named.names and not columns.separator and not columns.has_label_column(table):
        found = column_with(texts, columns, named.names)
        filled = max(field.filled for field in columns.choose(table, labelled=False).text)
        return Fields(table, columns, labelled=found is not None and 0 < found.filled < filled, partly=True)
    return corrected_fields(texts, columns) if texts.has_answers else Fields(table, columns, labelled=True, partly=True)


def _has_labels(table: Table, columns: Columns) -> bool:
    """Whether some rows have one, in the column that was named or in one that `read_job` would take."""
    try:
        choice = columns.choose(table, labelled=True, partly=True)
    except InputError as error:
        if error.note.kind != "no label column":
            raise
        return False
    except ValueError:
        if len(table.columns) > 1:
            raise
        return False
    return 0 < max(field.filled for field in choice.label) < max(field.filled for field in choice.text)


def _check_has_its_examples(corrections: Corrections, support: Examples) -> None:
    """A few corrections alone would make a far worse classifier than the one that they correct."""
    classes = set(map(spelling_key, all_labels(support.labels)))
    missing = sorted(label for label in corrections.guessed_classes if spelling_key(label) not in classes)
    if missing or len(classes) < 2:
        lack = f"no example of {missing[0]!r}" if missing else "examples of fewer than two classes"
        advice = "Give the same --examples, --class or --descriptions as when it was labelled."
        raise ValueError(f"{corrections.output.own.name} has {lack}. {advice}")


@contextmanager
def _advising_one_sheet() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        several = isinstance(error, InputError) and error.note.kind.startswith("several")
        raise ValueError(f"{error} {_ONE_SHEET}" if "label" in str(error) and not several else str(error)) from None


def _asks_several_questions(table: Table, columns: Columns) -> bool:
    """Whether the label columns are like topic and sentiment, and do not list one text's labels between them."""
    if len(columns.label) < 2 or columns.separator:
        return False
    fields = columns.choose(table, labelled=True).label
    names = {re.sub(r"[\d\W_]", "", field.name.casefold()) for field in fields}
    values = [set(map(spelling_key, field.sample)) for field in fields]
    differ = all(2 * len(one & other) <= min(len(one), len(other)) for one, other in combinations(values, 2))
    return len(names) == len(fields) and min(map(len, values)) > 1 and differ


def check_one_question(table: Table, columns: Columns) -> None:
    if _asks_several_questions(table, columns):
        raise ValueError(
            f"The label columns of {table.name} have different classes, and only `classify` takes several questions. "
            "Give one --label-column, or --label-separator ';' if together they list a text's labels."
        )


def _questions(examples: Table, columns: Columns, separate: bool | None) -> dict[str, str]:
    """The label columns as they were given, by their own names, if each is a question."""
    if len(columns.label) < 2:
        return {}
    if separate is None:
        separate = _asks_several_questions(examples, columns)
        if not separate and not columns.separator:
            advice = "If each is its own question, such as topic and sentiment, give --separate-labels."
            notify("joined columns", "The label columns are read together, as each text's labels.", advice)
    if not separate:
        return {}
    fields = columns.choose(examples, labelled=True).label
    return {field.name: given for field, given in zip(fields, columns.label, strict=True)}
