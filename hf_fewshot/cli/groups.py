"""Options that go together, and what they stand for. A command takes each group as one parameter."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..hub.shipped import WINDOWED_MODELS
from ..jobs.guesses import Extras
from ..jobs.job import Job
from ..jobs.learner import Learner, Prior
from ..jobs.overwriting import check_table_replaceable
from ..jobs.reading import Inputs
from ..limits import WINDOWS
from ..notes import advising
from ..tables.columns import Columns
from ..tables.descriptions import NamedClasses
from ..tables.outputs import Output, read_output
from ..tables.reading import STANDARD_INPUT
from ..tables.table import Table
from ..tables.writing import Style, announce
from . import options
from .checks import check_model
from .options import adding, learning, reading, running, writing
from .output import put_out

_SHARE = re.compile(r"(.+?)= *(\d*\.?\d+) *%? *(?:,|$)")
_found = partial(reading, show_default="found")


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Teach Typer that a parameter whose type is a dataclass stands for an option for each of its fields."""
    own = signature(command).parameters.values()
    groups: dict[str, Any] = {it.name: it.annotation for it in own if is_dataclass(it.annotation)}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    flat: list[Parameter] = []
    for parameter in own:
        flat += signature(parameter.annotation).parameters.values() if parameter.name in groups else [parameter]
    run.__signature__ = Signature([it.replace(kind=Parameter.KEYWORD_ONLY) for it in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {it.name: it.annotation for it in flat}
    return run


def part_advice(option: str | None) -> dict[str, str]:
    """For a file with several sheets or splits. Only some have flags that start with an `option` to choose one."""
    alone = "Save the one that you mean on its own."
    return {part: f"Choose one with {option}-{part}." if option else alone for part in ("sheet", "split")}


@dataclass(frozen=True)
class Classes:
    classes: Annotated[
        list[str] | None, Option("--class", help="A class that needs no example, by its name. Repeat it for several.")
    ] = None
    descriptions: Annotated[
        str | None,
        learning(
            help="A file with the columns label and description: a sentence about each class, which then needs no "
            "example."
        ),
    ] = None
    class_prior: Annotated[
        list[str] | None,
        learning(
            help="How common the classes are: 'equal', 'examples' if those are a random sample of the texts, or shares "
            "such as 'other=70,bug=30'.",
            show_default="found from the examples and the texts",
        ),
    ] = None
    label_names: Annotated[bool, learning(help="Let labels that are words count as evidence about their classes.")] = (
        True
    )

    def read(self) -> NamedClasses:
        return NamedClasses.read(self.classes, self.descriptions)

    @property
    def prior(self) -> Prior:
        text = ",".join(self.class_prior or ())
        if not self.class_prior or text in ("equal", "examples"):
            return text or None
        if not text or _SHARE.sub("", text):
            forms = "examples, equal, or shares such as 'other=70,bug=30'"
            raise ValueError(f"--class-prior must be {forms}, not {text!r}.")
        return {name.strip(): float(share) for name, share in _SHARE.findall(text)}


@dataclass(frozen=True)
class Reading:
    text_column: Annotated[
        list[str] | None,
        Option(
            help="The column with the texts, by name, number or dotted path. Repeat it to join several.",
            show_default="found",
        ),
    ] = None
    pair_column: Annotated[
        str | None, reading(help="The column with each pair's second text.", show_default="found by name")
    ] = None
    sheet: Annotated[
        str | None, reading("--sheet", "--split", help="A workbook's sheet, by name or number, or a dataset's split.")
    ] = None
    header: Annotated[bool | None, _found(help="Whether the first row is a header, where its names do not tell.")] = (
        None
    )
    header_row: Annotated[int | None, _found(min=1, help="The number of the row or line with the columns' names.")] = (
        None
    )
    header_rows: Annotated[int | None, _found(min=1, help="How many rows the header has.")] = None
    encoding: Annotated[str | None, _found(help="The encoding of files that are not UTF-8, such as cp1250.")] = None

    @property
    def columns(self) -> Columns:
        header: dict[str, Any] = {"header": self.header, "header_row": self.header_row, "header_rows": self.header_rows}
        return Columns(tuple(self.text_column or ()), self.pair_column, encoding=self.encoding, **header)

    def read(self, name: str, usual_split: str) -> Output:
        return read_output(name, self.columns, self.sheet, usual_split)

    def read_other(self, name: str, option: str | None = None, sheet: str | None = None) -> Output:
        """A further table, whose header is found. It may have an `option` that chose its `sheet`."""
        with advising(part_advice(option)):
            return replace(self, sheet=sheet, header_row=None, header_rows=None).read(name, "train")


@dataclass(frozen=True)
class ReadingLabels(Reading):
    label_column: Annotated[
        list[str] | None,
        Option(help="The column with the examples' labels. Repeat it if they lie in several.", show_default="found"),
    ] = None
    label_separator: Annotated[
        str | None, reading(help="Let a text have several labels, with this between them, such as ';'.")
    ] = None
    missing_label: Annotated[
        list[str] | None, _found(help="What stands for no label, such as NA. With '', only an empty cell does.")
    ] = None

    @property
    def columns(self) -> Columns:
        label = tuple(self.label_column or ())
        return super().columns._replace(label=label, separator=self.label_separator, missing=self.missing_label)


@dataclass(frozen=True)
class ReadingBoth(ReadingLabels):
    """The texts and the examples. Those may be in another sheet of the same file."""

    sample: Annotated[
        list[str] | None,
        Option(
            help="Rows of the texts that you labelled: a sheet from `suggest`, or a random sample of your own. "
            "Repeatable."
        ),
    ] = None
    random_sample: Annotated[
        bool,
        learning(
            "--random-sample", help="The labelled rows were drawn at random from the texts, so they give estimates."
        ),
    ] = False
    examples_sheet: options.ExamplesSheet = None
    examples_header_row: Annotated[int | None, _found(min=1, help="As --header-row, for the examples.")] = None
    examples_header_rows: Annotated[int | None, _found(min=1, help="As --header-rows, for the examples.")] = None

    def files(self, texts: str, examples: str | None, classes: Classes) -> list[str | None]:
        return [texts, examples, classes.descriptions, *(self.sample or ())]

    def inputs(self, texts: str, examples: str | None, classes: Classes) -> Inputs:
        named, given = classes.read(), self._read_examples(texts, examples)
        source = self.read(texts, "test" if given else "train")
        samples = list(map(self.read_other, self.sample or ()))
        return Inputs(source, given, self.columns, named, classes.prior, samples, self.random_sample)

    def _read_examples(self, texts: str, examples: str | None) -> Output | None:
        sheet, row, rows = self.examples_sheet, self.examples_header_row, self.examples_header_rows
        if examples is None and sheet is None:
            if row or rows:
                raise ValueError(
                    "--examples-header-row and --examples-header-rows need --examples or --examples-sheet."
                )
            return None
        if examples is None and texts == STANDARD_INPUT:
            raise ValueError("Standard input can be read only once. Give --examples, or a file in place of '-'.")
        header_advice = "" if rows else "If they are data, give --examples-header-rows 1."
        with advising(part_advice("--examples") | {"header rows": header_advice}):
            return replace(self, sheet=sheet, header_row=row, header_rows=rows).read(examples or texts, "train")


@dataclass(frozen=True)
class Model:
    """Its fields are parameters of a classifier."""

    model: options.Model = None
    max_length: options.MaxLength = None
    windows: Annotated[
        int | None,
        running(
            min=1,
            max=WINDOWS,
            help="Read a long text in up to this many parts, such as 4.",
            show_default=f"4 for {' and '.join(WINDOWED_MODELS)}",
        ),
    ] = None
    prefix: Annotated[
        str | None, running(help="Words to put before every text, such as 'query: '.", show_default="the model's")
    ] = None
    clean_mail: options.CleanMail = None
    device: options.Device = None

    def learner(self, **params: Any) -> Learner:
        check_model(self.model)
        return Learner(**asdict(self) | params, progress=True)


@dataclass(frozen=True)
class ModelForPile(Model):
    backend: options.Backend = "auto"
    keep_embeddings: Annotated[
        bool | None,
        running(help=options.KEEPING, show_default="in classify and report, for a table that was labelled before"),
    ] = None

    def keeps(self, source: Output) -> bool:
        """A table that comes back is likely to come again."""
        return source.has_answers if self.keep_embeddings is None else self.keep_embeddings


@dataclass(frozen=True)
class Adding(Extras):
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, help="Leave rows of lower confidence for review, such as 0.8.")
    ] = None
    max_novelty: Annotated[
        float | None, adding(min=0, max=1, help="Leave rows that lie far from every class for review, such as 0.95.")
    ] = None
    top_k: Annotated[int, adding(min=0, help="Add this many likeliest classes, with their probabilities.")] = 0
    explain: Annotated[bool, adding("--explain", help="Add the runner-up class and the three nearest examples.")] = (
        False
    )


@dataclass(frozen=True)
class Writing:
    output: Annotated[
        Path | None,
        options.output(help="The .csv, .tsv, .xlsx, .jsonl or .parquet file to write.", show_default="standard output"),
    ] = None
    overwrite: options.Overwrite = False
    escape_formulas: Annotated[
        bool, writing(help="In CSV and TSV, put ' before a cell that a spreadsheet would run as a formula.")
    ] = True
    for_excel: Annotated[
        bool,
        writing("--for-excel", help="Start CSV with a byte-order mark, as Excel needs it, even if the input has none."),
    ] = False
    cut_long_cells: Annotated[
        bool, writing("--cut-long-cells", help="In a workbook, cut a cell to the 32,767 characters that Excel holds.")
    ] = False

    @property
    def style(self) -> Style:
        return Style(self.escape_formulas, self.for_excel, self.cut_long_cells)

    def check(self, source: Output, table: Table, *jobs: Job) -> None:
        """Before any work, that the rows of `table` can be written and that nothing is lost by it."""
        if not self.overwrite:
            check_table_replaceable(self.output, source, jobs)
        announce(table, self.output, self.style)

    def write(self, table: Table) -> None:
        put_out(table, self.output, self.style)
