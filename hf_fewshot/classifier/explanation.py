"""Why a text got its label: the examples that are most like it, and the class that came second."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..modeling.encoder.tokens import Text
from .decisions import Judge
from .inference import Batch, fork_safe
from .labels import Label, Target
from .learning import study_again
from .validation import check_count

if TYPE_CHECKING:
    from .estimator import FewShotClassifier


class Neighbor(NamedTuple):
    text: Text
    label: Target
    similarity: float  # a cosine, where 0 is as alike as two examples are on average


class Explanation(NamedTuple):
    label: Target
    confidence: float
    runner_up: Label | None
    runner_up_probability: float | None
    nearest: list[Neighbor]


def explain(self: "FewShotClassifier", texts: Any, count: int = 3) -> list[Explanation]:
    """For each text its label, the runner-up, and the `count` nearest examples of any class."""
    return self._collect(texts, Explainer(self, check_count(count, "count", 1)), np.empty(0, object)).tolist()


class Explainer:
    """It embeds the examples once, and is then called with batches."""

    def __init__(self, classifier: "FewShotClassifier", count: int) -> None:
        self.lesson, self.judge = classifier._lesson("explain"), Judge(classifier.model_)
        with fork_safe():
            study = study_again(classifier.model_, self.lesson)
            self.emphasis, self.center = (study.model.task or {}).get("emphasis", 1), study.embeddings.mean(0)
            self.examples = self._directions(study.embeddings[study.examples])
        self.places, self.count = study.support.places[study.examples].tolist(), min(count, len(self.lesson.texts))

    def __call__(self, batch: Batch) -> np.ndarray:
        similarities, rows = (self._directions(batch.embeddings) @ self.examples.T).topk(self.count)
        nearest = [list(map(self._neighbor, *own)) for own in zip(rows.tolist(), similarities.tolist(), strict=True)]
        parts = (part.tolist() for part in (*self.judge.labels(batch), *self.judge.runners_up(batch)))
        return np.fromiter(map(Explanation, *parts, nearest), object, len(nearest))

    @torch.no_grad()
    def _directions(self, embeddings: Tensor) -> Tensor:
        return normalize((embeddings.to(self.center) - self.center) * self.emphasis)

    def _neighbor(self, row: int, similarity: float) -> Neighbor:
        return Neighbor(self.lesson.texts[self.places[row]], self.lesson.labels[self.places[row]], similarity)
