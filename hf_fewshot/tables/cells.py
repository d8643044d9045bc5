"""A cell is a Python value, or one of these where that would lose something."""

import json
import math
import re
from base64 import b64encode
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

ABSENT: Any = ...  # The cell of a JSON object that lacks a key which others have.


class Number(str):
    """A JSON number with a point or an exponent, kept as it was written."""


class Formula(str):
    """A workbook's formula that has never been computed."""


@dataclass(frozen=True)
class Formatted:
    """A workbook's number or date, with the format that it is shown in."""

    value: Any
    number_format: str


def cell_value(cell: Any) -> Any:
    """The plain Python value."""
    if isinstance(cell, Number):  # It stays text if it has more digits than a float keeps.
        is_exact = repr(float(cell)) == cell or (len(cell) < 16 and math.isfinite(float(cell)))
        return float(cell) if is_exact else str(cell)
    if not isinstance(cell, Formatted):
        return None if cell is ABSENT else cell
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):  # An id or a postcode, such as 007.
        return str(cell.value).zfill(len(cell.number_format))
    is_day = isinstance(cell.value, datetime) and cell.value.time() == time() and "h" not in cell.number_format.lower()
    return cell.value.date() if is_day else cell.value


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if (value := cell_value(cell)) is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return to_json(value) if isinstance(value, bool | list | tuple | dict) else str(value)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[:width]}…"


def is_blank(cell: Any) -> bool:
    return not cell_text(cell).strip()


def to_json(cell: Any) -> str:
    if isinstance(cell, Number):
        return cell
    if isinstance(value := cell_value(cell), dict):
        return "{" + ", ".join(f"{to_json(str(key))}: {to_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(to_json, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers.
        return "null"
    return json.dumps(value, ensure_ascii=False, default=cell_text)
