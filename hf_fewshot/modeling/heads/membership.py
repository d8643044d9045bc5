"""Which texts have which classes. As a matrix, 20,000 examples of 5,000 classes would be 100 million entries."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Membership:
    """The places of the ones in a matrix [texts, classes], row by row."""

    texts: Tensor
    classes: Tensor
    shape: tuple[int, int]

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

    def lists(self) -> list[list[int]]:
        """The classes of each text."""
        lists: list[list[int]] = [[] for _ in range(self.shape[0])]
        for text, own in zip(self.texts.tolist(), self.classes.tolist(), strict=True):
            lists[text].append(own)
        return lists

    def where(self, kept: Tensor) -> "Membership":
        """Only the texts that `kept` [texts] marks still have their classes."""
        pairs = kept.to(self.texts.device)[self.texts]
        return Membership(self.texts[pairs], self.classes[pairs], self.shape)

    def select(self, rows: Tensor) -> "Membership":
        """These texts alone, in this order."""
        places = self.texts.new_full(self.shape[:1], -1)
        places[rows] = torch.arange(len(rows), device=places.device)
        kept = self.where(places >= 0)
        texts, order = places[kept.texts].sort(stable=True)
        return Membership(texts, kept.classes[order], (len(rows), self.shape[1]))

    def with_texts(self, classes: Tensor) -> "Membership":
        """With one more text for each of these classes."""
        count, more = self.shape[0], torch.arange(len(classes), device=self.texts.device)
        texts = torch.cat([self.texts, count + more])
        return Membership(texts, torch.cat([self.classes, classes.to(more)]), (count + len(more), self.shape[1]))

    def to(self, device: torch.device) -> "Membership":
        return Membership(self.texts.to(device), self.classes.to(device), self.shape)
