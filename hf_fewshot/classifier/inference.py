"""Run a model over any number of texts, in bounded memory."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Text, length_batches, tokenize
from .backends import Backend, OnnxBackend
from .progress import progress_bar

_CHUNK_SIZE = 2048  # texts that are sorted by length together
_IMPORTING_PROCESS = os.getpid()


@contextmanager
def fork_safe() -> Iterator[None]:
    """In a forked process, such as a worker of `datasets.map`, compute on one thread.

    PyTorch's thread pool does not survive a fork, and using it there hangs.
    """
    threads = torch.get_num_threads()
    if os.getpid() == _IMPORTING_PROCESS or threads == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Batch(NamedTuple):
    rows: np.ndarray  # positions in the texts
    probabilities: np.ndarray  # [rows, sorted classes]
    embeddings: Tensor  # [rows, embedding size]


class Labeller:
    """Runs a bound model over texts. Within `running`, any number of calls share one progress bar and one note."""

    def __init__(self, model: FewShotModel, backend: Backend) -> None:
        self.model, self._backend = model, backend
        self._device = torch.device("cpu") if isinstance(backend, OnnxBackend) else model.device
        self.advance: Callable[[int], None] = lambda count: None
        self._seen = self._cut = 0

    @contextmanager
    def running(self, total: int, progress: bool) -> Iterator[Self]:
        with progress_bar("Labelling", total, progress) as self.advance, fork_safe():
            yield self
        note_cut(self.model, self._cut, self._seen, "texts", stacklevel=6)

    def batches(self, texts: Sequence[Text]) -> Iterator[Batch]:
        model = self.model
        check_pairs(model.config.text_pairs, texts)
        for start in range(0, len(texts), _CHUNK_SIZE):
            inputs, cut = tokenize(model.tokenizer, texts[start : start + _CHUNK_SIZE], model.config.max_length)
            self._cut += cut
            for rows, batch in length_batches(inputs, self._device):
                probabilities, embeddings = self._backend(batch)
                self._seen += len(rows)
                self.advance(len(rows))
                yield Batch(start + rows.numpy(), probabilities, embeddings)


def check_pairs(pairs: bool | None, texts: Sequence[Text]) -> None:
    """The texts must be pairs if the examples were, and else not."""
    if texts and pairs is not None and pairs == isinstance(texts[0], str):
        fitted, given = ("pairs of texts", "single texts") if pairs else ("single texts", "pairs of texts")
        raise ValueError(f"The classifier was fitted on {fitted}, and is given {given}.")


def note_cut(model: FewShotModel, cut: int, total: int, noun: str, stacklevel: int) -> None:
    if cut:
        warnings.warn(
            f"{cut} of {total} {noun} were cut at max_length, {model.config.max_length} tokens.", stacklevel=stacklevel
        )
