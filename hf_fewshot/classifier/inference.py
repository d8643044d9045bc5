"""Run a model over any number of texts, in bounded memory."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..modeling import FewShotModel
from ..modeling.base import Task
from ..modeling.names import tokenize_classes
from ..modeling.tokens import Text, length_batches, tokenize
from .backends import Backend, OnnxBackend
from .progress import progress_bar
from .tuning import tune_adapters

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


def learn_task(
    model: FewShotModel, texts: Sequence[Text], targets: Tensor, names: Sequence[str], tune_steps: int, progress: bool
) -> Task:
    """`names` has a text for each class, which may be empty. Tuning changes the model."""
    inputs, cut = tokenize(model.tokenizer, texts, model.config.max_length)
    _note_cut(model, cut, len(texts), "examples")
    if tune_steps:
        with progress_bar("Tuning", tune_steps, progress) as advance:
            tune_adapters(model, inputs, targets, tune_steps, advance)
    with progress_bar("Learning", len(texts), progress) as advance, torch.no_grad():
        # `adapt` is one call, so the bar counts what the encoder embeds, leaving out any passes for gradients.
        def count(_encoder: torch.nn.Module, _inputs: object, embeddings: Tensor) -> None:
            advance(0 if embeddings.requires_grad else len(embeddings))

        with model.encoder.register_forward_hook(count):
            return model.adapt(inputs, targets, tokenize_classes(model.tokenizer, names, model.config.max_length))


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
        _note_cut(self.model, self._cut, self._seen, "texts", stacklevel=5)

    def probabilities(self, texts: Sequence[Text]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield positions in `texts`, and the probabilities [positions, sorted classes] of the texts there."""
        model = self.model
        check_pairs(model.config.text_pairs, texts)
        for start in range(0, len(texts), _CHUNK_SIZE):
            inputs, cut = tokenize(model.tokenizer, texts[start : start + _CHUNK_SIZE], model.config.max_length)
            self._cut += cut
            for rows, batch in length_batches(inputs, self._device):
                probabilities = self._backend(batch)
                self._seen += len(rows)
                self.advance(len(rows))
                yield start + rows.numpy(), probabilities

    def best(self, texts: Sequence[Text]) -> tuple[np.ndarray, np.ndarray]:
        """Each text's likeliest class and its probability, without holding all the probabilities at once."""
        best, confidence = np.empty(len(texts), dtype=int), np.empty(len(texts))
        for rows, batch in self.probabilities(texts):
            best[rows], confidence[rows] = batch.argmax(1), batch.max(1)
        return best, confidence


def check_pairs(pairs: bool | None, texts: Sequence[Text]) -> None:
    """The texts must be pairs if the examples were, and else not."""
    if texts and pairs is not None and pairs == isinstance(texts[0], str):
        fitted, given = ("pairs of texts", "single texts") if pairs else ("single texts", "pairs of texts")
        raise ValueError(f"The classifier was fitted on {fitted}, and is given {given}.")


def _note_cut(model: FewShotModel, cut: int, total: int, noun: str, stacklevel: int = 4) -> None:
    if cut:
        warnings.warn(
            f"{cut} of {total} {noun} were cut at max_length, {model.config.max_length} tokens.", stacklevel=stacklevel
        )
