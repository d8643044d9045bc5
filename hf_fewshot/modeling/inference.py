"""A loaded model as a classifier's encoder: on PyTorch, or on a traced graph where that is faster."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from typing_extensions import Self

from ..core import support as core
from ..core.encoder import Encoder, ModelEncoder, content_hash
from ..core.heads.calibration import Learner
from ..core.heads.evidence import Evidence, Head, Task
from ..core.heads.methods import closed_form
from ..core.onnx.session import Session, is_forked
from ..core.progress import Advance, progress_bar, unseen
from ..core.settings import ModelSettings, TaskSettings
from ..core.tokens import Tokens
from .base import FewShotModel
from .encoder.tokens import as_tensors, core_tokenizer
from .io.adapters import has_peft_layers
from .io.saving import write_checkpoint
from .io.weights import isolated
from .registry import METHODS
from .sharing import bound_copy, remember_name, weights_name, with_own_adapters
from .support import Support
from .tracing import GraphError, is_plain, onnx_session, task_inputs
from .tuning import can_tune, tune_adapters

_WORTH_A_GRAPH = 8192  # tokens, on which ONNX Runtime saves about the time that it takes to start


class TorchEncoder(ModelEncoder):
    """It takes no notice of the model's own task.

    Args:
        description: What adapts the model to a task, if there is one. It may be the whole of that.
        mark: If the user holds the model and may change it, its `change_mark` at this time.
    """

    def __init__(
        self,
        model: FewShotModel,
        description: Task | None = None,
        mark: str | None = None,
        config: ModelSettings | None = None,
    ) -> None:
        if model.tokenizer is None:
            raise ValueError("The model has no tokenizer. Save one in its folder, or set its `tokenizer` attribute.")
        self.model, self.description, self.mark, self.backend = model.eval(), description, mark, "auto"
        self.config = config or ModelSettings.read(model.config.to_dict())
        self.tokenizer, self.size = (
            core_tokenizer(model.tokenizer, self.config.max_length),
            model.encoder.embedding_size,
        )
        self.adapts, self.trains_on_examples = not model.embeds_without_task, model.trains_on_examples
        self.learner = _Described(_learner(model), description or {})

    @property
    def key(self) -> str:
        model, config = self.model, self.config
        task = content_hash((self.description or {}).values()) if self.adapts else ""
        exact = f"{model.dtype} {torch.is_autocast_enabled(model.device.type)}"
        precision = "int8 False" if self.backend == "onnx-int8" else exact
        return f"{weights_name(model)} {task} {config.max_length} {config.windows} {precision}"

    def on(self, backend: str) -> Self:
        if backend == self.backend:
            return self
        other = copy.copy(self)
        other.backend = backend
        return other

    def for_pile(self, tokens: float) -> Encoder:
        """A model that the user holds can change in ways that a graph would miss."""
        suits_a_graph = self.mark is None and is_plain(self.model) and not torch.is_autocast_enabled("cpu")
        if self.backend == "auto" and tokens >= _WORTH_A_GRAPH and suits_a_graph:
            with suppress(GraphError):
                traced = self.on("onnx")
                traced.session  # noqa: B018
                return traced
        return self

    @cached_property
    def session(self) -> Session:
        with fork_safe():
            return onnx_session(self.model, self.task, int8=self.backend == "onnx-int8")

    @property
    def task(self) -> Mapping[str, Tensor]:
        """Without a description, adapters that read one get a blank one."""
        model = self.model
        if self.description is None and (self.adapts or type(model).adapter_routes is not FewShotModel.adapter_routes):
            with isolated(), torch.no_grad():
                self.description = as_arrays(model.fresh_task(2))
        return _on_device(self.description or {}, model)

    def embed(self, tokens: Tokens, advance: Advance = unseen) -> np.ndarray:
        if self.backend in ("auto", "torch"):
            return self._run(tokens, advance, last_part=False)
        task = task_inputs(self.task)
        with fork_safe():
            threads = torch.get_num_threads()
        return self.session.embed(tokens, self.config.window, lambda it, run: run({**it, **task})[0], advance, threads)

    def embed_last_layer(self, tokens: Tokens) -> np.ndarray:
        return self._run(tokens, unseen, last_part=True)

    def adapted_to(self, support: core.Support) -> Self:
        with fork_safe(), torch.inference_mode(False), torch.no_grad():
            description = as_arrays(self.model.describe_task(Support.of(support)))
        return type(self)(self.model, description, self.mark, self.config).on(self.backend)

    def before_step(self) -> ModelEncoder | None:
        if not (self.trains_on_examples and getattr(self.model.config, "step_sizes", None)):
            return None
        earlier = type(self)(self.model, None, self.mark, self.config).on(self.backend)
        earlier.trains_on_examples = False
        return earlier

    def tuned_on(self, support: core.Support, steps: int, progress: bool) -> Self:
        rows = np.flatnonzero(~support.is_name)
        targets = torch.from_numpy(support.members.select(rows).matrix())
        if not can_tune(self.model, targets):
            return self
        with fork_safe(), torch.inference_mode(False), progress_bar("Tuning", steps, progress) as advance:
            model = with_own_adapters(self.model)
            tune_adapters(model, as_tensors(support.select(rows).tokens), targets, steps, advance)
        return type(self)(remember_name(model)).on(self.backend)

    def write(
        self,
        folder: Path,
        name: str,
        task: Task,
        settings: TaskSettings,
        include_encoder: bool,
        metadata: Mapping[str, Any],
    ) -> None:
        write_checkpoint(bound_copy(self.model, task, settings), folder, name, include_encoder, metadata)

    def __getstate__(self) -> dict[str, Any]:
        """A copy may be for another back end."""
        return {name: value for name, value in vars(self).items() if name != "session"}

    def _run(self, tokens: Tokens, advance: Advance, last_part: bool) -> np.ndarray:
        model, task, window = self.model, self.task, self.config.window if self.config.windows > 1 else None
        with fork_safe(), torch.no_grad():
            encoder, routes = model.task_encoder(task), model.adapter_routes(task)
            return encoder.embed_all(as_tensors(tokens), routes, advance, window, last_part).numpy(force=True)


@dataclass(frozen=True)
class _Described:
    """Its heads include a task's `description`, since some methods keep their own weights in that."""

    learner: Learner
    description: Task

    def fit_head(self, evidence: Evidence) -> Head:
        head = self.learner.fit_head(evidence)
        return replace(head, parameters={**self.description, **head.parameters})

    def logits(self, embeddings: np.ndarray, head: Head) -> np.ndarray:
        return self.learner.logits(embeddings, head)


