"""Prototypical networks (Snell et al., NeurIPS 2017) on adapters: the base model of Grad2Task."""

from collections.abc import Mapping

import numpy as np
import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor

from ..runtime.head import LinearScores
from .base import FewShotModel, Task
from .config import FewShotConfig
from .heads.statistics import ClassStatistics


@strict
class ProtoNetConfig(FewShotConfig):
    """Settings of `BertForProtoNet`: those of `FewShotConfig`."""

    model_type = "protonet"


class BertForProtoNet(FewShotModel):
    """A logit is minus the squared distance to the class mean (Grad2Task, equation 1).

    The task holds `prototypes` [classes, embedding size], `offsets` [classes] and the `scale` of the logits. With
    `whitening` the distance is Mahalanobis's, and the task's `corrections` [classes, embedding size] make it so.
    """

    config_class = ProtoNetConfig
    embeds_without_task = True

    def fit_parameters(self, statistics: ClassStatistics) -> Task:
        offsets = statistics.excess_noise if self.config.balance_classes else torch.zeros_like(statistics.sizes)
        task = {"prototypes": statistics.prototypes, "offsets": offsets, "scale": self.inverse_temperature(statistics)}
        if not self.config.whitening:
            return task
        centered = statistics.prototypes - statistics.prototypes.mean(0)
        corrections = centered - statistics.whiten(centered)
        lost = (centered * corrections).sum(1)  # what whitening takes from a prototype's squared length, and its noise
        kept = 1 - lost.sum() / centered.square().sum().clamp(min=1e-12)
        return task | {"corrections": corrections, "offsets": kept * offsets + lost}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        # Embeddings often share one long component. Taking it out keeps the expanded square from losing digits.
        center = task["prototypes"].mean(0)
        queries, prototypes = embeddings - center, task["prototypes"] - center
        distances = queries.square().sum(1, keepdim=True) - 2 * queries @ prototypes.T + prototypes.square().sum(1)
        if "corrections" in task:
            distances = distances + 2 * queries @ task["corrections"].T
        return task["scale"] * (task["offsets"] - distances)

    def linear_scores(self, task: Mapping[str, np.ndarray]) -> LinearScores:
        center = task["prototypes"].mean(0)
        prototypes = task["prototypes"] - center
        weights = 2 * task["scale"] * (prototypes - task.get("corrections", 0)).T
        return LinearScores(weights, task["scale"] * (task["offsets"] - (prototypes**2).sum(1)) - center @ weights)
