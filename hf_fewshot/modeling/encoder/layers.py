"""Read the states of a transformer's inner layers, and tell which of them suit a task."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..heads.statistics import Examples

_states: ContextVar[list[Tensor] | None] = ContextVar("states", default=None)
_LEAST_EMPHASIS = 0.1  # A few examples cannot show that a layer is of no use.


def watch_layers(backbone: PreTrainedModel, numbers: Sequence[int]) -> None:
    """Have these layers, counted from 1, report to `watched_states`.

    transformers' `output_hidden_states` would hold every layer's states, and leaves hooks that cannot be pickled.
    """
    layers = next((module for module in backbone.modules() if isinstance(module, nn.ModuleList)), nn.ModuleList())
    if list(numbers) != sorted(set(numbers)) or not all(0 < number < len(layers) for number in numbers):
        raise ValueError(f"inner_layers must be rising numbers from 1 to below {len(layers)}, not {list(numbers)}.")
    for number in numbers:
        layers[number - 1].register_forward_hook(_report)


@contextmanager
def watched_states() -> Iterator[list[Tensor]]:
    """The list gets the states [texts, tokens, width] of the watched layers that this thread runs within the block."""
    states: list[Tensor] = []
    token = _states.set(states)
    try:
        yield states
    finally:
        _states.reset(token)


@torch.no_grad()
def layer_emphasis(embeddings: Tensor, targets: Tensor, width: int) -> Tensor:
    """A factor [embedding size] for each layer's part: the share of its class means' variance that is not noise.

    Topics show in the last layer, and wording and style further down. That share is 1 - 1/F in an analysis of variance.
    """
    texts, owners = targets.nonzero(as_tuple=True)
    examples = Examples(embeddings, texts, owners, targets.shape[1])
    means, sizes = examples.means[examples.sizes > 0].unflatten(1, (-1, width)), examples.sizes[examples.sizes > 0]
    if not 1 < len(sizes) < len(texts):
        return embeddings.new_ones(embeddings.shape[1])
    within = sum(part.unflatten(1, (-1, width)).square().sum((0, 2)) for part in examples.residuals())
    noise = within / (len(texts) - len(sizes)) * (1 / sizes).mean()
    shares = (1 - noise / means.var(0).sum(1).clamp(min=1e-12)).clamp(min=0) + _LEAST_EMPHASIS
    return (shares / shares.max()).repeat_interleave(width)


def _report(_layer: nn.Module, _inputs: Any, output: Any) -> None:
    if (states := _states.get()) is not None:
        states.append(output[0] if isinstance(output, tuple) else output)
