"""`suggest` and `find`: put the rows that are worth reading first."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

from ...core.texts import Text
from ...jobs.guesses import label_rows
from ...jobs.job import Job
from ...jobs.learner import Learner
from ...jobs.reading import check_one_question, check_rows_are_left, read_job
from ...jobs.texts import Texts
from ...notes import notify
from ...tables.columns import Columns, matches
from ...tables.record import RANDOM, record_column, record_text
from ...tables.table import Column, Table, with_columns
from .. import groups, options
from ..checks import check_output
from ..messages import note
from ..output import show_classes


def suggest(
    texts: options.Texts,
    examples: options.Examples = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many rows to pick.")] = 10,
    random: Annotated[
        bool, Option("--random", help="Draw them all at random, to estimate shares and accuracy. It needs no model.")
    ] = False,
    *,
    writing: groups.Writing,
    reading: groups.ReadingBoth,
    classes: groups.Classes,
    model: groups.ModelForPile,
) -> None:
    """Pick rows to label next: doubtful ones, with random ones among them. With no labels yet, a varied first batch."""
    check_output(writing.output, *reading.files(texts, examples, classes))
    inputs = reading.inputs(texts, examples, classes)
    writing.check(inputs.texts, replace(inputs.texts.own, workbook=None))
    if inputs.has_labels:
        check_one_question(*inputs.label_source)
    job = read_job(inputs, may_be_unlabelled=True)
    check_rows_are_left(job)

    if random:
        sheet = _to_label(job, dict.fromkeys(job.next_random(count), True))
    elif job.lesson.classes():
        show_classes(job.lesson)
        classifier = job.fit(job.choose(model.learner(label_names=classes.label_names)))
        sheet = _to_label(job, dict(job.next_rows(label_rows(job, classifier).doubtful, count)))
    else:
        note("No row has a label yet, so these are the typical rows of different groups, the largest first.")
        sheet = _first_batch(job, job.choose(model.learner()), count)

    writing.write(sheet)
    if random or job.lesson.classes():
        note("Label the rows from the top, and then give that file as --sample to `classify`, `suggest` or `report`.")


def _to_label(job: Job, is_random: dict[int, bool]) -> Table:
    """These rows, with no guess that could sway the person. The record marks the random ones."""
    records = {job.texts.places[row]: [record_text(RANDOM if own else {})] for row, own in is_random.items()}
    return _picked(_with_label_column(job, job.table), [record_column()], records)


def _first_batch(job: Job, learner: Learner, count: int) -> Table:
    """The most typical row of each group, with the group's size and words."""
    found = learner.unfitted().groups(list(job.texts), count)
    cells = {job.texts.places[group.position]: [group.size, "/".join(group.words)] for group in found}
    new = [Column("group_size", types={int}), Column("group_words", types={str})]
    return _with_label_column(job, _picked(job.table, new, cells))


def _with_label_column(job: Job, table: Table) -> Table:
    if job.corrections.column or matches(table.header, "label"):
        return table
    return with_columns(table, [Column("label", types={str})], lambda rows: [[None]] * len(rows))


def find(
    texts: Annotated[str, Argument(help=f"The texts to rank: {options.SOURCES}.")],
    examples: Annotated[str | None, Option(help="A few texts of the kind that you seek, in any such form.")] = None,
    description: Annotated[str | None, Option(help="A few words on what you seek, with or without examples.")] = None,
    negatives: Annotated[str | None, Option(help="A few texts that are not of that kind.")] = None,
    *,
    writing: groups.Writing,
    reading: groups.Reading,
    model: groups.ModelForPile,
    examples_sheet: options.ExamplesSheet = None,
) -> None:
    """Rank the texts by how like some examples or a description they are, the best first."""
    if examples is None and examples_sheet is None and not (description or "").strip():
        raise ValueError("Say what to look for, with --examples or --description.")
    check_output(writing.output, texts, examples, negatives)
    learner, columns, source = model.learner(), reading.columns, reading.read(texts, "test")
    given = None
    if examples or examples_sheet:
        given = reading.read_other(examples or texts, "--examples", examples_sheet).own
    pile = Texts.read(source.own, columns, beside=given)
    positives = _of_one_kind(given, columns, source.own) if given else []
    unwanted = _of_one_kind(reading.read_other(negatives).own, columns, source.own) if negatives else []
    writing.check(source, replace(source.whole, workbook=None))

    scores = learner.unfitted().find(list(pile), positives, unwanted, description)
    ranked = {pile.places[row]: [round(scores.item(row), 4)] for row in (-scores).argsort(kind="stable")}
    blank = {row.place: [None] for row in source.own.rows() if row.place not in ranked}
    if blank:
        notify("no text", f"{source.own.name}: rows with no text get no score, and come last: {len(blank)}.")
    writing.write(_picked(source.whole, [Column("score", types={float})], ranked | blank))


def _of_one_kind(table: Table, columns: Columns, pile: Table) -> list[Text]:
    """A file with several labels was likely meant for `classify`, and not all of its texts are of one kind."""
    texts = list(Texts.read(table, columns, beside=pile))
    if not texts:
        raise ValueError(f"{table.name} has no texts.")
    for column in table.columns:
        if column.name.strip().casefold() == "label" and len(set(map(str.casefold, column.sample))) > 1:
            cause = f"{table.name} has different labels, but all of its texts are taken to be of one kind."
            notify("labels not used", cause, "Put those that you seek in --examples, and the others in --negatives.")
    return texts


def _picked(table: Table, new: list[Column], cells: Mapping[int, list[Any]]) -> Table:
    """For a new file: the rows at the places of `cells`, in that order, with those in `new` columns."""
    found = {row.place: row for row in table.rows() if row.place in cells}
    rows = [found[place] for place in cells]
    table = replace(table, size=len(rows), chunks=lambda: filter(None, [rows]), workbook=None)
    return with_columns(table, new, lambda chunk: [cells[row.place] for row in chunk])
