"""How many rows of a pile each class has, from a model's probabilities and a random sample that a person labelled."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self

from .intervals import best_weight, corrected_shares


class Count(NamedTuple):
    """The number of texts in a class, with a 95% interval."""

    estimate: int
    low: int
    high: int


@dataclass(frozen=True)
class Coding:
    """A pile as a model and a person have coded it."""

    classes: list[Any]
    probabilities: np.ndarray  # [rows, classes]: each from a head that this row did not teach
    true: np.ndarray  # [rows, classes] of bool: the person's labels
    is_labelled: np.ndarray  # [rows] of bool
    is_drawn: np.ndarray  # [rows] of bool: at random, from the whole pile. Such a row with no label was skipped.
    threshold: float | None  # with several labels a row, the probability above which one is given

    @classmethod
    def of(
        cls,
        classes: Sequence[Any],
        probabilities: np.ndarray,
        labels: Mapping[int, Any],
        drawn: Iterable[int],
        threshold: float | None = None,
    ) -> Self:
        """`labels` has a label or a list for each row that a person labelled. One that the model lacks is added."""
        lists = {row: label if isinstance(label, list) else [label] for row, label in labels.items()}
        for row, own in lists.items():
            if threshold is None and len(own) != 1:
                raise ValueError(f"The text at position {row} has {len(own)} labels, but the classifier gives one.")
        new = {label for own in lists.values() for label in own} - set(classes)
        if new:
            classes, probabilities = [*classes, *sorted(new, key=str)], np.pad(probabilities, [(0, 0), (0, len(new))])
        columns, true = {label: column for column, label in enumerate(classes)}, np.zeros(probabilities.shape, bool)
        for row, own in lists.items():
            true[row, [columns[label] for label in own]] = True
        is_labelled, is_drawn = (np.isin(np.arange(len(true)), list(rows)) for rows in (labels, drawn))
        return cls(list(classes), probabilities, true, is_labelled, is_drawn, threshold)

    @cached_property
    def is_checked(self) -> np.ndarray:
        """[rows] of bool: drawn at random, and labelled."""
        return self.is_drawn & self.is_labelled

    @property
    def checked(self) -> int:
        return int(self.is_checked.sum())

    @property
    def skipped(self) -> int:
        return int(self.is_drawn.sum()) - self.checked

    @cached_property
    def chosen(self) -> np.ndarray:
        """[rows, classes] of bool: the model's labels."""
        if self.threshold is None:
            return self.probabilities.argmax(1)[:, None] == np.arange(len(self.classes))
        return self.probabilities > self.threshold

    @cached_property
    def weight(self) -> float:
        """From 0 to 1: how much the model's probabilities count beside the random rows."""
        return best_weight(self.true[self.is_checked], self.probabilities[self.is_checked]) if self.checked else 0.0

    def given(self, rows: np.ndarray | slice = slice(None)) -> dict[Any, int]:
        """How many rows got each label, from the person or else from the model. It is no estimate."""
        labels = np.where(self.is_labelled[rows, None], self.true[rows], self.chosen[rows])
        return dict(zip(self.classes, labels.sum(0).tolist(), strict=True))

    def counts(self, rows: np.ndarray | None = None) -> dict[Any, Count]:
        """In the pile, or among some of its `rows`. With one label a row, the estimates add up to their number.

        Only the random ones among these rows narrow the intervals. With none, each unlabelled row may be of any class.
        """
        rows = np.arange(len(self.true)) if rows is None else rows
        known, unlabelled = self.true[rows].sum(0), rows[~self.is_labelled[rows]]
        if len(unlabelled) and self.is_checked[rows].any():
            estimate, low, high = (len(rows) * self._shares(rows) - known).clip(0, len(unlabelled))
        else:
            estimate, low, high = self.probabilities[unlabelled].sum(0, float), 0, len(unlabelled)
        estimate = apportion(estimate, len(unlabelled)) if self.threshold is None else estimate.round()
        low, high = np.minimum(np.round(low), estimate), np.maximum(np.round(high), estimate)
        figures = known + np.array([estimate, low, high])
        return dict(zip(self.classes, map(Count._make, figures.T.astype(int).tolist()), strict=True))

    def counts_by(self, groups: Iterable[Hashable]) -> dict[Any, dict[Any, Count]]:
        """The `counts` of each group. `groups` has one for each row."""
        return {group: self.counts(rows) for group, rows in group_rows(groups, len(self.true)).items()}

    def rows_to_halve(self) -> int:
        """How many more random rows would make the intervals about half as wide."""
        checked, total = self.checked, len(self.true)
        needed = 4 * checked * total / max(total + 3 * checked, 1)
        return min(ceil(needed) - checked, int((~self.is_labelled).sum()))

    def _shares(self, rows: np.ndarray) -> np.ndarray:
        """[3, classes]. A skipped row counts against every class at the low end, and for every class at the high."""
        drawn = rows[self.is_drawn[rows]]
        guessed, mean = self.probabilities[drawn].astype(float), self.probabilities[rows].mean(0, float)
        ends = []
        for end, skipped in enumerate([guessed, 0, 1]):
            true = np.where(self.is_labelled[drawn, None], self.true[drawn], skipped)
            ends.append(corrected_shares(true, guessed, mean, self.weight, len(rows))[end])
        return np.array(ends)


def group_rows(groups: Iterable[Hashable], total: int) -> dict[Any, np.ndarray]:
    """The positions of each group's rows, in a pile of `total`."""
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        rows[group].append(row)
    found = sum(map(len, rows.values()))
    if found != total:
        raise ValueError(f"Each text needs one group, but there are {total:,} texts and {found:,} groups for them.")
    return {group: np.array(own) for group, own in rows.items()}


def apportion(sizes: np.ndarray, total: int) -> np.ndarray:
    """Whole numbers in the proportions of `sizes` that add up to `total`, by largest remainders."""
    exact = sizes * total / max(sizes.sum(), 1e-12)
    whole = np.floor(exact).astype(int)
    whole[(whole - exact).argsort(kind="stable")[: total - whole.sum()]] += 1
    return whole
