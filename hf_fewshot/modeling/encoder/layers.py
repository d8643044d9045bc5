"""A transformer's layers, and the states between them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel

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


def _layers(backbone: PreTrainedModel) -> nn.ModuleList:
    return next((module for module in backbone.modules() if isinstance(module, nn.ModuleList)), nn.ModuleList())


def _report(_layer: nn.Module, _inputs: Any, output: Any) -> None:
    if (states := _states.get()) is not None:
        states.append(output[0] if isinstance(output, tuple) else output)
