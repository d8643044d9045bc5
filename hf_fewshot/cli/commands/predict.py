"""`hf-fewshot predict`."""

from typing import Annotated

from typer import Option

from ...tables.columns import Columns
from ...tables.extraction import Fields
from ...tables.reading import read_table
from ...tables.writing import Style, announce
from .. import options
from ..checks import check_output, check_saved
from ..exports import load_export
from ..labelling import Question, labelled
from ..learning import load_fitted
from ..output import put_out
from ..results import Extras
from ..updating import note_earlier_predictions


def predict(
    classifier: options.Classifier,
    texts: options.Texts,
    output: options.Output = None,
    min_confidence: options.MinConfidence = None,
    max_novelty: options.MaxNovelty = None,
    top_k: options.TopK = 0,
    explain: options.Explain = False,
    label_separator: Annotated[str, Option(help="What stands between a text's labels, if it has several.")] = ";",
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    header: options.Header = None,
    header_row: options.HeaderRow = None,
    header_rows: options.HeaderRows = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    keep_embeddings: Annotated[
        bool, Option(help="Keep the texts' embeddings in the cache, so that a later run embeds only what is new.")
    ] = False,
    escape_formulas: options.EscapeFormulas = True,
    for_excel: options.ForExcel = False,
    cut_long_cells: options.CutLongCells = False,
) -> None:
    """Label texts with a saved classifier. An export starts much sooner, since it needs no PyTorch."""
    check_saved(classifier)
    check_output(output, texts)
    columns = Columns(tuple(text_column or ()), pair_column, (), header, encoding, None, header_row, header_rows)
    queries = Fields(read_table(texts, columns, sheet, usual_split="test"), columns, labelled=False)
    note_earlier_predictions(queries.table)
    announce(queries.table, output, style := Style(escape_formulas, for_excel, cut_long_cells))
    extras = Extras(min_confidence, max_novelty, top_k, explain, label_separator)
    needs_model = explain or max_length is not None or device is not None
    if not needs_model and (predictor := load_export(classifier, backend, keep_embeddings=keep_embeddings)):
        question = Question(predictor.labeller(), {})
    else:
        settings = {"max_length": max_length, "device": device, "backend": backend, "keep_embeddings": keep_embeddings}
        question = Question(load_fitted(classifier, **settings), {})
    put_out(labelled(queries, [question], extras), output, style)
