"""Examples that look mislabelled, or that repeat under two labels."""

from typing import NamedTuple

import numpy as np

from ..core.examples import TrainingSet
from ..core.labels import Target, as_labels
from ..core.texts import Text
from ..tables.labels import spelling_key
from .crossvalidation import HeldOut

_ODDS = 3  # how many times likelier another label must be than the given one


class Suspect(NamedTuple):
    """An example that the others would give another label."""

    position: int  # among the examples
    text: Text
    label: Target
    suggestion: Target
    confidence: float  # in the suggestion


class Repeat(NamedTuple):
    """A text that is an example under several labels."""

    positions: list[int]
    text: Text
    labels: list[Target]  # at those positions


def find_suspects(found: HeldOut) -> list[Suspect]:
    """The likeliest first."""
    examples, chosen, confidence = found.examples, found.outcome.chosen.tolil().rows, found.outcome.confidence
    odds, suspects = confidence / found.likelihoods.clip(min=1e-30), []
    for row in np.argsort(-odds, kind="stable")[: (odds > _ODDS).sum()]:
        place, labels = found.places.item(row), [examples.classes[column] for column in chosen[row]]
        suggestion = labels if examples.multi_label else labels[0]
        suspects.append(Suspect(place, examples.texts[place], examples.labels[place], suggestion, confidence.item(row)))
    return suspects


def find_repeats(examples: TrainingSet) -> list[Repeat]:
    """Texts are the same if they differ only in case, spacing and a closing full stop."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for position, text in enumerate(examples.texts):
        groups.setdefault(tuple(map(spelling_key, [text] if isinstance(text, str) else text)), []).append(position)
    repeats = [Repeat(own, examples.texts[own[0]], [examples.labels[row] for row in own]) for own in groups.values()]
    return [repeat for repeat in repeats if len({tuple(as_labels(target)) for target in repeat.labels}) > 1]
