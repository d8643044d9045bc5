"""The fitted head: all that a classifier adds to its encoder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from ..arrays import to_probabilities
from .calibration import Learner
from .evidence import Head


@dataclass(frozen=True)
class FittedHead:
    """A `Head` with its classes. It gives probabilities and novelty for embeddings [texts, embedding size]."""

    classes: np.ndarray  # sorted
    logits: Callable[[np.ndarray], np.ndarray]  # [texts, classes]
    arrays: Head  # with its priors in the order of `classes`

    @classmethod
    def of(cls, classes: np.ndarray, head: Head, learner: Learner, columns: np.ndarray) -> "FittedHead":
        """`columns` has each class's place in the `head`."""
        ordered = replace(head, log_prior=None if head.log_prior is None else head.log_prior[columns])
        return cls(classes, partial(_logits, learner, head, columns), ordered)

    @property
    def multi_label(self) -> bool:
        return self.arrays.multi_label

    @property
    def threshold(self) -> float:
        """The probability above which one of several labels is given."""
        return 0.5 if self.arrays.threshold is None else float(self.arrays.threshold)

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """[texts, classes]"""
        return to_probabilities(self.logits(embeddings), self.multi_label)

    def choose(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chosen classes [texts, classes] of bool, and the probability [texts] that all of a choice is right."""
        if not self.multi_label:
            return probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1]), probabilities.max(1)
        chosen = probabilities > self.threshold
        return chosen, np.where(chosen, probabilities, 1 - probabilities).prod(1)

    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        """How far each text is from getting another label."""
        if self.multi_label:
            return 2 * np.abs(probabilities - self.threshold).min(1)
        second, first = np.partition(probabilities, -2)[:, -2:].T
        return first - second

    def novelties(self, embeddings: np.ndarray) -> np.ndarray:
        """For each text, about the share of the known classes' texts that lie closer to a class."""
        usual = self.usual_distance()
        return np.fromiter(map(usual.cdf, self.arrays.distances(embeddings)), float)

    def usual_distance(self) -> NormalDist:
        """Of examples that were held out, from their nearest class."""
        if self.arrays.centers is None or self.arrays.usual_distance is None:
            raise ValueError("Novelty needs a classifier that was fitted on two examples or more of some classes.")
        mean, deviation = self.arrays.usual_distance.tolist()
        return NormalDist(mean, max(deviation, 1e-3))


def _logits(learner: Learner, head: Head, columns: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    return learner.logits(embeddings.astype(float), head)[:, columns].astype(float, copy=False)
