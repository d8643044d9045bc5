"""The model that the page learns with. It is loaded once, and all files and visitors share it."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch

from ..classifier import FewShotClassifier
from ..classifier.examples import TrainingSet
from ..classifier.fitted import Fitted
from ..classifier.fitting import learn_task
from ..classifier.inference import Embedder
from ..classifier.readability import default_model
from ..classifier.sharing import shared_view
from ..hub.shipped import DEFAULT_MODEL
from ..notes import advising
from ..runtime.store import EmbeddingStore

Learn = Callable[[list[Any], list[Any]], FewShotClassifier]  # from texts and labels


class Learner:
    """It has the model and the settings of the classifiers that `learn` gives."""

    def __init__(self, learn: Learn, by_language: bool = False) -> None:
        with advising({}, "unknown tokens", "unused descriptions"):
            first = learn(["one", "two"], [1, 2])
        self.model, self._by_language, self._other = first.fitted_.model, by_language, cache(Learner.load)
        # With such a model, each fit changes every text's embedding.
        self.adapts_encoder = bool(first.tune_steps) or not self.model.embeds_without_task
        self._settings = first.get_params(deep=False) | {"progress": False}
        if not first.tune_steps:
            self._settings |= {"model": self.model, "prefix": None, "dtype": None}

    @classmethod
    def load(cls, model: str | os.PathLike[str] | None) -> "Learner":
        return cls(FewShotClassifier(model or DEFAULT_MODEL).fit, by_language=not model)

    def __call__(self, texts: list[Any], labels: list[Any]) -> FewShotClassifier:
        return self.for_texts(texts).unfitted(None).fit(texts, labels)

    def for_texts(self, texts: list[Any]) -> "Learner":
        """The one for their language, unless a model was named."""
        return self._other(name) if self._by_language and (name := default_model(texts)) != DEFAULT_MODEL else self

    def embedder(self, store: EmbeddingStore | None) -> Embedder:
        """For single texts and pairs alike."""
        embedder = Embedder(self.model, self._settings["backend"], store)
        embedder.pairs = None
        return embedder

    def unfitted(self, class_prior: str | None) -> FewShotClassifier:
        return FewShotClassifier(**self._settings | {"class_prior": class_prior})

    def fit_embedded(
        self,
        texts: list[Any],
        labels: list[Any],
        class_prior: str | None,
        embeddings: np.ndarray,
        unlabelled: np.ndarray,
        embedder: Embedder,
    ) -> FewShotClassifier:
        """What `fit` gives, from the texts' `embeddings` and those of `unlabelled` ones. `embedder` reads the names."""
        classifier, view = self.unfitted(class_prior), shared_view(self.model, None, self.model.device, is_ours=False)
        examples = TrainingSet(
            texts, labels, [], classifier.label_names, classifier.descriptions or {}, None, class_prior
        )
        names = list(filter(None, examples.names))
        known = dict(zip([*names, *texts], torch.from_numpy(np.r_[embedder.embed(names), embeddings]), strict=True))
        pile = torch.from_numpy(unlabelled).to(view.device)
        classifier.fitted_ = Fitted.of(view, *learn_task(view, examples, known=known, unlabelled=pile))
        return classifier
