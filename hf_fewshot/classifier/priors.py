"""How common each class is taken to be before a text is read."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from ..notes import notify
from .labels import Label

Prior = str | dict[Label, float] | None  # The shares are in the order of the classes, and add up to 1.

# On the dev suite the shares at full strength were no more accurate, and missed far more texts of rare classes.
_STRENGTH = 0.55
_UNEQUAL, _ENOUGH = 4, 20  # times the median of the other classes; and examples in the largest


def check_prior(prior: Any, classes: Sequence[Label], multi_label: bool) -> Prior:
    if prior is None or (isinstance(prior, str) and prior in ("equal", "examples")):
        return prior
    if not isinstance(prior, Mapping):
        raise ValueError(f'class_prior must be "equal", "examples" or a dict with each class\'s share, not {prior!r}.')
    if multi_label:
        raise ValueError("With several labels a text, each class's share is taken from the examples. Give none.")
    if unknown := [label for label in prior if label not in set(classes)]:
        raise ValueError(f"The class prior has a share for {unknown[0]!r}, which is no class. One is {classes[0]!r}.")
    for label in classes:
        if not isinstance(share := prior.get(label), Real) or not 0 < float(share) < float("inf"):
            raise ValueError(f"The class prior needs a share above 0 for every class, and {label!r} has {share!r}.")
    return {label: float(prior[label] / sum(prior.values())) for label in classes}


def log_prior(prior: Prior, sizes: Tensor) -> Tensor | None:
    """What is added to each class's logit. `sizes` [classes] counts the examples."""
    if prior in (None, "equal"):
        return None
    shares = torch.tensor(list(prior.values())) if isinstance(prior, dict) else sizes + 0.5
    return _STRENGTH * (shares / shares.sum()).log().float()


def note_unequal(classes: Sequence[Label], sizes: Tensor) -> None:
    ordered, order = sizes.sort(descending=True, stable=True)
    if (largest := int(ordered[0])) >= max(_ENOUGH, _UNEQUAL * int(ordered[1:].median()) or torch.inf):
        notify(
            "unequal classes",
            f"{largest} of {int(sizes.sum())} examples are {classes[int(order[0])]!r}, but all classes are taken to be "
            "equally common.",
            'If the examples are a random sample of your texts, set class_prior="examples".',
        )
