"""Set how sure a head is, from how it does on examples that it has not seen. Only the head is fitted again."""

from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array, like, log_softmax, sigmoid, softmax
from .evidence import Evidence, Head
from .folds import folds
from .multilabel import label_shares
from .priors import Prior, borne_out, log_prior
from .unlabelled import name_relevance

_HELD_OUT = 256  # More would change little.
_STEPS = np.linspace(-4, 4, 81)  # in standard deviations of the prior
# All were chosen on the dev suite. The log slope has a normal prior, where 0 keeps the meta-learned temperature.
_SLOPE_PRIOR = -0.2, 0.5
_ONE_SHOT = -0.5  # the log slope where no example can be held out
_NAMES_ALONE = 0.5  # the slope with no example and no pile
_NAMES_AND_PILE, _RELEVANCE_POWER = 0.38, 0.9  # with a pile, where it follows the names' relevance
# With several labels, the priors of the slope, of the weight of a class's log odds, and of an offset.
_MULTI_LABEL_PRIOR = [(3.5, 1.2), (1.4, 0.4), (0.0, 0.5)]
_NEWTON_STEPS, _LEAST_SLOPE = 15, 0.1
_THRESHOLD = 0.38  # At even odds, far more of several labels would be missed than wrongly given.


class Learner(Protocol):
    """A `Method`, or a model that has one. It is calibrated on NumPy's arrays."""

    def fit_head(self, evidence: Evidence) -> Head: ...

    def logits(self, embeddings: Array, head: Head) -> Array: ...


class HeldOut(NamedTuple):
    """What heads that were fitted without them made of some examples."""

    logits: np.ndarray  # [examples, classes]
    targets: np.ndarray  # the same, of bool
    weights: np.ndarray  # [examples]
    distances: np.ndarray  # [examples]: from the nearest class
    # Whether the encoder has not trained on them either. If it has, they cannot show how sure a head should be.
    are_new: bool = True


def hold_out(learner: Learner, evidence: Evidence, numbers: np.ndarray) -> HeldOut:
    """`numbers` are those of `fold_numbers`."""
    rows, logits, distances = [np.empty(0, int)], [np.empty((0, evidence.members.shape[1]))], [np.empty(0)]
    for held, rest in folds(evidence, numbers, _HELD_OUT):
        head, embeddings = learner.fit_head(rest), evidence.embeddings[held]
        rows.append(held)
        logits.append(learner.logits(embeddings, head))
        distances.append(head.distances(embeddings))
    members = evidence.members.select(np.concatenate(rows))
    return HeldOut(np.concatenate(logits), members.matrix(), members.text_weights(), np.concatenate(distances))


def calibrated_head(learner: Learner, evidence: Evidence, held_out: HeldOut, prior: Prior) -> Head:
    """The head for all the evidence, with what makes its confidence and its novelty mean something."""
    head, embeddings, distances = learner.fit_head(evidence), evidence.embeddings, held_out.distances
    if len(distances) > 1:
        head = replace(head, usual_distance=like([distances.mean(), distances.std(ddof=1)], embeddings))
    if evidence.multi_label:
        slope, offsets = logistic_scaling(held_out, evidence)
        weights = slope * head.parameters["weights"]
        biases = slope * head.parameters["biases"] + like(offsets, embeddings)
        parameters = {**head.parameters, "weights": weights, "biases": biases}
        return replace(head, parameters=parameters, threshold=like(_THRESHOLD, embeddings))
    belief = _belief(learner, head, evidence, held_out) if prior is None else float(prior == "examples")
    offsets = log_prior(prior, evidence.sizes, belief)
    sharpness = like(_slope(held_out, evidence, offsets, belief), embeddings)
    return replace(head, sharpness=sharpness, log_prior=like(offsets, embeddings) if np.ptp(offsets) else None)


def _belief(learner: Learner, head: Head, evidence: Evidence, held_out: HeldOut) -> float:
    """From 0 to 1: how far the examples are taken for a random sample of the texts to label."""
    if evidence.unlabelled is None or not len(held_out.logits):
        return 1.0
    slope = _slope(held_out, evidence, np.zeros(head.class_count), 0)
    pile = learner.logits(like(evidence.unlabelled, evidence.embeddings), head)
    return borne_out(softmax(slope * held_out.logits), held_out.targets, evidence.sizes, softmax(slope * pile))


def _slope(held_out: HeldOut, evidence: Evidence, offsets: np.ndarray, belief: float) -> float:
    """The factor on the logits: a posterior mean, given the held-out examples."""
    if not evidence.is_example.any():
        names, pile = evidence.embeddings[evidence.is_name], evidence.unlabelled
        return _NAMES_ALONE if pile is None else _NAMES_AND_PILE * name_relevance(names, pile) ** _RELEVANCE_POWER
    if not len(held_out.logits) or evidence.sizes.max() <= 1:
        return float(np.exp(_ONE_SHOT))
    if not held_out.are_new:
        return float(np.exp(_SLOPE_PRIOR[0]))
    # In a random sample, the share of examples that are alone in their class is about that of the texts whose class
    # is missing (Good, 1953). No class is right for those.
    sizes = evidence.sizes
    missing = belief * np.count_nonzero(sizes == 1) / sizes[sizes != 1].sum()
    targets = held_out.weights[:, None] * (held_out.targets + missing / len(sizes))
    values = _SLOPE_PRIOR[0] + _SLOPE_PRIOR[1] * _STEPS
    likelihoods = [(targets * log_softmax(slope * held_out.logits + offsets)).sum() for slope in np.exp(values)]
    return float(np.exp(softmax(np.array(likelihoods) - _STEPS**2 / 2) @ values))


def logistic_scaling(held_out: HeldOut, evidence: Evidence) -> tuple[float, np.ndarray]:
    """A slope and each class's offset: logistic regression on the logit and its log odds, by Newton's method."""
    logits, shares = held_out.logits, label_shares(evidence)
    log_odds = np.log(shares / (1 - shares))
    features = np.stack(np.broadcast_arrays(logits, log_odds, 1), 2).reshape(-1, 3)
    targets, weights = held_out.targets.ravel(), held_out.are_new * held_out.weights.repeat(len(shares))
    (mean, deviation), values = np.transpose(_MULTI_LABEL_PRIOR), np.zeros(3)
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(features @ values)
        gradient = features.T @ (weights * (targets - chances)) + (mean - values) / deviation**2
        hessian = (features.T * weights * chances * (1 - chances)) @ features + np.diag(deviation**-2)
        values = values + np.linalg.solve(hessian, gradient)
    slope, commonness, offset = values.tolist()
    return max(slope, _LEAST_SLOPE), commonness * log_odds + offset
