"""Set a classifier's labels beside the true ones."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ..core.heads.fitted import FittedHead
from ..core.heads.membership import Membership
from ..core.labelling import Labeller
from ..core.labels import Label, LabelTypeError, as_labels, encode_labels
from .validation import check_examples


class Outcome(NamedTuple):
    classes: list[Label]  # the classifier's, and then any that only the true labels have
    true: csr_array  # [texts, classes] of 0 and 1
    chosen: csr_array  # the same
    confidence: np.ndarray  # [texts]

    @classmethod
    def of(cls, classes: Sequence[Label], true: Membership, parts: Iterable[np.ndarray], head: FittedHead) -> "Outcome":
        """From the probabilities, of which only one part is held at a time."""
        chosen, confidence = [], []
        for probabilities in parts:
            own, sure = head.choose(probabilities)
            chosen.append(csr_array((np.ones(own.sum(), int), own.nonzero()), (len(own), len(classes))))
            confidence.append(sure)
        ones = csr_array((np.ones(len(true.texts), int), (true.texts, true.classes)), true.shape)
        return cls(list(classes), ones, vstack(chosen, "csr"), np.concatenate(confidence))

    @property
    def hits(self) -> csr_array:
        return self.true.multiply(self.chosen)

    @property
    def right(self) -> np.ndarray:
        return (self.true != self.chosen).sum(1) == 0

    def scores(self) -> dict[str, float]:
        mentions = (self.true + self.chosen).sum(0)  # A class that is neither true nor chosen has no F1.
        f1 = 2 * self.hits.sum(0)[mentions > 0] / mentions[mentions > 0]
        return {"accuracy": self.right.mean(), "f1": f1.mean() if len(f1) else 0.0}


def compare(labeller: Labeller, texts: Any, labels: Any, progress: bool) -> Outcome:
    embedder, head = labeller
    classes = head.classes.tolist()
    texts, labels = check_examples(texts, labels, by_name=isinstance(classes[0], str), pairs=embedder.pairs)
    if isinstance(labels[0], list) and not head.multi_label:
        raise LabelTypeError("labels[0] is a list, but the classifier was fitted on one label a text.")
    for index, target in enumerate(labels):
        if any(isinstance(label, str) != isinstance(classes[0], str) for label in as_labels(target)):
            raise LabelTypeError(
                f"labels[{index}] is {target!r}, but the classes are of type {type(classes[0]).__name__}."
            )
    classes += sorted({label for target in labels for label in as_labels(target)} - set(classes))
    with embedder.running(len(texts), progress):
        parts = map(head.probabilities, embedder.chunks(texts))
        return Outcome.of(classes, encode_labels(labels, classes), parts, head)
