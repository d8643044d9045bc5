"""Which examples the gradient features look at (algorithm 1, lines 5 and 6), for classes of any size."""

import torch
from torch import Tensor

_SHOTS = 4  # Where not all classes fit into a sample, it has enough room for this many examples of each that does.


def sample_examples(targets: Tensor, limit: int | None, generator: torch.Generator) -> list[Tensor]:
    """The row numbers of each class's examples: at most `limit` in all, shared equally between the classes.

    Classes are ordered by their examples, so that renaming them changes nothing.
    """
    classes = sorted((column.nonzero().flatten() for column in targets.T), key=Tensor.tolist)
    if limit is None or sum(map(len, classes)) <= limit:
        return classes
    chosen = torch.randperm(len(classes), generator=generator)[: limit // _SHOTS]
    return [_shuffle(classes[index], generator)[: limit // len(chosen)] for index in chosen]


def split_examples(classes: list[Tensor], generator: torch.Generator) -> tuple[list[Tensor], Tensor]:
    """Split each class at random into rows that make its prototype, and probes. A lone example serves as both."""
    halves = [_shuffle(rows, generator).chunk(2) for rows in classes]
    return [half[0] for half in halves], torch.cat([half[-1] for half in halves])


def _shuffle(rows: Tensor, generator: torch.Generator) -> Tensor:
    return rows[torch.randperm(len(rows), generator=generator)]
