"""A head for texts that have any number of labels. It tells each class from the rest, whatever the method."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Final

from torch import Tensor

if TYPE_CHECKING:
    from .statistics import ClassStatistics

MULTI_LABEL: Final = "multi_label_classification"  # the `problem_type` under which transformers takes a sigmoid


def independent_head(statistics: "ClassStatistics", mean: Tensor, shares: Tensor) -> dict[str, Tensor]:
    """Fisher's discriminant for each class, from the `mean` of all the examples and the `shares` that have each.

    Before calibration, a logit is 1 at the class's prototype and -1 at the mean of the texts that lack the class.
    """
    offsets = statistics.prototypes - mean
    directions = statistics.whiten(offsets)
    shares = shares.clamp(max=0.9)
    weights = directions * (2 * (1 - shares) / (directions * offsets).sum(1).clamp(min=1e-6))[:, None]
    return {"prototypes": statistics.prototypes, "weights": weights, "biases": 2 * shares - 1 - weights @ mean}


def is_multi_label(task: Mapping[str, object] | None) -> bool:
    """It takes a task, or its shapes."""
    return task is not None and "biases" in task
