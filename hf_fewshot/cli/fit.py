"""`hf-fewshot fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..data.columns import Columns
from ..data.extraction import extract_examples
from ..data.reading import read_table
from ..hub.filenames import EXAMPLES_FILE
from ..hub.staging import check_folder_destination
from ..limits import check_task_size
from . import options
from .learning import learn
from .messages import note


def fit(
    examples: Annotated[
        str, Argument(help=f"A few labelled texts of each class: {options.SOURCES}.", show_default=False)
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder to save to.", show_default=False)],
    model: options.Model = None,
    label_names: options.LabelNames = True,
    descriptions: options.Descriptions = None,
    tune_steps: options.TuneSteps = 0,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    header: options.Header = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    include_examples: Annotated[bool, Option("--include-examples", help="Save the examples' texts too.")] = False,
    include_encoder: Annotated[
        bool, Option("--include-encoder", help="Save the whole encoder, so that loading needs no network.")
    ] = False,
) -> None:
    """Learn from the examples and save the classifier."""
    check_folder_destination(output)
    if Path(examples).resolve() == (output / EXAMPLES_FILE).resolve():
        raise ValueError(f"-o {output} would overwrite the examples. Choose another folder, or move them out first.")
    columns = Columns(tuple(text_column or ()), pair_column, label_column, header, encoding)
    support = extract_examples(read_table(examples, columns, sheet), columns, check_task_size)
    classifier = learn(
        support,
        model,
        descriptions,
        label_names=label_names,
        tune_steps=tune_steps,
        max_length=max_length,
        device=device,
    )
    classifier.save_pretrained(output, include_examples=include_examples, include_encoder=include_encoder)
    note(f"Saved a classifier of {len(classifier.classes_)} classes to {output}.")
