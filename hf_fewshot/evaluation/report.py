"""How good a fitted classifier is, and which of its examples need another look."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.stats import binomtest

from ..classifier import FewShotClassifier
from ..classifier.folds import Study
from ..classifier.inference import fork_safe
from ..classifier.labels import Label
from ..classifier.learning import Lesson, study_again
from ..classifier.scores import Outcome, compare
from ..hub.staging import check_file_destination, staged_file
from .audit import Repeat, Suspect, find_repeats, find_suspects
from .crossvalidation import held_out


class ClassScore(NamedTuple):
    label: Label
    precision: float | None  # `None` if no text was given the class
    recall: float | None  # `None` if no text has it
    size: int


class Confusion(NamedTuple):
    label: Label
    taken_for: Label
    size: int


class Coverage(NamedTuple):
    min_confidence: float
    share: float  # of the texts, which reach that confidence
    accuracy: float  # on those


@dataclass(frozen=True)
class Report:
    """What `evaluate` finds. Shares are from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]  # Wilson's, at 95%
    size: int  # the texts that were scored
    cross_validated: bool  # whether those are the examples, and not test texts
    classes: list[ClassScore]
    confusions: list[Confusion]  # the commonest first
    coverage: list[Coverage]
    suspects: list[Suspect]  # the likeliest first
    repeats: list[Repeat]
    _outcome: Outcome = field(repr=False, compare=False)
    _source: tuple[Lesson, Study] | None = field(repr=False, compare=False)

    @property
    def summary(self) -> str:
        source = f"{self.size:,} examples, by cross-validation" if self.cross_validated else f"{self.size:,} test texts"
        return (
            f"Accuracy {self.accuracy:.1%} (95% interval {self.interval[0]:.0%} to {self.interval[1]:.0%}) on {source}."
        )

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page, which adds a confusion matrix, a learning curve and a map of the examples."""
        from .page import render_page

        check_file_destination(path := Path(path).expanduser())
        page = render_page(self, self._outcome, self._source)
        with staged_file(path) as staged:
            staged.write_text(page, "utf-8", errors="replace")


@torch.no_grad()
def evaluate(classifier: FewShotClassifier, texts: Any = None, labels: Any = None) -> Report:
    """Score a fitted classifier on test texts, given as to `fit`, or else on its examples by cross-validation."""
    model, tested = classifier._fitted_model(), texts is not None or labels is not None
    if not tested and model.config.tuned:
        raise ValueError("The adapters were tuned on the examples, so these cannot test them. Give test texts.")
    outcome = compare(classifier, texts, labels) if tested else None
    source, suspects, repeats = None, [], []
    if classifier.examples_ or not tested:
        lesson = classifier._lesson("Cross-validation")
        with fork_safe():
            study = study_again(model, lesson)
            places, probabilities, own = held_out(study, lesson.classes)
        source, outcome = (lesson, study), outcome or own
        suspects, repeats = find_suspects(lesson, places, probabilities), find_repeats(lesson)
    if outcome is None or not (size := len(outcome.true)):
        raise ValueError(
            "Cross-validation needs two different examples or more of a class. Add some, or give test texts."
        )
    low, high = binomtest(int(outcome.right.sum()), size).proportion_ci(method="wilson")
    scores = _class_scores(outcome), _confusions(outcome), _coverage(outcome)
    accuracy, interval = float(outcome.right.mean()), (float(low), float(high))
    return Report(accuracy, interval, size, not tested, *scores, suspects, repeats, outcome, source)


def _class_scores(outcome: Outcome) -> list[ClassScore]:
    counts = (part.sum(0).tolist() for part in (outcome.true & outcome.chosen, outcome.chosen, outcome.true))
    return [
        ClassScore(label, hits / chosen if chosen else None, hits / true if true else None, true)
        for label, hits, chosen, true in zip(outcome.classes, *counts, strict=True)
    ]


def _confusions(outcome: Outcome) -> list[Confusion]:
    mistakes, classes = outcome.mistakes(), outcome.classes
    found = [
        Confusion(classes[row], classes[column], int(mistakes[row, column])) for row, column in np.argwhere(mistakes)
    ]
    return sorted(found, key=lambda confusion: -confusion.size)


def _coverage(outcome: Outcome) -> list[Coverage]:
    kept = {limit: outcome.confidence >= limit for limit in (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)}
    right = outcome.right
    return [Coverage(limit, float(own.mean()), float(right[own].mean())) for limit, own in kept.items() if own.any()]
