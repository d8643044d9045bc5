"""An encoder's layers: the states between them, their GELU, and the dense ones after the pooling."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.activations import GELUActivation

_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "LeakyReLU", "GELU", "SiLU", "Sigmoid")
_states: ContextVar[list[Tensor] | None] = ContextVar("states", default=None)


def watch_layers(backbone: PreTrainedModel, numbers: Sequence[int]) -> list[int] | None:
    """Have these layers, counted from 1, report to `watched_states`.

    transformers' `output_hidden_states` would hold every layer's states, and leaves hooks that cannot be pickled.
    Where layers share their weights, as in ALBERT, every one reports, and the result says which states to pick.
    """
    layers, depth = _layers(backbone), getattr(backbone.config, "num_hidden_layers", 0)
    if list(numbers) != sorted(set(numbers)) or not all(0 < number < depth for number in numbers):
        raise ValueError(f"inner_layers must be rising numbers from 1 to below {depth}, not {list(numbers)}.")
    places, are_shared = [number - 1 for number in numbers], len(layers) < depth
    for layer in layers if are_shared else [layers[place] for place in places]:
        layer.register_forward_hook(_report)
    return places if are_shared else None


@contextmanager
def watched_states() -> Iterator[list[Tensor]]:
    """The list gets the states [texts, tokens, width] of the watched layers that this thread runs within the block."""
    states: list[Tensor] = []
    token = _states.set(states)
    try:
        yield states
    finally:
        _states.reset(token)


def lowest_weights(backbone: PreTrainedModel, count: int) -> Iterator[nn.Parameter]:
    """Those of the lowest `count` layers."""
    layers = _layers(backbone)
    if count and not 0 < count < len(layers):
        raise ValueError(f"frozen_layers must be from 0 to below the encoder's {len(layers)} layers, not {count}.")
    return layers[:count].parameters()


def gelu(values: Tensor) -> Tensor:
    """In steady memory: a transposed view takes PyTorch's own kernel, and is not copied.

    On a CPU, PyTorch gives a contiguous tensor to oneDNN, which keeps a kernel for each shape. Our batches have
    hundreds of shapes, and those small lasting allocations split the heap until it is twice its size.
    """
    if values.ndim < 2 or torch.jit.is_tracing():
        return nn.functional.gelu(values)
    return nn.functional.gelu(values.mT).mT


def use_steady_gelu(backbone: nn.Module) -> None:
    for module in backbone.modules():
        if isinstance(module, GELUActivation):
            module.act = gelu  # type: ignore[assignment]


class Dense(nn.Module):
    """As sentence-transformers defines it."""

    def __init__(self, width: int, size: int, bias: bool, activation: str, residual: bool) -> None:
        super().__init__()
        if activation not in _ACTIVATIONS:
            raise ValueError(f"A Dense layer's activation must be one of {', '.join(_ACTIVATIONS)}, not {activation}.")
        self.linear, self.activation = nn.Linear(width, size, bias), getattr(nn, activation)()
        self.residual = (nn.Identity() if width == size else nn.Linear(width, size, bias=False)) if residual else None

    def forward(self, values: Tensor) -> Tensor:
        result = self.activation(self.linear(values))
        return result if self.residual is None else result + self.residual(values)


class Normalize(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.normalize(values)


def dense_layers(layers: list[dict[str, Any]], width: int) -> tuple[nn.Sequential, int]:
    """The config's `dense_layers`, frozen like the rest of the encoder, and the width of their result."""
    modules = nn.Sequential()
    for layer in layers:
        modules.append(Dense(width, **layer) if layer else Normalize())
        width = layer.get("size", width)
    return modules.requires_grad_(False), width


def _layers(backbone: PreTrainedModel) -> nn.ModuleList:
    return next((module for module in backbone.modules() if isinstance(module, nn.ModuleList)), nn.ModuleList())


def _report(_layer: nn.Module, _inputs: Any, output: Any) -> None:
    if (states := _states.get()) is not None:
        states.append(output[0] if isinstance(output, tuple) else output)
