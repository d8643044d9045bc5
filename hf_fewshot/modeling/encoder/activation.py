"""GELU in steady memory.

On a CPU, PyTorch gives a contiguous tensor to oneDNN, which keeps a kernel for each shape. Our batches have hundreds of
shapes, and those small lasting allocations split the heap until it is twice its size.
"""

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation


def gelu(values: Tensor) -> Tensor:
    """A transposed view takes PyTorch's own kernel, and is not copied."""
    if values.ndim < 2 or torch.jit.is_tracing():
        return nn.functional.gelu(values)
    return nn.functional.gelu(values.mT).mT


def use_steady_gelu(backbone: nn.Module) -> None:
    for module in backbone.modules():
        if isinstance(module, GELUActivation):
            module.act = gelu  # type: ignore[assignment]
