"""The few operations that NumPy and torch spell differently. Code that uses these and shared names runs on both."""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy array or a tensor


def namespace(array: Array) -> Any:
    """`numpy` or `torch`."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def as_numpy(array: Array) -> np.ndarray:
    """No gradient flows through this."""
    return array if namespace(array) is np else array.numpy(force=True)


def constant(array: Array) -> Array:
    """The same values, through which no gradient flows."""
    return array if namespace(array) is np else array.detach()


def like(values: Array, other: Array) -> Array:
    """`values` in the library and precision of `other`, and on its device.

    Apple's GPUs lack float64. A single step that leaves one and casts to float64 fails, or gives zeros. So does its
    mirror's backward pass.
    """
    if (xp := namespace(other)) is np:
        return np.asarray(values, other.dtype)
    values = xp.as_tensor(values)
    if values.dtype == xp.float64:
        return values.to(other.dtype).to(other.device)
    return values.to(other.device).to(other.dtype)


def in_double(array: Array) -> Array:
    """On the CPU, since not every GPU has float64."""
    return array.astype(float) if namespace(array) is np else array.cpu().double()


def unit_rows(rows: Array, least: float = 1e-12) -> Array:
    """A row that is shorter than `least` stays short."""
    return rows / (rows**2).sum(1)[:, None].clip(min=least**2) ** 0.5


def cosine(first: Array, second: Array) -> Array:
    """Of two arrays, each taken as one vector."""
    return (unit_rows(first.reshape(1, -1), 1e-8) * unit_rows(second.reshape(1, -1), 1e-8)).sum()


def sigmoid(logits: Array) -> Array:
    xp = namespace(logits)
    return xp.exp(-xp.logaddexp(xp.zeros_like(logits), -logits))


def log_softmax(logits: Array) -> Array:
    """Along the last axis."""
    xp = namespace(logits)
    shifted = logits - xp.amax(logits, -1)[..., None]
    return shifted - xp.log(xp.exp(shifted).sum(-1))[..., None]


def softmax(logits: Array) -> Array:
    return namespace(logits).exp(log_softmax(logits))


def to_probabilities(logits: Array, multi_label: bool) -> Array:
    """With several labels each class has its own, and otherwise a text's add up to 1."""
    return sigmoid(logits) if multi_label else softmax(logits)


def solve_ridge(gram: Array, right: Array, ridge: Array = 1) -> Array:
    """(gram + ridge I)⁻¹ right"""
    return namespace(gram).linalg.solve(gram + ridge * like(np.eye(len(gram), dtype=np.float32), gram), right)
