"""Episodes, each a pure function of the seed and its number. So resuming and sharding need no state."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..modeling.tokens import tokenize
from .shape import EpisodeShape
from .tasks import Task


class Episodes(torch.utils.data.Dataset):
    """Tokenised episodes. With `weights` the tasks are drawn in proportion to them, and otherwise they take turns."""

    def __init__(
        self,
        tasks: Sequence[Task],
        shape: EpisodeShape,
        tokenizer: Any,
        max_length: int,
        length: int,
        seed: Sequence[int],
        weights: Sequence[float] | None = None,
    ) -> None:
        self.tasks, self.shape, self.tokenizer, self.max_length = tasks, shape, tokenizer, max_length
        self.length, self.seed = length, seed
        self.shares = None if weights is None else np.divide(weights, sum(weights))
        self.epoch = torch.tensor(0).share_memory_()  # Workers that outlive an epoch see it change.

    def set_epoch(self, epoch: int) -> None:
        """Each epoch has new episodes."""
        self.epoch.fill_(epoch)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> dict[str, Any]:
        """The `inputs` of a model's `forward`, a `seed` for its dropout, and the `most_ways` of any episode."""
        if index >= self.length:
            raise IndexError(index)
        number = int(self.epoch) * self.length + index
        generator = np.random.default_rng([*self.seed, number])
        if self.shares is None:
            task = self.tasks[number % len(self.tasks)]
        else:
            task = self.tasks[generator.choice(len(self.tasks), p=self.shares)]
        ways, shots = int(generator.choice(task.ways)), int(generator.choice(self.shape.shots))
        classes = generator.choice(len(task.classes), ways, replace=False)
        rows = np.stack([generator.choice(task.classes[c], shots + self.shape.queries, replace=False) for c in classes])
        support, query = (
            tokenize(self.tokenizer, task.texts(part.flatten()), self.max_length)[0]
            for part in (rows[:, :shots], rows[:, shots:])
        )
        inputs = {
            **query,
            "labels": torch.arange(ways).repeat_interleave(self.shape.queries),
            "support_inputs": support,
            "support_targets": torch.eye(ways, dtype=torch.bool).repeat_interleave(shots, dim=0),
        }
        most_ways = max(task.ways[-1] for task in self.tasks)
        return {"inputs": inputs, "seed": int(generator.integers(2**63)), "most_ways": most_ways}
