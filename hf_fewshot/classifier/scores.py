"""Set a classifier's labels beside the true ones."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

from .decisions import decide
from .labels import Label, LabelTypeError, as_labels, encode_labels, has_label_lists
from .validation import check_examples

if TYPE_CHECKING:
    from .estimator import FewShotClassifier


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


def compare(classifier: "FewShotClassifier", texts: Any, labels: Any) -> Outcome:
    texts, labels = check_examples(texts, labels)
    config, classes = classifier._fitted_model().config, classifier.classes_.tolist()
    if isinstance(labels[0], list) and not has_label_lists(config):
        raise LabelTypeError("labels[0] is a list, but the classifier was fitted on one label a text.")
    for index, target in enumerate(labels):
        if any(isinstance(label, str) != isinstance(classes[0], str) for label in as_labels(target)):
            raise LabelTypeError(f"labels[{index}] is {target!r}, but the classes are of type {config.label_type}.")
    unknown = sorted({label for target in labels for label in as_labels(target)} - set(classes))
    chosen, confidence = decide(classifier.predict_proba(texts), has_label_lists(config))
    true = encode_labels(labels, classes + unknown).numpy()
    return Outcome(classes + unknown, true, np.pad(chosen, [(0, 0), (0, len(unknown))]), confidence)


def card_scores(outcome: Outcome) -> dict[str, float]:
    present = np.flatnonzero((outcome.true | outcome.chosen).any(0))
    return {
        "accuracy": outcome.right.mean(),
        "f1": f1_score(outcome.true, outcome.chosen, labels=present, average="macro"),
    }
