"""Embed texts with a loaded model, on the back end that was chosen or on the one that suits the pile."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property

import numpy as np
import torch

from ..modeling import FewShotModel
from ..modeling.io.weights import isolated
from ..runtime.labelling import BaseEmbedder, Chunk, Labeller, check_pairs
from ..runtime.onnx import Arrays, OnnxEncoder
from ..runtime.progress import progress_bar
from ..runtime.store import EmbeddingStore
from ..runtime.texts import Text
from .backends import ONNX_BACKENDS, check_backend
from .graphs import GraphError, is_plain, onnx_encoder, task_inputs, window
from .readability import TextCheck
from .sharing import is_view, shared_view, tensors_hash, weights_name

__all__ = ["Chunk", "Embedder", "Labeller", "check_pairs", "fork_safe", "progress_bar"]

_WORTH_A_GRAPH = 8192  # tokens, on which ONNX Runtime saves about the time that it takes to start
_IMPORTING_PROCESS = os.getpid()


class Embedder(BaseEmbedder):
    """The model needs no task. ONNX back ends run the `saved` graph, if any."""

    def __init__(
        self,
        model: FewShotModel,
        backend: str = "auto",
        store: EmbeddingStore | None = None,
        saved: OnnxEncoder | None = None,
    ) -> None:
        super().__init__(model.encoder.embedding_size, model.config.text_pairs, store)
        check_backend(backend)
        if model.task is None and type(model).adapter_routes is not FewShotModel.adapter_routes:
            with isolated():  # Its adapters read a task, so a view gets a blank one.
                model = shared_view(model, None, model.device, is_ours=False).bind(model.fresh_task(2))
        self.model, self.backend, self._graph = model.eval(), backend, saved  # `Trainer` leaves dropout on.
        self._check = TextCheck(model)

    @cached_property
    def name(self) -> str:
        model, saved = self.model, self._graph
        task = "" if model.embeds_without_task else tensors_hash((model.task or {}).values())
        if self.backend == "onnx-int8" or (saved and saved.int8):
            precision = f"int8 {bool(saved and saved.one_by_one)}"
        else:
            precision = f"{model.dtype} {torch.is_autocast_enabled(model.device.type)}"
        return f"{weights_name(model)} {task} {model.config.max_length} {model.config.windows} {precision}"

    def tokenize(self, texts: Sequence[Text]) -> Arrays:
        with fork_safe():
            return {name: values.numpy() for name, values in self._check.tokenize(texts).items()}

    def prepare(self, tokens: float) -> None:
        if self._graph or not tokens:
            return
        with fork_safe():
            if self.backend in ONNX_BACKENDS:
                self._graph = onnx_encoder(self.model, int8=self.backend == "onnx-int8")
            elif self.backend == "auto" and tokens >= _WORTH_A_GRAPH and self._suits_a_graph():
                with suppress(GraphError):
                    self._graph = onnx_encoder(self.model, int8=False)

    def encode(self, inputs: Arrays) -> np.ndarray:
        model = self.model
        with fork_safe(), torch.no_grad():
            if self._graph:
                return self._graph.embed(
                    inputs, window(model), torch.get_num_threads(), task_inputs(model), self.advance
                )
            tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}
            return model.embed(tensors, model.task or {}, self.advance).cpu().numpy()

    def report(self) -> None:
        self._check.report("texts")

    def _suits_a_graph(self) -> bool:
        """A model that the user holds can change in ways that a graph would miss."""
        return is_view(self.model) and is_plain(self.model) and not torch.is_autocast_enabled("cpu")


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
