"""A departure from the paper: the scales and shifts are one step down the gradient of the examples' own loss.

The paper's GRU and maps have to learn what a gradient means from the training tasks. A signed gradient with respect to
the scales and shifts themselves already says which way to move them, for a task of any kind.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from ...core.arrays import like
from ...core.heads.methods import PACE
from ..base import FewShotModel
from ..encoder.adapter import Projection
from ..encoder.tokens import first_window, length_batches, select
from ..support import Support
from .networks import modulated
from .sampling import sample_examples

_FOLDS = 4


class Descent(nn.Module):
    """Scales and shifts one adapter by minus the task's gradient, at a learned rate for each of the four."""

    def __init__(self, sizes: list[int], step_sizes: list[float], first_token_only: bool) -> None:
        super().__init__()
        self.sizes, self.step_sizes, self.first_token_only = sizes, step_sizes, first_token_only
        self.rates = nn.Parameter(torch.zeros(len(sizes)))
        self.common = nn.Parameter(torch.zeros(sum(sizes)))  # a step that all tasks take

    def forward(self, gradient: Tensor, inputs: Tensor, down: Projection, up: Projection) -> Tensor:
        parts = (self.common - gradient.to(self.common)).split(self.sizes)
        steps = zip(parts, self.step_sizes, (PACE * self.rates).exp(), strict=True)
        return modulated([size * rate * part for part, size, rate in steps], self.first_token_only, inputs, down, up)


@torch.enable_grad()
def signed_gradients(model: FewShotModel, support: Support, sizes: list[int], first_token_only: bool) -> Tensor:
    """[adapters, scales and shifts]. Each of the four kinds has a mean square of 1 over all the adapters.

    They are zero unless two classes have two examples each, since nothing could be held out.
    """
    encoder, generator = model.encoder, torch.Generator().manual_seed(model.config.seed)
    values = torch.zeros(len(encoder.adapters), sum(sizes), device=model.device, requires_grad=True)
    classes = _sample_classes(support, model.config.feature_texts, generator)
    if not classes:
        return values.detach()
    inputs = select(first_window(support.inputs, model.window), torch.cat(classes))
    with torch.no_grad():
        embeddings = encoder.embed_all(inputs).cpu().double()
    loss = _held_out_loss(model, embeddings.requires_grad_(), classes, support.named.cpu()[torch.cat(classes)])
    (pulls,) = torch.autograd.grad(loss, embeddings)
    pulls = pulls / pulls.abs().max().clamp(min=1e-100)  # A sure model's would underflow.

    total = torch.zeros_like(values)
    for rows, batch in length_batches(inputs, model.device):
        own = zip(encoder.adapters, values.to(model.dtype), strict=True)
        again = encoder(batch, {adapter: partial(modulated, it.split(sizes), first_token_only) for adapter, it in own})
        total = total + torch.autograd.grad(again, values, like(pulls[rows.cpu()], again))[0]
    return torch.cat([part / part.square().mean().sqrt().clamp(min=1e-20) for part in total.split(sizes, 1)], 1)


def _sample_classes(support: Support, limit: int | None, generator: torch.Generator) -> list[Tensor]:
    """The rows of each class that has two examples or more: a sample of those, and then its name."""
    targets, named = support.targets.cpu(), support.named.cpu()[:, None]
    large = (targets & ~named).sum(0) > 1
    if large.sum() < 2:
        return []
    examples, names = targets[:, large] & ~named, targets[:, large] & named
    classes = sample_examples(examples, limit, generator)
    return [torch.cat([rows, names[:, examples[rows].all(0)].nonzero()[:, 0]]) for rows in classes]


def _held_out_loss(model: FewShotModel, embeddings: Tensor, classes: list[Tensor], named: Tensor) -> Tensor:
    """Each fold is labelled by the others and the names. The gradient flows through the prototypes too."""
    labels = torch.cat([torch.full_like(rows, label) for label, rows in enumerate(classes)])
    folds, targets = torch.cat([torch.arange(len(rows)) for rows in classes]) % _FOLDS, one_hot(labels)
    loss = embeddings.new_zeros(())
    for fold in folds[~named].unique():
        held = (folds == fold) & ~named
        logits = model.classify_embedded(embeddings[~held], targets[~held], embeddings[held], named[~held])
        loss = loss + cross_entropy(logits, labels[held], reduction="sum")
    return loss
