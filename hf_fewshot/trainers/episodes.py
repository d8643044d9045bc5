"""Episodes, each a pure function of the seed and its number. So resuming and sharding need no state."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import datasets
import numpy as np
import torch

from ..modeling.tokens import Text, tokenize

Tasks = datasets.Dataset | Mapping[str, datasets.Dataset]


class EpisodeShape(NamedTuple):
    ways: range | None  # `None` takes all the classes of a task.
    shots: range
    queries: int

    @classmethod
    def of(cls, ways: int | Sequence[int] | None, shots: int | Sequence[int], queries: int) -> Self:
        if not isinstance(queries, int) or queries < 1:
            raise ValueError(f"queries must be a whole number, at least 1, not {queries!r}.")
        return cls(None if ways is None else _span("ways", ways, 2), _span("shots", shots, 1), queries)

    @property
    def class_size(self) -> int:
        """The texts that a class must have."""
        return self.shots[-1] + self.queries


def _span(name: str, value: Any, least: int) -> range:
    ends = list(value) if isinstance(value, list | tuple) else [value]
    if len(ends) not in (1, 2) or not all(isinstance(end, int) for end in ends) or not least <= ends[0] <= ends[-1]:
        raise ValueError(f"{name} must be a whole number, at least {least}, or a range [least, most], not {value!r}.")
    return range(ends[0], ends[-1] + 1)


class Task:
    """A dataset's rows by class. A repeated text counts once, so that no text is both support and query."""

    def __init__(self, name: str, dataset: datasets.Dataset, shape: EpisodeShape, drop_small_classes: bool) -> None:
        if not isinstance(dataset, datasets.Dataset):
            raise TypeError(f"The task {name!r} must be a `datasets.Dataset`, not {type(dataset).__name__}.")
        if not {"text", "label"} <= set(dataset.column_names):
            raise ValueError(
                f"The task {name!r} needs the columns 'text' and 'label', and 'text_pair' for pairs. "
                f"It has {dataset.column_names}: use `rename_columns`."
            )
        self.name, self.dataset = name, dataset.with_format(None)
        classes = self._rows_by_class()
        if small := {label: len(rows) for label, rows in classes.items() if len(rows) < shape.class_size}:
            listed = ", ".join(f"{label!r} has {count}" for label, count in list(small.items())[:10])
            message = (
                f"In the task {name!r} an episode takes {shape.class_size} different texts of a class "
                f"({shape.shots[-1]} shots and {shape.queries} queries), but {listed}"
                + (f", and {len(small) - 10} more classes have too few." if len(small) > 10 else ".")
            )
            if not drop_small_classes:
                raise ValueError(f"{message} Lower shots or queries, or set drop_small_classes.")
            warnings.warn(f"{message} They are left out.", stacklevel=2)
        self.classes = [np.array(rows) for label, rows in classes.items() if label not in small]
        self.size = sum(map(len, self.classes))

        least, most = (shape.ways[0], shape.ways[-1]) if shape.ways else (max(len(self.classes), 2), len(self.classes))
        if len(self.classes) < least:
            raise ValueError(f"An episode needs {least} classes (ways), and the task {name!r} has {len(self.classes)}.")
        self.ways = range(least, min(most, len(self.classes)) + 1)

    def texts(self, rows: np.ndarray | slice) -> list[Text]:
        batch = self.dataset[rows]
        if "text_pair" not in batch:
            return batch["text"]
        return [(text, pair or "") for text, pair in zip(batch["text"], batch["text_pair"], strict=True)]

    def _rows_by_class(self) -> dict[Any, list[int]]:
        labels, feature = self.dataset["label"][:], self.dataset.features["label"]
        if isinstance(feature, datasets.ClassLabel):  # -1 is how the Hub's datasets mark a row without a label.
            labels = [None if label in (None, -1) else feature.names[label] for label in labels]
        first_rows: dict[Text, int] = {}
        for row, (text, label) in enumerate(zip(self.texts(slice(None)), labels, strict=True)):
            parts = text if isinstance(text, tuple) else (text,)
            if label is None or label != label or parts[0] is None:
                continue
            if not all(isinstance(part, str) for part in parts) or isinstance(label, list | dict):
                raise ValueError(f"Row {row} of the task {self.name!r} must have strings for texts, and one label.")
            first_rows.setdefault(text, row)
        classes: dict[Any, list[int]] = {}
        for row in first_rows.values():
            classes.setdefault(labels[row], []).append(row)
        return classes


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
        self.shares = None if weights is None else np.divide(weights, math.fsum(weights))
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
