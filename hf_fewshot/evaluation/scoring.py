"""Score one model on one task's draws."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..data.extraction import Examples
from ..metrics import score_episodes
from ..modeling import FewShotModel
from ..modeling.base import Task
from ..modeling.tokens import Inputs, Text, length_batches, tokenize
from .suites import Draw


class Scorer:
    """Where the model allows it, a text is embedded once, however many draws have it."""

    def __init__(self, model: FewShotModel, examples: Examples, label_names: bool) -> None:
        self.model, self.label_names = model, label_names
        classes = {label: index for index, label in enumerate(sorted(set(examples.labels)))}
        self.labels = torch.tensor([classes[label] for label in examples.labels])
        # The classes' names are further rows, after the examples.
        pairs = not isinstance(examples.texts[0], str)
        self.texts: list[Text] = [*examples.texts, *((str(name), "") if pairs else str(name) for name in classes)]
        self.embeddings: dict[int, Tensor] = {}

    @torch.no_grad()
    def score(self, draws: Sequence[Draw]) -> dict[str, list[float]]:
        """The accuracy and the macro F1 of each draw, in percent."""
        predictions = []
        for draw in draws:
            classes, positions = self.labels[list(draw.support)].unique(return_inverse=True)
            targets = torch.eye(len(classes), dtype=torch.bool)[positions]
            names = (len(self.labels) + classes).tolist() if self.label_names else []
            if self.model.embeds_without_task:
                if draw is draws[0]:
                    rows = {row for other in draws for row in (*other.support, *other.queries)}
                    self._embed(rows | set(range(len(self.labels), len(self.texts))), draw, targets)
                logits = self._logits_of_embedded(draw, targets, names)
            else:
                logits = self._logits(draw, self._adapt(draw, targets, names))
            if not logits.isfinite().all():
                raise ValueError(f"'{self.model.name_or_path}' gives scores that are not numbers. Did it diverge?")
            predictions.append(classes[logits.argmax(1).cpu()].numpy())
        scores = score_episodes(predictions, [self.labels[list(draw.queries)].numpy() for draw in draws])
        return {name: [round(100 * value, 2) for value in values] for name, values in scores.items()}

    def _adapt(self, draw: Draw, targets: Tensor, names: list[int]) -> Task:
        return self.model.adapt(self._inputs(draw.support), targets, self._inputs(names) if names else None)

    def _logits(self, draw: Draw, task: Task) -> Tensor:
        batches = length_batches(self._inputs(draw.queries), self.model.device)
        order, logits = zip(*((rows, self.model.classify(batch, task)) for rows, batch in batches), strict=True)
        return torch.cat(logits)[torch.cat(order).argsort()]

    def _embed(self, rows: set[int], draw: Draw, targets: Tensor) -> None:
        """Any task will do, so it takes that of one draw."""
        if new := sorted(rows - self.embeddings.keys()):
            embeddings = self.model.embed(self._inputs(new), self._adapt(draw, targets, []))
            self.embeddings.update(zip(new, embeddings, strict=True))

    def _logits_of_embedded(self, draw: Draw, targets: Tensor, names: list[int]) -> Tensor:
        support, queries = (
            torch.stack([self.embeddings[row] for row in rows]) for rows in ([*draw.support, *names], draw.queries)
        )
        targets = torch.cat([targets, torch.eye(len(names), targets.shape[1], dtype=torch.bool)])
        return self.model.classify_embedded(support, targets, queries)

    def _inputs(self, rows: Sequence[int]) -> Inputs:
        return tokenize(self.model.tokenizer, [self.texts[row] for row in rows], self.model.config.max_length)[0]
