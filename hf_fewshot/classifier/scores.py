"""Set a classifier's labels beside the true ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

from ..modeling import FewShotConfig
from ..runtime.decisions import choose
from .labels import Label, LabelTypeError, as_labels, encode_labels, has_label_lists, stored_classes
from .validation import check_examples


class Outcome(NamedTuple):
    classes: list[Label]  # the classifier's, and then any that only the true labels have
    true: np.ndarray  # [texts, classes] of bool
    chosen: np.ndarray  # the same
    confidence: np.ndarray  # [texts]

    @property
    def right(self) -> np.ndarray:
        return (self.true == self.chosen).all(1)

    def mistakes(self) -> np.ndarray:
        """[classes, classes]: how often the row's class was missed and the column's was wrongly given."""
        missed, wrong = csr_array(self.true & ~self.chosen, dtype=int), csr_array(self.chosen & ~self.true, dtype=int)
        return (missed.T @ wrong).toarray()

    def scores(self) -> dict[str, float]:
        present = np.flatnonzero((self.true | self.chosen).any(0))
        return {"accuracy": self.right.mean(), "f1": f1_score(self.true, self.chosen, labels=present, average="macro")}


def compare(config: FewShotConfig, predict_proba: Callable[[Any], np.ndarray], texts: Any, labels: Any) -> Outcome:
    texts, labels = check_examples(texts, labels)
    classes = sorted(stored_classes(config).tolist())
    if isinstance(labels[0], list) and not has_label_lists(config):
        raise LabelTypeError("labels[0] is a list, but the classifier was fitted on one label a text.")
    for index, target in enumerate(labels):
        if any(isinstance(label, str) != isinstance(classes[0], str) for label in as_labels(target)):
            raise LabelTypeError(f"labels[{index}] is {target!r}, but the classes are of type {config.label_type}.")
    unknown = sorted({label for target in labels for label in as_labels(target)} - set(classes))
    chosen, confidence = choose(predict_proba(texts), has_label_lists(config))
    true = encode_labels(labels, classes + unknown).numpy()
    return Outcome(classes + unknown, true, np.pad(chosen, [(0, 0), (0, len(unknown))]), confidence)
