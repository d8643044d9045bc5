"""Read the texts and the examples of a command that takes both."""

import re
from collections import Counter
from itertools import combinations
from typing import Any, NamedTuple

from ..notes import InputError, advising
from ..tables.cells import cell_text, shortened
from ..tables.columns import Columns
from ..tables.extraction import Examples, Fields, extract_examples
from ..tables.labels import all_labels, spelling_key
from ..tables.reading import STANDARD_INPUT, read_table
from ..tables.table import Table
from .messages import note

_SHOWN_CLASSES = 20


class Inputs(NamedTuple):
    queries: Fields
    support: Examples
    known: dict[int, Any]  # the labels of those of the queries that are examples, by their places


class Source(NamedTuple):
    """A file, and where its table is in it."""

    name: str | None
    sheet: str | None
    header_row: int | None
    header_rows: int | None


def read_tables(texts: Source, examples: Source, columns: Columns) -> tuple[Table, Table | None]:
    """The texts' table, and the examples' if they have their own. That may be another sheet of the same file."""

    def read(source: Source, usual_split: str) -> Table:
        own = columns._replace(header_row=source.header_row, header_rows=source.header_rows)
        own = own._replace(our_output=columns.our_output and source is texts)
        return read_table(source.name or texts.name or "", own, source.sheet, usual_split)

    if examples.name is None and examples.sheet is None:
        if examples.header_row or examples.header_rows:
            raise ValueError("--examples-header-row and --examples-header-rows need --examples or --examples-sheet.")
        return read(texts, "train"), None
    if examples.name is None and texts.name == STANDARD_INPUT:
        raise ValueError("Standard input can be read only once. Give --examples, or a file in place of '-'.")
    advice = {
        "sheet": "Choose one with --examples-sheet.",
        "split": "Choose one with --examples-split.",
        "header rows": "" if examples.header_rows else "If they are data, give --examples-header-rows 1.",
    }
    with advising(advice):
        given = read(examples, "train")
    return read(texts, "test"), given


def find_inputs(table: Table, given: Table | None, columns: Columns, has_classes: bool, update: bool = False) -> Inputs:
    """With no `given` examples, they are the texts that have a label. Where classes are named, there may be none."""
    fewest_classes = 1 if has_classes else 2
    if given is not None:
        support = extract_examples(given, columns.within(given, table), limited=True, fewest_classes=fewest_classes)
        return Inputs(Fields(table, columns.within(table, given), labelled=False), support, {})
    if has_classes and not columns.separator and not columns.has_label_column(table):
        return Inputs(Fields(table, columns, labelled=False), Examples([], []), {})
    advice = "Without --examples, some rows must have a label and the others none."
    if update:
        advice = "Give the same --examples or --class as when the table was labelled."
    try:
        fields = Fields(table, columns, labelled=True, partly=True)
        support = fields.examples(limited=True, fewest_classes=fewest_classes)
    except ValueError as error:
        several = isinstance(error, InputError) and error.note.kind.startswith("several")
        raise ValueError(f"{error} {advice}" if "label" in str(error) and not several else str(error)) from None
    has_label = {row.place: fields.label(row) is not None for row in table.rows() if fields.text(row) is not None}
    if all(has_label.values()) and not update:
        raise ValueError(f"Every text of {table.name} has a label already. {advice} See also --label-column.")
    if not update:
        note(f"Rows that have a label: {len(support.texts)}. Rows to label: {len(has_label) - len(support.texts)}.")
    return Inputs(fields, support, dict(zip(filter(has_label.get, has_label), support.labels, strict=True)))


def asks_several_questions(table: Table, columns: Columns) -> bool:
    """Whether the label columns are like topic and sentiment, and do not list one text's labels between them."""
    if len(columns.label) < 2 or columns.separator:
        return False
    fields = columns.choose(table, labelled=True).label
    names = {re.sub(r"[\d\W_]", "", field.name.casefold()) for field in fields}
    values = [set(map(spelling_key, field.sample)) for field in fields]
    differ = all(2 * len(one & other) <= min(len(one), len(other)) for one, other in combinations(values, 2))
    return len(names) == len(fields) and min(map(len, values)) > 1 and differ


def check_one_question(table: Table, columns: Columns) -> None:
    if asks_several_questions(table, columns):
        raise ValueError(
            f"The label columns of {table.name} have different classes, and only `classify` takes several questions. "
            "Give one --label-column, or --label-separator ';' if together they list a text's labels."
        )


def show_classes(examples: Examples, classes: list[str] | None = None, title: str = "Examples by class") -> None:
    """A wrong column or a stray header is seen here at once."""
    counts = Counter(dict.fromkeys(classes or (), 0))
    counts.update(map(cell_text, all_labels(examples.labels)))
    shown = [f"{shortened(name, 40)} ({count:,})" for name, count in counts.most_common()]
    if (hidden := len(shown) - _SHOWN_CLASSES) > 0:  # The rarest are the likeliest mistakes, so they are shown too.
        shown[_SHOWN_CLASSES - 5 : -5] = [f"[{hidden:,} more]"]
    note(f"{title}: {', '.join(shown)}.")
