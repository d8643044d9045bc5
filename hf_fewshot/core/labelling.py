"""From texts to probabilities, a chunk at a time, and from those to labels and what is left for review."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .embedding import Embedder
from .heads.fitted import FittedHead
from .inputs import check_texts


class Chunk(NamedTuple):
    """Some of the texts, in their order."""

    probabilities: np.ndarray  # [texts, sorted classes]
    embeddings: np.ndarray  # [texts, embedding size]


class Decisions(NamedTuple):
    """Each array has an entry for each text."""

    labels: np.ndarray  # a label, or a list of them
    confidence: np.ndarray
    novelty: np.ndarray | None  # if there is a limit on it
    doubts: np.ndarray  # why the text needs review: "unknown", "doubtful", or "" if it does not


@dataclass(frozen=True)
class DecisionRule:
    head: FittedHead
    min_confidence: float | None = None
    max_novelty: float | None = None

    def __post_init__(self) -> None:
        for name, limit in (("min_confidence", self.min_confidence), ("max_novelty", self.max_novelty)):
            if limit is not None and not (isinstance(limit, Real) and 0 <= limit <= 1):
                raise ValueError(f"{name} must be a number from 0 to 1, not {limit!r}.")
        if self.max_novelty is not None:
            self.head.usual_distance()  # If there is none, that shows before any text is embedded.

    def decide(self, probabilities: np.ndarray, embeddings: np.ndarray) -> Decisions:
        classes = self.head.classes
        chosen, confidence = self.head.choose(probabilities)
        if self.head.multi_label:
            labels = np.fromiter((classes[row].tolist() for row in chosen), object, len(chosen))
        else:
            labels = classes[chosen.argmax(1)]
        doubts = np.where(confidence < (self.min_confidence or 0), "doubtful", "")
        if self.max_novelty is None:
            return Decisions(labels, confidence, None, doubts)
        novelty = self.head.novelties(embeddings)
        return Decisions(labels, confidence, novelty, np.where(novelty > self.max_novelty, "unknown", doubts))

    def predict(self, probabilities: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """The labels, with `None` for a text that is left for review."""
        labels, *_, doubts = self.decide(probabilities, embeddings)
        if self.min_confidence is None and self.max_novelty is None:
            return labels
        return np.where(doubts == "", labels, None)  # type: ignore[call-overload]


class Labeller(NamedTuple):
    """Texts go through the embedder, and then through the head."""

    embedder: Embedder
    head: FittedHead

    def collect(self, texts: Any, compute: Callable[[Chunk], np.ndarray], show_progress: bool) -> np.ndarray:
        """What `compute` gives for each of a caller's texts."""
        texts = check_texts(texts, pairs=self.embedder.pairs)
        with self.embedder.running(len(texts), show_progress):
            chunks = (Chunk(self.head.probabilities(part), part) for part in self.embedder.chunks(texts))
            return np.concatenate(list(map(compute, chunks)))
