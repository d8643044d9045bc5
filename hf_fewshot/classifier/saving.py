"""How a classifier is loaded, saved and pushed."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from ..core.classifier import Classifier
from ..core.examples import read_examples
from ..core.onnx.export import ExportedEncoder, saved_graph
from ..core.settings import TaskSettings
from ..hub.card import measured
from ..hub.checkpoint import Checkpoint
from ..hub.filenames import REPLACEABLE_FILES
from ..hub.staging import staged_checkpoint
from .learning import Learning
from .source import ONNX_BACKENDS, able_to_write, check_backend
from .validation import split_examples

if TYPE_CHECKING:
    from huggingface_hub import CommitInfo

    from ..modeling import FewShotModel


class Saving(Learning):
    """A saved classifier is a checkpoint with a task."""

    @classmethod
    def from_pretrained(
        cls,
        model: "str | os.PathLike[str] | FewShotModel",
        *,
        revision: str | None = None,
        subfolder: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        base_encoder: str | os.PathLike[str] | None = None,
        **params: Any,
    ) -> Self:
        """Load a classifier: fitted, if it was saved fitted.

        Args:
            model: A shipped name, a folder, a Hub id or a loaded model. The next five say where to find it, as in
                transformers.
            base_encoder: A folder or Hub id with a copy of its encoder, for a checkpoint that does not include that.
            **params: The constructor's.
        """
        classifier = cls(model, **params)
        check_backend(classifier.backend)
        if not isinstance(model, str | os.PathLike):
            classifier._classifier = classifier.fitted_ if classifier.__sklearn_is_fitted__() else None
            return classifier
        options: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
        checkpoint = Checkpoint(model, revision, subfolder, **options)
        loaded = classifier._source().read(checkpoint, base_encoder=base_encoder)
        if revision or subfolder or base_encoder or any(options.values()):  # `fit` would not find it by name.
            classifier.model = loaded.encoder
        if not loaded.task:
            return classifier
        lines = loaded.settings.example_lines
        loaded.examples, loaded.descriptions, loaded.weights = read_examples(checkpoint.folder, lines)
        if classifier.backend in ONNX_BACKENDS:
            graph = saved_graph(checkpoint, loaded.encoder, int8=classifier.backend == "onnx-int8")
            loaded.backends = {classifier.backend: graph} if graph else {}
        classifier._classifier = loaded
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

    def save_sentence_transformer(self, folder: str | os.PathLike[str]) -> None:
        """Save the encoder for `SentenceTransformer(folder, trust_remote_code=True)`, with the vectors of `embed`."""
        from ..modeling.classifiers import own_model
        from ..modeling.io.sentence_transformer import save_sentence_transformer

        save_sentence_transformer(own_model(self._to_save()), Path(folder))

    def export(self, folder: Path, int8: bool) -> None:
        """For the package's own use: write the files that `Predictor` reads."""
        from ..modeling.export import write_export

        write_export(self.fitted_, folder, int8)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        include_examples: bool = False,
        include_encoder: bool = False,
        eval_dataset: Any = None,
        tags: str | list[str] | None = None,
        **options: Any,
    ) -> "CommitInfo":
        """Upload what `save_pretrained` writes, in one commit. A card that was edited on the Hub is kept.

        `options` are `private`, `token`, `revision`, `commit_message`, `commit_description` and `create_pr`.
        """
        from ..hub.upload import upload

        with TemporaryDirectory() as folder:
            self._write(Path(folder), repo_id, include_examples, include_encoder, eval_dataset, tags)
            return upload(Path(folder), repo_id, include_examples=include_examples, **options)

    def _to_save(self) -> Classifier:
        """Before a fit it has no task."""
        return self.fitted_ if self.__sklearn_is_fitted__() else Classifier(self._source().load(), {}, TaskSettings())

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
        metadata, classifier = {"tags": tags}, self._to_save()
        if eval_dataset is not None:
            from .scores import compare

            outcome = compare(self.labeller(), *split_examples(eval_dataset), self.progress)
            metadata["eval_results"] = measured(outcome.scores(), f"{len(outcome.right)} test texts")
        include_encoder = include_encoder or classifier.encoder.config.base_encoder is None
        able_to_write(classifier, include_encoder).write(folder, name, include_examples, include_encoder, metadata)
        if classifier.task and self.backend in ONNX_BACKENDS:
            saved = classifier.backends.get(self.backend)
            was_int8 = isinstance(saved, ExportedEncoder) and saved.session.int8
            self.export(folder, int8=self.backend == "onnx-int8" or was_int8)
