"""Means with their 95% intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def summary(tasks: Sequence[ArrayLike]) -> dict[str, float]:
    """The mean over tasks of each one's mean over its draws, and half the width of its interval.

    The tasks are fixed and their draws independent, so the variances add; the degrees of freedom are Satterthwaite's.
    Given the differences of two models on the same draws, this is the paired interval. One draw has none.
    """
    draws = [np.asarray(task, dtype=float) for task in tasks]
    mean = {"mean": round(float(np.mean([task.mean() for task in draws])), 4)}
    if (counts := np.array([len(task) for task in draws])).min() < 2:
        return mean
    variances = np.array([task.var(ddof=1) for task in draws]) / counts
    margin = 0.0
    if variances.any():
        freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
        margin = stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5 / len(draws)
    return mean | {"interval": round(float(margin), 4)}
