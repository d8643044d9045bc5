"""What the labels say about the file: a guess for each row, the classes' counts, and the accuracy."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..classifier import FewShotClassifier
from ..classifier.runtime_head import fitted_head
from ..evaluation.report import evaluate
from ..runtime.counts import Count, Tally

PART_ROWS = 4096  # of the embeddings are worked on at a time
_LIKELIEST = 6  # the classes that are kept for each row


class Task(NamedTuple):
    labels: dict[int, str]  # by row, in order
    types: dict[str, Any]  # each class as the classifier gets it
    class_prior: str | None

    def names(self) -> dict[Any, str]:
        return {typed: name for name, typed in self.types.items()}


class Forecast(NamedTuple):
    task: Task
    classifier: FewShotClassifier
    classes: list[str]
    ranked: np.ndarray  # [rows, a few]: places among `classes`, the likeliest first
    confidence: np.ndarray  # [rows]
    counts: dict[str, Count]  # in the whole file: the labels, and an estimate for the other rows

    @classmethod
    def of(cls, classifier: FewShotClassifier, task: Task, embeddings: np.ndarray) -> "Forecast":
        head, ranked, confidence = fitted_head(classifier.fitted_.model), [], []
        tally, unlabelled = Tally(head), np.ones(len(embeddings), bool)
        unlabelled[list(task.labels)] = False
        for start in range(0, len(embeddings), PART_ROWS):
            probabilities = head.probabilities(embeddings[start : start + PART_ROWS])
            ranked.append(np.argsort(-probabilities, kind="stable")[:, :_LIKELIEST].astype(np.int16))
            confidence.append(probabilities.max(1))
            tally.add(probabilities[unlabelled[start : start + PART_ROWS]])
        classes, sizes = list(map(task.names().__getitem__, head.classes.tolist())), Counter(task.labels.values())
        counts = {
            name: Count._make(sizes[name] + figure for figure in count)
            for name, count in zip(classes, tally.counts().values(), strict=True)
        }
        return cls(task, classifier, classes, np.concatenate(ranked), np.concatenate(confidence), counts)

    def likeliest(self, row: int) -> list[str]:
        return [self.classes[column] for column in self.ranked[row]]

    def guessed_as(self, label: str) -> np.ndarray:
        return self.ranked[:, 0] == (self.classes.index(label) if label in self.classes else -1)


class Estimates(NamedTuple):
    """By cross-validation."""

    task: Task
    accuracy: dict[str, float] | None  # its `estimate`, and the `low` and `high` end of a 95% interval
    suspects: dict[int, str]  # the class that a labelled row looks like, if that is another

    @classmethod
    def of(cls, forecast: Forecast) -> "Estimates":
        try:
            report = evaluate(forecast.classifier)
        except ValueError:  # No example can be left out.
            return cls(forecast.task, None, {})
        rows, names, (low, high) = list(forecast.task.labels), forecast.task.names(), report.interval
        suspects = {rows[it.position]: names[it.suggestion] for it in report.suspects}
        return cls(forecast.task, {"estimate": report.accuracy, "low": low, "high": high}, suspects)
