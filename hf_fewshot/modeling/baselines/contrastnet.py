"""ContrastNet (Chen, Zhang, Mao and Xu, AAAI 2022)."""

from collections.abc import Iterable

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor

from ..base import Task
from ..config import FewShotConfig
from ..encoder.tokens import Inputs, concatenate
from ..support import Episode
from .base import Baseline, SourcePool

_UNLABELLED_TEXTS, _OTHER_TASKS = 2, 2  # in each episode, as in the authors' runs on news and reviews
_CHANGED_SHARE = 0.1  # of the tokens are dropped, and as many moved


@strict
class ContrastNetConfig(FewShotConfig):
    """`temperature` is the supervised loss's. The other two have 7/5 and 3/5 of it, as in the authors' code."""

    model_type = "contrastnet"

    bottleneck_size: int | None = None
    logit_scale: float | int | None = None
    temperature: float | int = 5.0
    instance_weight: float | int = 0.05
    task_weight: float | int = 0.1


class ContrastNet(Baseline):
    """Training pulls together the texts of a class, and each text and task with an altered copy of itself.

    A logit is the dot product with the class's mean, as in the authors' code.
    """

    config_class = ContrastNetConfig
    embeds_without_task = True

    def build(self) -> None:
        self.pool = SourcePool()

    def prepare_training(self, tasks: Iterable[list[Inputs]]) -> None:
        self.pool = SourcePool(tasks)

    def run_episode(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        if not self.training or episode.labels is None:
            return super().run_episode(episode)
        config, targets = self.config, episode.support_targets.to(self.device).bool()
        support, queries = self.embed(episode.support_inputs, {}), self.embed(episode.queries, {})
        classes = torch.cat([targets.float(), torch.eye(targets.shape[1], device=self.device)[episode.labels]])
        supervised = contrastive_loss(torch.cat([support, queries]), classes @ classes.T > 0, config.temperature)
        loss = (1 - config.instance_weight) * supervised
        if self.pool.classes:
            loss = loss + self._unsupervised_loss(episode, support)
        return self.classify_embedded(support, targets, queries), loss

    def _unsupervised_loss(self, episode: Episode, support: Tensor) -> Tensor:
        config, ways = self.config, episode.support_targets.shape[1]
        drawn = concatenate([self.pool.draw(count) for count in (_UNLABELLED_TEXTS, *[ways] * _OTHER_TASKS)])
        views = (
            (self.embed(drawn, {}), support),
            (self.embed(alter(drawn), {}), self.embed(alter(episode.support_inputs), {})),
        )
        texts = torch.cat([others[:_UNLABELLED_TEXTS] for others, _ in views])
        parts = (part for others, own in views for part in (*others[_UNLABELLED_TEXTS:].split(ways), own))
        tasks = torch.stack([part.mean(0) for part in parts])
        instance_loss = contrastive_loss(texts, _twins(texts), config.temperature * 7 / 5)
        task_loss = contrastive_loss(tasks, _twins(tasks), config.temperature * 3 / 5)
        return config.instance_weight * instance_loss + config.task_weight * task_loss

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return embeddings @ task["prototypes"].T / self.config.temperature


def contrastive_loss(embeddings: Tensor, same: Tensor, temperature: float) -> Tensor:
    """How poorly each row picks, from all other rows, those that `same` [rows, rows] marks."""
    itself = torch.eye(len(same), dtype=torch.bool, device=same.device)
    with torch.autocast(embeddings.device.type, enabled=False):
        picks = (embeddings @ embeddings.T / temperature).masked_fill(itself, -torch.inf).log_softmax(1)
    positives = same & ~itself
    return -(picks.where(positives, 0).sum(1) / positives.sum(1).clamp(min=1)).mean()


def alter(inputs: Inputs) -> Inputs:
    """Drop and move random tokens, but not the first or last: the half of EDA that needs no thesaurus."""
    mask = inputs["attention_mask"].bool()
    places, last = torch.arange(mask.shape[1], device=mask.device).expand(mask.shape), mask.sum(1, keepdim=True) - 1
    chance, target = torch.rand(2, *mask.shape, device=mask.device)
    inner = (places > 0) & (places < last)
    keys = torch.where(inner & (chance < _CHANGED_SHARE), 0.5 + target * (last - 1), places)
    kept = mask & ~(inner & (chance > 1 - _CHANGED_SHARE))
    order = keys.where(kept, torch.inf).argsort(dim=1)
    return {key: value.gather(1, order) for key, value in {**inputs, "attention_mask": kept.long()}.items()}


def _twins(rows: Tensor) -> Tensor:
    """Each row of the first half goes with that of the second."""
    return torch.eye(len(rows) // 2, dtype=torch.bool, device=rows.device).repeat(2, 2)
