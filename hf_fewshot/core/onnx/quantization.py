"""Matrix products in 8-bit integers.

Each token is scaled by its own range, so nothing depends on the batch. Before that, each feature is centred and the
largest ones are shrunk, and the weights make up for both (SmoothQuant: Xiao et al., ICML 2023).
"""

from collections.abc import Sequence

import numpy as np

from .graph import Graph

SAMPLE_LENGTHS = [24] * 12  # of the random texts that show which features are large
_ZERO, _ZERO_AFTER_ACTIVATION = 128, 24  # which of the 256 levels stands for 0. After GELU little is negative.
_SMALLEST = 1e-12


def int8_products(
    node: Graph, rows: str, seen: np.ndarray, layers: Sequence[tuple[np.ndarray, np.ndarray]]
) -> list[str]:
    """`rows @ matrix + bias` for each of the `layers`. `seen` is a sample of the rows, which are [tokens, features]."""
    if seen.min() > -0.3 and seen.max() > 1:  # An activation's output is wide, and gains nothing from smoothing.
        zero, center, spread = _ZERO_AFTER_ACTIVATION, np.zeros_like(seen[0]), np.ones_like(seen[0])
    else:
        zero, center = _ZERO, seen.mean(0)
        sizes = np.abs(seen - center).max(0)
        weight_sizes = np.sqrt(sum(np.square(matrix).mean(1) for matrix, _ in layers))
        sizes, weight_sizes = (own.clip(min=np.median(own) + _SMALLEST) for own in (sizes, weight_sizes))
        spread = np.sqrt(sizes / weight_sizes)
        rows = node("Mul", node("Sub", rows, center), 1 / spread)
    above = node("Mul", node("ReduceMax", rows, [1], keepdims=0), 1 / (255 - zero))
    below = node("Mul", node("ReduceMin", rows, [1], keepdims=0), -1 / zero)
    scales = node("Max", above, below, _SMALLEST)
    levels = node("QuantizeLinear", rows, scales, node("Expand", np.uint8(zero), node("Shape", scales)), axis=0)
    scales, results = node("Unsqueeze", scales, [1]), []
    for matrix, bias in layers:
        integers, steps = _rounded(np.ascontiguousarray(matrix * spread[:, None]))
        product = node("com.microsoft:MatMulIntegerToFloat", levels, integers, 1.0, steps, np.uint8(zero))
        results.append(node("Add", node("Mul", product, scales), bias + center @ matrix))
    return results


def _rounded(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Without VNNI, x86 adds the products of two neighbouring weights in 16 bits. So their sum must fit 8 bits too."""
    neighbours = matrix[:-1:2] + matrix[1::2]
    steps = np.maximum(np.abs(matrix).max(0), np.abs(neighbours).max(0)).clip(min=_SMALLEST) / 127
    return np.rint(matrix / steps).astype(np.int8), steps
