"""Why a text got its label: the examples that are most like it, and the class that came second."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import unit_rows
from ..core.fitting import EmbeddedExamples
from ..core.heads.fitted import FittedHead
from ..core.labelling import Chunk, DecisionRule
from ..core.labels import Label, Target
from ..core.texts import Text

_PART_SIZE = 64  # texts that are compared with all the examples at once


class Neighbor(NamedTuple):
    """An example, and how like the text it is."""

    text: Text
    label: Target
    similarity: float  # a cosine, where 0 is as alike as two examples are on average


class Explanation(NamedTuple):
    """A text's label, the class that came second, and the nearest examples."""

    label: Target
    confidence: float
    runner_up: Label | None
    runner_up_probability: float | None
    nearest: list[Neighbor]


class Explainer:
    """Explains a chunk of texts at a time, each by its `count` nearest examples."""

    def __init__(self, embedded: EmbeddedExamples, head: FittedHead, count: int) -> None:
        evidence = embedded.evidence
        self.examples, self.head = embedded.training_set, head
        self.count = min(count, len(self.examples.texts))
        self.center = evidence.embeddings.mean(0)
        self.directions = self._directions(evidence.embeddings[evidence.is_example])
        self.places = embedded.places[evidence.is_example]

    def __call__(self, chunk: Chunk) -> list[Explanation]:
        labels, confidence, *_ = DecisionRule(self.head).decide(*chunk)
        others = np.where(self.head.choose(chunk.probabilities)[0], -1, chunk.probabilities)
        parts = np.split(self._directions(chunk.embeddings), range(_PART_SIZE, len(others), _PART_SIZE))
        similarities = (row for part in parts for row in part @ self.directions.T)
        rows = zip(labels.tolist(), confidence.tolist(), map(self._runner_up, others), similarities, strict=True)
        return [Explanation(label, sure, *second, self._nearest(similar)) for label, sure, second, similar in rows]

    def _runner_up(self, probabilities: np.ndarray) -> tuple[Label | None, float | None]:
        """The likeliest class that was not chosen, if there is one. Those that were have -1."""
        best = int(probabilities.argmax())
        return (None, None) if probabilities[best] < 0 else (self.head.classes.item(best), probabilities.item(best))

    def _directions(self, embeddings: np.ndarray) -> np.ndarray:
        return unit_rows(self.head.arrays.weigh(embeddings - self.center))

    def _nearest(self, similarities: np.ndarray) -> list[Neighbor]:
        rows = sorted(np.argpartition(-similarities, self.count - 1)[: self.count], key=lambda row: -similarities[row])
        texts, labels = self.examples.texts, self.examples.labels
        return [Neighbor(texts[self.places[row]], labels[self.places[row]], float(similarities[row])) for row in rows]
