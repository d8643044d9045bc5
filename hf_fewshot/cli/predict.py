"""`hf-fewshot predict`."""

from typing import Annotated

from typer import Argument

from ..data.columns import Columns
from ..data.extraction import extract_texts
from ..data.reading import read_table
from . import options
from .output import check_output, labelled, put_out


def predict(
    classifier: Annotated[str, Argument(help="The folder that `fit` saved to, or a Hub id.", show_default=False)],
    texts: options.Texts,
    output: options.Output = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    escape_formulas: options.EscapeFormulas = True,
) -> None:
    """Label texts with a saved classifier."""
    check_output(output, texts)
    columns = Columns(text_column, pair_column)
    table = read_table(texts, columns)
    queries = extract_texts(table, columns)

    from ..classifier import FewShotClassifier

    loaded = FewShotClassifier.from_pretrained(classifier, max_length=max_length, device=device, progress=True)
    if not hasattr(loaded, "classes_"):
        raise ValueError(f"'{classifier}' has not learned any classes. Run `hf-fewshot fit` with it as --model first.")
    put_out(labelled(table, queries, loaded), output, escape_formulas)
