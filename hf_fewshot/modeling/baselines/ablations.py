"""Grad2Task's ablations that swap a module (section 6.2). The others are settings of `Grad2TaskConfig`."""

from collections.abc import Iterable
from typing import Literal

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn

from ..base import Task
from ..encoder.adapter import Projection, bottleneck
from ..encoder.tokens import Inputs
from ..grad2task import BertForGrad2Task, Grad2TaskConfig
from ..grad2task.networks import standardize
from ..support import Support
from .heads import mlp
from .same_different import SameDifferent, draw_support

_PRETRAINING_SHOTS = [2, 4, 6, 8, 10] * 3  # of the support sets that each training task gives


@strict
class Grad2TaskAblationConfig(Grad2TaskConfig):
    """Settings of an ablation.

    Args:
        ablation: One of
            `"inputs"`: the task embedding comes from the examples' mean embedding, the paper's X;
            `"inputs_and_labels"`: from that and the class names' mean embedding, its X&Y;
            `"pretrained"`: from the same/different model, which is trained first and then frozen;
            `"hypernetwork"`: it gives changes to the adapters' weights, and not scales and shifts;
            `"other_task"`: every task gets the embedding of the first training task, as a control on a trained model.
    """

    model_type = "grad2task-ablation"

    ablation: Literal["inputs", "inputs_and_labels", "pretrained", "hypernetwork", "other_task"] = "inputs"

    def validate_ablation(self) -> None:
        if self.step_sizes and self.ablation != "other_task":
            raise ValueError("With step_sizes there is no GRU and no map to swap. The only ablation is other_task.")
        if self.task_embedding != "gradients":
            raise ValueError("An ablation takes no task_embedding. The zero control is a setting of grad2task.")


class Hypernetwork(nn.Module):
    """Adds a linear function of the task embedding to one adapter's two matrices. It starts at zero."""

    def __init__(self, width: int, bottleneck_size: int, embedding_size: int) -> None:
        super().__init__()
        self.changes = nn.Parameter(torch.zeros(2, width, bottleneck_size, embedding_size))

    def forward(self, task_embedding: Tensor, inputs: Tensor, down: Projection, up: Projection) -> Tensor:
        down_change, up_change = self.changes @ task_embedding.to(self.changes)
        return bottleneck(
            inputs, lambda values: down(values) + values @ down_change, lambda values: up(values) + values @ up_change.T
        )


class Grad2TaskAblation(BertForGrad2Task):
    """Where the GRU is swapped out, all adapters get the same task embedding, as in the authors' code."""

    config_class = Grad2TaskAblationConfig

    def build(self) -> None:
        super().build()
        config, encoder, size = self.config, self.encoder, self.config.task_embedding_size
        width, bottleneck_size = encoder.width, config.bottleneck_size or 0
        match config.ablation:
            case "inputs":
                self.task_network = mlp(encoder.embedding_size, 128, size, activation=nn.ELU)
            case "inputs_and_labels":
                self.task_network = mlp(2 * encoder.embedding_size, 256, size, activation=nn.ELU)
            case "pretrained":
                self.task_network = SameDifferent(len(encoder.adapters) * 2 * width * bottleneck_size, size)
            case "hypernetwork":
                self.conditioning = nn.ModuleList(Hypernetwork(width, bottleneck_size, size) for _ in encoder.adapters)
            case "other_task":
                self.other_embeddings = nn.Buffer(self._no_description()["task_embeddings"])
                self.embeds_without_task = True

    @torch.no_grad()
    def prepare_training(self, tasks: Iterable[list[Inputs]]) -> None:
        generator = torch.Generator().manual_seed(self.config.seed)
        if self.config.ablation == "other_task":
            support = draw_support(next(iter(tasks)), 8, generator)
            self.other_embeddings.copy_(super().describe_task(support)["task_embeddings"])
        elif isinstance(self.task_network, SameDifferent):
            sets = [draw_support(task, shots, generator) for task in tasks for shots in _PRETRAINING_SHOTS]
            if len(sets) == len(_PRETRAINING_SHOTS):
                raise ValueError("The same/different model needs two training tasks or more.")
            features = torch.stack([standardize(self.task_features(support)).flatten().float() for support in sets])
            self.task_network.fit(features, torch.arange(len(sets)) // len(_PRETRAINING_SHOTS))

    def describe_task(self, support: Support) -> Task:
        match self.config.ablation:
            case "hypernetwork":
                return super().describe_task(support)
            case "other_task":
                return {"task_embeddings": self.other_embeddings}
            case "pretrained":
                # Its values then have the size of a GRU's, whatever their number.
                direction = self.task_network(standardize(self.task_features(support)).reshape(1, -1))
                embedding = direction * self.config.task_embedding_size**0.5 / 2
            case _:
                embedding = self.task_network(self._means(support))
        return {"task_embeddings": embedding.expand(len(self.conditioning), -1)}

    @torch.no_grad()
    def _means(self, support: Support) -> Tensor:
        """The mean embedding of the examples, and for X&Y that of the names beside it: zero where there are none."""
        embeddings = self.encoder.embed_all(support.inputs)
        groups = [~support.named, support.named][: 1 + (self.config.ablation == "inputs_and_labels")]
        return torch.cat([embeddings[rows].sum(0) / max(1, int(rows.sum())) for rows in groups])
