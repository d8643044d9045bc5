"""Save a classifier to a folder, or to the Hub."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from huggingface_hub import CommitInfo

from ..hub.card import measured
from ..hub.filenames import REPLACEABLE_FILES
from ..hub.staging import staged_checkpoint
from ..hub.upload import upload
from ..modeling.io.saving import write_checkpoint
from .examples import write_examples
from .scores import card_scores, compare
from .validation import split_examples

if TYPE_CHECKING:
    from .estimator import FewShotClassifier


def save_pretrained(
    self: "FewShotClassifier",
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
        _write(self, staged, Path(folder).resolve().name, include_examples, include_encoder, eval_dataset)


def push_to_hub(
    self: "FewShotClassifier",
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
        _write(self, Path(folder), repo_id, include_examples, include_encoder, eval_dataset, tags)
        return upload(Path(folder), repo_id, include_examples=include_examples, **options)


def _write(
    self: "FewShotClassifier",
    folder: Path,
    name: str,
    include_examples: bool,
    include_encoder: bool,
    eval_dataset: Any,
    tags: Any = None,
) -> None:
    if include_examples and getattr(self, "examples_", None) is None:
        raise ValueError("include_examples needs a classifier that was fitted here, or saved with its examples.")
    metadata = {"tags": tags}
    if eval_dataset is not None:
        outcome = compare(self, *split_examples(eval_dataset))
        metadata["eval_results"] = measured(card_scores(outcome), f"{len(outcome.right)} test texts")
    model = self.model_ if hasattr(self, "model_") else self._own_model(self.model)
    write_checkpoint(model, folder, name, include_encoder or model.config.base_encoder is None, metadata)
    if include_examples and self.examples_ is not None:
        write_examples(folder, self.examples_, self._descriptions)
    if hasattr(self, "model_") and self.backend != "torch":
        self._graph().write(model, folder)
