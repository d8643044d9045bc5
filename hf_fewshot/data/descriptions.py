"""Read a table that describes the classes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .columns import Columns
from .extraction import spelling_key
from .reading import read_table
from .table import cell_text


def read_descriptions(path: Path, labels: Sequence[Any]) -> dict[Any, str]:
    """The descriptions by label. A label is matched to the examples' `labels` whatever its type, case and spacing."""
    columns = Columns(text="description")
    table = read_table(path, columns)
    try:
        positions = columns.require(table, "label"), columns.require(table, "text")
    except ValueError:
        raise ValueError(f"{path} needs one column called 'label' and one called 'description'.") from None
    known = {spelling_key(cell_text(label)): label for label in set(labels)}
    descriptions: dict[Any, str] = {}
    for row, line in zip(table.rows, table.lines, strict=True):
        name, text = (cell_text(row[position]).strip() for position in positions)
        if text:
            if (label := known.get(spelling_key(name), name)) in descriptions:
                raise ValueError(f"{path}, line {line}: the label {name!r} has a description already.")
            descriptions[label] = text
    if not descriptions:
        raise ValueError(f"{path} has no descriptions.")
    return descriptions
