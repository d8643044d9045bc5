"""Cross-validation that embeds each example once, and fits only the head again."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ..modeling import FewShotModel
from ..modeling.base import Task
from ..modeling.heads.multilabel import independent_head
from ..modeling.support import Support

_MOST_FOLDS = 10


@dataclass(frozen=True)
class Study:
    """A support set and its embeddings [texts, embedding size]."""

    model: FewShotModel
    support: Support
    embeddings: Tensor
    multi_label: bool

    @property
    def examples(self) -> Tensor:
        """[texts] of bool: the rows that are not names of classes."""
        return ~self.support.named

    def head(self, known: Tensor) -> Task:
        """What the `known` [texts] examples and the names teach, before calibration, with the classes' `centers`."""
        model, named = self.model, self.support.named
        emphasis, statistics = model._statistics(
            self.embeddings, self.support.targets & (known | named)[:, None], named
        )
        common = emphasis | {"centers": statistics.prototypes}
        with torch.autocast(self.embeddings.device.type, enabled=False):
            if not self.multi_label:
                return common | dict(model._fit_head(statistics))
            mean = known.to(self.embeddings) @ self.embeddings / int(known.sum()) * emphasis.get("emphasis", 1)
            shares = self.support.targets[known].count_nonzero(0).to(mean) / int(known.sum())
            return common | independent_head(statistics, mean, shares)

    def logits(self, rows: Tensor, head: Task) -> Tensor:
        if self.model.trains_on_examples:
            raise ValueError(
                f"{type(self.model).__name__} trains on all its examples, so none can be held out to check it. "
                "Measure it with `score`, or with `hf-fewshot benchmark`."
            )
        return self.model._logits(self.embeddings[rows], head).cpu()

    def folds(self, most: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield rows to hold out and the `known` mask without them, until there are `most` such rows.

        Up to ten examples a class, a fold leaves one out of each. The last example of a class always stays.
        """
        targets, numbers = self.support.targets, self._fold_numbers()
        for fold in range(_MOST_FOLDS):
            held = self.examples & (numbers == fold)
            emptied = ~(targets & (self.examples & ~held)[:, None]).any(0)
            held &= ~targets[:, emptied].any(1)
            if len(rows := held.nonzero().flatten()):
                rows = rows[torch.linspace(0, len(rows) - 1, min(len(rows), most)).round().long()]
                yield rows, self.examples & ~held
                if not (most := most - len(rows)):
                    return

    def _fold_numbers(self) -> Tensor:
        """Copies of a text lie side by side in a support set. They share a fold, so that none gives another away."""
        tokens = self.support.inputs["input_ids"] * self.support.inputs["attention_mask"]
        first = torch.cat([tokens.new_ones(1, dtype=torch.bool), (tokens[1:] != tokens[:-1]).any(1)])
        groups = first.cumsum(0) - 1
        if self.multi_label:
            return groups % _MOST_FOLDS
        owners = self.support.targets[first].byte().argmax(1).where(self.examples[first], -1)
        ordered, order = owners.sort(stable=True)
        ranks = torch.arange(len(order)) - torch.searchsorted(ordered, ordered)
        return ranks[order.argsort()][groups] % _MOST_FOLDS
