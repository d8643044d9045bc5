"""A report's tables, as the terminal and the page both show them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..tables.cells import cell_text, shortened
from .findings import Findings

_CELL_WIDTH = 300


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[list[str]]


def sections(report: Findings, most: int) -> list[Section]:
    """Those that have rows. All the classes are shown, and of the other lists the first `most`."""

    def section(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], most: int = most) -> Section:
        title += f" (the first {most} of {len(rows):,})" if len(rows) > most else ""
        return Section(title, header, [list(map(shown, row)) for row in rows[:most]])

    classes = [
        (label, _percent(precision), _percent(recall), size) for label, precision, recall, size in report.classes
    ]
    coverage = [(limit, _percent(share), _percent(accuracy)) for limit, share, accuracy in report.coverage]
    suspects = [(it.text, it.label, it.suggestion, _percent(it.confidence)) for it in report.suspects]
    repeats = [(it.text, " / ".join(dict.fromkeys(map(shown, it.labels)))) for it in report.repeats]
    found = [
        section("Classes", ["class", "precision", "recall", "texts"], classes, len(classes)),
        section("Most confused", ["class", "taken for", "texts"], report.confusions),
        section("Leaving doubtful texts for review", ["min. confidence", "share labelled", "accuracy"], coverage),
        section("Examples that look mislabelled", ["text", "label", "looks like", "confidence"], suspects),
        section("Examples that repeat under different labels", ["text", "labels"], repeats),
    ]
    return [section for section in found if section.rows]


def shown(value: Any) -> str:
    """A text, a pair of texts, a label or a list of labels."""
    if isinstance(value, list | tuple):
        return (", " if isinstance(value, list) else " ‖ ").join(map(shown, value)) or "(none)"
    return shortened(cell_text(value), _CELL_WIDTH)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
