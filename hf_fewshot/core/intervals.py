"""95% intervals for shares, which also hold for rare classes and small samples."""

from typing import NamedTuple

import numpy as np

_Z = 1.959964


class Interval(NamedTuple):
    """A figure, and the ends of its 95% interval."""

    estimate: float
    low: float
    high: float


def wilson(hits: int, size: int) -> Interval:
    """For the share of `hits` in a random sample (Wilson, 1927)."""
    middle = (hits + _Z**2 / 2) / (size + _Z**2)
    margin = _Z * (hits * (size - hits) / size + _Z**2 / 4) ** 0.5 / (size + _Z**2)
    return Interval(hits / size, middle - margin if hits else 0.0, middle + margin if hits < size else 1.0)


def corrected_shares(true: np.ndarray, guessed: np.ndarray, mean: np.ndarray, weight: float, total: int) -> np.ndarray:
    """[3, classes]: each class's share of a pile of `total` rows, and the ends of its interval.

    `true` and `guessed` [rows, classes] are the labels and probabilities of a random part of the pile, and `mean` is
    the mean probability in all of it. The share is that mean plus the sample's mean error, with all probabilities
    times `weight`: the difference estimator of survey sampling, or PPI++ (Angelopoulos, Duchi and Zrnic, 2023).

    The interval is Wilson's, with the errors' variance and skew in place of the labels'. So at a weight of 0 it is
    Wilson's itself. It also allows for a kind of mistake that is too rare to be in the sample.
    """
    errors = true - weight * guessed
    estimate = weight * mean + errors.mean(0)
    share, deviations = estimate.clip(0, 1), errors - errors.mean(0)
    # A sample that is much of its pile is worth more.
    size = len(true) * max(total - 1, 1) / max(total - len(true), 1e-9)
    skew = ((deviations**3).sum(0) + 1 - 2 * share) / ((deviations**2).sum(0) + 1)
    middle = estimate + skew * _Z**2 / 2 / (size + _Z**2)
    margin = _Z * np.sqrt(size * (deviations**2).mean(0) + _Z**2 / 4) / (size + _Z**2)
    unseen = _Z**2 / (size + _Z**2)  # the largest share of rows of which the sample may well have none
    low = np.minimum(middle - margin, share - unseen * np.maximum(share, weight))
    high = np.maximum(middle + margin, share + unseen * (1 - share))
    return np.array([estimate, low, high])


def best_weight(true: np.ndarray, guessed: np.ndarray) -> float:
    """The weight that leaves the least variance in the errors. It is 0 if the probabilities say nothing."""
    deviations = guessed - guessed.mean(0)
    return float(np.clip((deviations * true).sum() / max((deviations**2).sum(), 1e-9), 0, 1))
