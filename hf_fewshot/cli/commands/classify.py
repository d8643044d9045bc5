"""`hf-fewshot classify`."""

from ...tables.columns import Columns
from ...tables.writing import check_writable
from .. import options
from ..checks import check_output
from ..inputs import read_inputs
from ..labelling import labelled
from ..learning import learn
from ..output import put_out
from ..results import Extras


def classify(
    texts: options.Texts,
    examples: options.Examples = None,
    output: options.Output = None,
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
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    examples_sheet: options.ExamplesSheet = None,
    max_length: options.MaxLength = None,
    device: options.Device = None,
    backend: options.Backend = "torch",
    escape_formulas: options.EscapeFormulas = True,
) -> None:
    """Learn from the examples and label the texts, in one step."""
    check_output(output, texts, examples, descriptions)
    columns = Columns(tuple(text_column or ()), pair_column, label_column, header, encoding, label_separator)
    queries, support, known = read_inputs(texts, sheet, examples, examples_sheet, columns, bool(classes))
    if output is not None:
        check_writable(output, queries.table)

    classifier = learn(
        support,
        model,
        descriptions,
        classes,
        label_names=label_names,
        tune_steps=tune_steps,
        max_length=max_length,
        device=device,
        backend=backend,
    )
    extras = Extras(min_confidence, max_novelty, top_k, explain, label_separator)
    put_out(labelled(queries, classifier, known, extras), output, escape_formulas)
