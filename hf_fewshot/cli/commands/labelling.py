"""`classify` and `predict`: give every row of a table a label."""

from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Annotated

from ...jobs.guesses import label_rows
from ...jobs.learner import load_fitted
from ...jobs.reading import check_is_ours, read_jobs, read_pile
from ...tables.answers import with_answers
from ...tables.labels import like_classes
from .. import groups, options
from ..checks import check_output, check_saved
from ..exports import load_export
from ..output import show_blanks, show_classes, show_counts


def classify(
    texts: options.Texts,
    examples: options.Examples = None,
    *,
    writing: groups.Writing,
    reading: groups.ReadingBoth,
    classes: groups.Classes,
    adding: groups.Adding,
    model: groups.ModelForPile,
    unlabelled: Annotated[bool, options.learning(help="Let a sample of the texts count as evidence.")] = True,
    tune_steps: options.TuneSteps = 0,
    separate_labels: Annotated[
        bool | None,
        options.reading(
            help="Whether each label column is its own question, such as topic or sentiment.", show_default="found"
        ),
    ] = None,
    update: Annotated[
        bool, options.reading("--update", help="Stop unless the texts are a table that this wrote.")
    ] = False,
) -> None:
    """Learn from the examples and label the texts. In a table that this wrote, corrections are examples too."""
    check_output(writing.output, *reading.files(texts, examples, classes))
    inputs = reading.inputs(texts, examples, classes)
    if update:
        check_is_ours(inputs.texts)
    jobs = read_jobs(inputs, separate_labels)
    writing.check(inputs.texts, inputs.texts.whole, *jobs)
    for job in jobs:
        show_classes(job.lesson, f"Examples by {job.question or 'class'}")

    with TemporaryDirectory() as shared:  # in which several questions find each other's embeddings
        store = model.keeps(inputs.texts) or (shared if len(jobs) > 1 else False)
        learner = model.learner(label_names=classes.label_names, tune_steps=tune_steps, keep_embeddings=store)
        learner = jobs[0].choose(learner)
        labelled = [label_rows(job, job.fit(learner, use_pile=unlabelled), adding) for job in jobs]

    writing.write(with_answers([guesses.answers() for guesses in labelled], reading.label_separator))
    for guesses in labelled:
        show_blanks(guesses)
        show_counts(guesses)


def predict(
    classifier: options.Classifier,
    texts: options.Texts,
    *,
    writing: groups.Writing,
    reading: groups.Reading,
    adding: groups.Adding,
    label_separator: Annotated[
        str, options.writing(help="What stands between a text's labels, if it has several.")
    ] = ";",
    max_length: options.MaxLength = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    keep_embeddings: Annotated[bool, options.running(help=options.KEEPING)] = False,
) -> None:
    """Label texts with a saved classifier."""
    check_saved(classifier)
    check_output(writing.output, texts)
    source = reading.read(texts, "test")
    job = read_pile(source, reading.columns)
    writing.check(source, source.whole, job)

    needs_model = adding.explain or max_length is not None or device is not None
    export = None if needs_model else load_export(classifier, backend, keep_embeddings=keep_embeddings)
    loaded = export or load_fitted(
        classifier, max_length=max_length, device=device, backend=backend, keep_embeddings=keep_embeddings
    )
    corrected = like_classes(list(job.labels.values()), loaded.classes_.tolist())
    job = replace(job, labels=dict(zip(job.labels, corrected, strict=True)))
    guesses = label_rows(job, loaded, adding)

    writing.write(with_answers([guesses.answers()], label_separator))
    show_blanks(guesses)
