"""Label any number of texts, a chunk at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .embedding import Embedder
from .heads.fitted import FittedHead
from .inputs import check_texts


class Chunk(NamedTuple):
    """Some of the texts, in their order."""

    probabilities: np.ndarray  # [texts, sorted classes]
    embeddings: np.ndarray  # [texts, embedding size]


class Labeller(NamedTuple):
    """Texts go through the embedder, and then through the head."""

    embedder: Embedder
    head: FittedHead

    def collect(self, texts: Any, compute: Callable[[Chunk], np.ndarray], show_progress: bool) -> np.ndarray:
        """What `compute` gives for each of a caller's texts."""
        texts = check_texts(texts, pairs=self.embedder.pairs)
        with self.embedder.running(len(texts), show_progress):
            chunks = (Chunk(self.head.probabilities(part), part) for part in self.embedder.chunks(texts))
            return np.concatenate(list(map(compute, chunks)))
