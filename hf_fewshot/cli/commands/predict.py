"""`hf-fewshot predict`."""

from typing import Annotated

from typer import Option

from ...tables.columns import Columns
from ...tables.extraction import Fields
from ...tables.reading import read_table
from ...tables.writing import check_writable
from .. import options
from ..checks import check_output, check_saved
from ..labelling import labelled
from ..learning import load_fitted
from ..output import put_out
from ..results import Extras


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
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    backend: options.Backend = "torch",
    escape_formulas: options.EscapeFormulas = True,
) -> None:
    """Label texts with a saved classifier."""
    check_saved(classifier)
    check_output(output, texts)
    columns = Columns(tuple(text_column or ()), pair_column, None, header, encoding)
    queries = Fields(read_table(texts, columns, sheet, usual_split="test"), columns, labelled=False)
    if output is not None:
        check_writable(output, queries.table)
    loaded = load_fitted(classifier, max_length=max_length, device=device, backend=backend)
    extras = Extras(min_confidence, max_novelty, top_k, explain, label_separator)
    put_out(labelled(queries, loaded, {}, extras), output, escape_formulas)
