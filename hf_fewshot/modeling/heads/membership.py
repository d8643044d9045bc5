"""Which texts have which classes. As a matrix, 20,000 examples of 5,000 classes would be 100 million entries."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import pad


@dataclass(frozen=True)
class Membership:
    """The places of the ones in a matrix [texts, classes], row by row."""

    texts: Tensor
    classes: Tensor
    shape: tuple[int, int]
    weights: Tensor | None = None  # [texts]: for how many texts each counts, if not for one

    @staticmethod
    def of(targets: "Tensor | Membership") -> "Membership":
        if isinstance(targets, Membership):
            return targets
        texts, classes = targets.nonzero(as_tuple=True)
        return Membership(texts, classes, (targets.shape[0], targets.shape[1]))

    def matrix(self) -> Tensor:
        targets = torch.zeros(self.shape, dtype=torch.bool, device=self.texts.device)
        targets[self.texts, self.classes] = True
        return targets

    def sizes(self) -> Tensor:
        """[classes]: how many texts each has."""
        return torch.bincount(self.classes, minlength=self.shape[1])

    def pair_weights(self) -> Tensor:
        """The weight of each of the ones."""
        return self.text_weights()[self.texts]

    def masses(self) -> Tensor:
        """[classes]: the sizes, with each text counted by its weight."""
        weights = self.pair_weights()
        return weights.new_zeros(self.shape[1]).index_add(0, self.classes, weights)

    def lists(self) -> list[list[int]]:
        """The classes of each text."""
        lists: list[list[int]] = [[] for _ in range(self.shape[0])]
        for text, own in zip(self.texts.tolist(), self.classes.tolist(), strict=True):
            lists[text].append(own)
        return lists

    def where(self, kept: Tensor) -> "Membership":
        """Only the texts that `kept` [texts] marks still have their classes."""
        pairs = kept.to(self.texts.device)[self.texts]
        return replace(self, texts=self.texts[pairs], classes=self.classes[pairs])

    def select(self, rows: Tensor) -> "Membership":
        """These texts alone, in this order."""
        places = self.texts.new_full(self.shape[:1], -1)
        places[rows] = torch.arange(len(rows), device=places.device)
        kept = self.where(places >= 0)
        texts, order = places[kept.texts].sort(stable=True)
        weights = None if self.weights is None else self.weights[rows]
        return Membership(texts, kept.classes[order], (len(rows), self.shape[1]), weights)

    def with_texts(self, classes: Tensor) -> "Membership":
        """With one more text for each of these classes."""
        count, more = self.shape[0], torch.arange(len(classes), device=self.texts.device)
        texts, classes = torch.cat([self.texts, count + more]), torch.cat([self.classes, classes.to(more)])
        weights = None if self.weights is None else pad(self.weights, (0, len(more)), value=1)
        return Membership(texts, classes, (count + len(more), self.shape[1]), weights)

    def to(self, device: torch.device) -> "Membership":
        weights = None if self.weights is None else self.weights.to(device)
        return Membership(self.texts.to(device), self.classes.to(device), self.shape, weights)

    def text_weights(self) -> Tensor:
        """[texts]"""
        return torch.ones(self.shape[0], device=self.texts.device) if self.weights is None else self.weights
