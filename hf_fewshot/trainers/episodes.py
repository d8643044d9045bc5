"""Episodes, each a pure function of the seed and its number. So resuming and sharding need no state."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ..modeling.encoder.tokens import Inputs, tokenize, tokenize_classes
from .shape import EpisodeShape
from .tasks import Task

_SOURCE_TEXTS = 1000  # of a class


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

    def sources(self) -> Iterator[list[Inputs]]:
        """For each task, texts of each of its classes: in the order that `source_classes` counts them."""
        for task in self.tasks:
            yield [self._tokenize(task, rows[:_SOURCE_TEXTS]) for rows in task.classes]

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
        shots, queries = self.shape.draw(task.ways, generator)
        classes = generator.choice(len(task.classes), len(shots), replace=False)
        rows = [
            generator.choice(task.classes[index], count + queries, replace=False)
            for index, count in zip(classes, shots, strict=True)
        ]
        support, query = (
            self._tokenize(task, np.concatenate([own[part] for own in rows]))
            for part in (slice(-queries), slice(-queries, None))
        )
        inputs = {
            **query,
            "labels": torch.arange(len(classes)).repeat_interleave(queries),
            "support_inputs": support,
            "support_targets": torch.eye(len(classes), dtype=torch.bool).repeat_interleave(torch.tensor(shots), dim=0),
        }
        if self.shares is not None:
            earlier = self.tasks[: self.tasks.index(task)]
            inputs["source_classes"] = torch.from_numpy(classes) + sum(len(other.classes) for other in earlier)
        seed = int(generator.integers(2**63))
        if names := tokenize_classes(self.tokenizer, self._names(task, classes, generator), self.max_length):
            inputs["class_inputs"] = names
        return {"inputs": inputs, "seed": seed, "most_ways": max(task.ways[-1] for task in self.tasks)}

    def _tokenize(self, task: Task, rows: np.ndarray) -> Inputs:
        return tokenize(self.tokenizer, task.texts(rows), self.max_length)[0]

    def _names(self, task: Task, classes: np.ndarray, generator: np.random.Generator) -> list[str]:
        """The classes' own names, or names that say nothing about them, or none."""
        chance = generator.random()
        if chance < self.shape.named_share:
            return [task.names[index] for index in classes]
        if chance < self.shape.named_share + self.shape.misnamed_share:
            return self.tokenizer.batch_decode(generator.integers(len(self.tokenizer), size=(len(classes), 1)))
        return []
