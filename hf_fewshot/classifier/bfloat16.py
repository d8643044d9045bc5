"""A BERT's layers in bfloat16, which ONNX Runtime lacks on x86. They import PyTorch, and not transformers."""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.onnx.bert import Bert
from ..core.onnx.layers import Layers
from ..core.onnx.session import Arrays

_ROWS = 64  # PyTorch makes and keeps a kernel for each shape, so a batch is filled up to a multiple of these.


class Bfloat16Layers(Layers):
    """The residuals and the layer norms stay in float."""

    def __init__(self, bert: Bert) -> None:
        super().__init__(bert.config, bert.backbone)
        self.shapes: list[list[int]] = []  # of the batch that it runs
        self.weights = {
            name: torch.tensor(array, dtype=torch.float32 if "LayerNorm" in name else torch.bfloat16, device="cpu")
            for name, array in bert.weights.items()
            if ".layer." in name or "LayerNorm" in name
        }

    def run(self, feed: Arrays) -> list[np.ndarray]:
        tokens, width = feed["states"].shape
        spare, own = _ROWS - tokens % _ROWS, copy.copy(self)
        own.shapes = [*feed["shapes"].tolist(), [1, spare, width]]
        states = functional.pad(torch.from_numpy(feed["states"]), (0, 0, 0, spare))
        return [layer[:tokens].numpy() for layer in own(states)]

    def linear(self, name: str, values: Tensor) -> Tensor:
        """The keys' bias changes no attention. But it can be so large that it doubles the error of rounding."""
        bias = None if name.endswith(".key") else self.weights[f"{name}.bias"]
        return functional.linear(values.bfloat16(), self.weights[f"{name}.weight"], bias)

    def norm(self, name: str, values: Tensor) -> Tensor:
        weights = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return functional.layer_norm(values, values.shape[1:], *weights, self.epsilon)

    def gelu(self, values: Tensor) -> Tensor:
        return functional.gelu(values)

    def add(self, first: Tensor, second: Tensor) -> Tensor:
        return first + second

    def attend(self, *query_key_value: Tensor) -> Tensor:
        sizes, results = [texts * length for texts, length, _ in self.shapes], []
        for (texts, length, width), *parts in zip(
            self.shapes, *(it.split(sizes) for it in query_key_value), strict=True
        ):
            query, key, value = (part.view(texts, length, self.heads, -1).transpose(1, 2) for part in parts)
            results.append(
                functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(-1, width)
            )
        return torch.cat(results)
