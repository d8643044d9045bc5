"""`Predictor`: an exported classifier, without PyTorch."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import Self

from ..core.embedding import Embedder
from ..core.labelling import DecisionRule, Labeller
from ..core.onnx.export import FILES, read_export
from ..core.store import EmbeddingStore, find_store
from ..hub.checkpoint import Checkpoint
from ..hub.staging import whole_checkpoint


class Predicting:
    """What a classifier and its export both do."""

    progress = False

    def labeller(self) -> Labeller:
        raise NotImplementedError

    def predict(
        self, texts: Any, *, min_confidence: float | None = None, max_novelty: float | None = None
    ) -> np.ndarray:
        """The likeliest label of each text, or its list of labels.

        Args:
            texts: Strings or pairs, as the examples were.
            min_confidence: A text whose label is less likely than this gets `None`.
            max_novelty: A text whose `novelty` is above this gets `None`.
        """
        labeller = self.labeller()
        rule = DecisionRule(labeller.head, min_confidence, max_novelty)
        return labeller.collect(texts, lambda chunk: rule.predict(*chunk), self.progress)

    def predict_proba(self, texts: Any) -> np.ndarray:
        """The probabilities [texts, classes], with columns in the order of `classes_`."""
        return self.labeller().collect(texts, lambda chunk: chunk.probabilities, self.progress)

    def novelty(self, texts: Any) -> np.ndarray:
        """For each text, about the share of the known classes' texts that lie closer to a class.

        Near 1, the text fits no class. Confidence cannot tell that, since it only compares the classes with each other.
        """
        labeller = self.labeller()
        labeller.head.usual_distance()  # If there is none, that shows before any text is embedded.
        return labeller.collect(texts, lambda chunk: labeller.head.novelties(chunk.embeddings), self.progress)


class Predictor(Predicting):
    """Labels texts as the classifier did that was exported. It needs no PyTorch.

    Predictors whose exports come from the same model share one copy of its encoder. Threads may share a predictor.
    """

    def __init__(self, folder: Path, store: EmbeddingStore | None = None) -> None:
        self._folder, self._store = folder, store
        self._encoder, self._head, self._pairs, self._clean_mail = read_export(folder)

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
        keep_embeddings: bool | str | os.PathLike[str] | EmbeddingStore = False,
    ) -> Self:
        """Load what `hf-fewshot export` wrote. A folder needs no network.

        Args:
            model: A folder or a Hub id. The next five say where to find it, as in transformers.
            keep_embeddings: As for `FewShotClassifier`.
        """
        store = find_store(keep_embeddings)
        if Path(model).expanduser().is_dir():
            return cls(whole_checkpoint(Path(model, subfolder or "").expanduser()), store)
        checkpoint = Checkpoint(
            model, revision, subfolder, token=token, cache_dir=cache_dir, local_files_only=local_files_only
        )
        checkpoint.fetch(*FILES)
        return cls(checkpoint.folder, store)

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels, in their own type."""
        return self._head.classes

    def labeller(self) -> Labeller:
        """For the package's own use."""
        return Labeller(Embedder(self._encoder, self._pairs, self._store, clean_mail=self._clean_mail), self._head)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the export again."""
        return type(self), (self._folder.absolute(), self._store)
