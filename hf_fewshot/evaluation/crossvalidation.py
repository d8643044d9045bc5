"""What a classifier makes of each example when it has learned from the others."""

from collections.abc import Iterator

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
_PART_SIZE = 256


def held_out(model: FewShotModel, examples: EmbeddedExamples) -> tuple[Outcome, np.ndarray, np.ndarray] | None:
    """The outcome for the examples that can be left out, their places, and the probability of each one's own label."""
    evidence, likelihoods = examples.evidence, list[np.ndarray]()
    if not (parts := list(folds(evidence, examples.folds, _MOST_ROWS))):
        return None

    def probabilities() -> Iterator[np.ndarray]:
        for true, own in _cross_validate(model, evidence, parts):
            likelihoods.append(np.where(true, own, 1 - own if evidence.multi_label else 1).prod(1))
            yield own

    rows = torch.cat([held for held, _ in parts])
    outcome = Outcome.of(
        examples.training_set.classes, evidence.members.select(rows), probabilities(), evidence.multi_label
    )
    return outcome, examples.places[rows].numpy(), np.concatenate(likelihoods)


def learning_curve(model: FewShotModel, examples: EmbeddedExamples) -> dict[int, float]:
    """The cross-validated accuracy with at most 1, 2, 4 and so on examples a class, up to all that a fold has."""
    evidence, parts = examples.evidence, list(folds(examples.evidence, examples.folds, _CURVE_ROWS))
    most = max((int(rest.members.where(rest.is_example).sizes().max()) for _, rest in parts), default=0)
    curve, generator = {}, torch.Generator().manual_seed(0)
    for shots in sorted({min(2**power, most) for power in range(most.bit_length() + 1)} - {0}):
        results = _cross_validate(model, evidence, [(held, _thinned(rest, shots, generator)) for held, rest in parts])
        right = [(choose(own, evidence.multi_label)[0] == true).all(1) for true, own in results]
        curve[shots] = float(np.concatenate(right).mean())
    return curve


@torch.no_grad()
def _cross_validate(
    model: FewShotModel, evidence: Evidence, parts: list[tuple[Tensor, Evidence]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The targets and probabilities [rows, classes] of what the folds hold out, a few rows at a time."""
    if model.trains_on_examples:
        raise ValueError(
            f"{type(model).__name__} trains on all its examples, so none can be held out to check it. "
            "Measure it with `score`, or with `hf-fewshot benchmark`."
        )

    def logits() -> Iterator[tuple[Tensor, Tensor]]:
        for held, rest in parts:
            head = model.fit_head(rest)
            for rows in held.split(_PART_SIZE):
                yield model.logits(evidence.embeddings[rows], head).cpu(), evidence.members.select(rows).matrix()

    for probabilities, true in held_out_probabilities(logits(), evidence.multi_label, evidence.log_prior):
        yield true.numpy(), probabilities.numpy()


def _thinned(evidence: Evidence, shots: int, generator: torch.Generator) -> Evidence:
    groups: list[list[int]] = [[] for _ in range(evidence.members.shape[1] + 1)]  # The last has no class.
    for row, (classes, is_example) in enumerate(
        zip(evidence.members.lists(), evidence.is_example.tolist(), strict=True)
    ):
        for own in (classes or [-1]) if is_example else ():
            groups[own].append(row)
    kept = torch.zeros_like(evidence.is_example)
    for rows in groups:
        kept[torch.tensor(rows, dtype=torch.long)[torch.randperm(len(rows), generator=generator)[:shots]]] = True
    return evidence.without(~kept)
