"""Set how sure a head is, from how it does on examples that it has not seen. Only the head is fitted again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from ..modeling import FewShotModel
from ..modeling.heads.evidence import Evidence, Head
from ..modeling.support import Support
from ..runtime.head import class_distances

_MOST_FOLDS = 10
_HELD_OUT = 256  # More would change little.
_STEPS = torch.linspace(-4, 4, 81)  # in standard deviations of the prior
# The mean and standard deviation of the log slope and of the offset, chosen on the dev suite. A slope of 1 keeps the
# temperature that meta-training has learned.
_PRIOR = [(0.2, 0.5), (0.0, 0.0)]
_MULTI_LABEL_PRIOR = [(1.5, 0.5), (-0.5, 0.8)]


class Calibration(NamedTuple):
    slope: float
    offset: float
    log_prior: Tensor | None
    distances: Tensor  # of the held-out examples from their nearest class
    held_out: Tensor  # [2, examples, classes]: their calibrated probabilities, and their targets


@torch.no_grad()
def calibrate(model: FewShotModel, evidence: Evidence, numbers: Tensor) -> Calibration:
    """An encoder that has trained on the examples knows those that are held out, so it gets the prior's slope."""
    logits = true = torch.empty(0, evidence.members.shape[1])
    gaps = weights = torch.empty(0)
    for rows, rest in folds(evidence, numbers, _HELD_OUT):
        head, held_out = model.fit_head(rest), evidence.embeddings[rows]
        points, centers = (part.float().cpu().numpy() for part in (head.weigh(held_out), head.centers))  # type: ignore[union-attr]
        gaps = torch.cat([gaps, torch.from_numpy(class_distances(points, centers))])
        if not (model.config.tuned or model.trains_on_examples):
            logits = torch.cat([logits, model.logits(held_out, head).cpu()])
            true = torch.cat([true, evidence.members.select(rows).matrix()])
            weights = torch.cat([weights, evidence.members.text_weights()[rows]])
    slope, offset = _scaling(logits, true, evidence.multi_label, evidence.log_prior, weights)
    probabilities = _probabilities(slope * logits.float() + offset, evidence.multi_label, evidence.log_prior)
    return Calibration(slope, offset, evidence.log_prior, gaps, torch.stack([probabilities, true]))


def calibrated(head: Head, calibration: Calibration) -> Head:
    """The head with what makes its confidence, its novelty and its counts mean something."""
    slope, offset, log_prior, gaps, held_out = calibration
    head = replace(head, log_prior=log_prior, held_out=held_out if held_out.numel() else None)
    head = replace(head, usual_distance=torch.stack([gaps.mean(), gaps.std()]) if len(gaps) > 1 else None)
    if not head.multi_label:
        return replace(head, sharpness=torch.tensor(slope))
    own = head.parameters
    scaled = {"weights": slope * own["weights"], "biases": slope * own["biases"] + offset}
    return replace(head, parameters={**own, **scaled})


def folds(evidence: Evidence, numbers: Tensor, most: int) -> Iterator[tuple[Tensor, Evidence]]:
    """Yield rows to hold out and the evidence without them, until there are `most` such rows.

    Up to ten examples a class, a fold leaves one out of each. The last example of a class always stays.
    """
    members = evidence.members
    for fold in range(_MOST_FOLDS):
        held = evidence.is_example & (numbers == fold)
        emptied = members.where(evidence.is_example & ~held).sizes() == 0
        held[members.texts[emptied[members.classes]]] = False
        if len(rows := held.nonzero().flatten()):
            rows = rows[torch.linspace(0, len(rows) - 1, min(len(rows), most)).round().long()]
            yield rows, evidence.without(held)
            if not (most := most - len(rows)):
                return


def fold_numbers(support: Support, multi_label: bool) -> Tensor:
    """Copies of a text lie side by side in a support set. They share a fold, so that none gives another away."""
    tokens = support.inputs["input_ids"] * support.inputs["attention_mask"]
    first = torch.cat([tokens.new_ones(1, dtype=torch.bool), (tokens[1:] != tokens[:-1]).any(1)])
    groups = first.cumsum(0) - 1
    if multi_label:
        return groups % _MOST_FOLDS
    owners = torch.tensor([min(own, default=0) for own in support.members.lists()])[first]
    owners = owners.where(~support.named[first], -1)
    ordered, order = owners.sort(stable=True)
    ranks = torch.arange(len(order)) - torch.searchsorted(ordered, ordered)
    return ranks[order.argsort()][groups] % _MOST_FOLDS


def held_out_probabilities(
    parts: Iterable[tuple[Tensor, Tensor]], multi_label: bool, log_prior: Tensor | None = None
) -> Iterator[tuple[Tensor, Tensor]]:
    """The parts of the folds' logits and targets [examples, classes], with the logits calibrated as a head is."""
    parts, first = iter(parts), list[tuple[Tensor, Tensor]]()
    while sum(len(logits) for logits, _ in first) < _HELD_OUT and (part := next(parts, None)):
        first.append(part)
    if first:
        logits, true = (torch.cat(own)[:_HELD_OUT] for own in zip(*first, strict=True))
        slope, offset = _scaling(logits, true, multi_label, log_prior, torch.ones(len(logits)))
        for logits, true in chain(first, parts):
            yield _probabilities(slope * logits + offset, multi_label, log_prior), true


def _probabilities(logits: Tensor, multi_label: bool, log_prior: Tensor | None) -> Tensor:
    return logits.sigmoid() if multi_label else (logits + (0 if log_prior is None else log_prior)).softmax(1)


def _scaling(
    logits: Tensor, true: Tensor, multi_label: bool, log_prior: Tensor | None, weights: Tensor
) -> tuple[float, float]:
    """The slope and offset for the logits, which all classes share: their posterior mean, on a grid."""
    mean, deviation = torch.tensor(_MULTI_LABEL_PRIOR if multi_label else _PRIOR).T
    steps = torch.cartesian_prod(_STEPS[::2], _STEPS[::4]) if multi_label else pad(_STEPS[:, None], (0, 1))
    values, loss = mean + deviation * steps, binary_cross_entropy_with_logits if multi_label else cross_entropy
    logits, true, prior = logits.float(), true.float(), 0 if log_prior is None else log_prior
    losses = torch.stack(
        [
            (weights @ loss(slope.exp() * logits + offset + prior, true, reduction="none")).sum()
            for slope, offset in values
        ]
    )
    slope, offset = (-losses - steps.square().sum(1) / 2).softmax(0) @ values
    return float(slope.exp()), float(offset)
