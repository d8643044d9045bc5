"""How many classes and texts an episode has."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self


class EpisodeShape(NamedTuple):
    ways: range | None  # `None` takes all the classes of a task.
    shots: range
    queries: int
    # `EpisodicTrainingArguments` describes these.
    log_uniform: bool = False
    max_support: int | None = None
    unequal_share: float = 0.0
    named_share: float = 0.0
    misnamed_share: float = 0.0

    @classmethod
    def of(cls, ways: int | Sequence[int] | None, shots: int | Sequence[int], queries: int, **others: Any) -> Self:
        if not isinstance(queries, int) or queries < 1:
            raise ValueError(f"queries must be a whole number, at least 1, not {queries!r}.")
        return cls(None if ways is None else _span("ways", ways, 2), _span("shots", shots, 1), queries, **others)

    @property
    def class_size(self) -> int:
        """The texts that a class must have."""
        return self.shots[-1] + self.queries

    def draw(self, possible_ways: range, generator: np.random.Generator) -> tuple[list[int], int]:
        """The support texts of each class of one episode, and the queries that each class has."""
        if self.log_uniform:
            # Drawn before the task limits them, so that a task of few classes mostly comes whole, as users bring it.
            ways = min(_log_uniform(self.ways or possible_ways, generator), possible_ways[-1])
            shots = _log_uniform(self.shots, generator)
        else:
            ways, shots = int(generator.choice(possible_ways)), int(generator.choice(self.shots))
        queries = self.queries
        if self.max_support:
            shots = min(shots, max(1, self.max_support // ways))
            queries = min(queries, max(1, self.max_support // (2 * ways)))
        if self.unequal_share and generator.random() < self.unequal_share:
            return generator.integers(1, shots, ways, endpoint=True).tolist(), queries
        return [shots] * ways, queries


def _log_uniform(span: range, generator: np.random.Generator) -> int:
    return min(int(span.start * (span.stop / span.start) ** generator.random()), span[-1])


def _span(name: str, value: Any, least: int) -> range:
    ends = list(value) if isinstance(value, list | tuple) else [value]
    if len(ends) not in (1, 2) or not all(isinstance(end, int) for end in ends) or not least <= ends[0] <= ends[-1]:
        raise ValueError(f"{name} must be a whole number, at least {least}, or a range [least, most], not {value!r}.")
    return range(ends[0], ends[-1] + 1)
