"""The model: a ProtoNet whose adapters are conditioned on the gradients of the support set."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from typing_extensions import Self

from ...notes import notify
from ..base import Task
from ..encoder.adapter import Routes
from ..encoder.tokens import Inputs
from ..protonet import BertForProtoNet, ProtoNetConfig
from ..support import Support
from .descent import Descent, signed_gradients
from .features import gradient_features
from .networks import Conditioning, TaskEmbeddingNetwork


@strict
class Grad2TaskConfig(ProtoNetConfig):
    """Settings of `BertForGrad2Task`, beside those of `FewShotConfig`.

    Args:
        task_embedding: What describes the task. `"zero"` is a control, whose conditioning sees only the text.
        step_sizes: If given, the scales and shifts are one step down the signed gradient of the examples' loss, and
            there is no GRU and no map. These are the steps' first sizes: for the scale and the shift of an adapter's
            bottleneck, and for those of its output.
        gradient_features: The paper's Fisher diagonal, or the absolute mean gradient that its released code takes.
        feature_rounds: How often the support set is split into prototypes and probes.
        feature_texts: The most examples that the features look at, or `None` for all, as in the paper.
        normalize_features: Whether each adapter's features are put on a standardised log scale before the GRU.
        task_embedding_size: The values that describe the task to each adapter.
        conditioned_tokens: Which tokens are scaled and shifted. `None` follows the pooling: the first token where only
            that one is pooled, as in the paper, and otherwise all.
        freeze_base: Whether only the GRU and the conditioning train, as in the paper's second stage.
    """

    model_type = "grad2task"

    task_embedding: Literal["gradients", "zero"] = "gradients"
    step_sizes: list[float | int] | None = None
    gradient_features: Literal["fisher", "mean_gradient"] = "fisher"
    feature_rounds: int = 5
    feature_texts: int | None = 64
    normalize_features: bool = True
    task_embedding_size: int = 100
    conditioned_tokens: Literal["first", "all"] | None = None
    freeze_base: bool = True

    def validate_features(self) -> None:
        if self.step_sizes is not None and (len(self.step_sizes) != 4 or min(self.step_sizes) < 0):
            raise ValueError(f"step_sizes must be four numbers from 0 up, or None, not {self.step_sizes}.")
        if self.feature_rounds < 1:
            raise ValueError(f"feature_rounds must be at least 1, not {self.feature_rounds}.")
        if self.feature_texts is not None and self.feature_texts < 8:
            raise ValueError(f"feature_texts must be at least 8 or None, not {self.feature_texts}.")


class BertForGrad2Task(BertForProtoNet):
    """The paper's second stage. Its first is a `BertForProtoNet`, whose checkpoints this class loads.

    The task holds `task_embeddings` [adapters, task embedding size] and ProtoNet's task for the conditioned encoder.
    """

    config_class = Grad2TaskConfig
    config: Grad2TaskConfig

    def bind(self, task: Task, trainable: bool = False) -> Self:
        """From here on it trains what a ProtoNet does. At an adapter's learning rate the conditioning would diverge."""
        for name, weight in self.named_parameters():
            weight.requires_grad_(name in self._base_weights)
        return super().bind(task, trainable)

    def build(self) -> None:
        config, width = self.config, self.encoder.width
        if not self.encoder.adapters or config.bottleneck_size is None:
            raise ValueError("Grad2Task conditions a transformer's adapters, and this encoder has none.")
        self._base_weights = {name for name, weight in self.named_parameters() if weight.requires_grad}
        if config.freeze_base:
            self.requires_grad_(False)
        tokens = config.conditioned_tokens or ("first" if config.pooling in ("cls", "pooler") else "all")
        self.embeds_without_task = config.task_embedding == "zero"
        self._sizes, self._first_only = [config.bottleneck_size] * 2 + [width] * 2, tokens == "first"
        if config.step_sizes:
            self.trains_on_examples = not self.embeds_without_task
            make: Any = partial(Descent, self._sizes, config.step_sizes, self._first_only)
        else:
            make = partial(Conditioning, width, self._sizes, config.task_embedding_size, self._first_only)
            if config.task_embedding == "gradients":
                self.task_network: nn.Module = TaskEmbeddingNetwork(
                    2 * width * config.bottleneck_size, config.task_embedding_size, config.normalize_features
                )
        self.conditioning = nn.ModuleList(make() for _ in self.encoder.adapters)

    def prepare_training(self, tasks: Iterable[list[Inputs]]) -> None:
        if self.config.freeze_base and all(adapter.is_fresh() for adapter in self.encoder.adapters):
            notify(
                "fresh adapters",
                "This trains only Grad2Task's conditioning, on adapters that have never been trained.",
                "First train a BertForProtoNet, and load that. Or set freeze_base=False to train both at once.",
            )

    def describe_task(self, support: Support) -> Task:
        if self.config.task_embedding == "zero":
            return self._no_description()
        features = self.task_features(support)
        return {"task_embeddings": features if self.config.step_sizes else self.task_network(features)}

    def task_features(self, support: Support) -> Tensor:
        """They take no dropout, and they need gradients whatever mode the caller is in."""
        training = self.encoder.training
        self.encoder.eval()
        try:
            with torch.inference_mode(False), torch.autocast(self.device.type, enabled=False):
                if self.config.step_sizes:
                    return signed_gradients(self, support, self._sizes, self._first_only)
                return gradient_features(self, support)
        finally:
            self.encoder.train(training)

    def adapter_routes(self, task: Task) -> Routes:
        layers = zip(self.encoder.adapters, self.conditioning, task["task_embeddings"], strict=True)
        return {adapter: partial(conditioning, embedding) for adapter, conditioning, embedding in layers}

    def fresh_task(self, classes: int) -> Task:
        return {**self._no_description(), **super().fresh_task(classes)}

    def _no_description(self) -> Task:
        size = sum(self._sizes) if self.config.step_sizes else self.config.task_embedding_size
        return {"task_embeddings": torch.zeros(len(self.conditioning), size)}
