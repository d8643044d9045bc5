"""What a classifier makes of each example when it has learned from the others."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from ..classifier.calibration import held_out_probabilities
from ..classifier.decisions import decide
from ..classifier.folds import Study
from ..classifier.labels import Label
from ..classifier.scores import Outcome

_MOST_ROWS, _CURVE_ROWS = 20_000, 1000


def held_out(study: Study, classes: Sequence[Label]) -> tuple[np.ndarray, np.ndarray, Outcome]:
    """The places of the examples that can be left out, their probabilities [examples, classes], and the outcome."""
    rows, true, probabilities = _cross_validate(study, study.folds(_MOST_ROWS))
    outcome = Outcome(list(classes), true, *decide(probabilities, study.multi_label))
    return study.support.places[rows].numpy(), probabilities, outcome


@torch.no_grad()
def learning_curve(study: Study) -> dict[int, float]:
    """The cross-validated accuracy with at most 1, 2, 4 and so on examples a class, up to all that a fold has."""
    folds, targets = list(study.folds(_CURVE_ROWS)), study.support.targets
    most = max((int(targets[known].count_nonzero(0).max()) for _, known in folds), default=0)
    curve, generator = {}, torch.Generator().manual_seed(0)
    for shots in sorted({min(2**power, most) for power in range(most.bit_length() + 1)} - {0}):
        thinned = ((held, _thinned(known, targets, shots, generator)) for held, known in folds)
        _, true, probabilities = _cross_validate(study, thinned)
        chosen, _confidence = decide(probabilities, study.multi_label)
        curve[shots] = float((chosen == true).all(1).mean())
    return curve


def _cross_validate(study: Study, folds: Iterable[tuple[Tensor, Tensor]]) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """The rows that the folds hold out, with their targets and their probabilities, both [rows, classes]."""
    targets = study.support.targets
    parts, logits = [torch.empty(0, dtype=torch.long)], [torch.empty(0, targets.shape[1])]
    for held, known in folds:
        parts.append(held)
        logits.append(study.logits(held, study.head(known)))
    rows = torch.cat(parts)
    probabilities = held_out_probabilities(torch.cat(logits), targets[rows], study.multi_label)
    return rows, targets[rows].numpy(), probabilities.numpy()


def _thinned(known: Tensor, targets: Tensor, shots: int, generator: torch.Generator) -> Tensor:
    kept = torch.zeros_like(known)
    for column in (*targets.T, ~targets.any(1)):
        rows = (known & column).nonzero().flatten()
        kept[rows[torch.randperm(len(rows), generator=generator)[:shots]]] = True
    return kept
