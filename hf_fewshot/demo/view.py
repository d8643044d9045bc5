"""A visit as HTML. Everything that a visitor supplies is escaped here, and reaches the page in no other way."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from ..tables.cells import shortened
from . import limits
from .sheet import LIKELIEST, Prediction, Sheet
from .visit import Visit

_SHOWN_CHARACTERS = 1000
_ENVIRONMENT = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_TEMPLATE = _ENVIRONMENT.from_string(Path(__file__).with_name("view.html").read_text("utf-8"))


class Line(NamedTuple):
    row: int
    texts: list[str]  # two for a pair
    label: str | None
    prediction: Prediction | None
    choices: list[str]


def render(visit: Visit) -> str:
    lines = list(_lines(visit.sheet, visit.shown)) if visit.sheet else []
    html = _TEMPLATE.render(visit=visit, sheet=visit.sheet, lines=lines, limits=limits)
    return html.encode(errors="replace").decode()  # JSON files can hold lone surrogates, and a response cannot.


def _lines(sheet: Sheet, rows: list[int]) -> Iterator[Line]:
    """A row offers its own class, then its likeliest, then the commonest."""
    labels, commonest = sheet.labels, [label for label, _ in sheet.classes.most_common()]
    for row in rows:
        text, label, prediction = sheet.texts[row], labels.get(row), sheet.predictions.get(row)
        offered = dict.fromkeys(filter(None, [label, *(prediction.labels if prediction else ()), *commonest]))
        texts = [shortened(part, _SHOWN_CHARACTERS) for part in ([text] if isinstance(text, str) else text)]
        yield Line(row, texts, label, prediction, sorted(list(offered)[:LIKELIEST]))
