"""Texts from outside an episode, for the baselines whose loss needs them."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from ..encoder.tokens import Inputs, concatenate, select


class SourcePool:
    """The texts of the training classes. It draws from PyTorch's generator, which each episode seeds."""

    def __init__(self, tasks: Iterable[list[Inputs]] = ()) -> None:
        self.classes = [texts for task in tasks for texts in task]

    def draw(self, count: int, without: Tensor | Sequence[int] = ()) -> Inputs:
        """Texts of classes that take turns in a random order. Those `without` count only if there are no others."""
        order = torch.randperm(len(self.classes)).tolist()
        order = [index for index in order if index not in without] or order
        chosen = [self.classes[order[turn % len(order)]] for turn in range(count)]
        return concatenate([select(texts, torch.randint(len(texts["input_ids"]), (1,))) for texts in chosen])
