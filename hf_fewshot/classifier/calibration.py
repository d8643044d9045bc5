"""Set how sure a head is, from how it does on examples that it has not seen."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from ..modeling.base import Task
from .folds import Study
from .novelty import distances

_HELD_OUT = 256  # More would change little.
_STEPS = torch.linspace(-4, 4, 81)  # in standard deviations of the prior
# The mean and standard deviation of the log slope and of the offset, chosen on the dev suite. A slope of 1 keeps the
# temperature that meta-training has learned.
_PRIOR = [(0.2, 0.5), (0.0, 0.0)]
_MULTI_LABEL_PRIOR = [(1.5, 0.5), (-0.5, 0.8)]


class Calibration(NamedTuple):
    slope: float
    offset: float
    distances: Tensor  # of the held-out examples from their nearest class


@torch.no_grad()
def calibrate(study: Study, prior_only: bool) -> Calibration:
    targets = study.support.targets
    logits, true, gaps = torch.empty(targets[:0].shape), targets[:0], torch.empty(0)
    for rows, known in study.folds(_HELD_OUT):
        head = study.head(known)
        gaps = torch.cat([gaps, distances(study.embeddings[rows], head)])
        if not prior_only:
            logits, true = torch.cat([logits, study.logits(rows, head)]), torch.cat([true, targets[rows]])
    return Calibration(*_scaling(logits, true, study.multi_label), gaps)


@torch.no_grad()
def calibrated_head(study: Study, calibration: Calibration) -> Task:
    """The head for all the examples, with what makes its confidence and its novelty mean something."""
    head, (slope, offset, gaps) = dict(study.head(study.examples)), calibration
    if study.multi_label:
        head |= {"weights": slope * head["weights"], "biases": slope * head["biases"] + offset}
    else:
        head["sharpness"] = torch.tensor(slope)
    if len(gaps) > 1:
        head["usual_distance"] = torch.stack([gaps.mean(), gaps.std()])
    return head


def held_out_probabilities(logits: Tensor, true: Tensor, multi_label: bool) -> Tensor:
    """Those of the folds' `logits` [examples, classes], calibrated as a head is."""
    slope, offset = _scaling(logits[:_HELD_OUT], true[:_HELD_OUT], multi_label)
    return (slope * logits + offset).sigmoid() if multi_label else (slope * logits).softmax(1)


def _scaling(logits: Tensor, true: Tensor, multi_label: bool) -> tuple[float, float]:
    """The slope and offset for the logits, which all classes share: their posterior mean, on a grid."""
    mean, deviation = torch.tensor(_MULTI_LABEL_PRIOR if multi_label else _PRIOR).T
    steps = torch.cartesian_prod(_STEPS[::2], _STEPS[::4]) if multi_label else pad(_STEPS[:, None], (0, 1))
    values, loss = mean + deviation * steps, binary_cross_entropy_with_logits if multi_label else cross_entropy
    logits, true = logits.float(), true.float()
    losses = torch.stack([loss(slope.exp() * logits + offset, true, reduction="sum") for slope, offset in values])
    slope, offset = (-losses - steps.square().sum(1) / 2).softmax(0) @ values
    return float(slope.exp()), float(offset)
