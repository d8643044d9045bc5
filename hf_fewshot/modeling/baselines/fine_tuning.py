"""Fine-tuning on the support set: the rows BERT, FT-BERT-BN, FT-PT, FT-PT-BN and FT-PT-BN-FILM of Grad2Task's paper."""

from functools import partial
from typing import Literal

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor

from ...core.heads.evidence import Head
from ..base import Task
from ..encoder.adapter import Projection, Routes, bottleneck
from ..protonet import BertForProtoNet, ProtoNetConfig
from ..support import Support
from .base import Baseline, Weights, trainable_weights
from .heads import linear_logits, zero_head
from .inner_loops import Labelled, fine_tune, minibatches, support_loss


@strict
class FineTuningConfig(ProtoNetConfig):
    """What is tuned is what a ProtoNet trains: adapters and layer norms, or with `bottleneck_size=None` everything.

    Args:
        head: A fresh softmax layer, or ProtoNet's head, whose prototypes are tuned along and then made afresh.
        film: Whether only a scale and a shift of each adapter's bottleneck and output are tuned in the encoder.
        inner_epochs: The passes over the support set, in batches of `inner_batch_size`.
        inner_rate: Adam's learning rate, and `head_rate` that of the head where it differs.
    """

    model_type = "fine-tuning"

    head: Literal["linear", "prototypes"] = "linear"
    film: bool = False
    inner_epochs: int = 10
    inner_batch_size: int = 32
    inner_rate: float | int = 5e-3
    head_rate: float | int | None = None

    def validate_tuning(self) -> None:
        if self.film and self.bottleneck_size is None:
            raise ValueError("film scales and shifts the adapters, so it needs a bottleneck_size.")
        if self.head == "linear" and self.inner_layers:
            raise ValueError("A linear head takes no inner_layers.")


class FineTuning(BertForProtoNet, Baseline):
    """The task holds the tuned weights. With ProtoNet's head and no epochs, this is ProtoNet."""

    config_class = FineTuningConfig
    embeds_without_task = False
    trains_on_examples = True

    def describe_task(self, support: Support) -> Task:
        config, start = self.config, self._fresh_parts(support.targets.shape[1])
        if not config.inner_epochs:
            return start
        start |= {} if config.film else trainable_weights(self.encoder, "encoder/")
        head: Task = {}
        if config.head == "prototypes":
            with torch.no_grad():
                head = self.fit_head(self._evidence(support, start)).as_task()
            start["prototypes"] = head["prototypes"]

        def loss(weights: Weights, batch: Labelled) -> Tensor:
            inputs, targets = batch
            return support_loss(self.logits(self.embed(inputs, weights), Head.from_task({**head, **weights})), targets)

        in_encoder = ("encoder/", "film")
        rates = {name: (not name.startswith(in_encoder) and config.head_rate) or config.inner_rate for name in start}
        batches = minibatches(support, config.inner_epochs, config.inner_batch_size, config.seed)
        return {name: value for name, value in fine_tune(start, loss, batches, rates).items() if name != "prototypes"}

    def _fresh_parts(self, classes: int) -> dict[str, Tensor]:
        zero = torch.zeros((), device=self.device)
        parts = zero_head(classes, self.encoder.embedding_size, zero) if self.config.head == "linear" else {}
        if self.config.film:
            sizes = len(self.encoder.adapters), 2, self.encoder.width + (self.config.bottleneck_size or 0)
            parts["film"] = zero.new_zeros(sizes)
        return parts

    def adapter_routes(self, task: Task) -> Routes | None:
        if not self.config.film:
            return None
        return {adapter: partial(_film, own) for adapter, own in zip(self.encoder.adapters, task["film"], strict=True)}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        if self.config.head == "linear":
            return linear_logits(embeddings, task)
        return super().class_scores(embeddings, task)

    def fresh_task(self, classes: int) -> Task:
        return {**super().fresh_task(classes), **self._fresh_parts(classes)}


def _film(changes: Tensor, inputs: Tensor, down: Projection, up: Projection) -> Tensor:
    """`changes` [2, width + bottleneck size] has what is added to the scales, and the shifts."""
    outer, inner = changes.to(inputs).tensor_split([inputs.shape[-1]], dim=1)
    return bottleneck(
        inputs,
        lambda values: (1 + inner[0]) * down(values) + inner[1],
        lambda values: (1 + outer[0]) * up(values) + outer[1],
    )
