"""What a classifier makes of each example when it has learned from the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..classifier.scores import Outcome
from ..core.classifier import Classifier
from ..core.examples import TrainingSet
from ..core.heads.evidence import Evidence
from ..core.heads.folds import folds

_MOST_ROWS, _CURVE_ROWS = 20_000, 1000


class HeldOut(NamedTuple):
    """How the examples that can be left out do then."""

    examples: TrainingSet
    places: np.ndarray  # among those
    outcome: Outcome
    likelihoods: np.ndarray  # of their own labels


def held_out(classifier: Classifier) -> HeldOut | None:
    examples = classifier.embedded_examples("Cross-validation")
    evidence, likelihoods = examples.evidence, list[np.ndarray]()
    parts = list(folds(evidence, examples.folds, _MOST_ROWS))
    if not parts:
        return None

    def probabilities() -> Iterator[np.ndarray]:
        for own, true in classifier.cross_validate(parts):
            likelihoods.append(np.where(true, own, 1 - own if evidence.multi_label else 1).prod(1))
            yield own

    rows = np.concatenate([held for held, _ in parts])
    classes = examples.training_set.classes
    outcome = Outcome.of(classes, evidence.members.select(rows), probabilities(), classifier.head)
    return HeldOut(examples.training_set, examples.places[rows], outcome, np.concatenate(likelihoods))


def learning_curve(classifier: Classifier) -> dict[int, float]:
    """The cross-validated accuracy with at most 1, 2, 4 and so on examples a class, up to all that a fold has."""
    if classifier.encoder.config.tuned or classifier.encoder.trains_on_examples:  # Each fit would take too long.
        return {}
    examples = classifier.embedded_examples("Cross-validation")
    parts, head = list(folds(examples.evidence, examples.folds, _CURVE_ROWS)), classifier.head
    most = max((int(rest.examples.sizes().max()) for _, rest in parts), default=0)
    curve, generator = {}, np.random.default_rng(0)
    for shots in sorted({min(2**power, most) for power in range(most.bit_length() + 1)} - {0}):
        results = classifier.cross_validate([(held, _thinned(rest, shots, generator)) for held, rest in parts])
        right = [(head.choose(own)[0] == true).all(1) for own, true in results]
        curve[shots] = float(np.concatenate(right).mean())
    return curve


def _thinned(evidence: Evidence, shots: int, generator: np.random.Generator) -> Evidence:
    groups: list[list[int]] = [[] for _ in range(evidence.members.shape[1] + 1)]  # The last has no class.
    classes = evidence.members.lists()
    for row in np.flatnonzero(evidence.is_example).tolist():
        for own in classes[row] or [-1]:
            groups[own].append(row)
    kept = np.zeros_like(evidence.is_example)
    for rows in filter(None, groups):
        kept[generator.permutation(rows)[:shots]] = True
    return evidence.without(~kept)
