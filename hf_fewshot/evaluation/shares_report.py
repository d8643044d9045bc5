"""The report on a pile: its classes' shares, and how well the model agrees with a person. As a page or a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..core.intervals import Interval
from ..core.shares import Coding, Count, group_rows
from ..core.texts import Text, spelling
from .agreement import Agreement, agreement
from .grouping import Grouping
from .rendering import Matrix, accuracy_in_words, render
from .sampling import FEWEST

_TYPICAL, _CANDIDATES = 3, 100  # texts of a class, and the rows among which different ones are sought


class Part(NamedTuple):
    """The pile, or one group of its rows."""

    group: str | None
    rows: int
    checked: int
    given: dict[Any, int]
    counts: dict[Any, Count]  # Only random rows give estimates, so this is empty if the part needs some and has none.

    def share(self, label: Any) -> Interval:
        return Interval._make(count / self.rows for count in self.counts[label])

    def row(self, figure: str, value: Interval | Count | int, label: Any = None, other: Any = None) -> dict[str, Any]:
        """One of its figures, as a row of the report's table."""
        estimate, low, high = (value, None, None) if isinstance(value, int) else np.round(value, 6).tolist()
        subject = {"figure": figure, "group": self.group, "class": label, "taken for": other}
        return subject | {"estimate": estimate, "low": low, "high": high, "rows": self.rows, "checked": self.checked}


@dataclass(frozen=True)
class SharesReport:
    """`model` is the name of what was fitted to so many `examples`, and `source` that of the pile's file."""

    coding: Coding
    texts: Iterable[Text]
    by: Grouping | None = None
    model: str | None = None
    examples: int | None = None
    source: str | None = None

    @cached_property
    def agreement(self) -> Agreement | None:
        return agreement(self.coding)

    @cached_property
    def whole(self) -> Part:
        return self._part(None, np.arange(len(self.coding.true)))

    @cached_property
    def groups(self) -> list[Part]:
        if self.by is None:
            return []
        rows = group_rows(self.by.groups, len(self.coding.true))
        return [self._part(name, rows[name]) for name in self.by.names]

    @cached_property
    def classes(self) -> list[Any]:
        """The largest first."""
        sizes = {label: count.estimate for label, count in self.whole.counts.items()} or self.whole.given
        return sorted(sizes, key=lambda label: -sizes[label])

    @property
    def summary(self) -> str:
        found = self.agreement
        if found is None:
            return f"Fewer than {FEWEST} random rows are checked, so this counts labels and estimates nothing."
        rows = f"{found.size:,} random rows"
        rows = f"the {found.left:,} rows that the model labelled, judging by {rows}" if found.left else rows
        summary = f"Accuracy {accuracy_in_words(*found.accuracy)} on {rows}."
        return summary + " Cohen's kappa {:.2f} ({:.2f} to {:.2f}).".format(*found.kappa) if found.kappa else summary

    def html(self) -> str:
        """One self-contained page."""
        matrix = Matrix.of(self.agreement) if self.agreement else None
        return render("shares.html", report=self, matrix=matrix, typical=self._typical_texts())

    def table(self) -> list[dict[str, Any]]:
        """The page's figures, one a row. Shares are from 0 to 1, and a cell that does not apply is `None`."""
        return [*self._share_rows(), *self._agreement_rows()]

    def _part(self, group: str | None, rows: np.ndarray) -> Part:
        coding, checked = self.coding, int(self.coding.is_checked[rows].sum())
        is_estimated = checked or (coding.checked and coding.is_labelled[rows].all())
        return Part(group, len(rows), checked, coding.given(rows), coding.counts(rows) if is_estimated else {})

    def _typical_texts(self) -> dict[Any, list[Text]]:
        """Of the rows that were given each class, those of which the model is surest."""
        coding, surest = self.coding, {}
        for column, label in enumerate(coding.classes):
            rows = np.flatnonzero(np.where(coding.is_labelled, coding.true[:, column], coding.chosen[:, column]))
            surest[label] = rows[np.argsort(-coding.probabilities[rows, column], kind="stable")[:_CANDIDATES]].tolist()
        wanted = set().union(*surest.values())
        texts = {row: text for row, text in enumerate(self.texts) if row in wanted}
        different = {label: {spelling(texts[row]): texts[row] for row in rows} for label, rows in surest.items()}
        return {label: list(own.values())[:_TYPICAL] for label, own in different.items()}

    def _share_rows(self) -> Iterator[dict[str, Any]]:
        for part, label in product([self.whole, *self.groups], self.classes):
            if part.counts:
                yield part.row("share", part.share(label), label)
                yield part.row("estimated rows", part.counts[label], label)
            yield part.row("rows given the label", part.given[label], label)

    def _agreement_rows(self) -> Iterator[dict[str, Any]]:
        found, row = self.agreement, self.whole.row
        if found is None:
            return
        overall = {"accuracy": found.accuracy, "agreement": found.observed, "kappa": found.kappa}
        yield from (row(name, interval) for name, interval in overall.items() if interval)
        for own in found.classes:
            figures = {"precision": own.precision, "recall": own.recall, "kappa": own.kappa}
            yield from (row(name, interval, own.label) for name, interval in figures.items() if interval)
        yield from (row("confused rows", size, label, taken_for) for label, taken_for, size in found.confusions)
        yield row("random rows skipped", self.coding.skipped)
        yield row("more random rows to halve the intervals", self.coding.rows_to_halve())
