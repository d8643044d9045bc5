"""What every head needs to know about a support set's embeddings."""

from typing import NamedTuple

import torch
from torch import Tensor


class ClassStatistics(NamedTuple):
    prototypes: Tensor  # [classes, embedding size]: the class means
    sizes: Tensor  # [classes]
    # [classes]: a mean of n examples is off by noise of squared length σ²/n, which adds to its squared norm and to its
    # squared distance from every query. This is that term less its average, so it is zero for classes of equal size.
    excess_noise: Tensor
    # The unit for squared distances: the examples' variance, widened by the uncertainty of the prototypes.
    spread: Tensor
    squared_length: Tensor  # the mean of the embeddings'


def class_statistics(embeddings: Tensor, targets: Tensor) -> ClassStatistics:
    """Summarise `embeddings` [texts, embedding size] by the classes that `targets` [texts, classes] gives them."""
    texts, classes = targets.nonzero(as_tuple=True)
    members = embeddings[texts]
    sizes = torch.bincount(classes).to(members.dtype)
    prototypes = members.new_zeros(len(sizes), members.shape[1]).index_add(0, classes, members) / sizes[:, None]

    within_variance = (members - prototypes[classes]).square().sum() / max(len(members) - len(sizes), 1)
    uncertainty = 1 / sizes
    squared_length = members.square().sum(1).mean()
    # The floor keeps logits finite, also in half precision, when all the examples are the same.
    variance = members.var(0).sum().clamp(min=1e-3 * squared_length)
    return ClassStatistics(
        prototypes,
        sizes,
        excess_noise=within_variance * (uncertainty - uncertainty.mean()),
        spread=variance * (1 + uncertainty.mean()),
        squared_length=squared_length,
    )
