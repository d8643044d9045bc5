"""The ways in which baselines train on a support set."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

import torch
from torch import Tensor

from ..encoder.tokens import Inputs, select
from ..support import Support
from .base import Weights

Batch = TypeVar("Batch")
Labelled = tuple[Inputs, Tensor]


def descend(
    weights: Weights,
    loss: Callable[[Weights, Batch], Tensor],
    batches: Iterable[Batch],
    rates: Mapping[str, Tensor] | float,
    second_order: bool = True,
) -> Weights:
    """MAML's inner loop: a step of gradient descent for each batch.

    Where gradients are on, they flow back to the starting weights and the rates, and in second order through the steps.
    """
    traced = second_order and torch.is_grad_enabled()
    for batch in batches:
        with torch.enable_grad():
            point = {
                name: weight if traced and weight.requires_grad else weight.detach().requires_grad_()
                for name, weight in weights.items()
            }
            gradients = torch.autograd.grad(loss(point, batch), list(point.values()), create_graph=traced)
        weights = {
            name: weight - (rates[name] if isinstance(rates, Mapping) else rates) * gradient
            for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
        }
    return weights


def fine_tune(
    weights: Weights, loss: Callable[[Weights, Batch], Tensor], batches: Iterable[Batch], rates: Mapping[str, float]
) -> Weights:
    """Adam on copies of the weights. A gradient of the result passes straight to the originals: first-order MAML."""
    copies = {
        # Steps this small would be lost in half precision.
        name: weight.detach().to(torch.promote_types(weight.dtype, torch.float32), copy=True).requires_grad_()
        for name, weight in weights.items()
    }
    optimizer = torch.optim.Adam([{"params": [copies[name]], "lr": rates[name]} for name in copies], fused=True)
    for batch in batches:
        with torch.enable_grad():
            value = loss({name: copy.to(weights[name]) for name, copy in copies.items()}, batch)
            value.backward(inputs=list(copies.values()))
        optimizer.step()
        optimizer.zero_grad()
        torch.clear_autocast_cache()  # It holds the weights as they were.
    return {name: copies[name].detach().to(weight) + (weight - weight.detach()) for name, weight in weights.items()}


def minibatches(support: Support, epochs: int, size: int, seed: int) -> Iterator[Labelled]:
    """Texts and their targets, in batches of about equal size. A private generator shuffles them, so they repeat."""
    generator, rows = torch.Generator().manual_seed(seed), support.targets.any(1).nonzero().flatten()
    for _ in range(epochs):
        for batch in rows[torch.randperm(len(rows), generator=generator)].tensor_split(-(-len(rows) // size)):
            yield select(support.inputs, batch), support.targets[batch]


def support_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean cross-entropy. A text counts once for each class that it has."""
    return -(targets.to(logits) * logits.log_softmax(1)).sum() / targets.sum()
