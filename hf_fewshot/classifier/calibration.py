"""Set how sure a head is, from how it does on examples that it has not seen. Only the head is fitted again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..modeling import FewShotModel
from ..modeling.heads.evidence import Evidence, Head
from ..modeling.support import Support
from ..runtime.head import class_distances

_MOST_FOLDS = 10
_HELD_OUT = 256  # More would change little.
_STEPS = torch.linspace(-4, 4, 81)  # in standard deviations of the prior
# Means and standard deviations, chosen on the dev suite. The first is of the log slope, where 0 keeps the temperature
# that meta-training has learned. With several labels they are of the slope, the weight of a class's log odds among the
# examples, and an offset.
_PRIOR = 0.2, 0.5
_MULTI_LABEL_PRIOR = [(3.5, 1.2), (1.4, 0.4), (0.0, 0.5)]
_NEWTON_STEPS, _LEAST_SLOPE = 15, 0.1
_LEAN = 0.5  # towards giving one of several labels. At even odds, far more labels would be missed than wrongly given.


class Calibration(NamedTuple):
    slope: float
    offsets: Tensor | None  # [classes]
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
    slope, offsets = _scaling(logits, true, evidence.multi_label, evidence.log_prior, weights)
    probabilities = _probabilities(slope * logits.float(), offsets, evidence.multi_label)
    return Calibration(slope, offsets, gaps, torch.stack([probabilities, true]))


def calibrated(head: Head, calibration: Calibration) -> Head:
    """The head with what makes its confidence, its novelty and its counts mean something."""
    slope, offsets, gaps, held_out = calibration
    usual_distance = torch.stack([gaps.mean(), gaps.std()]) if len(gaps) > 1 else None
    head = replace(head, usual_distance=usual_distance, held_out=held_out if held_out.numel() else None)
    if not head.multi_label or offsets is None:
        return replace(head, sharpness=torch.tensor(slope), log_prior=offsets)
    own = head.parameters
    scaled = {"weights": slope * own["weights"], "biases": slope * own["biases"] + offsets.to(own["biases"])}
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
        slope, offsets = _scaling(logits, true, multi_label, log_prior, torch.ones(len(logits)))
        for logits, true in chain(first, parts):
            yield _probabilities(slope * logits, offsets, multi_label), true


def _probabilities(logits: Tensor, offsets: Tensor | None, multi_label: bool) -> Tensor:
    logits = logits if offsets is None else logits + offsets
    return logits.sigmoid() if multi_label else logits.softmax(1)


def _scaling(
    logits: Tensor, true: Tensor, multi_label: bool, log_prior: Tensor | None, weights: Tensor
) -> tuple[float, Tensor | None]:
    """The slope for the logits, which all classes share, and each class's offset. The slope is a posterior mean."""
    logits, true = logits.float(), true.float()
    prior = torch.zeros(logits.shape[1]) if log_prior is None else log_prior
    if multi_label:
        return _logistic_scaling(logits, true, prior, weights)
    values = _PRIOR[0] + _PRIOR[1] * _STEPS
    losses = [weights @ cross_entropy(value.exp() * logits + prior, true, reduction="none") for value in values]
    return float(((-torch.stack(losses) - _STEPS.square() / 2).softmax(0) @ values).exp()), log_prior


def _logistic_scaling(logits: Tensor, true: Tensor, log_odds: Tensor, weights: Tensor) -> tuple[float, Tensor]:
    """Logistic regression on the logit and on the class's log odds, by Newton's method."""
    features = torch.stack([logits, log_odds.expand_as(logits), torch.ones_like(logits)], 2).flatten(0, 1).double()
    targets, weights = true.flatten(), weights.repeat_interleave(logits.shape[1])
    (mean, deviation), values = torch.tensor(_MULTI_LABEL_PRIOR).double().T, torch.zeros(3).double()
    for _ in range(_NEWTON_STEPS):
        chances = (features @ values).sigmoid()
        gradient = features.T @ (weights * (targets - chances)) + (mean - values) / deviation**2
        hessian = (features.T * weights * chances * (1 - chances)) @ features + torch.diag(deviation**-2)
        values = values + torch.linalg.solve(hessian, gradient)
    slope, commonness, offset = values.tolist()
    return max(slope, _LEAST_SLOPE), commonness * log_odds + offset + _LEAN
