"""What a head is fitted to, and what it then is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from typing_extensions import Self

from ..config import is_multi_label
from .membership import Membership

Task = Mapping[str, Tensor]  # as `adapt` gives it and as a checkpoint stores it
_COMMON_PARTS = ("emphasis", "centers", "sharpness", "usual_distance", "log_prior", "held_out", "random_sample")


@dataclass(frozen=True)
class Evidence:
    """Embedded texts and their classes. A text is an example, or a class's name, or else it is left out."""

    embeddings: Tensor  # [texts, embedding size]
    members: Membership
    is_example: Tensor  # [texts] of bool
    is_name: Tensor  # [texts] of bool
    multi_label: bool = False  # whether each class is told from the rest, and a text may have any number
    unlabelled: Tensor | None = None  # [other texts, embedding size]: a sample of those that are to be labelled
    log_prior: Tensor | None = None  # [classes]: how common each class is, as calibration adds it to the logits

    @classmethod
    def of(
        cls, embeddings: Tensor, targets: Tensor | Membership, is_name: Tensor | None = None, multi_label: bool = False
    ) -> Self:
        """Every text that is no name is an example."""
        members = Membership.of(targets)
        is_name = members.texts.new_zeros(members.shape[0], dtype=torch.bool) if is_name is None else is_name
        return cls(embeddings, members, ~is_name, is_name, multi_label)

    @property
    def targets(self) -> Tensor:
        """[texts, classes] of bool."""
        return self.members.matrix()

    @property
    def sizes(self) -> Tensor:
        """[classes]: how many examples each has, by their weights."""
        return self.members.where(self.is_example).masses()

    def without(self, held_out: Tensor) -> Self:
        """`held_out` [texts] marks the examples to leave out."""
        return replace(self, is_example=self.is_example & ~held_out)


@dataclass(frozen=True)
class Head:
    """A head as tensors, through which gradients flow. A classifier predicts with the `FittedHead` made from it."""

    parameters: Task  # the method's own or, with several labels, `weights` and `biases`
    multi_label: bool = False
    emphasis: Tensor | None = None  # [embedding size]: the factor that weighs the layers
    centers: Tensor | None = None  # [classes, embedding size]: the class means, from which novelty is measured
    sharpness: Tensor | None = None  # the calibrated factor on the logits
    usual_distance: Tensor | None = None  # the mean and deviation of held-out examples' distances from the centers
    log_prior: Tensor | None = None  # [classes]: what is then added to the logits
    held_out: Tensor | None = None  # [2, examples, classes]: the probabilities that those got, and their targets
    random_sample: Tensor | None = None  # [classes, 2]: the examples in and outside each, if they were drawn at random

    @classmethod
    def from_task(cls, task: Task) -> Self:
        parameters = {name: value for name, value in task.items() if name not in _COMMON_PARTS}
        return cls(parameters, is_multi_label(task), *map(task.get, _COMMON_PARTS))

    def as_task(self) -> Task:
        return {**self.parameters, **{name: own for name in _COMMON_PARTS if (own := getattr(self, name)) is not None}}

    @property
    def class_count(self) -> int:
        return len(self.parameters["prototypes"])

    def class_logits(self, scores: Tensor) -> Tensor:
        """[texts, classes], from the method's scores."""
        logits = scores if self.sharpness is None else self.sharpness.to(scores) * scores
        return logits if self.log_prior is None else logits + self.log_prior.to(scores)

    def weigh(self, embeddings: Tensor) -> Tensor:
        return embeddings if self.emphasis is None else embeddings * self.emphasis.to(embeddings)
