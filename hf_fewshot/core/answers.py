"""What a request to the server or to an Inference Endpoint may ask for, and its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .heads.fitted import FittedHead
from .labelling import DecisionRule
from .texts import Text, joined

Answer = list[dict[str, Any]]  # for one text: each `label` with its `score`, the highest first

OPTIONS = ("top_k", "min_confidence", "max_novelty", "raw_scores", "function_to_apply", "truncate")


@dataclass(frozen=True)
class Query:
    """A request's texts and options, for one classifier."""

    texts: Sequence[Text]
    rule: DecisionRule
    top_k: int | None
    raw_scores: bool

    @classmethod
    def of(cls, texts: Sequence[Text], head: FittedHead, body: Mapping[str, Any]) -> "Query":
        """Each option in the body is obeyed, or else it is a `ValueError`."""
        options = _options(body)
        top_k = options.get("top_k")
        if top_k is not None and (type(top_k) is not int or top_k < 1):
            raise ValueError("top_k must be a whole number from 1.")
        if options.get("truncate", True) is not True:
            raise ValueError("truncate can only be true: a long text is always cut at the classifier's max_length.")
        for name in ("min_confidence", "max_novelty"):
            limit = options.get(name, 0)
            if isinstance(limit, bool) or not isinstance(limit, int | float):
                raise ValueError(f"{name} must be a number from 0 to 1.")
        rule = DecisionRule(head, options.get("min_confidence"), options.get("max_novelty"))
        return cls(texts, rule, top_k, _wants_logits(options, head.multi_label))

    @property
    def present(self) -> list[Text]:
        """The texts to embed, which are those that are not blank."""
        return [text for text in self.texts if not _is_blank(text)]

    def answers(self, embeddings: np.ndarray) -> list[Answer]:
        """From the embeddings of the `present` texts. A text that is blank, or left for review, gets no label."""
        head = self.rule.head
        probabilities = head.probabilities(embeddings)
        doubts = self.rule.decide(probabilities, embeddings).doubts
        scores = head.logits(embeddings) if self.raw_scores else probabilities
        labels = list(map(str, head.classes.tolist()))
        ranked = ([] if doubt else _ranked(labels, row, self.top_k) for row, doubt in zip(scores, doubts, strict=True))
        return [[] if _is_blank(text) else next(ranked) for text in self.texts]


def _options(body: Mapping[str, Any]) -> dict[str, Any]:
    """They stand beside `inputs`, as in text-embeddings-inference, or in `parameters`, as on Inference Endpoints."""
    beside = {name: value for name, value in body.items() if name not in ("inputs", "parameters")}
    parameters = {} if body.get("parameters") is None else body["parameters"]
    if not isinstance(parameters, Mapping):
        raise ValueError('parameters must be an object, such as {"top_k": 3}.')
    options: dict[str, Any] = {}
    for name, value in (*beside.items(), *parameters.items()):
        if name not in OPTIONS:
            raise ValueError(f"{name[:30]!r} is not an option. There are: {', '.join(OPTIONS)}.")
        if value is not None and options.setdefault(name, value) != value:
            raise ValueError(f"{name} is given twice, with two values.")
    return options


def _wants_logits(options: Mapping[str, Any], multi_label: bool) -> bool:
    """`function_to_apply` is how transformers and `InferenceClient` ask."""
    usual = "sigmoid" if multi_label else "softmax"
    function = options.get("function_to_apply")
    raw_scores = options.get("raw_scores", function == "none")
    if function not in (None, usual, "none"):
        raise ValueError(f'For this classifier, function_to_apply must be "{usual}" or "none".')
    if not isinstance(raw_scores, bool):
        raise ValueError("raw_scores must be true or false.")
    if function and raw_scores != (function == "none"):
        raise ValueError("raw_scores and function_to_apply ask for different scores. Give only one of them.")
    return raw_scores


def _ranked(labels: list[str], scores: np.ndarray, top_k: int | None) -> Answer:
    order = (-scores).argsort(kind="stable")[:top_k]
    return [{"label": labels[column], "score": scores.item(column)} for column in order]


def _is_blank(text: Text) -> bool:
    return not joined(text).strip()
