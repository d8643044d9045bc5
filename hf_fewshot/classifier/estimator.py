"""`FewShotClassifier`: texts and labels in, labels and probabilities out."""

import copy
import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from huggingface_hub import CommitInfo
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import f1_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..hub.card import measured
from ..hub.checkpoint import Checkpoint
from ..hub.filenames import REPLACEABLE_FILES
from ..hub.shipped import DEFAULT_MODEL
from ..hub.staging import staged_checkpoint
from ..hub.upload import upload
from ..modeling import FewShotModel, load_model
from ..modeling.devices import find_device
from ..modeling.loading import opened
from ..modeling.saving import write_checkpoint
from .backends import OnnxBackend, check_backend, torch_backend
from .examples import Examples, read_examples, write_examples
from .inference import Labeller, fork_safe, learn_task
from .labels import describe_classes, encode_labels, store_classes, stored_classes
from .validation import check_examples, check_texts, split_examples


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

    def fit(self, texts: Any, labels: Any = None) -> Self:
        """Learn from texts or (text, pair) tuples and their labels, or from a `Dataset` with `text` and `label`."""
        texts, labels = check_examples(texts, labels)
        if not isinstance(self.tune_steps, Integral) or isinstance(self.tune_steps, bool) or self.tune_steps < 0:
            raise ValueError(f"tune_steps must be a whole number from 0, not {self.tune_steps!r}.")
        check_backend(self.backend)
        with torch.inference_mode(False), fork_safe():
            classes, targets = encode_labels(labels)
            names = describe_classes(classes, self.label_names, self.descriptions)
            model = self._own_model()
            model.bind(learn_task(model, texts, targets, names, self.tune_steps, self.progress))
        store_classes(model.config, classes)
        model.config.text_pairs = not isinstance(texts[0], str)
        return self._set_fitted(model, list(zip(texts, labels, strict=True)))

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(stored_classes(self.model_.config))

    def predict(self, texts: Any) -> np.ndarray:
        """The likeliest label of each text."""
        check_is_fitted(self)
        texts = check_texts(texts)
        with self._labeller().running(len(texts), self.progress) as labeller:
            return self.classes_[labeller.best(texts)[0]]

    def predict_proba(self, texts: Any) -> np.ndarray:
        """The probabilities [texts, classes], with columns in the order of `classes_`."""
        check_is_fitted(self)
        texts = check_texts(texts)
        result = np.empty((len(texts), len(self.classes_)))
        with self._labeller().running(len(texts), self.progress) as labeller:
            for rows, batch in labeller.probabilities(texts):
                result[rows] = batch
        return result

    def score(self, texts: Any, labels: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on labelled texts, given as they are to `fit`."""
        labels, predictions = self._compare(texts, labels)
        return float(np.average(predictions == labels, weights=sample_weight))

    def save_pretrained(
        self,
        folder: str | os.PathLike[str],
        *,
        include_examples: bool = False,
        include_encoder: bool = False,
        eval_dataset: Any = None,
    ) -> None:
        """Save to a folder, with a model card and any ONNX graph. If that fails, the folder stays as it was.

        Args:
            include_examples: Whether to save the examples' texts too.
            include_encoder: Whether to save the whole encoder, so that loading needs no network. An encoder that is
                not on the Hub is always included.
            eval_dataset: Test texts, on which the card reports accuracy and F1: a `Dataset` with `text` and `label`,
                or (text, label) tuples. They are not saved.
        """
        with staged_checkpoint(Path(folder), obsolete=REPLACEABLE_FILES) as staged:
            self._write(staged, Path(folder).resolve().name, include_examples, include_encoder, eval_dataset)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        include_examples: bool = False,
        include_encoder: bool = False,
        eval_dataset: Any = None,
        tags: str | list[str] | None = None,
        **options: Any,
    ) -> CommitInfo:
        """Upload what `save_pretrained` writes, in one commit. A card that was edited on the Hub is kept.

        `options` are `private`, `token`, `revision`, `commit_message`, `commit_description` and `create_pr`.
        """
        with TemporaryDirectory() as folder:
            self._write(Path(folder), repo_id, include_examples, include_encoder, eval_dataset, tags)
            return upload(Path(folder), repo_id, include_examples=include_examples, **options)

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
        classifier._set_fitted(loaded, read_examples(checkpoint.folder))
        if classifier.backend != "torch":
            graph = OnnxBackend.read(loaded, checkpoint, int8=classifier.backend == "onnx-int8")
            classifier._graphs = {classifier.backend: graph} if graph else {}
        return classifier

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _write(
        self,
        folder: Path,
        name: str,
        include_examples: bool,
        include_encoder: bool,
        eval_dataset: Any,
        tags: Any = None,
    ) -> None:
        if include_examples and not getattr(self, "examples_", None):
            raise ValueError("include_examples needs a classifier that was fitted here, or saved with its examples.")
        metadata = {"tags": tags}
        if eval_dataset is not None:
            labels, predictions = self._compare(*split_examples(eval_dataset))
            _, (true, predicted) = np.unique(np.stack([labels, predictions]), return_inverse=True)
            scores = {"accuracy": np.mean(true == predicted), "f1": f1_score(true, predicted, average="macro")}
            metadata["eval_results"] = measured(scores, f"{len(labels)} test texts")
        model = self.model_ if hasattr(self, "model_") else self._own_model()
        write_checkpoint(model, folder, name, include_encoder or model.config.base_encoder is None, metadata)
        if include_examples and self.examples_:
            write_examples(folder, self.examples_)
        if hasattr(self, "model_") and self.backend != "torch":
            self._graph().write(model, folder)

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

    def _compare(self, texts: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        """The true and the predicted labels."""
        texts, labels = check_examples(texts, labels)
        predictions = self.predict(texts)
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise TypeError(f"labels[0] is {labels[0]!r}, but the classes are of type {self.model_.config.label_type}.")
        return np.array(labels, dtype=object), predictions

    def _set_fitted(self, model: FewShotModel, examples: Examples | None) -> Self:
        self.model_, self.examples_ = model, examples
        self._graphs = {}
        return self

    def _own_model(self) -> FewShotModel:
        """A model that nobody else holds, so that binding a task to it changes no other object."""
        if isinstance(self.model, FewShotModel):
            return self._prepare(copy.deepcopy(self.model))
        if not isinstance(self.model, str | os.PathLike | None):
            raise TypeError(
                f"model must be a Hub id, a folder or an hf-fewshot model, not {type(self.model).__name__}."
            )
        with opened(DEFAULT_MODEL if self.model is None else self.model, {}) as checkpoint:
            return self._prepare(load_model(checkpoint))

    def _prepare(self, model: Any) -> FewShotModel:
        if model.tokenizer is None:
            raise ValueError("The model has no tokenizer. Save one in its folder, or set its `tokenizer` attribute.")
        model.set_max_length(model.config.max_length if self.max_length is None else self.max_length)
        return model.to(find_device(self.device)).eval()
