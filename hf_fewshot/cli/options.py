"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Texts = Annotated[Path, Argument(help="The texts to label: a CSV, TSV or JSON Lines file.", show_default=False)]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="The .csv, .tsv or .jsonl file to write.", show_default="standard output"),
]
Model = Annotated[
    str | None,
    Option(help="A Hub id or a folder, with a plain encoder or a checkpoint.", show_default="all-MiniLM-L6-v2"),
]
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
