"""`hf-fewshot suggest`."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated

from typer import Option

from ...tables.columns import Columns
from ...tables.writing import Style, announce
from .. import options
from ..checks import check_output
from ..inputs import Source, find_inputs, read_tables, show_classes
from ..learning import choose_model, learn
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
    """Pick the rows that are most worth labelling next."""
    check_output(output, texts, examples, descriptions)
    columns = Columns(
        tuple(text_column or ()), pair_column, tuple(label_column or ()), header, encoding, label_separator
    )
    style = Style(escape_formulas, for_excel, cut_long_cells)
    table, given = read_tables(
        Source(texts, sheet, header_row, header_rows),
        Source(examples, examples_sheet, examples_header_row, examples_header_rows),
        columns,
    )
    queries, support, known = find_inputs(table, given, columns, bool(classes))
    announce(table := replace(table, workbook=None), output, style)  # Only some rows are written.
    show_classes(support, classes)
    pool = {row.place: text for row in table.rows() if row.place not in known and (text := queries.text(row))}

    settings = {"label_names": label_names, "max_length": max_length, "device": device, "backend": backend}
    model = choose_model(model, support, queries)
    chosen = learn(support, model, descriptions, classes, **settings).suggest(list(pool.values()), count)
    ranks = {place: rank for rank, place in enumerate(map(list(pool).__getitem__, chosen))}
    rows = sorted((row for row in table.rows() if row.place in ranks), key=lambda row: ranks[row.place])
    put_out(nullcontext(replace(table, size=len(rows), chunks=lambda: filter(None, [rows]))), output, style)
