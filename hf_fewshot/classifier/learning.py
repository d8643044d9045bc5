"""A classifier's parameters, and how it learns a task."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from typing_extensions import Self

from ..core.classifier import Classifier
from ..core.embedding import Embedder, check_pairs
from ..core.encoder import ModelEncoder
from ..core.examples import Examples, TrainingSet
from ..core.fitting import Unlabelled
from ..core.inputs import check_texts
from ..core.labelling import Labeller
from ..core.store import EmbeddingStore, find_store
from ..core.texts import UNLABELLED_SAMPLE, Text, steady_sample
from .predictor import Predicting
from .source import ModelSource, check_backend, on_backend
from .validation import check_classes, check_count, check_descriptions, check_examples, either, example_weights

if TYPE_CHECKING:
    import torch

    from ..modeling import FewShotModel


class Learning(Predicting):
    """It holds a `Classifier`, which each fit replaces. `FewShotClassifier` describes the parameters."""

    _classifier: Classifier | None = None
    _held: "FewShotModel | None" = None  # the `model_`, once the user has it

    def __init__(
        self,
        model: "str | os.PathLike[str] | FewShotModel | ModelEncoder | None" = None,
        *,
        label_names: bool = True,
        descriptions: Mapping[Any, str] | None = None,
        class_prior: str | Mapping[Any, float] | None = None,
        tune_steps: int = 0,
        max_length: int | None = None,
        windows: int | None = None,
        prefix: str | None = None,
        clean_mail: bool | None = None,
        device: "str | torch.device | None" = None,
        dtype: "str | torch.dtype | None" = None,
        backend: str = "auto",
        keep_embeddings: bool | str | os.PathLike[str] | EmbeddingStore = False,
        progress: bool = False,
    ) -> None:
        self.model = model
        self.label_names = label_names
        self.descriptions = descriptions
        self.class_prior = class_prior
        self.tune_steps = tune_steps
        self.max_length = max_length
        self.windows = windows
        self.prefix = prefix
        self.clean_mail = clean_mail
        self.device = device
        self.dtype = dtype
        self.backend = backend
        self.keep_embeddings = keep_embeddings
        self.progress = progress

    def fit(
        self,
        texts: Any = (),
        labels: Any = None,
        classes: Any = None,
        *,
        unlabelled: Any = None,
        sample_weight: Any = None,
        X: Any = None,
        y: Any = None,
    ) -> Self:
        """Learn a task from examples, and forget any earlier one.

        Args:
            texts: Strings or (text, pair) tuples; or a `Dataset` with `text` and `label`, which stands for both.
            labels: A label for each text. Lists of labels, or a matrix of 0 and 1, let a text have any number.
            classes: Classes that need no example: a list of labels, or a dict with a description of each.
            unlabelled: The texts that are to be labelled, or others like them. Up to 512 are read, and none is saved.
            sample_weight: For how many examples each one counts.
            X: scikit-learn's name for `texts`.
            y: scikit-learn's name for `labels`.
        """
        examples = self._training_set(texts if X is None else X, either(labels, y), classes, sample_weight)
        return self._learn(examples, unlabelled, self._source().cleans_mail())

    def partial_fit(
        self,
        texts: Any = (),
        labels: Any = None,
        classes: Any = None,
        *,
        unlabelled: Any = None,
        sample_weight: Any = None,
        X: Any = None,
        y: Any = None,
    ) -> Self:
        """Add examples, classes or both, given as they are to `fit`.

        The result is that of a `fit` on everything. Only the new texts are embedded, unless the task adapts the
        encoder, as it does with Grad2Task and with `tune_steps`. Then, or after loading, give `unlabelled` again.
        """
        texts, labels = texts if X is None else X, either(labels, y)
        if not self.__sklearn_is_fitted__():
            return self.fit(texts, labels, classes, unlabelled=unlabelled, sample_weight=sample_weight)
        fitted = self.fitted_
        old = fitted.training_set("partial_fit")
        more, descriptions = check_classes(classes)
        may_be_empty = bool(more) or unlabelled is not None
        texts, labels = check_examples(texts, labels, may_be_empty, isinstance(old.classes[0], str), old.pairs)
        check_pairs(old.pairs, texts)
        examples = TrainingSet(
            texts=old.texts + texts,
            labels=old.labels + labels,
            classes=old.classes + more,
            label_names=old.label_names and self.label_names,
            descriptions={**check_descriptions(self.descriptions), **old.descriptions, **descriptions},
            weights=old.weights + example_weights(sample_weight, labels, old.classes + more),
            prior=old.prior if self.class_prior is None else self.class_prior,
        )
        earlier = None if self.tune_steps else fitted  # Tuning starts over.
        return self._learn(examples, unlabelled, self._source().cleans_mail(fitted.settings.clean_mail), earlier)

    def fit_embedded(
        self,
        embedder: Embedder,
        texts: list[Text],
        labels: list[Any],
        classes: Any,
        embeddings: np.ndarray,
        unlabelled: np.ndarray,
    ) -> Self:
        """For the package's own use: `fit`, from embeddings that no task changes. The `embedder` reads the names."""
        examples, encoder = self._training_set(texts, labels, classes, None), self._source().load()
        embedder.remember(texts, embeddings)
        self._classifier, self._held = Classifier.fit(encoder, embedder, examples, unlabelled), None
        return self

    @property
    def fitted_(self) -> Classifier:
        """For the package's own use: the encoder, the head and the examples. A model with a task needs no fit."""
        self._check_fitted()
        if self._held is not None:
            from ..modeling.classifiers import held_classifier

            self._classifier = held_classifier(self._held, self._classifier)
        if self._classifier is None:
            self._classifier = self._source()._replace(prefix=None, dtype=None).given()
        return self._classifier

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, in their own type."""
        return np.sort(self.fitted_.settings.classes)

    @property
    def examples_(self) -> Examples | None:
        """The (text, label) examples, or `None` if the classifier was saved without them."""
        return self.fitted_.examples

    @examples_.setter
    def examples_(self, examples: Examples | None) -> None:
        self._classifier = replace(self.fitted_, examples=examples, weights=None, embedded=None, recent={})

    @property
    def model_(self) -> "FewShotModel":
        """The model, bound to the task: an ordinary sequence classifier, with its `tokenizer`.

        The first use builds it, with its own copy of the weights. Fine-tuning it changes this classifier and no other.
        """
        if self._held is None:
            fitted = self.fitted_

            from ..modeling.classifiers import own_model

            self._held = own_model(fitted)
            self.fitted_.embedded = fitted.embedded
        return self._held

    @model_.setter
    def model_(self, model: "FewShotModel") -> None:
        from ..modeling.classifiers import held_classifier

        self._classifier, self._held = held_classifier(model, self._classifier), model

    def encoder(self, *texts: Sequence[Text]) -> ModelEncoder:
        """For the package's own use. Without a fit, these groups of texts may choose the model."""
        return self.fitted_.encoder if self.__sklearn_is_fitted__() else self._source().load(*texts)

    def embedder(self, *texts: Sequence[Text]) -> Embedder:
        """For the package's own use: that encoder at work, on texts and pairs alike."""
        return self._embedder_of(self.encoder(*texts))

    def labeller(self) -> Labeller:
        """For the package's own use."""
        fitted = self.fitted_
        embedder = self._embedder_of(fitted.encoder)
        embedder.pairs = fitted.settings.text_pairs
        return Labeller(embedder, fitted.head)

    def set_params(self, **params: Any) -> Self:
        vars(self).update(params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        is_bound = not isinstance(self.model, ModelEncoder) and getattr(self.model, "task", None) is not None
        return self._classifier is not None or is_bound

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise AttributeError("This classifier is not fitted yet.")

    def _training_set(self, texts: Any, labels: Any, classes: Any, sample_weight: Any) -> TrainingSet:
        more, descriptions = check_classes(classes)
        descriptions = check_descriptions(self.descriptions) | descriptions
        texts, labels = check_examples(texts, labels, bool(more or descriptions))
        weights = example_weights(sample_weight, labels, more)
        listed = more if texts or more else list(descriptions)
        return TrainingSet(texts, labels, listed, self.label_names, descriptions, weights, self.class_prior)

    def _learn(
        self, examples: TrainingSet, unlabelled: Any, clean_mail: bool, earlier: Classifier | None = None
    ) -> Self:
        """Fit a head, on the encoder of an `earlier` fit or else on the one that the parameters name."""
        tune_steps = check_count(self.tune_steps, "tune_steps", 0)
        check_backend(self.backend)
        given = () if unlabelled is None else check_texts(unlabelled, "unlabelled", examples.pairs)
        sample = steady_sample(given, UNLABELLED_SAMPLE)
        check_pairs(examples.pairs, sample)

        source = self._source()
        encoder = source.adopt(earlier.encoder) if earlier else source.load(examples.texts or examples.names, sample)
        exact = on_backend(encoder, "torch" if self.backend == "torch" else "auto")  # A head is never fitted on int8.
        embedder = Embedder(exact, store=find_store(self.keep_embeddings), clean_mail=clean_mail)

        pile: Unlabelled = sample
        reads_alike = earlier and earlier.settings.clean_mail == clean_mail and not encoder.adapts
        if earlier and earlier.embedded and reads_alike and encoder.key == earlier.encoder.key:
            evidence = earlier.embedded.evidence
            embedder.remember(earlier.embedded.texts, evidence.embeddings[evidence.is_example])
            if unlabelled is None and evidence.unlabelled is not None:
                pile = evidence.unlabelled
        self._classifier = Classifier.fit(exact, embedder, examples, pile, tune_steps, self.progress)
        self._held = None
        return self

    def _source(self) -> ModelSource:
        return ModelSource(*(getattr(self, name) for name in ModelSource._fields))

    def _embedder_of(self, encoder: ModelEncoder) -> Embedder:
        """On the chosen back end, and with what a fit has embedded."""
        fitted, store = self._classifier, find_store(self.keep_embeddings)
        if fitted is None:
            return Embedder(on_backend(encoder, self.backend), store=store, clean_mail=self._source().cleans_mail())
        check_backend(self.backend)
        if self.backend not in fitted.backends:
            fitted.backends[self.backend] = on_backend(encoder, self.backend)
        embedder = Embedder(fitted.backends[self.backend], store=store, clean_mail=fitted.settings.clean_mail)
        if self.backend in ("auto", "torch"):
            embedder.recent |= fitted.recent
        return embedder
