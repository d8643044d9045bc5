"""What a classifier makes of each example when it has learned from the others."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from ..classifier.calibration import folds, held_out_probabilities
from ..classifier.fitting import EmbeddedExamples
from ..classifier.scores import Outcome
from ..modeling import FewShotModel
from ..modeling.heads.evidence import Evidence
from ..runtime.decisions import choose

_MOST_ROWS, _CURVE_ROWS = 20_000, 1000


def held_out(model: FewShotModel, examples: EmbeddedExamples) -> tuple[np.ndarray, np.ndarray, Outcome]:
    """The places of the examples that can be left out, their probabilities [examples, classes], and the outcome."""
    evidence = examples.evidence
    rows, true, probabilities = _cross_validate(model, evidence, folds(evidence, examples.folds, _MOST_ROWS))
    outcome = Outcome(examples.training_set.classes, true, *choose(probabilities, evidence.multi_label))
    return examples.places[rows].numpy(), probabilities, outcome


def learning_curve(model: FewShotModel, examples: EmbeddedExamples) -> dict[int, float]:
    """The cross-validated accuracy with at most 1, 2, 4 and so on examples a class, up to all that a fold has."""
    evidence, parts = examples.evidence, list(folds(examples.evidence, examples.folds, _CURVE_ROWS))
    most = max((int(rest.targets[rest.is_example].count_nonzero(0).max()) for _, rest in parts), default=0)
    curve, generator = {}, torch.Generator().manual_seed(0)
    for shots in sorted({min(2**power, most) for power in range(most.bit_length() + 1)} - {0}):
        thinned = ((held, _thinned(rest, shots, generator)) for held, rest in parts)
        _, true, probabilities = _cross_validate(model, evidence, thinned)
        curve[shots] = float((choose(probabilities, evidence.multi_label)[0] == true).all(1).mean())
    return curve


@torch.no_grad()
def _cross_validate(
    model: FewShotModel, evidence: Evidence, parts: Iterable[tuple[Tensor, Evidence]]
) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """The rows that the folds hold out, with their targets and their probabilities, both [rows, classes]."""
    if model.trains_on_examples:
        raise ValueError(
            f"{type(model).__name__} trains on all its examples, so none can be held out to check it. "
            "Measure it with `score`, or with `hf-fewshot benchmark`."
        )
    held, logits = [torch.empty(0, dtype=torch.long)], [torch.empty(0, evidence.targets.shape[1])]
    for rows, rest in parts:
        held.append(rows)
        logits.append(model.logits(evidence.embeddings[rows], model.fit_head(rest)).cpu())
    true = evidence.targets[rows := torch.cat(held)]
    return rows, true.numpy(), held_out_probabilities(torch.cat(logits), true, evidence.multi_label).numpy()


def _thinned(evidence: Evidence, shots: int, generator: torch.Generator) -> Evidence:
    kept = torch.zeros_like(evidence.is_example)
    for column in (*evidence.targets.T, ~evidence.targets.any(1)):
        rows = (evidence.is_example & column).nonzero().flatten()
        kept[rows[torch.randperm(len(rows), generator=generator)[:shots]]] = True
    return evidence.without(~kept)
