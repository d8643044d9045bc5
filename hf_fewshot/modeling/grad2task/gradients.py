"""Each text's own gradient with respect to the adapters' weights, from one backward pass for a whole batch."""

from functools import partial

import torch
from torch import Tensor

from ..encoder.adapter import Projection, bottleneck
from ..encoder.text_encoder import TextEncoder
from ..encoder.tokens import Inputs


@torch.enable_grad()
def per_example_gradients(encoder: TextEncoder, inputs: Inputs, embedding_gradients: Tensor) -> Tensor:
    """Carry each text's `embedding_gradients` [texts, embedding size] back to the adapters.

    Returns [texts, adapters, weights]: the down-projection's weights and then the up-projection's, flattened.

    Texts in a batch do not interact, so a text's gradient for a linear layer is the sum over its own tokens of the
    gradient at the layer's output times the layer's input.
    """
    layer_inputs: list[Tensor] = []
    layer_outputs: list[Tensor] = []

    def record(projection: Projection, values: Tensor) -> Tensor:
        layer_inputs.append(values.detach())
        layer_outputs.append(projection(values).requires_grad_())  # Also where all the weights are frozen.
        return layer_outputs[-1]

    def route(values: Tensor, down: Projection, up: Projection) -> Tensor:
        return bottleneck(values, partial(record, down), partial(record, up))

    adapters = encoder.adapters
    embeddings = encoder(inputs, dict.fromkeys(adapters, route))
    output_gradients = torch.autograd.grad(embeddings, layer_outputs, embedding_gradients.to(embeddings))
    gradients = [
        torch.einsum("nto,nti->noi", gradient.to(embeddings), values.to(embeddings)).flatten(1)
        for gradient, values in zip(output_gradients, layer_inputs, strict=True)
    ]
    return torch.cat(gradients, dim=1).unflatten(1, (len(adapters), -1))
