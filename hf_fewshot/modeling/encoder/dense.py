"""The layers that a sentence encoder has after its pooling, as sentence-transformers defines them."""

from typing import Any

from torch import Tensor, nn

_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "LeakyReLU", "GELU", "SiLU", "Sigmoid")


class Dense(nn.Module):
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
