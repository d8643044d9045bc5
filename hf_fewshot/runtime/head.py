"""The fitted head: all that a classifier adds to its encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class LinearScores:
    """The logits of ProtoNet, of TART, and of any method on texts with several labels."""

    weights: np.ndarray  # [embedding size, classes]
    biases: np.ndarray  # [classes]
    unit_length: bool = False  # whether embeddings are scaled to that first

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        return (unit_rows(embeddings) if self.unit_length else embeddings) @ self.weights + self.biases


class Novelty(NamedTuple):
    centers: np.ndarray  # [classes, embedding size]
    usual_distance: NormalDist  # of examples that were held out, from their nearest class


@dataclass(frozen=True)
class FittedHead:
    """Gives probabilities and novelty for embeddings [texts, embedding size]."""

    classes: np.ndarray  # sorted
    scores: Callable[[np.ndarray], np.ndarray]  # from embeddings, times `emphasis`, to logits
    columns: np.ndarray  # each class's place among those logits
    emphasis: np.ndarray  # a factor for each dimension, or one for all
    sharpness: float  # the calibrated factor on the logits
    multi_label: bool
    novelty: Novelty | None  # It takes two examples or more of some class.
    log_prior: np.ndarray | float = 0.0  # is added to the logits
    held_out: np.ndarray | None = None  # [2, examples, classes]: the probabilities of held-out examples, and targets
    random_sample: np.ndarray | None = None  # [classes, 2]: the examples in and outside each, if drawn at random

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """[texts, classes]. With several labels each class has its own, and otherwise they sum to 1."""
        logits = (
            self.sharpness * self.scores(embeddings * self.emphasis)[:, self.columns].astype(float) + self.log_prior
        )
        if self.multi_label:
            return np.exp(-np.logaddexp(0, -logits))
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def novelties(self, embeddings: np.ndarray) -> np.ndarray:
        """For each text, about the share of the known classes' texts that lie closer to a class."""
        centers, usual_distance = self.check_novelty()
        return np.fromiter(map(usual_distance.cdf, class_distances(embeddings * self.emphasis, centers)), float)

    def check_novelty(self) -> Novelty:
        if self.novelty is None:
            raise ValueError("Novelty needs a classifier that was fitted on two examples or more of some classes.")
        return self.novelty


def class_distances(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Each point's cosine distance to the nearest center, as seen from the middle of the centers."""
    middle = centers.mean(0)
    return 1 - (unit_rows(points - middle) @ unit_rows(centers - middle).T).max(1)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
