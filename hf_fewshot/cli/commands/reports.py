"""`report` and `evaluate`: figures on a pile, and on a classifier."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...evaluation.grouping import Grouping
from ...evaluation.rendering import save_page
from ...jobs.guesses import label_rows
from ...jobs.learner import Lesson, load_fitted
from ...jobs.reading import check_one_question, check_unrecorded_predictions, read_job
from ...notes import advising
from ...tables.corrections import read_examples
from ...tables.descriptions import NamedClasses
from ...tables.labels import like_classes
from ...tables.table import Column, Row, gather
from .. import groups, options
from ..checks import check_output, check_page, check_separator, is_page, is_saved
from ..messages import note, printable
from ..output import HOW_TO_ESTIMATE, print_table, show_classes


def report(
    texts: Annotated[str, Argument(help=f"The texts to count: {options.SOURCES}.")],
    examples: options.Examples = None,
    by: Annotated[str | None, Option(help="A column by whose values, or months, the shares are given too.")] = None,
    output: Annotated[
        Path | None,
        options.output(
            help="An .html file for the report, or a .csv, .xlsx or other table for its figures.",
            show_default="the figures, on standard output",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    *,
    reading: groups.ReadingBoth,
    classes: groups.Classes,
    model: groups.ModelForPile,
) -> None:
    """Estimate each class's share of the texts, and the agreement with you, from rows that were drawn at random."""
    page = output if output and is_page(output) else None
    files, writing = reading.files(texts, examples, classes), groups.Writing(output, overwrite)
    if page:
        check_page(page, overwrite, *files)
    else:
        check_output(output, *files)
    inputs = reading.inputs(texts, examples, classes)
    check_one_question(*inputs.label_source)
    job = read_job(inputs)
    check_unrecorded_predictions(job)
    grouping = None if by is None else Grouping.of(by, job.texts.cells(by))
    if not page:
        writing.check(inputs.texts, gather("the figures", [], []))
    show_classes(job.lesson)

    learner = job.choose(model.learner(label_names=classes.label_names, keep_embeddings=model.keeps(inputs.texts)))
    found = label_rows(job, job.fit(learner)).report(learner.model, grouping)

    if page:
        save_page(found.html(), page)
        note(f"Wrote the report to {page}.")
    else:
        figures = found.table()
        rows = (Row(number, list(figure.values())) for number, figure in enumerate(figures, 2))
        writing.write(gather("the figures", list(map(Column, figures[0])), rows))
    note(found.summary)
    if not found.coding.checked:
        note(HOW_TO_ESTIMATE)


def evaluate(
    examples: Annotated[str, Argument(help=f"The examples: {options.SOURCES}. Or the folder that `fit` saved to.")],
    test: Annotated[
        str | None, Option(help="Labelled texts to score.", show_default="the examples, by cross-validation")
    ] = None,
    output: Annotated[Path | None, options.output(help="An .html file for the report, with figures.")] = None,
    overwrite: options.Overwrite = False,
    *,
    reading: groups.ReadingLabels,
    classes: groups.Classes,
    model: groups.Model,
    test_sheet: Annotated[
        str | None, options.reading("--test-sheet", "--test-split", help="The same for --test.")
    ] = None,
) -> None:
    """Estimate the accuracy, and find confused classes and doubtful examples."""
    check_page(output, overwrite, examples, test, classes.descriptions)
    lesson = queries = example_rows = test_rows = None
    if not is_saved(examples):
        source = reading.read(examples, "train")
        check_one_question(source.own, reading.columns)
        support, example_rows = read_examples(source, reading.columns)
        lesson = Lesson(support, classes.read(), classes.prior)
        show_classes(lesson)
    elif model.model or model.prefix is not None or classes != groups.Classes():
        raise ValueError(
            f"{examples} is fitted already, so the options on how to learn do not apply. Give its examples."
        )
    if test is not None or test_sheet is not None:
        if lesson is None:
            check_separator(examples, reading.label_separator)
        with advising(groups.part_advice("--test")):
            source = replace(reading, sheet=test_sheet).read(test or examples, "test")
        queries, test_rows = read_examples(source, reading.columns, limited=False, fewest_classes=1)
        show_classes(Lesson(queries, NamedClasses([], {})), "Test texts by class")

    from ...evaluation.findings import FIRST_ROWS, sections  # SciPy would slow every other command.
    from ...evaluation.report import evaluate as assess

    learner = model.learner(label_names=classes.label_names)
    classifier = learner.fit(lesson, []) if lesson else load_fitted(examples, **learner.params)
    given = (queries.texts, like_classes(queries.labels, classifier.classes_.tolist())) if queries else ()
    found = assess(classifier, *given)

    if output is not None:
        found.save_html(output, example_rows=example_rows, test_rows=test_rows)
        note(f"Wrote the report to {output}.")
    print(found.summary)
    for section in sections(found, FIRST_ROWS, example_rows, test_rows).values():
        print(f"\n{printable(section.title)}")
        print_table(section.header, section.rows)
