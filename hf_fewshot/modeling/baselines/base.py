"""What the baselines add to the contract: tasks that hold weights, and texts from outside an episode."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from ...core.heads.statistics import ClassStatistics
from ..base import FewShotModel, Task
from ..encoder.text_encoder import TextEncoder
from ..encoder.tokens import Inputs, concatenate, select

Module = TypeVar("Module", bound=nn.Module)
Weights = Mapping[str, Tensor]


class Baseline(FewShotModel):
    """An entry `encoder/NAME` of its task stands in for that weight of the encoder."""

    def adapt(self, support_inputs: Inputs, support_targets: Tensor, class_inputs: Inputs | None = None) -> Task:
        # Inner loops take gradients through what is made here, whatever mode the caller is in.
        meta_training = torch.is_grad_enabled()
        with torch.inference_mode(False), torch.set_grad_enabled(meta_training):
            return super().adapt(support_inputs, support_targets, class_inputs)

    def task_encoder(self, task: Task) -> TextEncoder:
        own = {name: value.to(self.dtype) for name, value in task.items() if "encoder/" in name}
        return with_weights(self.encoder, own, "encoder/")

    def fit_parameters(self, statistics: ClassStatistics) -> Task:
        return {"prototypes": statistics.prototypes}


class SourcePool:
    """The texts of the training classes. It draws from PyTorch's generator, which each episode seeds."""

    def __init__(self, tasks: Iterable[list[Inputs]] = ()) -> None:
        self.classes = [texts for task in tasks for texts in task]

    def draw(self, count: int, without: Tensor | Sequence[int] = ()) -> Inputs:
        """Texts of classes that take turns in a random order. Those `without` count only if there are no others."""
        order = torch.randperm(len(self.classes)).tolist()
        order = [index for index in order if index not in without] or order
        chosen = [self.classes[order[turn % len(order)]] for turn in range(count)]
        return concatenate([select(texts, torch.randint(len(texts["input_ids"]), (1,))) for texts in chosen])


def trainable_weights(module: nn.Module, prefix: str) -> dict[str, Tensor]:
    """By the names that they have in a task. Those become names of buffers, which have no dots."""
    named = module.named_parameters()
    return {prefix + name.replace(".", "/"): weight for name, weight in named if weight.requires_grad}


def with_weights(module: Module, weights: Weights, prefix: str = "") -> Module:
    """A light copy of `module` that has these weights in place of its own, and shares the others.

    `torch.func.functional_call` would swap them in the module itself, under the feet of other threads.
    """
    weights = {name: value for name, value in weights.items() if name.startswith(prefix)}
    if not weights:
        return module
    clone = copy.copy(module)
    for kind in ("_parameters", "_buffers"):
        own = getattr(module, kind)
        vars(clone)[kind] = own | {name: weights[prefix + name] for name in own if prefix + name in weights}
    clone._modules = {
        name: child if child is None else with_weights(child, weights, f"{prefix}{name}/")
        for name, child in module._modules.items()
    }
    return clone
