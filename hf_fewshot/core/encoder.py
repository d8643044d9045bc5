"""The first half of a classifier: what turns tokens into embeddings."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from typing_extensions import Self

from .heads.calibration import Learner
from .heads.evidence import Task
from .progress import Advance, unseen
from .settings import ModelSettings, TaskSettings
from .support import Support
from .tokens import Tokenizer, Tokens


class Encoder(ABC):
    """It never changes, so any number of classifiers and threads may share it."""

    tokenizer: Tokenizer
    size: int  # of an embedding

    @property
    @abstractmethod
    def key(self) -> str:
        """Equal keys give equal embeddings, in any process."""

    @abstractmethod
    def embed(self, tokens: Tokens, advance: Advance = unseen) -> np.ndarray:
        """[texts, size], for one text or more. `Embedder` takes texts, and repeats no work."""

    def for_pile(self, tokens: float) -> "Encoder":
        """The fastest with the same key, for about so many tokens."""
        return self

    def rounded_for(self, tokens: float) -> "Encoder | None":
        """A faster one for a pile of about so many tokens, with nearly the same embeddings and its own key."""
        return None


class ModelEncoder(Encoder):
    """That of a few-shot model, on which heads can be fitted."""

    config: ModelSettings
    learner: Learner  # on NumPy's arrays
    adapts = False  # whether a text's embedding depends on the task
    trains_on_examples = False  # whether their embeddings then cannot stand in for those of new texts

    def adapted_to(self, support: Support) -> Self:
        """The encoder for the task of these examples."""
        return self

    def before_step(self) -> "ModelEncoder | None":
        """If it was adapted by one small step on the examples, the encoder that has not seen them."""
        return None

    def tuned_on(self, support: Support, steps: int, progress: bool) -> Self:
        """One whose adapters have trained on these examples."""
        raise NotImplementedError

    @abstractmethod
    def embed_last_layer(self, tokens: Tokens) -> np.ndarray:
        """Without the inner layers, which gives a plain sentence encoder's own embeddings."""

    @abstractmethod
    def write(
        self,
        folder: Path,
        name: str,
        task: Task,
        settings: TaskSettings,
        include_encoder: bool,
        metadata: Mapping[str, Any],
    ) -> None:
        """Fill an empty `folder` with a checkpoint. Its card calls it `name`, and has `metadata` beside its own."""


def random_tokens(tokenizer: Tokenizer, vocabulary: int, lengths: Sequence[int], limit: int) -> Tokens:
    """Texts of these lengths, up to a `limit`. They are always the same, and belong to no task or language."""
    added, frame = list(tokenizer.backend.get_added_tokens_decoder()), tokenizer(["a"])[0]
    ordinary = np.setdiff1d(np.arange(min(tokenizer.backend.get_vocab_size(), vocabulary)), added)
    ends = np.minimum(lengths, limit)
    mask = np.arange(ends.max()) < ends[:, None]
    ids, types = np.random.RandomState(0).choice(ordinary, mask.shape), np.zeros(mask.shape)
    if frame["input_ids"][0, 0] in added:
        ids[:, 0], ids[range(len(ids)), ends - 1] = frame["input_ids"][0, [0, -1]]
    types[0, ends[0] // 2 :] = 1
    tokens = {"input_ids": np.where(mask, ids, tokenizer.pad_id), "attention_mask": mask, "token_type_ids": types}
    return {name: tokens[name].astype(np.int64) for name in frame}


def content_hash(parts: Iterable[np.ndarray | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
    return digest.hexdigest()