@dataclass(frozen=True)
class _TorchLearner:
    """A method whose head is written for tensors."""

    model: FewShotModel

    def fit_head(self, evidence: Evidence) -> Head:
        arrays = {"embeddings": evidence.embeddings, "unlabelled": evidence.unlabelled}
        with fork_safe(), torch.inference_mode(False), torch.no_grad():
            tensors: Any = _on_device({name: it for name, it in arrays.items() if it is not None}, self.model)
            return Head.from_task(as_arrays(self.model.fit_head(replace(evidence, **tensors)).as_task()))

    def logits(self, embeddings: np.ndarray, head: Head) -> np.ndarray:
        with fork_safe(), torch.no_grad():
            own = Head.from_task(_on_device(head.as_task(), self.model))
            parts = _on_device({"texts": embeddings}, self.model)["texts"].split(128)
            return torch.cat([self.model.logits(part, own) for part in parts]).numpy(force=True)


def _learner(model: FewShotModel) -> Learner:
    if type(model) not in METHODS.values() or has_peft_layers(model):
        return _TorchLearner(model)
    of_head = ("log_scale", "estimator.", "log_ridge.", "references")
    weights = {name: value for name, value in model.named_parameters() if name.startswith(of_head)}
    return closed_form(ModelSettings.read(model.config.to_dict()), as_arrays(weights), model.encoder.part_size)


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    """Copies, in float32 or better."""
    precise = {name: value.to(torch.promote_types(value.dtype, torch.float32)) for name, value in tensors.items()}
    return {name: value.numpy(force=True).copy() for name, value in precise.items()}


def _on_device(arrays: Mapping[str, np.ndarray], model: FewShotModel) -> dict[str, Tensor]:
    precise = torch.promote_types(model.dtype, torch.float32)
    return {name: torch.as_tensor(value).to(precise).to(model.device) for name, value in arrays.items()}


@contextmanager
def fork_safe() -> Iterator[None]:
    """In a forked process, such as a worker of `datasets.map`, compute on one thread."""
    threads = torch.get_num_threads()
    if threads == 1 or not is_forked():
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
