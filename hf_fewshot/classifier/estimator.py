"""`FewShotClassifier`: texts and labels in, labels and probabilities out."""

import copy
import os
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..hub.checkpoint import Checkpoint
from ..hub.shipped import DEFAULT_MODEL
from ..modeling import FewShotModel, load_model
from ..modeling.devices import find_device
from ..modeling.io.loading import opened
from . import explanation, growth, novelty, saving, suggestion
from .backends import OnnxBackend, check_backend, torch_backend
from .decisions import Judge
from .examples import Examples, read_examples
from .inference import Batch, Labeller, fork_safe
from .labels import store_classes, stored_classes
from .learning import Lesson, learn_task
from .scores import compare
from .validation import check_classes, check_count, check_descriptions, check_examples, check_texts


class FewShotClassifier(ClassifierMixin, BaseEstimator):
    """Learns to label texts from a few examples of each class, with no training loop.

    Args:
        model: A shipped name, a Hub id or folder with a plain encoder or a checkpoint, or a loaded model, which is
            copied.
        label_names: Whether labels that are words count as evidence about their classes, beside the examples.
        descriptions: A sentence about each class, or some of them, by label. It counts in the same way.
        tune_steps: The steps in which the adapters go on to train on the examples. It is slower, and a little stronger.
        max_length: The tokens of each text that are read. By default, the model's own setting.
        device: Where to run. By default, on a GPU if there is one.
        backend: What `predict` runs on: "torch", "onnx" or "onnx-int8". The last two use ONNX Runtime on the CPU.
        progress: Whether to show progress bars on standard error.

    Attributes:
        classes_: The sorted labels.
        model_: The model, bound to the task: an ordinary sequence classifier, with its `tokenizer`.
        examples_: The (text, label) examples, or `None` if the classifier was saved without them.
    """

    _graphs: dict[str, OnnxBackend]

    def __init__(
        self,
        model: str | os.PathLike[str] | FewShotModel | None = None,
        *,
        label_names: bool = True,
        descriptions: Mapping[Any, str] | None = None,
        tune_steps: int = 0,
        max_length: int | None = None,
        device: str | torch.device | None = None,
        backend: str = "torch",
        progress: bool = False,
    ) -> None:
        self.model = model
        self.label_names = label_names
        self.descriptions = descriptions
        self.tune_steps = tune_steps
        self.max_length = max_length
        self.device = device
        self.backend = backend
        self.progress = progress

    def fit(self, texts: Any = (), labels: Any = None, classes: Any = None) -> Self:
        """Learn from texts or (text, pair) tuples and their labels, or from a `Dataset` with `text` and `label`.

        Lists of labels let a text have any number. `classes` may have no example: a list of labels, or a dict with a
        description of each.
        """
        more, descriptions = check_classes(classes)
        descriptions = check_descriptions(self.descriptions) | descriptions
        texts, labels = check_examples(texts, labels, may_be_empty=bool(more))
        return self._learn(Lesson(texts, labels, more, self.label_names, descriptions), self.model)

    partial_fit = growth.partial_fit
    explain = explanation.explain
    novelty = novelty.novelty
    suggest = suggestion.suggest
    save_pretrained = saving.save_pretrained
    push_to_hub = saving.push_to_hub

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(stored_classes(self.model_.config))

    def predict(
        self, texts: Any, *, min_confidence: float | None = None, max_novelty: float | None = None
    ) -> np.ndarray:
        """The likeliest label of each text, or `None` where its confidence or `novelty` is past the given limit."""
        judge = Judge(self._fitted_model(), min_confidence, max_novelty)
        if min_confidence is None and max_novelty is None and not judge.multi_label:
            return self._collect(texts, lambda batch: judge.labels(batch)[0], judge.classes[:0])
        return self._collect(texts, judge.sure_labels, np.empty(0, object))

    def predict_proba(self, texts: Any) -> np.ndarray:
        """The probabilities [texts, classes], with columns in the order of `classes_`."""
        none = np.empty((0, len(stored_classes(self._fitted_model().config))))
        return self._collect(texts, lambda batch: batch.probabilities, none)

    def score(self, texts: Any, labels: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on labelled texts, given as they are to `fit`. A list of labels is right if all of it is."""
        return float(np.average(compare(self, texts, labels).right, weights=sample_weight))

    @classmethod
    def from_pretrained(
        cls,
        model: str | os.PathLike[str],
        *,
        revision: str | None = None,
        subfolder: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        **params: Any,
    ) -> Self:
        """Load from a folder or the Hub: fitted, if it was saved fitted. `params` go to the constructor."""
        classifier = cls(model, **params)
        check_backend(classifier.backend)
        options: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        checkpoint = Checkpoint(model, revision, subfolder, **options)
        loaded = classifier._prepare(load_model(checkpoint))
        if revision or subfolder or any(options.values()):  # The name alone would not find it again for `fit`.
            classifier.model = loaded
        if not loaded.task:
            return classifier
        classifier._set_fitted(loaded, *read_examples(checkpoint.folder))
        if classifier.backend != "torch":
            graph = OnnxBackend.read(loaded, checkpoint, int8=classifier.backend == "onnx-int8")
            classifier._graphs = {classifier.backend: graph} if graph else {}
        return classifier

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _learn(self, lesson: Lesson, source: Any) -> Self:
        tune_steps = check_count(self.tune_steps, "tune_steps", 0)
        check_backend(self.backend)
        with torch.inference_mode(False), fork_safe():
            model = self._own_model(source)
            model.bind(learn_task(model, lesson, tune_steps, self.progress))
        store_classes(model.config, lesson.classes)
        model.config.update({"text_pairs": lesson.pairs, "label_names": bool(lesson.label_names)})
        used = {label: lesson.descriptions[label] for label in lesson.classes if label in lesson.descriptions}
        return self._set_fitted(model, list(zip(lesson.texts, lesson.labels, strict=True)), used)

    def _lesson(self, purpose: str) -> Lesson:
        """What it was fitted on."""
        config = self._fitted_model().config
        if self.examples_ is None:
            raise ValueError(
                f"{purpose} needs the examples, and this classifier was saved without them. "
                "Save it with include_examples=True, or --include-examples."
            )
        texts, labels = [text for text, _ in self.examples_], [label for _, label in self.examples_]
        return Lesson(texts, labels, self.classes_.tolist(), config.label_names, self._descriptions)

    def _fitted_model(self) -> FewShotModel:
        check_is_fitted(self)
        return self.model_

    def _collect(self, texts: Any, compute: Callable[[Batch], np.ndarray], like: np.ndarray) -> np.ndarray:
        """What `compute` gives for each text, in an array of the same kind as the empty one, `like`."""
        texts = check_texts(texts)
        result = np.empty((len(texts), *like.shape[1:]), like.dtype)
        with self._labeller().running(len(texts), self.progress) as labeller:
            for batch in labeller.batches(texts):
                result[batch.rows] = compute(batch)
        return result

    def _labeller(self) -> Labeller:
        return Labeller(self.model_, torch_backend(self.model_) if self.backend == "torch" else self._graph())

    def _graph(self) -> OnnxBackend:
        """It is made on first use, and again if the model has changed."""
        check_backend(self.backend)
        if (graph := self._graphs.get(self.backend)) is None or not graph.is_of(self.model_):
            with fork_safe():
                graph = OnnxBackend(self.model_, int8=self.backend == "onnx-int8")
            self._graphs = {self.backend: graph}
        return graph

    def _set_fitted(self, model: FewShotModel, examples: Examples | None, descriptions: dict[Any, str]) -> Self:
        self.model_, self.examples_, self._descriptions = model, examples, descriptions
        self._graphs = {}
        return self

    def _own_model(self, source: Any) -> FewShotModel:
        """A model that nobody else holds, so that binding a task to it changes no other object."""
        if isinstance(source, FewShotModel):
            return self._prepare(copy.deepcopy(source))
        if not isinstance(source, str | os.PathLike | None):
            raise TypeError(f"model must be a Hub id, a folder or an hf-fewshot model, not {type(source).__name__}.")
        with opened(DEFAULT_MODEL if source is None else source, {}) as checkpoint:
            return self._prepare(load_model(checkpoint))

    def _prepare(self, model: Any) -> FewShotModel:
        if model.tokenizer is None:
            raise ValueError("The model has no tokenizer. Save one in its folder, or set its `tokenizer` attribute.")
        model.set_max_length(model.config.max_length if self.max_length is None else self.max_length)
        return model.to(find_device(self.device)).eval()
