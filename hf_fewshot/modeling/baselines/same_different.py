"""Grad2Task's same/different model (section 6.1): do two support sets come from one task?"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from ..encoder.tokens import Inputs, concatenate, select
from ..support import Support, prepare_support
from .base import Weights
from .inner_loops import fine_tune

_STEPS = 50
_SHARPNESS = 5  # A cosine alone could not make a logit sure.


class SameDifferent(nn.Module):
    """One linear layer on a support set's features. The cosine of two outputs says whether they are of one task."""

    def __init__(self, feature_size: int, size: int) -> None:
        super().__init__()
        self.center = nn.Buffer(torch.zeros(feature_size))
        self.weight = nn.Buffer(torch.randn(feature_size, size) / feature_size**0.5)

    def forward(self, features: Tensor) -> Tensor:
        """[sets, features] to [sets, size], at unit length."""
        return normalize((features.to(self.weight) - self.center) @ self.weight)

    @torch.no_grad()
    def fit(self, features: Tensor, tasks: Tensor) -> None:
        """Minimise the cross-entropy of all pairs of the sets, in which same and different count equally."""
        features, same = features.to(self.weight), (tasks[:, None] == tasks).to(self.weight.device)
        self.center.copy_(features.mean(0))
        centered, others = features - self.center, ~torch.eye(len(same), dtype=torch.bool, device=same.device)

        def loss(weights: Weights, _: int) -> Tensor:
            outputs = normalize(centered @ weights["weight"])
            logits = _SHARPNESS * outputs @ outputs.T
            return softplus(-logits[same & others]).mean() + softplus(logits[~same]).mean()

        rate = 0.02 * float(self.weight.std())
        self.weight.copy_(fine_tune({"weight": self.weight}, loss, range(_STEPS), {"weight": rate})["weight"])


def draw_support(classes: Sequence[Inputs], shots: int, generator: torch.Generator) -> Support:
    """A support set from the texts of each class."""
    parts = [select(texts, torch.randperm(len(texts["input_ids"]), generator=generator)[:shots]) for texts in classes]
    targets = torch.block_diag(*(torch.ones(len(part["input_ids"]), 1) for part in parts))
    return prepare_support(concatenate(parts), targets)
