"""How many classes and texts an episode has."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self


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
