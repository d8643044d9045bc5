"""The two networks that the second stage trains."""

import torch
from torch import Tensor, nn
from typing_extensions import Self

from ..devices import to_like
from ..encoder.adapter import Projection, bottleneck


def standardize(features: Tensor) -> Tensor:
    """Squared gradients span many orders of magnitude, and their overall size follows the number of examples."""
    relative = features / features.mean(1, keepdim=True).clamp(min=torch.finfo(features.dtype).tiny)
    return nn.functional.layer_norm(relative.log1p(), features.shape[1:])


class TaskEmbeddingNetwork(nn.Module):
    """A GRU with a learned initial state, which reads the adapters' features bottom to top (equation 3)."""

    def __init__(self, feature_size: int, embedding_size: int, normalize: bool) -> None:
        super().__init__()
        self.normalize = normalize
        self.gru = nn.GRU(feature_size, embedding_size, num_layers=2)
        self.initial_state = nn.Parameter(torch.zeros(2, embedding_size))
        # PyTorch scales these by the hidden size. With a hundred times as many inputs, the gates would saturate.
        nn.init.normal_(self.gru.get_parameter("weight_ih_l0"), std=feature_size**-0.5)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.gru.train()  # It has no dropout, and cuDNN refuses a backward pass in evaluation mode.
        return self

    def forward(self, features: Tensor) -> Tensor:
        """[adapters, weights] to [adapters, embedding size]."""
        features = standardize(features) if self.normalize else features
        embeddings, _ = self.gru(to_like(features, self.initial_state), self.initial_state)
        return embeddings


class Conditioning(nn.Module):
    """Scales and shifts (FiLM) one adapter's bottleneck and output, by the task and the text (equations 4 and 5).

    It reads the adapter's input, which the conditioned layers below have made: that is the auto-regression.
    """

    def __init__(self, width: int, bottleneck_size: int, embedding_size: int, first_token_only: bool) -> None:
        super().__init__()
        self.first_token_only = first_token_only
        self.sizes = [bottleneck_size, bottleneck_size, width, width]
        # The four affine maps, side by side. At zero they leave the adapter as it is.
        self.maps = nn.Linear(embedding_size + width, sum(self.sizes))
        nn.init.zeros_(self.maps.weight)
        nn.init.zeros_(self.maps.bias)

    def forward(self, task_embedding: Tensor, inputs: Tensor, down: Projection, up: Projection) -> Tensor:
        """What the adapter adds to its `inputs` [texts, tokens, width]."""
        first = inputs[:, :1]
        context = torch.cat([task_embedding.to(first).expand(first.shape[0], 1, -1), first], dim=-1)
        middle_scale, middle_shift, output_scale, output_shift = self.maps(context).split(self.sizes, dim=-1)
        return bottleneck(
            inputs,
            lambda values: self._modulate(down(values), middle_scale, middle_shift),
            lambda values: self._modulate(up(values), output_scale, output_shift),
        )

    def _modulate(self, values: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        if self.first_token_only:
            return torch.cat([(1 + scale.tanh()) * values[:, :1] + shift, values[:, 1:]], dim=1)
        return (1 + scale.tanh()) * values + shift
