"""What a pushed classifier's `handler.py` runs on Hugging Face Inference Endpoints."""

from collections.abc import Mapping
from typing import Any

from ..runtime.labelling import ranked
from .estimator import FewShotClassifier
from .validation import check_count, row_text


class EndpointHandler:
    """Takes and gives what the service does for any text classifier."""

    def __init__(self, path: str) -> None:
        self.classifier = FewShotClassifier.from_pretrained(path)

    def __call__(self, data: Mapping[str, Any]) -> Any:
        """`inputs` is a text, a dict with `text` and `text_pair`, or a list of either. `top_k` is a parameter."""
        if (inputs := data.get("inputs")) is None:
            raise ValueError("The request needs `inputs`: a text, or a list of texts.")
        top_k = (data.get("parameters") or {}).get("top_k")
        count = None if top_k is None else check_count(top_k, "top_k", 1)
        probabilities = self.classifier.predict_proba(
            list(map(row_text, inputs if isinstance(inputs, list) else [inputs]))
        )
        rows = [row[:count] for row in ranked(self.classifier.classes_, probabilities)]
        return rows if isinstance(inputs, list) else rows[0]
