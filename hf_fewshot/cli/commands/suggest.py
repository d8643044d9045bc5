"""`hf-fewshot suggest`."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated

from typer import Option

from ...tables.columns import Columns
from ...tables.writing import check_writable
from .. import options
from ..checks import check_output
from ..inputs import read_inputs
from ..learning import learn
from ..output import put_out


def suggest(
    texts: options.Texts,
    examples: options.Examples = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many rows to pick.")] = 10,
    output: options.Output = None,
    model: options.Model = None,
    label_names: options.LabelNames = True,
    descriptions: options.Descriptions = None,
    classes: options.Classes = None,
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
    """Pick the rows that are most worth labelling next."""
    check_output(output, texts, examples, descriptions)
    columns = Columns(tuple(text_column or ()), pair_column, label_column, header, encoding, label_separator)
    queries, support, known = read_inputs(texts, sheet, examples, examples_sheet, columns, bool(classes))
    table = queries.table
    if output is not None:
        check_writable(output, table)
    pool = {row.place: text for row in table.rows() if row.place not in known and (text := queries.text(row))}

    settings = {"label_names": label_names, "max_length": max_length, "device": device, "backend": backend}
    chosen = learn(support, model, descriptions, classes, **settings).suggest(list(pool.values()), count)
    ranks = {place: rank for rank, place in enumerate(map(list(pool).__getitem__, chosen))}
    rows = sorted((row for row in table.rows() if row.place in ranks), key=lambda row: ranks[row.place])
    put_out(nullcontext(replace(table, size=len(rows), chunks=lambda: filter(None, [rows]))), output, escape_formulas)
