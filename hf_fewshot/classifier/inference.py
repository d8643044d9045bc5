"""Run a model over any number of texts, in bounded memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

import numpy as np
import torch
from rich import console, progress

from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Inputs, Text, length_batches
from ..runtime.head import FittedHead
from ..runtime.onnx import OnnxEncoder
from .readability import TextCheck

_CHUNK_SIZE = 2048  # texts that are sorted by length together
_IMPORTING_PROCESS = os.getpid()


class Chunk(NamedTuple):
    """Some of the texts, in their order."""

    probabilities: np.ndarray  # [texts, sorted classes]
    embeddings: np.ndarray  # [texts, embedding size]


class Labeller:
    """Texts go through the encoder, on PyTorch or as a `graph`, and then through the head.

    Within `running`, any number of calls share one progress bar and one set of notes.
    """

    def __init__(self, model: FewShotModel, head: FittedHead, graph: OnnxEncoder | None) -> None:
        self.model, self.head, self._graph = model, head, graph
        self.advance: Callable[[int], None] = lambda count: None
        self._check = TextCheck(model)

    @contextmanager
    def running(self, total: int, show_progress: bool) -> Iterator[Self]:
        with progress_bar("Labelling", total, show_progress) as self.advance, fork_safe():
            yield self
        self._check.report("texts")

    def chunks(self, texts: Sequence[Text]) -> Iterator[Chunk]:
        """There is always one, which may be empty."""
        check_pairs(self.model.config.text_pairs, texts)
        for start in range(0, len(texts) or 1, _CHUNK_SIZE):
            embeddings = self._embed(self._check.tokenize(texts[start : start + _CHUNK_SIZE]))
            yield Chunk(self.head.probabilities(embeddings), embeddings)

    @torch.no_grad()
    def _embed(self, inputs: Inputs) -> np.ndarray:
        if self._graph is None:
            return self.model.embed(inputs, self.model.task or {}, self.advance).cpu().numpy()
        embeddings = np.empty((len(inputs["input_ids"]), self.model.encoder.embedding_size), np.float32)
        for rows, batch in length_batches(inputs, torch.device("cpu")):
            embeddings[rows.numpy()] = self._graph.embed(batch, torch.get_num_threads())
            self.advance(len(rows))
        return embeddings


def check_pairs(pairs: bool | None, texts: Sequence[Text]) -> None:
    """The texts must be pairs if the examples were, and else not."""
    if texts and pairs is not None and pairs == isinstance(texts[0], str):
        fitted, given = ("pairs of texts", "single texts") if pairs else ("single texts", "pairs of texts")
        raise ValueError(f"The classifier was fitted on {fitted}, and is given {given}.")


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


@contextmanager
def progress_bar(description: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """A bar on standard error. Yields a function that takes how many more are done."""
    if not show:
        yield lambda count: None
        return
    counts = progress.MofNCompleteColumn(), _Rate(), progress.TimeRemainingColumn(elapsed_when_finished=True)
    columns, screen = ("{task.description:9}", progress.BarColumn(), *counts), console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, redirect_stdout=False) as bar:
        job = bar.add_task(description, total=total)
        yield lambda count: bar.update(job, completed=min(total, bar.tasks[0].completed + count))


class _Rate(progress.ProgressColumn):
    def render(self, task: progress.Task) -> str:
        seconds = task.finished_time or task.elapsed
        return f"{task.completed / seconds:,.0f}/s" if seconds and task.completed else ""
