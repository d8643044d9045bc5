"""Tune a model's adapters on the examples themselves, for `tune_steps`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..core.progress import Advance
from ..notes import notify
from .base import FewShotModel
from .encoder.tokens import Inputs, select
from .support import prepare_support

_LEARNING_RATE = 3e-4
_MASKED = 0.25  # of the tokens. Without that, the adapters learn a few examples by heart and accuracy falls.
_CLASSES, _TEXTS = 16, 48  # the most in one step


def can_tune(model: FewShotModel, targets: Tensor) -> bool:
    if not model.encoder.adapters:
        raise ValueError("tune_steps trains a transformer's adapters, and this model has none.")
    enough = int((targets.sum(0) > 1).sum()) > 1
    if not enough:
        notify("no tuning", "Tuning is left out, since it needs two classes of two examples or more.")
    return enough


@torch.enable_grad()
def tune_adapters(model: FewShotModel, inputs: Inputs, targets: Tensor, steps: int, advance: Advance) -> None:
    """In each step a sample of the examples is cut in two, and each half is labelled by the other.

    Only classes of two examples or more can take part. Like `adapt`, this does not depend on the examples' order.
    """
    weights = [weight for name, weight in model.named_parameters() if ".bottleneck_" in name]
    support = prepare_support(inputs, targets[:, targets.any(0)])
    model.config.tuned = True
    classes = sorted((column.nonzero().flatten() for column in support.targets.T), key=Tensor.tolist)
    classes = [rows for rows in classes if len(rows) > 1]
    with torch.no_grad():
        description = model.describe_task(support)
    generator = torch.Generator().manual_seed(model.config.seed)
    optimizer, trained = torch.optim.Adam(weights, _LEARNING_RATE), [weight.requires_grad for weight in weights]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for weight in weights:
        weight.requires_grad_(True)
    for _ in range(steps):
        rows, labels, first = _sample(classes, generator)
        embeddings = model.embed(_masked(select(support.inputs, rows), model.tokenizer, generator), description)
        loss = _loss(model, embeddings, labels, first) + _loss(model, embeddings, labels, ~first)
        optimizer.zero_grad()
        loss.backward(inputs=weights)
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        advance(1)
    optimizer.zero_grad()
    for weight, flag in zip(weights, trained, strict=True):
        weight.requires_grad_(flag)


def _sample(classes: list[Tensor], generator: torch.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Rows, their classes as numbers from 0, and which of them are in the first half."""
    chosen = [classes[index] for index in torch.randperm(len(classes), generator=generator)[:_CLASSES]]
    parts = [rows[torch.randperm(len(rows), generator=generator)[: _TEXTS // len(chosen)]] for rows in chosen]
    labels = torch.cat([torch.full_like(rows, label) for label, rows in enumerate(parts)])
    return torch.cat(parts), labels, torch.arange(len(labels)) % 2 == 0


def _masked(inputs: Inputs, tokenizer: Any, generator: torch.Generator) -> Inputs:
    if tokenizer.mask_token_id is None:
        return inputs
    ids = inputs["input_ids"]
    ordinary = ~torch.isin(ids, ids.new_tensor(tokenizer.all_special_ids))
    hidden = ordinary & (torch.rand(ids.shape, generator=generator) < _MASKED)
    return {**inputs, "input_ids": ids.masked_fill(hidden, tokenizer.mask_token_id)}


def _loss(model: FewShotModel, embeddings: Tensor, labels: Tensor, known: Tensor) -> Tensor:
    targets = torch.nn.functional.one_hot(labels)
    logits = model.classify_embedded(embeddings[known], targets[known], embeddings[~known])
    return cross_entropy(logits, labels[~known].to(logits.device))
