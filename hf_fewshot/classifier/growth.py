"""Add examples or classes to a fitted classifier."""

from typing import TYPE_CHECKING, Any, TypeVar

from .inference import check_pairs
from .labels import as_labels
from .learning import Lesson
from .validation import check_classes, check_descriptions, check_examples

if TYPE_CHECKING:
    from .estimator import FewShotClassifier

Classifier = TypeVar("Classifier", bound="FewShotClassifier")


def partial_fit(self: Classifier, texts: Any = (), labels: Any = None, classes: Any = None) -> Classifier:
    """Add examples, classes or both, given as they are to `fit`. The result is that of a `fit` on everything."""
    if not hasattr(self, "model_"):
        return self.fit(texts, labels, classes)
    old, (more, descriptions) = self._lesson("partial_fit"), check_classes(classes)
    texts, labels = check_examples(texts, labels, may_be_empty=bool(more))
    check_pairs(old.pairs, texts)
    labels = [*old.labels, *labels]
    if any(isinstance(target, list) for target in labels):
        labels = list(map(as_labels, labels))
    descriptions = {**check_descriptions(self.descriptions), **old.descriptions, **descriptions}
    lesson = Lesson(old.texts + texts, labels, old.classes + more, old.label_names and self.label_names, descriptions)
    return self._learn(lesson, self.model if self.tune_steps else self.model_)  # Tuning starts over.
