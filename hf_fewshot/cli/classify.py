"""`hf-fewshot classify`."""

from typing import Annotated, Any

from typer import Option

from ..data.columns import Columns
from ..data.extraction import Examples, Fields, extract_examples
from ..data.reading import STANDARD_INPUT, read_table
from ..data.table import Table
from ..data.writing import check_writable
from ..limits import check_task_size
from . import options
from .labelling import labelled
from .learning import learn
from .messages import note
from .output import check_output, put_out


def classify(
    texts: options.Texts,
    examples: Annotated[
        str | None,
        Option(
            help="A few labelled texts of each class, in any such form.", show_default="the texts that have a label"
        ),
    ] = None,
    output: options.Output = None,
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
    examples_sheet: Annotated[
        str | None, Option("--examples-sheet", "--examples-split", help="The same for --examples.", show_default=False)
    ] = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    backend: options.Backend = "torch",
    escape_formulas: options.EscapeFormulas = True,
) -> None:
    """Learn from the examples and label the texts, in one step."""
    check_output(output, texts, examples, descriptions)
    if [texts, examples, descriptions].count(STANDARD_INPUT) > 1:
        raise ValueError("Standard input can be read only once. Give '-' for one input, and files for the others.")
    columns = Columns(tuple(text_column or ()), pair_column, label_column, header, encoding)
    if examples is None and examples_sheet is None:
        table = read_table(texts, columns, sheet)
        queries, support, known = _split_sheet(table, columns)
    else:
        if examples is None and texts == STANDARD_INPUT:
            raise ValueError("Standard input can be read only once. Give --examples, or a file in place of '-'.")
        given = read_table(examples or texts, columns, examples_sheet)
        table = read_table(texts, columns, sheet, usual_split="test")
        support, known = extract_examples(given, columns.within(given, table), check_task_size), {}
        queries = Fields(table, columns.within(table, given), labelled=False)
    if output is not None:
        check_writable(output, table)

    classifier = learn(
        support,
        model,
        descriptions,
        label_names=label_names,
        tune_steps=tune_steps,
        max_length=max_length,
        device=device,
        backend=backend,
    )
    put_out(labelled(queries, classifier, known), output, escape_formulas)


def _split_sheet(table: Table, columns: Columns) -> tuple[Fields, Examples, dict[int, Any]]:
    """The rows that have a label are the examples. The last result is their classes, by their places."""
    advice = "Without --examples, some rows must have a label and the others none."
    try:
        fields = Fields(table, columns, labelled=True, partly=True)
        support = fields.examples(check_size=check_task_size)
    except ValueError as error:
        raise ValueError(f"{error} {advice}" if "label" in str(error) else str(error)) from None
    has_label = {row.place: fields.label(row) is not None for row in table.rows() if fields.text(row) is not None}
    if all(has_label.values()):
        raise ValueError(f"Every text of {table.name} has a label already. {advice} See also --label-column.")
    note(f"Rows that have a label: {len(support.texts)}. Rows to label: {len(has_label) - len(support.texts)}.")
    return fields, support, dict(zip(filter(has_label.get, has_label), support.labels, strict=True))
