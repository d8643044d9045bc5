"""`hf-fewshot classify`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..data.columns import Columns
from ..data.descriptions import read_descriptions
from ..data.extraction import extract_examples, extract_texts
from ..data.reading import read_table
from . import options
from .output import check_output, labelled, put_out


def classify(
    texts: options.Texts,
    examples: Annotated[Path, Option(help="A file with a few labelled texts of each class.", show_default=False)],
    output: options.Output = None,
    model: options.Model = None,
    label_names: options.LabelNames = True,
    descriptions: options.Descriptions = None,
    tune_steps: options.TuneSteps = 0,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    escape_formulas: options.EscapeFormulas = True,
) -> None:
    """Learn from the examples and label the texts, in one step."""
    check_output(output, texts, examples, *filter(None, [descriptions]))
    columns = Columns(text_column, pair_column, label_column)
    known, unknown = read_table(examples, columns), read_table(texts, columns)
    support = extract_examples(known, columns.within(known, unknown))
    queries = extract_texts(unknown, columns.within(unknown, known))
    described = read_descriptions(descriptions, support.labels) if descriptions else None

    from ..classifier import FewShotClassifier

    classifier = FewShotClassifier(
        model,
        label_names=label_names,
        descriptions=described,
        tune_steps=tune_steps,
        max_length=max_length,
        device=device,
        progress=True,
    ).fit(*support)
    put_out(labelled(unknown, queries, classifier), output, escape_formulas)
