"""`fit`, `export`, `publish` and `cache`: classifiers that last, and what else is kept."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...core.store import EmbeddingStore, cache_folder
from ...core.texts import Text
from ...hub.checkpoint import Checkpoint
from ...hub.filenames import EXAMPLES_FILE, GRAPH_FILE, HEAD_FILE
from ...hub.shipped import shipped_folders
from ...hub.staging import check_folder_destination, exclusive, staged_checkpoint
from ...jobs.learner import Lesson, load_fitted
from ...jobs.overwriting import check_examples_replaceable, saved_examples
from ...jobs.reading import check_one_question
from ...jobs.texts import Texts
from ...tables.corrections import read_examples
from ...tables.extraction import Examples
from ...tables.table import Table
from .. import groups, options
from ..checks import check_inputs, check_saved, check_separator, is_saved
from ..exports import folder_with
from ..messages import note, printable
from ..output import show_classes


def fit(
    output: Annotated[Path, options.output(help="The folder to save to.")],
    examples: Annotated[str | None, Argument(help=f"A few labelled texts of each class: {options.SOURCES}.")] = None,
    overwrite: options.Overwrite = False,
    add: Annotated[
        bool, Option("--add", help="Add to the classifier in that folder, which was saved with --include-examples.")
    ] = False,
    include_examples: Annotated[bool, Option("--include-examples", help="Save the examples' texts too.")] = False,
    include_encoder: Annotated[
        bool, options.writing("--include-encoder", help="Save the whole encoder, so that loading needs no network.")
    ] = False,
    *,
    reading: groups.ReadingLabels,
    classes: groups.Classes,
    model: groups.Model,
    unlabelled: Annotated[
        str | None, options.learning(help="Texts like those that it will label, to count as evidence.")
    ] = None,
    tune_steps: options.TuneSteps = 0,
) -> None:
    """Learn from the examples and save the classifier."""
    check_folder_destination(output)
    check_inputs(None, examples, classes.descriptions, unlabelled)
    lesson, table = Lesson(Examples([], []), classes.read(), classes.prior), None
    if examples is None and not lesson.named.names:
        raise ValueError("Give a file of examples, or name the classes with --class or --descriptions.")
    if add and (model.model or model.prefix is not None or not is_saved(str(output))):
        raise ValueError(f"--add goes on from a classifier in {output}. It must be there, with no --model or --prefix.")
    if examples is None and reading.label_separator and not add:
        raise ValueError("--label-separator needs examples. By their names alone, classes exclude each other.")
    if examples is not None:
        if Path(examples).resolve() == (output / EXAMPLES_FILE).resolve():
            raise ValueError(f"-o {output} would overwrite the examples. Choose another folder, or move them out.")
        if add:
            check_separator(str(output), reading.label_separator)
        source = reading.read(examples, "train")
        check_one_question(source.own, reading.columns)
        given, _ = read_examples(source, reading.columns, fewest_classes=1 if add or lesson.named.names else 2)
        lesson, table = lesson._replace(examples=given), source.own
    if not add and not overwrite:
        kept = zip(*lesson.examples, strict=True) if include_examples else ()
        check_examples_replaceable(output, kept, "To add to them, give --add. ")
    show_classes(lesson)
    pile = None if unlabelled is None else _read_pile(unlabelled, reading, table)

    learner = model.learner(label_names=classes.label_names, tune_steps=tune_steps)
    with exclusive(output) if add else nullcontext():  # Or of two additions at once, one would be lost.
        if add:
            classifier = learner.fit_more(str(output), lesson, pile)
            include_examples = True
            include_encoder = include_encoder or classifier.fitted_.encoder.config.includes_encoder
        else:
            classifier = learner.fit(lesson, pile or [])
        had_graph = (output.expanduser() / GRAPH_FILE).exists()
        classifier.save_pretrained(output, include_examples=include_examples, include_encoder=include_encoder)
    note(f"Saved a classifier of {len(classifier.classes_)} classes to {output}.")
    if had_graph:
        note(f"Its old {GRAPH_FILE} is removed. Run `hf-fewshot export` again for a new one.")


def _read_pile(name: str, reading: groups.ReadingLabels, examples: Table | None) -> list[Text]:
    reading = replace(reading, label_column=None)
    return list(Texts.read(reading.read_other(name).own, reading.columns, beside=examples))


def export(
    classifier: options.Classifier,
    output: Annotated[
        Path | None, options.output(help="The folder to save to.", show_default="the classifier's own")
    ] = None,
    overwrite: options.Overwrite = False,
    int8: Annotated[bool, Option("--int8", help="Round the encoder's weights to 8 bits, which is faster.")] = False,
) -> None:
    """Write a saved classifier as an ONNX graph, which runs without PyTorch."""
    check_saved(classifier)
    own = Path(classifier).expanduser()
    if output is None and not own.is_dir():
        raise ValueError(f"'{classifier}' is not a folder here, so give -o the folder to save to.")
    folder = output or own
    check_folder_destination(folder)
    if not overwrite:
        check_examples_replaceable(folder, saved_examples(folder_with(classifier, EXAMPLES_FILE)))

    loaded = load_fitted(classifier, device="cpu")
    if not (folder.is_dir() and own.is_dir() and folder.samefile(own)):
        with_examples, with_encoder = loaded.examples_ is not None, loaded.fitted_.encoder.config.includes_encoder
        loaded.save_pretrained(folder, include_examples=with_examples, include_encoder=with_encoder)
    with staged_checkpoint(folder) as staged:
        shutil.copy(folder / "config.json", staged)  # It goes out first and comes in last, so nothing loads in between.
        loaded.export(staged, int8)
    size = (folder / GRAPH_FILE).expanduser().stat().st_size
    note(f"Wrote {folder / GRAPH_FILE}, {size / 1e6:.0f} MB, with its tokenizer.json, labels.json and {HEAD_FILE}.")
    if loaded.fitted_.encoder.config.windows > 1:
        note("`predict`, `serve` and `Predictor` read all windows of a long text. The graph by itself reads the first.")


def publish(
    name: Annotated[str, Argument(help="A shipped name, or the folder of a checkpoint.")],
    to: Annotated[str, Option(help="The repository: OWNER/NAME, or a NAME in your own account.")],
    private: Annotated[bool, Option("--private", help="Create it as a private one, and refuse a public one.")] = False,
    revision: Annotated[
        str | None, Option(help="The branch, which is created if need be.", show_default="main")
    ] = None,
    message: Annotated[str | None, Option(help="The commit's message.")] = None,
    include_examples: Annotated[
        bool, Option("--include-examples", help="Upload the examples' texts too, if they were saved.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, and send nothing.")] = False,
) -> None:
    """Upload a checkpoint and its card to the Hugging Face Hub, in one commit."""
    if name not in shipped_folders() and not (name and Path(name).expanduser().is_dir()):
        raise ValueError(f"'{name}' is not a folder, and not a shipped model: {', '.join(shipped_folders())}.")

    from ...hub.upload import files_to_upload, upload

    folder = Checkpoint(name).folder
    if dry_run:
        for file, content in files_to_upload(folder, to, include_examples, revision).items():
            print(f"{len(content) if isinstance(content, bytes) else content.stat().st_size:>13,}  {file}")
        note(f"These files would go to {to}, on the branch {revision or 'main'}. Nothing was sent.")
        return
    commit = upload(
        folder,
        to,
        private=private or None,
        revision=revision,
        commit_message=message,
        include_examples=include_examples,
    )
    note(f"Published {name} as {commit.repo_url.repo_id}.")
    print(commit.commit_url)


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete it all. It is computed again as needed.")] = False,
) -> None:
    """Show or delete the kept embeddings and ONNX graphs."""
    store, graphs = EmbeddingStore(), cache_folder() / "graphs"
    if clear:
        store.clear()
        if graphs.exists():
            shutil.rmtree(graphs)
    embeddings = store.count()
    size = sum(path.stat().st_size for path in cache_folder().rglob("*") if path.is_file())
    print(printable(f"Folder: {cache_folder()} ({size / 1e6:,.1f} MB)"))
    print(f"Embeddings of texts: {embeddings:,}")
    print(f"ONNX graphs, which hold nothing of any text: {len(list(graphs.glob('*.onnx')))}")


def expire_embeddings() -> None:
    """Every command does this first, or embeddings would stay until the next one that keeps some."""
    EmbeddingStore().expire()
