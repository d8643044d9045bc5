"""Lay texts end to end in shared rows. An episode has too few texts of each length to batch them without padding."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .tokens import Inputs, select

_BUDGET = 2048  # tokens in a batch


def packed_batches(inputs: Inputs) -> Iterator[tuple[Tensor, Inputs]]:
    """Yield row numbers and those rows, longest first, in batches for `pack`."""
    lengths, order = inputs["attention_mask"].count_nonzero(1).sort(descending=True, stable=True)
    sizes = (lengths.cumsum(0) // _BUDGET).unique_consecutive(return_counts=True)[1]
    return ((rows, select(inputs, rows)) for rows in order.split(sizes.tolist()))


def pack(inputs: Inputs, first_position: int, dtype: torch.dtype) -> tuple[Inputs, Tensor]:
    """The encoder's inputs, in which each text sees only itself, and each token's place [texts, tokens] in them."""
    mask = inputs["attention_mask"].bool()
    texts, width = mask.shape
    used, starts = [0] * texts, []
    for length in mask.sum(1).tolist():
        row = next(row for row, count in enumerate(used) if count + length <= width)
        starts.append(row * width + used[row])
        used[row] += length
    places = (torch.tensor(starts)[:, None] + mask.cumsum(1) - 1) * mask

    def lay(values: Tensor) -> Tensor:
        rows = values.new_zeros(texts - used.count(0), width)
        return rows.put_(places[mask], values.expand_as(mask)[mask])

    owners = lay(torch.arange(1, texts + 1)[:, None])
    hidden = owners[:, None, :, None] != owners[:, None, None, :]
    return {
        **{key: lay(value) for key, value in inputs.items()},
        "position_ids": lay(first_position + torch.arange(width)),
        "attention_mask": hidden.to(dtype) * torch.finfo(dtype).min,
    }, places
