"""`hf-fewshot predict`."""

from typing import Annotated

from typer import Argument

from ..data.columns import Columns
from ..data.extraction import Fields
from ..data.reading import read_table
from ..data.writing import check_writable
from . import options
from .labelling import labelled
from .output import check_output, put_out


def predict(
    classifier: Annotated[str, Argument(help="The folder that `fit` saved to, or a Hub id.", show_default=False)],
    texts: options.Texts,
    output: options.Output = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    header: options.Header = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    escape_formulas: options.EscapeFormulas = True,
) -> None:
    """Label texts with a saved classifier."""
    check_output(output, texts)
    columns = Columns(tuple(text_column or ()), pair_column, None, header, encoding)
    queries = Fields(read_table(texts, columns, sheet, usual_split="test"), columns, labelled=False)
    if output is not None:
        check_writable(output, queries.table)

    from ..classifier import FewShotClassifier

    loaded = FewShotClassifier.from_pretrained(classifier, max_length=max_length, device=device, progress=True)
    if not hasattr(loaded, "classes_"):
        raise ValueError(f"'{classifier}' has not learned any classes. Run `hf-fewshot fit` with it as --model first.")
    put_out(labelled(queries, loaded, known={}), output, escape_formulas)
