"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..hub.shipped import DEFAULT_MODEL

Texts = Annotated[Path, Argument(help="The texts to label: a CSV, TSV or JSON Lines file.", show_default=False)]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="The .csv, .tsv or .jsonl file to write.", show_default="standard output"),
]
Model = Annotated[
    str | None,
    Option(
        help="A shipped name, or a Hub id or folder with a plain encoder or a checkpoint.", show_default=DEFAULT_MODEL
    ),
]
LabelNames = Annotated[bool, Option(help="Let labels that are words count as evidence about their classes.")]
Descriptions = Annotated[
    Path | None,
    Option(help="A file with the columns label and description: a sentence about each class.", show_default=False),
]
TuneSteps = Annotated[int, Option(min=0, help="Train the adapters on the examples for this many steps, such as 30.")]
TextColumn = Annotated[str | None, Option(help="The column with the texts.", show_default="found by name")]
PairColumn = Annotated[
    str | None, Option(help="The column with each pair's second text.", show_default="found by name")
]
LabelColumn = Annotated[str | None, Option(help="The column with the examples' labels.", show_default="found by name")]
MaxLength = Annotated[int | None, Option(help="The tokens of each text that are read.", show_default="the model's")]
Device = Annotated[
    str | None, Option(help="Where to run, such as cpu or cuda:1.", show_default="a GPU if there is one")
]
EscapeFormulas = Annotated[
    bool, Option(help="In CSV and TSV, put ' before a cell that a spreadsheet would run as a formula.")
]
