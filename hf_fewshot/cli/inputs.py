"""Read the texts and the examples of a command that takes both."""

from typing import Any, NamedTuple

from ..tables.columns import Columns
from ..tables.extraction import Examples, Fields, extract_examples
from ..tables.reading import STANDARD_INPUT, read_table
from ..tables.table import Table
from .messages import note


class Inputs(NamedTuple):
    queries: Fields
    support: Examples
    known: dict[int, Any]  # the labels of those of the queries that are examples, by their places


def read_inputs(
    texts: str, sheet: str | None, examples: str | None, examples_sheet: str | None, columns: Columns, has_classes: bool
) -> Inputs:
    """With no other examples, they are the texts that have a label. Where classes are named, there may be none."""
    fewest_classes = 1 if has_classes else 2
    if examples is None and examples_sheet is None:
        table = read_table(texts, columns, sheet)
        if has_classes and not columns.separator and not columns.has_label_column(table):
            return Inputs(Fields(table, columns, labelled=False), Examples([], []), {})
        return _split_sheet(table, columns, fewest_classes)
    if examples is None and texts == STANDARD_INPUT:
        raise ValueError("Standard input can be read only once. Give --examples, or a file in place of '-'.")
    given = read_table(examples or texts, columns, examples_sheet)
    table = read_table(texts, columns, sheet, usual_split="test")
    support = extract_examples(given, columns.within(given, table), limited=True, fewest_classes=fewest_classes)
    return Inputs(Fields(table, columns.within(table, given), labelled=False), support, {})


def _split_sheet(table: Table, columns: Columns, fewest_classes: int) -> Inputs:
    advice = "Without --examples, some rows must have a label and the others none."
    try:
        fields = Fields(table, columns, labelled=True, partly=True)
        support = fields.examples(limited=True, fewest_classes=fewest_classes)
    except ValueError as error:
        raise ValueError(f"{error} {advice}" if "label" in str(error) else str(error)) from None
    has_label = {row.place: fields.label(row) is not None for row in table.rows() if fields.text(row) is not None}
    if all(has_label.values()):
        raise ValueError(f"Every text of {table.name} has a label already. {advice} See also --label-column.")
    note(f"Rows that have a label: {len(support.texts)}. Rows to label: {len(has_label) - len(support.texts)}.")
    return Inputs(fields, support, dict(zip(filter(has_label.get, has_label), support.labels, strict=True)))
