"""`hf-fewshot classify`."""

from functools import cache, partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...tables.columns import Columns
from ...tables.corrections import Labelled
from ...tables.extraction import Examples
from ...tables.writing import Style, announce
from .. import options
from ..checks import check_output
from ..inputs import Source, find_inputs, read_tables, show_classes
from ..labelling import labelled
from ..learning import choose_model, learn
from ..output import put_out
from ..results import Extras
from ..updating import note_earlier_predictions, updated, with_corrections

if TYPE_CHECKING:
    from ...classifier import FewShotClassifier


def classify(
    texts: options.Texts,
    examples: options.Examples = None,
    output: options.Output = None,
    update: Annotated[
        bool, Option("--update", help="Read back a table that this wrote: learn from its corrections, and label again.")
    ] = False,
    min_confidence: options.MinConfidence = None,
    max_novelty: options.MaxNovelty = None,
    top_k: options.TopK = 0,
    explain: options.Explain = False,
    model: options.Model = None,
    label_names: options.LabelNames = True,
    descriptions: options.Descriptions = None,
    classes: options.Classes = None,
    tune_steps: options.TuneSteps = 0,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    label_separator: options.LabelSeparator = None,
    header: options.Header = None,
    header_row: options.HeaderRow = None,
    header_rows: options.HeaderRows = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    examples_sheet: options.ExamplesSheet = None,
    examples_header_row: options.ExamplesHeader = None,
    examples_header_rows: options.ExamplesHeader = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    backend: options.Backend = "torch",
    escape_formulas: options.EscapeFormulas = True,
    for_excel: options.ForExcel = False,
    cut_long_cells: options.CutLongCells = False,
) -> None:
    """Learn from the examples and label the texts, in one step."""
    check_output(output, texts, examples, descriptions)
    columns = Columns(
        tuple(text_column or ()), pair_column, tuple(label_column or ()), header, encoding, label_separator
    )
    style = Style(escape_formulas, for_excel, cut_long_cells)
    table, given = read_tables(
        Source(texts, sheet, header_row, header_rows),
        Source(examples, examples_sheet, examples_header_row, examples_header_rows),
        columns._replace(our_output=update),
    )
    earlier = Labelled(table) if update else None
    if earlier is None:
        note_earlier_predictions(table)
    inputs = find_inputs(earlier.table if earlier else table, given, columns, bool(classes), update)
    announce(table, output, style)
    settings = {"tune_steps": tune_steps, "max_length": max_length, "device": device, "backend": backend}
    chosen = cache(partial(choose_model, model, inputs.support, inputs.queries))

    def fit(support: Examples) -> "FewShotClassifier":
        return learn(support, chosen(), descriptions, classes, label_names=label_names, **settings)

    if earlier:
        inputs, corrections = with_corrections(earlier, inputs, fit, label_separator)
    show_classes(inputs.support, classes)

    extras = Extras(min_confidence, max_novelty, top_k, explain, label_separator)
    labelling = labelled(inputs.queries, fit(inputs.support), inputs.known, extras)
    put_out(updated(earlier, labelling, corrections) if earlier else labelling, output, style)
