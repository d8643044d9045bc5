"""Unlabelled texts as evidence: each class moves towards the texts that the examples' own head gives to it."""

import torch
from torch import Tensor

from .statistics import ClassStatistics

# All were chosen on the dev suite.
_WORTH = 6  # the most examples that a class's unlabelled texts count for
_SHARPNESS = 2
_SHARE_ROUNDS, _LEAST_SHARE = 3, 0.1  # of EM; and of an equal share


def with_unlabelled(statistics: ClassStatistics, embeddings: Tensor, logits: Tensor) -> ClassStatistics:
    """`logits` [texts, classes] are what a head from `statistics` gives for `embeddings`.

    The classes' shares are estimated first, or a rare class would take texts from a common one and drift to it.
    """
    logits = _SHARPNESS * logits
    probabilities = logits.softmax(1)
    for _ in range(_SHARE_ROUNDS):
        probabilities = (logits + (probabilities.mean(0) + _LEAST_SHARE / logits.shape[1]).log()).softmax(1)
    counts, weights = probabilities.sum(0), probabilities.square()
    means = weights.T @ embeddings / weights.sum(0).clamp(min=torch.finfo(weights.dtype).tiny)[:, None]
    worth = counts * _WORTH / (counts + _WORTH)
    kept = statistics.sizes / (statistics.sizes + worth)
    noise = statistics.variance * kept.square() / statistics.sizes
    return statistics._replace(
        prototypes=torch.lerp(means, statistics.prototypes, kept[:, None]), excess_noise=noise - noise.mean()
    )
