"""`FewShotClassifier`: texts and labels in, labels and probabilities out."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from huggingface_hub import CommitInfo
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from typing_extensions import Self

from ..hub.card import measured
from ..hub.checkpoint import Checkpoint
from ..hub.filenames import REPLACEABLE_FILES
from ..hub.staging import staged_checkpoint
from ..hub.upload import upload
from ..modeling import FewShotModel, load_model
from ..modeling.devices import find_device
from ..modeling.encoder.tokens import Text
from ..modeling.io.loading import opened
from ..modeling.io.saving import write_checkpoint
from ..modeling.registry import untrained_head
from ..runtime.decisions import DecisionRule, margins
from .backends import check_backend, read_graph, write_export
from .examples import Examples, TrainingSet, read_examples, write_examples
from .explanation import Explainer, Explanation
from .fitted import Fitted
from .fitting import learn_task
from .inference import Chunk, Labeller, check_pairs, fork_safe
from .labels import as_labels, store_classes, stored_classes
from .readability import default_model
from .scores import compare
from .sharing import shared_view, with_own_adapters
from .validation import check_classes, check_count, check_descriptions, check_examples, check_texts, split_examples


class FewShotClassifier(ClassifierMixin, BaseEstimator):
    """Learns to label texts from a few examples of each class, with no training loop.

    Classifiers that come from the same model share one copy of its weights, and each adds only a small head.

    Args:
        model: A shipped name, a Hub id or folder with a plain encoder or a checkpoint, or a loaded model, which is
            left as it is. By default `tart-e5`, or `tart-multilingual` if the examples are not in English.
        label_names: Whether labels that are words count as evidence about their classes, beside the examples.
        descriptions: A sentence about each class, or some of them, by label. It counts in the same way.
        tune_steps: The steps in which the adapters go on to train on the examples. It is slower, and a little stronger.
        max_length: The tokens of each text that are read. By default, the model's own setting.
        device: Where to run. By default, on a GPU if there is one.
        backend: What `predict` runs on: "torch", "onnx" or "onnx-int8". The last two use ONNX Runtime on the CPU.
        progress: Whether to show progress bars on standard error.
    """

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
        """Learn a task from examples, and forget any earlier one.

        Args:
            texts: Strings or (text, pair) tuples; or a `Dataset` with `text` and `label`, which stands for both.
            labels: A label for each text. Lists of labels, or a matrix of 0 and 1, let a text have any number.
            classes: Classes that need no example: a list of labels, or a dict with a description of each.
        """
        more, descriptions = check_classes(classes)
        descriptions = check_descriptions(self.descriptions) | descriptions
        texts, labels = check_examples(texts, labels, may_be_empty=bool(more))
        return self._learn(TrainingSet(texts, labels, more, self.label_names, descriptions), None)

    def partial_fit(self, texts: Any = (), labels: Any = None, classes: Any = None) -> Self:
        """Add examples, classes or both, given as they are to `fit`.

        The result is that of a `fit` on everything. Only the new texts are embedded, unless the task adapts the
        encoder, as it does with Grad2Task and with `tune_steps`.
        """
        if not hasattr(self, "fitted_"):
            return self.fit(texts, labels, classes)
        self.fitted_.check_examples_are_whole()
        old, (more, descriptions) = self.fitted_.training_set("partial_fit"), check_classes(classes)
        texts, labels = check_examples(texts, labels, bool(more), by_name=isinstance(old.classes[0], str))
        check_pairs(old.pairs, texts)
        labels = [*old.labels, *labels]
        if any(isinstance(target, list) for target in labels):
            labels = list(map(as_labels, labels))
        descriptions = {**check_descriptions(self.descriptions), **old.descriptions, **descriptions}
        label_names = old.label_names and self.label_names
        examples = TrainingSet(old.texts + texts, labels, old.classes + more, label_names, descriptions)
        return self._learn(examples, None if self.tune_steps else self.fitted_)  # Tuning starts over.

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, in their own type."""
        return np.sort(stored_classes(self.fitted_.model.config))

    @property
    def examples_(self) -> Examples | None:
        """The (text, label) examples, or `None` if the classifier was saved without them."""
        return self.fitted_.examples

    @examples_.setter
    def examples_(self, examples: Examples | None) -> None:
        self.fitted_.examples, self.fitted_.embedded = examples, None

    @property
    def model_(self) -> FewShotModel:
        """The model, bound to the task: an ordinary sequence classifier, with its `tokenizer`.

        The first use gives this classifier its own copy of the weights, so fine-tuning it changes no other.
        """
        return self.fitted_.own_model()

    @model_.setter
    def model_(self, model: FewShotModel) -> None:
        old = getattr(self, "fitted_", Fitted(model, None, {}))
        self.fitted_: Fitted = Fitted(model, old.examples, old.descriptions, state=b"")

    def predict(
        self, texts: Any, *, min_confidence: float | None = None, max_novelty: float | None = None
    ) -> np.ndarray:
        """The likeliest label of each text, or its list of labels.

        Args:
            texts: Strings or pairs, as the examples were.
            min_confidence: A text whose label is less likely than this gets `None`.
            max_novelty: A text whose `novelty` is above this gets `None`.
        """
        labeller = self._labeller()
        rule = DecisionRule(labeller.head, min_confidence, max_novelty)

        def decide(chunk: Chunk) -> np.ndarray:
            labels, *_, doubts = rule.decide(*chunk)
            return labels if min_confidence is None and max_novelty is None else np.where(doubts == "", labels, None)  # type: ignore[call-overload]

        return self._collect(labeller, texts, decide)

    def predict_proba(self, texts: Any) -> np.ndarray:
        """The probabilities [texts, classes], with columns in the order of `classes_`."""
        return self._collect(self._labeller(), texts, lambda chunk: chunk.probabilities)

    def score(self, texts: Any, labels: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on labelled texts, given as they are to `fit`. A list of labels is right if all of it is."""
        outcome = compare(self._labeller(), texts, labels, self.progress)
        return float(np.average(outcome.right, weights=sample_weight))

    def novelty(self, texts: Any) -> np.ndarray:
        """For each text, about the share of the known classes' texts that lie closer to a class.

        Near 1, the text fits no class. Confidence cannot tell that, since it only compares the classes with each other.
        """
        labeller = self._labeller()
        labeller.head.check_novelty()
        return self._collect(labeller, texts, lambda chunk: labeller.head.novelties(chunk.embeddings))

    def explain(self, texts: Any, count: int = 3) -> list[Explanation]:
        """For each text its label, the runner-up, and the `count` nearest examples of any class."""
        count, labeller = check_count(count, "count", 1), self._labeller()
        explainer = Explainer(self.fitted_.embedded_examples("explain"), labeller.head, count)
        return self._collect(labeller, texts, lambda chunk: np.fromiter(explainer(chunk), object)).tolist()

    def suggest(self, texts: Any, count: int = 10) -> np.ndarray:
        """The positions of the `count` texts that are most worth labelling: the closest calls, the closest first.

        Blank texts, repeats and the examples' own texts are passed over.
        """
        count, texts, labeller = check_count(count, "count", 1), check_texts(texts), self._labeller()
        seen, first = {"", *(_spelling(text) for text, _ in self.examples_ or ())}, {}
        for position, key in enumerate(map(_spelling, texts)):
            if key not in seen and key not in first:
                first[key] = position
        fresh, several = [texts[position] for position in first.values()], labeller.head.multi_label
        closeness = self._collect(labeller, fresh, lambda chunk: margins(chunk.probabilities, several))
        return np.fromiter(first.values(), int)[closeness.argsort(kind="stable")[:count]]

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
        """Load a classifier: fitted, if it was saved fitted.

        Args:
            model: A shipped name, a folder or a Hub id. The next five say where to find it, as in transformers.
            **params: The constructor's.
        """
        classifier = cls(model, **params)
        check_backend(backend := classifier.backend)
        options: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        checkpoint = Checkpoint(model, revision, subfolder, **options)
        view = classifier._view(load_model(checkpoint, **untrained_head(checkpoint)), is_ours=True)
        if revision or subfolder or any(options.values()):  # The name alone would not find it again for `fit`.
            classifier.model = copy.deepcopy(view)
        if view.task:
            classifier.fitted_ = Fitted(view, *read_examples(checkpoint.folder, view.config.example_lines))
            if backend != "torch" and (graph := read_graph(checkpoint, int8=backend == "onnx-int8")):
                classifier.fitted_.graphs[backend] = graph
        return classifier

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "model_" in state:  # A pickle from version 0.1.
            parts = map(state.pop, ("model_", "examples_", "_descriptions"))
            state["fitted_"] = Fitted(*parts, state=b"")  # type: ignore[misc]
        super().__setstate__(state)

    def _learn(self, examples: TrainingSet, earlier: Fitted | None) -> Self:
        """Fit a head, on the model of an `earlier` fit or else on the one that the parameters name."""
        tune_steps = check_count(self.tune_steps, "tune_steps", 0)
        check_backend(self.backend)
        with torch.inference_mode(False), fork_safe():
            model = (
                self._view(earlier.model, is_ours=False) if earlier else self._load(examples.texts or examples.names)
            )
            model = with_own_adapters(model) if tune_steps else model
            known = earlier.embeddings_for(model) if earlier else {}
            task, embedded = learn_task(model, examples, tune_steps, self.progress, known)
            store_classes(model.bind(task).config, examples.classes)
        model.config.update({"text_pairs": examples.pairs, "label_names": bool(examples.label_names)})
        used = {label: examples.descriptions[label] for label in examples.classes if label in examples.descriptions}
        self.fitted_ = Fitted(model, list(zip(examples.texts, examples.labels, strict=True)), used, embedded)
        return self

    def _load(self, texts: Sequence[Text] = ()) -> FewShotModel:
        if isinstance(self.model, FewShotModel):
            return self._view(self.model, is_ours=False)
        if not isinstance(self.model, str | os.PathLike | None):
            kind = type(self.model).__name__
            raise TypeError(f"model must be a Hub id, a folder or an hf-fewshot model, not {kind}.")
        with opened(default_model(texts) if self.model is None else self.model, {}) as checkpoint:
            return self._view(load_model(checkpoint, **untrained_head(checkpoint)), is_ours=True)

    def _view(self, model: FewShotModel, is_ours: bool) -> FewShotModel:
        return shared_view(model, self.max_length, find_device(self.device), is_ours)

    def _labeller(self) -> Labeller:
        check_is_fitted(self)
        return self.fitted_.labeller(self.backend)

    def _collect(self, labeller: Labeller, texts: Any, compute: Callable[[Chunk], np.ndarray]) -> np.ndarray:
        """What `compute` gives for each text."""
        with labeller.running(len(texts := check_texts(texts)), self.progress):
            return np.concatenate(list(map(compute, labeller.chunks(texts))))

    def _write(
        self,
        folder: Path,
        name: str,
        include_examples: bool,
        include_encoder: bool,
        eval_dataset: Any,
        tags: Any = None,
    ) -> None:
        if include_examples and getattr(self, "examples_", None) is None:
            raise ValueError("include_examples needs a classifier that was fitted here, or saved with its examples.")
        metadata, fitted = {"tags": tags}, getattr(self, "fitted_", None)
        if eval_dataset is not None:
            outcome = compare(self._labeller(), *split_examples(eval_dataset), self.progress)
            metadata["eval_results"] = measured(outcome.scores(), f"{len(outcome.right)} test texts")
        model = fitted.model if fitted else self._load()
        lines = len(fitted.examples) + len(fitted.descriptions) if fitted and include_examples else None
        model.config.update({"example_lines": lines})
        write_checkpoint(model, folder, name, include_encoder or model.config.base_encoder is None, metadata)
        if fitted and include_examples:
            write_examples(folder, fitted.examples, fitted.descriptions)
        if fitted and self.backend != "torch":
            write_export(model, fitted.graph(self.backend), folder)


def _spelling(text: Text) -> str:
    return " ".join((text if isinstance(text, str) else " \0 ".join(text)).casefold().split())
