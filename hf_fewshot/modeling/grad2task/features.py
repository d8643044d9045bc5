"""Gradient features: the diagonal of the Fisher information in the adapters' weights (equation 2, algorithm 1)."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.arrays import like
from ...core.heads.evidence import Evidence
from ..base import FewShotModel
from ..encoder.adapter import Projection, bottleneck
from ..encoder.text_encoder import TextEncoder
from ..encoder.tokens import Inputs, first_window, length_batches, select
from ..support import Support
from .sampling import sample_examples, split_examples


class Round(NamedTuple):
    """One split of the support set."""

    members: list[Tensor]  # for each class, the rows that make its prototype
    probes: Tensor  # [probes]: the rows whose gradients are taken
    labels: Tensor  # [probes]: drawn from the base model's own prediction
    gradients: Tensor  # [probes, embedding size]: of log p(label), with respect to the probe's embedding


def gradient_features(model: FewShotModel, support: Support) -> Tensor:
    """[adapters, weights], in float64 on the CPU: summed over each round's probes and averaged over the rounds."""
    support = support._replace(inputs=first_window(support.inputs, model.window))
    rounds = draw_rounds(model, support)
    features = torch.zeros((), dtype=torch.float64)
    for _, probes, _, gradients in rounds:
        # A sure model has gradients so small that their squares would underflow. They go through at unit size.
        size = gradients.abs().max().clamp(min=1e-100)
        total = torch.zeros(())
        for rows, batch in length_batches(select(support.inputs, probes), model.device):
            values = per_example_gradients(model.encoder, batch, gradients[rows.cpu()] / size)
            total = total + (values.square() if model.config.gradient_features == "fisher" else values).sum(0).cpu()
        if model.config.gradient_features == "fisher":
            features = features + total.double() * size**2
        else:
            features = features + total.double().abs() * size / len(probes)
    return features / len(rounds)


def draw_rounds(model: FewShotModel, support: Support) -> list[Round]:
    """All that is random about the features. It comes from a private generator, so it repeats."""
    generator = torch.Generator().manual_seed(model.config.seed)
    classes = sample_examples(support.targets.cpu(), model.config.feature_texts, generator)
    sampled = torch.cat(classes).unique()
    with torch.no_grad():
        embeddings = model.encoder.embed_all(select(support.inputs, sampled)).cpu().double()

    rounds = []
    for _ in range(model.config.feature_rounds):
        members, probes = split_examples(classes, generator)
        targets = torch.block_diag(*(torch.ones(len(rows), 1) for rows in members))
        with torch.no_grad():
            head = model.fit_head(Evidence.of(embeddings[torch.searchsorted(sampled, torch.cat(members))], targets))
        with torch.enable_grad():
            queries = embeddings[torch.searchsorted(sampled, probes)].requires_grad_()
            log_probabilities = model.logits(queries, head).log_softmax(1)
            labels = torch.multinomial(log_probabilities.exp(), 1, generator=generator)
            (gradients,) = torch.autograd.grad(log_probabilities.gather(1, labels).sum(), queries)
        rounds.append(Round(members, probes, labels.flatten(), gradients))
    return rounds


@torch.enable_grad()
def per_example_gradients(encoder: TextEncoder, inputs: Inputs, embedding_gradients: Tensor) -> Tensor:
    """Carry each text's `embedding_gradients` [texts, embedding size] back to the adapters, in one backward pass.

    Returns [texts, adapters, weights]: the down-projection's weights and then the up-projection's, flattened.

    Texts in a batch do not interact, so a text's gradient for a linear layer is the sum over its own tokens of the
    gradient at the layer's output times the layer's input. A layer that runs several times, as in ALBERT, adds them up.
    """
    calls: list[tuple[Projection, Tensor, Tensor]] = []  # a projection, its input and its output

    def record(projection: Projection, values: Tensor) -> Tensor:
        calls.append((projection, values.detach(), projection(values).requires_grad_()))  # Also if all is frozen.
        return calls[-1][2]

    def route(values: Tensor, down: Projection, up: Projection) -> Tensor:
        return bottleneck(values, partial(record, down), partial(record, up))

    adapters = encoder.adapters
    embeddings = encoder(inputs, dict.fromkeys(adapters, route))
    outputs = [output for *_, output in calls]
    output_gradients = torch.autograd.grad(embeddings, outputs, like(embedding_gradients, embeddings))
    gradients: dict[Projection, Tensor] = {}
    for (projection, values, _), gradient in zip(calls, output_gradients, strict=True):
        own = torch.einsum("nto,nti->noi", gradient.to(embeddings), values.to(embeddings)).flatten(1)
        gradients[projection] = gradients[projection] + own if projection in gradients else own
    return torch.cat(list(gradients.values()), dim=1).unflatten(1, (len(adapters), -1))
