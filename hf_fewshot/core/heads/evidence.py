"""What a head is fitted to, and what it then is."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
from typing_extensions import Self

from ..arrays import Array, as_numpy, like, unit_rows
from .membership import Membership

Task = Mapping[str, Array]  # as `adapt` gives it and as a checkpoint stores it


@dataclass(frozen=True)
class Evidence:
    """Embedded texts and their classes. A text is an example, or a class's name, or else it is left out."""

    embeddings: Array  # [texts, embedding size]
    members: Membership
    is_example: np.ndarray  # [texts] of bool
    is_name: np.ndarray  # [texts] of bool
    multi_label: bool = False  # whether each class is told from the rest, and a text may have any number
    unlabelled: Array | None = None  # [other texts, embedding size]: a sample of those that are to be labelled

    @classmethod
    def of(
        cls, embeddings: Array, targets: Array | Membership, is_name: Array | None = None, multi_label: bool = False
    ) -> Self:
        """Every text that is no name is an example."""
        members = Membership.of(targets)
        named = np.zeros(members.shape[0], bool) if is_name is None else as_numpy(is_name)
        return cls(embeddings, members, ~named, named, multi_label)

    @property
    def targets(self) -> np.ndarray:
        """[texts, classes] of bool."""
        return self.members.matrix()

    @property
    def examples(self) -> Membership:
        """The classes of the examples alone."""
        return self.members.where(self.is_example)

    @property
    def names(self) -> Membership:
        """The classes of the names alone."""
        return self.members.where(self.is_name)

    @property
    def sizes(self) -> np.ndarray:
        """[classes]: how many examples each has, by their weights."""
        return self.examples.masses()

    def without(self, held_out: Array) -> Self:
        """`held_out` [texts] marks the examples to leave out."""
        return replace(self, is_example=self.is_example & ~as_numpy(held_out))

    def weighed(self, emphasis: Array | None) -> Self:
        """With every embedding multiplied by `emphasis` [embedding size]."""
        if emphasis is None:
            return self
        pile = None if self.unlabelled is None else like(self.unlabelled, emphasis) * emphasis
        return replace(self, embeddings=self.embeddings * emphasis, unlabelled=pile)


@dataclass(frozen=True)
class Head:
    """A head as arrays or tensors. A classifier predicts with the `FittedHead` made from it."""

    parameters: Task  # the method's own or, with several labels, `weights` and `biases`
    multi_label: bool = False
    emphasis: Array | None = None  # [embedding size]: the factor that weighs the layers
    centers: Array | None = None  # [classes, embedding size]: the class means, from which novelty is measured
    sharpness: Array | None = None  # the calibrated factor on the logits
    usual_distance: Array | None = None  # the mean and deviation of held-out examples' distances from the centers
    log_prior: Array | None = None  # [classes]: what is then added to the logits
    threshold: Array | None = None  # the probability above which one of several labels is given, if not a half

    @classmethod
    def from_task(cls, task: Task) -> Self:
        parameters = {name: value for name, value in task.items() if name not in _COMMON_PARTS + _UNUSED_PARTS}
        return cls(parameters, is_multi_label(task), *map(task.get, _COMMON_PARTS))

    def as_task(self) -> Task:
        common = {name: getattr(self, name) for name in _COMMON_PARTS}
        return {**self.parameters, **{name: value for name, value in common.items() if value is not None}}

    @property
    def class_count(self) -> int:
        return len(self.parameters["prototypes"])

    def class_logits(self, scores: Array) -> Array:
        """[texts, classes], from the method's scores."""
        logits = scores if self.sharpness is None else like(self.sharpness, scores) * scores
        return logits if self.log_prior is None else logits + like(self.log_prior, scores)

    def weigh(self, embeddings: Array) -> Array:
        return embeddings if self.emphasis is None else embeddings * like(self.emphasis, embeddings)

    def distances(self, embeddings: np.ndarray) -> np.ndarray:
        """[texts]: the cosine distance to the nearest center, as seen from the middle of the centers."""
        points, centers = self.weigh(embeddings), np.asarray(self.centers)
        middle = centers.mean(0)
        return 1 - (unit_rows(points - middle) @ unit_rows(centers - middle).T).max(1)


_COMMON_PARTS = [field.name for field in fields(Head)[2:]]
_UNUSED_PARTS = ["held_out", "random_sample"]  # Version 0.2 saved these for its counts.


def is_multi_label(task: Mapping[str, object] | None) -> bool:
    """It takes a task, or its shapes."""
    return task is not None and "biases" in task
