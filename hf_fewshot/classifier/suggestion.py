"""Which texts to label next."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..modeling.encoder.tokens import Text
from .inference import Batch
from .labels import has_label_lists
from .validation import check_count, check_texts

if TYPE_CHECKING:
    from .estimator import FewShotClassifier


def suggest(self: "FewShotClassifier", texts: Any, count: int = 10) -> np.ndarray:
    """The positions of the `count` texts with the closest calls, the closest first.

    Blank texts, repeats and the examples' own texts are passed over.
    """
    count, texts = check_count(count, "count", 1), check_texts(texts)
    margins = partial(_margins, multi_label=has_label_lists(self._fitted_model().config))
    seen, fresh = {"", *(_key(text) for text, _ in self.examples_ or ())}, []
    for position, key in enumerate(map(_key, texts)):
        if key not in seen:
            seen.add(key)
            fresh.append(position)
    order = self._collect([texts[position] for position in fresh], margins, np.empty(0)).argsort(kind="stable")
    return np.array(fresh, dtype=int)[order[:count]]


def _margins(batch: Batch, multi_label: bool) -> np.ndarray:
    if multi_label:
        return np.abs(2 * batch.probabilities - 1).min(1)
    second, first = np.partition(batch.probabilities, -2)[:, -2:].T
    return first - second


def _key(text: Text) -> str:
    return " ".join((text if isinstance(text, str) else " \0 ".join(text)).casefold().split())
