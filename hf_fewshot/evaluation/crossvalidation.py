"""What a classifier makes of each example when it has learned from the others."""

from collections.abc import Sequence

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
    rows, logits = [torch.empty(0, dtype=torch.long)], [torch.empty(0, len(classes))]
    for held, known in study.folds(_MOST_ROWS):
        rows.append(held)
        logits.append(study.logits(held, study.head(known)))
    true = study.support.targets[torch.cat(rows)]
    probabilities = held_out_probabilities(torch.cat(logits), true, study.multi_label).numpy()
    outcome = Outcome(list(classes), true.numpy(), *decide(probabilities, study.multi_label))
    return study.support.places[torch.cat(rows)].numpy(), probabilities, outcome


@torch.no_grad()
def learning_curve(study: Study) -> dict[int, float]:
    """The cross-validated accuracy with at most 1, 2, 4 and so on examples a class, up to all that a fold has."""
    folds, targets = list(study.folds(_CURVE_ROWS)), study.support.targets
    most = max((int(targets[known].count_nonzero(0).max()) for _, known in folds), default=0)
    curve, generator = {}, torch.Generator().manual_seed(0)
    for shots in sorted({min(2**power, most) for power in range(most.bit_length() + 1)} - {0}):
        logits = [study.logits(held, study.head(_thinned(known, targets, shots, generator))) for held, known in folds]
        true = targets[torch.cat([held for held, _ in folds])]
        chosen, _ = decide(
            held_out_probabilities(torch.cat(logits), true, study.multi_label).numpy(), study.multi_label
        )
        curve[shots] = float((chosen == true.numpy()).all(1).mean())
    return curve


def _thinned(known: Tensor, targets: Tensor, shots: int, generator: torch.Generator) -> Tensor:
    kept = torch.zeros_like(known)
    for column in (*targets.T, ~targets.any(1)):
        rows = (known & column).nonzero().flatten()
        kept[rows[torch.randperm(len(rows), generator=generator)[:shots]]] = True
    return kept
