"""What the reports' pages share. A page has no script and loads nothing, and all that it is given stays text."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..hub.staging import staged_file
from ..tables.cells import cell_text, shortened
from .agreement import Agreement

_CELL_WIDTH, _MATRIX_CLASSES = 300, 15
_MARKS = b'<meta name="generator" content="hf-fewshot">', b"<title>How good the classifier is</title>"


class Matrix(NamedTuple):
    """A confusion matrix. If there are too many classes to show, its last row and column are for all the others."""

    names: list[str]
    counts: list[list[int]]  # [true classes, chosen classes]: the texts that were right, and else the mistakes
    sizes: list[int]  # the texts of each true class
    others: int  # the classes that share that row and column

    @classmethod
    def of(cls, found: Agreement) -> "Matrix":
        classes = {own.label: own for own in found.classes if own.precision or own.recall}
        labels = list(classes)
        if len(labels) > _MATRIX_CLASSES + 1:
            confused = [label for own in found.confusions for label in (own.label, own.taken_for)]
            labels = list(dict.fromkeys(confused + labels))[:_MATRIX_CLASSES]
        others, places = len(classes) - len(labels), {label: place for place, label in enumerate(labels)}
        names = [*map(shown, labels), *[f"the other {others:,} classes"] * bool(others)]
        counts, sizes = np.zeros((len(names), len(names)), int), np.zeros(len(names), int)
        for label, taken_for, size in found.confusions:
            counts[places.get(label, -1), places.get(taken_for, -1)] += size
        for label, own in classes.items():
            sizes[places.get(label, -1)] += own.size
            if label in places and own.recall:
                counts[places[label], places[label]] = round(own.recall.estimate * own.size)
        return cls(names, counts.tolist(), sizes.tolist(), others)


def render(template: str, **values: Any) -> str:
    """One of the pages in `templates/`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader(__package__)
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    environment.filters |= {"shown": shown, "percent": percent, "number": "{:,}".format}
    page = environment.get_template(template).render(values)
    return page.encode(errors="replace").decode()  # A file's text may have half of a surrogate pair.


def save_page(page: str, path: Path) -> None:
    with staged_file(path) as staged:
        staged.write_text(page, "utf-8")


def is_report(content: bytes) -> bool:
    """Whether a file is one of these pages, of this version or an earlier one."""
    return any(mark in content for mark in _MARKS)


def shown(value: Any) -> str:
    """A text, a pair of texts, a label or a list of labels."""
    if isinstance(value, list | tuple):
        return (", " if isinstance(value, list) else " ‖ ").join(map(shown, value)) or "(none)"
    return shortened(cell_text(value), _CELL_WIDTH)


def percent(share: float | None) -> str:
    """A small share keeps a decimal, so that it does not look like none. So does one that is nearly all."""
    if share is None:
        return ""
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.995 <= share < 1 else f"{share:.0%}"


def accuracy_in_words(accuracy: float, low: float, high: float) -> str:
    return f"{accuracy:.1%} (95% interval {low:.0%} to {high:.0%})"
