"""Choose where a model runs, and move tensors there."""

import re

import torch
from torch import Tensor


def find_device(device: str | torch.device | None) -> torch.device:
    if device is None:
        return (torch.accelerator.is_available() and torch.accelerator.current_accelerator()) or torch.device("cpu")
    try:
        probe = torch.zeros(1, device=device)
        probe.item()
    except Exception as error:  # Each back end fails in its own way.
        reason = re.split(r"\. |\n", str(error))[0]
        raise ValueError(f"The device {device!r} cannot be used: {reason}") from error
    return probe.device


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def to_like(values: Tensor, other: Tensor) -> Tensor:
    """`values.to(other)`, where one may be float64, which Apple's GPUs lack.

    A single step that leaves such a GPU and casts to float64 fails, or gives zeros. So does its mirror's backward pass.
    """
    if values.dtype == torch.float64:
        return values.to(other.dtype).to(other.device)
    return values.to(other.device).to(other.dtype)
