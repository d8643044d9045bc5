"""Fit a classifier to a table's examples, for `classify` and `fit`."""

from typing import TYPE_CHECKING, Any

from ..data.descriptions import read_descriptions
from ..data.extraction import Examples

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier


def learn(examples: Examples, model: str | None, descriptions: str | None, **params: Any) -> "FewShotClassifier":
    """`descriptions` is a file, and `params` are the classifier's."""
    described = read_descriptions(descriptions, examples.labels) if descriptions else None

    from ..classifier import FewShotClassifier

    return FewShotClassifier(model, descriptions=described, progress=True, **params).fit(*examples)
