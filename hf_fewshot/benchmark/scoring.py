"""Score one model on one task's draws."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..core.heads.evidence import Head, Task
from ..core.labels import readable_names
from ..metrics import score_episodes
from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Inputs, select, tokenize, tokenize_classes
from ..modeling.support import prepare_support
from ..tables.extraction import Examples
from .suites import Draw


class Scorer:
    """Where the model allows it, a text is embedded once, however many draws have it."""

    def __init__(self, model: FewShotModel, examples: Examples, label_names: bool) -> None:
        self.model, self.texts, self.label_names = model, examples.texts, label_names
        self.classes = sorted(set(examples.labels))
        numbers = {label: index for index, label in enumerate(self.classes)}
        self.labels = torch.tensor([numbers[label] for label in examples.labels])
        self.embeddings: dict[int, Tensor] = {}

    @torch.no_grad()
    def score(self, draws: Sequence[Draw]) -> dict[str, list[float]]:
        """The accuracy and the macro F1 of each draw, in percent."""
        rows = sorted({row for draw in draws for row in (*draw.support, *draw.queries)})
        self.places = {row: place for place, row in enumerate(rows)}
        self.inputs = tokenize(self.model.tokenizer, [self.texts[row] for row in rows], self.model.config.max_length)[0]
        predictions, description = [], None
        for draw in draws:
            classes, positions = self.labels[list(draw.support)].unique(return_inverse=True)
            targets, names = torch.eye(len(classes), dtype=torch.bool)[positions], self._names(classes)
            if not self.model.embeds_without_task:
                task = self.model.adapt(self._inputs(draw.support), targets, names)
                logits = self.model.logits(self.model.embed(self._inputs(draw.queries), task), Head.from_task(task))
            else:
                if description is None:
                    description = self.model.describe_task(prepare_support(self._inputs(draw.support), targets))
                    self._embed(set(rows), description)
                logits = self._logits_of_embedded(draw, targets, names, description)
            if not logits.isfinite().all():
                raise ValueError(f"'{self.model.name_or_path}' gives scores that are not numbers. Did it diverge?")
            predictions.append(classes[logits.argmax(1).cpu()].numpy())
        return percentages(predictions, [self.labels[list(draw.queries)].numpy() for draw in draws])

    def _names(self, classes: Tensor) -> Inputs | None:
        texts = readable_names([self.classes[index] for index in classes]) if self.label_names else []
        return tokenize_classes(self.model.tokenizer, texts, self.model.config.max_length)

    def _embed(self, rows: set[int], task: Task) -> None:
        if new := sorted(rows - self.embeddings.keys()):
            self.embeddings.update(zip(new, self.model.embed(self._inputs(new), task), strict=True))

    def _logits_of_embedded(self, draw: Draw, targets: Tensor, names: Inputs | None, task: Task) -> Tensor:
        support, queries = (torch.stack([self.embeddings[row] for row in rows]) for rows in draw)
        if names is not None:
            present = names["attention_mask"].bool().any(1)
            support = torch.cat([support, self.model.embed(select(names, present), task)])
            targets = torch.cat([targets, torch.eye(len(present), dtype=torch.bool)[present]])
        return self.model.classify_embedded(support, targets, queries, torch.arange(len(support)) >= len(draw.support))

    def _inputs(self, rows: Sequence[int]) -> Inputs:
        return select(self.inputs, torch.tensor([self.places[row] for row in rows]))


def percentages(predictions: Sequence[Any], truths: Sequence[Any]) -> dict[str, list[float]]:
    scores = score_episodes(predictions, truths)
    return {name: [round(100 * value, 2) for value in values] for name, values in scores.items()}
