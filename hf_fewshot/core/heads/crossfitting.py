"""What a head makes of labelled texts that did not teach it. So the same texts can both teach and test."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TypeVar

import numpy as np

from ..arrays import to_probabilities
from .calibration import HeldOut, Learner, calibrated_head
from .evidence import Evidence
from .folds import MOST_FOLDS
from .membership import Membership
from .priors import Prior

Key = TypeVar("Key", bound=Hashable)


def cross_fit(
    learner: Learner,
    evidence: Evidence,
    calibration: HeldOut,
    keys: Sequence[Key],
    wanted: Container[Key],
    prior: Prior,
    retrain: Callable[[Evidence], tuple[Learner, Evidence]] | None = None,
) -> dict[Key, np.ndarray]:
    """The probabilities [classes] of each `wanted` example, from a head that was fitted without it and its copies.

    `keys` has one for each text of the evidence, the same for copies. The `calibration` is that of a fit to all.
    If the encoder trains on the examples too, `retrain` gives a fold's own learner and embeddings.
    """
    owners = [min(classes, default=-1) for classes in evidence.members.lists()]
    rows = [row for row in np.argsort(owners, kind="stable") if evidence.is_example[row] and keys[row] in wanted]
    fold_of = {key: place % MOST_FOLDS for place, key in enumerate(dict.fromkeys(keys[row] for row in rows))}
    numbers = np.where(evidence.is_example, [fold_of.get(key, -1) for key in keys], -1)
    found: dict[Key, np.ndarray] = {}
    for fold in set(fold_of.values()):
        held = numbers == fold
        rest = evidence.without(held)
        own, rest = retrain(rest) if retrain else (learner, rest)
        probabilities = _predict(own, rest, held, _classes_left(evidence, rest), calibration, prior)
        found.update(zip(compress(keys, held), probabilities, strict=True))
    return found


def _classes_left(evidence: Evidence, rest: Evidence) -> np.ndarray:
    """[classes] of bool: those that a fit to the `rest` of the evidence would know.

    A class goes with its last example, so that its texts stand for those of the classes that nobody has met yet. But
    if some class has only a name, the classes were listed beforehand, and all that have names stay.
    """
    were_listed = not evidence.sizes.all()
    return (rest.sizes > 0) | (were_listed & (evidence.names.sizes() > 0))


def _predict(
    learner: Learner, rest: Evidence, held: np.ndarray, kept: np.ndarray, calibration: HeldOut, prior: Prior
) -> np.ndarray:
    """The probabilities [held texts, classes], from a head for the `kept` classes."""
    probabilities = np.zeros((held.sum(), len(kept)))
    if not rest.is_example.any() or (kept.sum() < 2 and not rest.multi_label):
        return probabilities + kept / max(kept.sum(), 1)
    if not kept.any():
        return probabilities
    calibration = calibration._replace(logits=calibration.logits[:, kept], targets=calibration.targets[:, kept])
    prior = dict(compress(prior.items(), kept)) if isinstance(prior, dict) else prior
    head = calibrated_head(learner, _with_classes(rest, kept), calibration, prior)
    logits = learner.logits(rest.embeddings[held], head).astype(float)
    probabilities[:, kept] = to_probabilities(logits, rest.multi_label)
    return probabilities


def _with_classes(evidence: Evidence, kept: np.ndarray) -> Evidence:
    """With only the classes that `kept` [classes] marks, and only their names."""
    members, pairs = evidence.members, kept[evidence.members.classes]
    texts, classes = members.texts[pairs], (kept.cumsum() - 1)[members.classes[pairs]]
    members = Membership(texts, classes, (members.shape[0], int(kept.sum())), members.weights)
    return replace(evidence, members=members, is_name=evidence.is_name & np.isin(np.arange(members.shape[0]), texts))
