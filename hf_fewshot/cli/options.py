"""The headings of --help, and the single arguments that several commands share."""

from functools import partial
from typing import Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

from ..hub.shipped import DEFAULT_MODEL, MULTILINGUAL_MODEL

SOURCES = "a CSV, TSV, Excel, ODS, JSON, Parquet or text file, a folder, a Hub dataset, or - for standard input"
KEEPING = "Keep the texts' embeddings in the cache, so that a later run embeds only what is new."

# An option under one of these comes after those that most people need.
HEADINGS = ("Learning", "More columns", "Reading files", "Writing files", "Running the model")
learning, adding, reading, writing, running = (partial(Option, rich_help_panel=heading) for heading in HEADINGS)
output = partial(Option, "--output", "-o")

Texts = Annotated[str, Argument(help=f"The texts to label: {SOURCES}.")]
Examples = Annotated[
    str | None,
    Option(help="A few labelled texts of each class, in any such form.", show_default="the texts that have a label"),
]
ExamplesSheet = Annotated[
    str | None, reading("--examples-sheet", "--examples-split", help="The examples' sheet or split.")
]
Classifier = Annotated[str, Argument(help="The folder that `fit` saved to, or a Hub id.")]
Overwrite = Annotated[
    bool, writing("--overwrite", help="Replace what -o names even if it holds labels, corrections or other work.")
]
Model = Annotated[
    str | None,
    Option(
        help="A shipped name, or a Hub id or folder with a plain encoder or a checkpoint.",
        show_default=f"{DEFAULT_MODEL}; for other languages, {MULTILINGUAL_MODEL}",
    ),
]
TuneSteps = Annotated[int, learning(min=0, help="Train the adapters on the examples for this many steps, such as 30.")]
MaxLength = Annotated[int | None, running(help="The tokens of each text that are read.", show_default="the model's")]
Device = Annotated[
    str | None, running(help="Where to run, such as cpu or cuda:1.", show_default="a GPU if there is one")
]
CleanMail = Annotated[
    bool | None,
    running(
        help="Of a mail, read only what the sender wrote: no markup, signature or quoted reply.",
        show_default="yes, or as a saved classifier does",
    ),
]
Backend = Annotated[
    Literal["auto", "torch", "onnx", "onnx-int8"],
    running(help="What labels the texts. onnx is exact, auto is nearly so and fast, and onnx-int8 is rough."),
]


class CommandWithHeadings(TyperCommand):
    """Typer itself shows them only through Rich."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in ("Arguments", "Options", *HEADINGS)}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            line = parameter.get_help_record(ctx)
            if line:
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(line)
        for heading in filter(sections.get, sections):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])
