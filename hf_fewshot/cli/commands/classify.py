"""`hf-fewshot classify`."""

from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...notes import notify
from ...tables.columns import Columns
from ...tables.corrections import Labelled
from ...tables.extraction import Examples, Text
from ...tables.writing import Style, announce
from .. import options
from ..checks import check_output
from ..inputs import Source, asks_several_questions, find_inputs, read_tables, show_classes
from ..labelling import Question, labelled
from ..learning import choose_model, learn, sample_pile
from ..output import put_out
from ..results import Extras
from ..summary import Summary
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
    class_prior: options.ClassPrior = None,
    unlabelled: Annotated[bool, Option(help="Let a sample of the texts themselves count as evidence.")] = True,
    tune_steps: options.TuneSteps = 0,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    label_separator: options.LabelSeparator = None,
    separate_labels: Annotated[
        bool | None,
        Option(help="Whether each label column is its own question, such as topic or sentiment.", show_default="found"),
    ] = None,
    header: options.Header = None,
    header_row: options.HeaderRow = None,
    header_rows: options.HeaderRows = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    examples_sheet: options.ExamplesSheet = None,
    examples_header_row: options.ExamplesHeader = None,
    examples_header_rows: options.ExamplesHeader = None,
    max_length: options.MaxLength = None,
    windows: options.Windows = None,
    prefix: options.Prefix = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    keep_embeddings: options.KeepEmbeddings = None,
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
    own = columns.within(given, table) if given else columns
    if separate_labels is None:
        separate_labels = asks_several_questions(given or table, own)
        if len(own.label) > 1 and not separate_labels and not label_separator:
            advice = "If each is its own question, such as topic and sentiment, give --separate-labels."
            notify("joined columns", "The label columns are read together, as each text's labels.", advice)
    asked = [columns._replace(label=(name,)) for name in columns.label] if separate_labels else []
    if (several := len(asked) > 1) and (update or classes or descriptions or "=" in "".join(class_prior or ())):
        raise ValueError("--update, --class, --descriptions and given shares are for one label column at a time.")
    earlier = Labelled(table) if update else None
    if earlier is None:
        note_earlier_predictions(table)
    sheet_read = earlier.table if earlier else table
    inputs = [find_inputs(sheet_read, given, each, bool(classes), update) for each in asked or [columns]]
    announce(table, output, style)
    queries = inputs[0].queries
    chosen = cache(partial(choose_model, model, inputs[0].support, queries))
    settings: dict[str, Any] = {"label_names": label_names, "class_prior": class_prior, "tune_steps": tune_steps}
    settings |= {"max_length": max_length, "windows": windows, "prefix": prefix, "device": device, "backend": backend}
    keep = update if keep_embeddings is None else keep_embeddings

    def fit(support: Examples, pile: list[Text], store: bool | str = keep) -> "FewShotClassifier":
        sample = pile if unlabelled else None
        return learn(support, chosen(), descriptions, classes, unlabelled=sample, keep_embeddings=store, **settings)

    if earlier:
        inputs[0], corrections = with_corrections(earlier, inputs[0], fit, label_separator)
    names = [each.choose(given or table, labelled=True).label[0].name for each in asked] if several else [""]
    for name, each in zip(names, inputs, strict=True):
        show_classes(each.support, classes, f"Examples by {name or 'class'}")
    pile, questions = sample_pile(queries) if unlabelled else [], []
    with TemporaryDirectory() as shared:  # in which the fits of several questions find each other's embeddings
        for name, (_, support, known) in zip(names, inputs, strict=True):
            classifier = fit(support, pile, keep or (several and shared)).set_params(keep_embeddings=keep)
            questions.append(Question(classifier, known, name, Summary(support.labels, known.values())))
    labelling = labelled(queries, questions, Extras(min_confidence, max_novelty, top_k, explain, label_separator))
    put_out(updated(earlier, labelling, corrections) if earlier else labelling, output, style)
    for question in questions:
        if question.summary:
            question.summary.show(question.name)
