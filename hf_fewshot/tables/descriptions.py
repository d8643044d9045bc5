"""Read a table that describes the classes."""

from collections.abc import Sequence
from typing import Any

from ..notes import advising
from .cells import cell_text
from .columns import Columns
from .labels import spelling_key
from .reading import read_table

# The flags for reading do not apply to this file.
_ADVICE = {
    "header": "Give it one, with 'label' and 'description'.",
    "no header": "",
    "header rows": "",
    "encoding": "If that is wrong, save it as UTF-8.",
    "sheet": "Save the one with the descriptions on its own.",
}


def read_descriptions(path: str, labels: Sequence[Any]) -> dict[Any, str]:
    """The descriptions by label. A label is matched to the examples' `labels` whatever its type, case and spacing."""
    columns = Columns(text=("description",))
    with advising(_ADVICE):
        table = read_table(path, columns)
    try:
        choice = columns.choose(table, labelled=True)
    except ValueError:
        raise ValueError(f"{path} needs one column called 'label' and one called 'description'.") from None
    known = {spelling_key(label): label for label in set(labels)}
    descriptions: dict[Any, str] = {}
    for row in table.rows():
        name, text = (cell_text(field.cell(row)).strip() for field in (*choice.label, *choice.text))
        if text:
            if (label := known.get(spelling_key(name), name)) in descriptions:
                raise ValueError(f"{table.where(row)}: the label {name!r} has a description already.")
            descriptions[label] = text
    if not descriptions:
        raise ValueError(f"{path} has no descriptions.")
    return descriptions
