"""Leopard (Bansal, Jha and McCallum, COLING 2020)."""

import re

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn

from ...core.heads.evidence import Head
from ..base import Task
from ..config import FewShotConfig
from ..support import Support
from .base import Baseline, Weights, trainable_weights, with_weights
from .heads import Dense, class_means, linear_logits, mlp
from .inner_loops import Labelled, descend, minibatches, support_loss


@strict
class LeopardConfig(FewShotConfig):
    """Settings of Leopard.

    Args:
        mlp_sizes: The layers of the projection. The generator's last one has a bias more.
        shared_layers: How many of the lowest layers stay the same for all tasks, as the embeddings do.
        inner_epochs: The passes over the support set, in batches of `inner_batch_size`.
        inner_rate: Where the learned rates start.
    """

    model_type = "leopard"

    bottleneck_size: int | None = None
    logit_scale: float | int | None = None
    mlp_sizes: list[int] | tuple[int, ...] = (384, 256)
    shared_layers: int = 0
    inner_epochs: int = 2
    inner_batch_size: int = 8
    inner_rate: float | int = 1e-3

    def validate_head(self) -> None:
        if self.inner_layers:
            raise ValueError("Leopard takes no inner_layers.")


class Leopard(Baseline):
    """Generates a softmax layer from the examples, and adapts it with the encoder by first-order MAML.

    Each layer of the transformer has its own learned rate, and so have the projection and the softmax layer.
    """

    config_class = LeopardConfig
    trains_on_examples = True

    def build(self) -> None:
        sizes, size = [self.encoder.embedding_size, *self.config.mlp_sizes[:-1]], self.config.mlp_sizes[-1]
        self.projection = mlp(*sizes, size, activation=nn.Tanh)
        self.generator = mlp(*sizes, size + 1, activation=nn.Tanh)
        # The two start alike and keep angles, so a fresh model already compares a query with the class means.
        with torch.no_grad():
            for own, twin in zip(self.projection, self.generator, strict=True):
                if isinstance(own, Dense) and isinstance(twin, Dense):
                    twin.weight.zero_()[: len(own.weight)] = nn.init.orthogonal_(own.weight)
                    own.bias.zero_()
                    twin.bias.zero_()
        layers = self.config.encoder_config.num_hidden_layers
        self.rates = nn.Parameter(torch.full((layers + 2,), float(self.config.inner_rate)))

    def describe_task(self, support: Support) -> Task:
        config, embeddings = self.config, self.embed(support.inputs, {})
        with torch.autocast(self.device.type, enabled=False):
            start = self._generate(embeddings, support.targets.to(embeddings))
        projection = trainable_weights(self.projection, "mlp/")
        places = dict.fromkeys(start, -1) | dict.fromkeys(projection, -2)  # of each weight's rate
        start |= projection
        for name, weight in trainable_weights(self.encoder, "encoder/").items():
            if (layer := re.search(r"/layers?/(\d+)/", name)) and int(layer[1]) >= config.shared_layers:
                start[name], places[name] = weight, int(layer[1])

        def loss(weights: Weights, batch: Labelled) -> Tensor:
            return support_loss(self.logits(self.embed(batch[0], weights), Head(weights)), batch[1])

        batches = minibatches(support, config.inner_epochs, config.inner_batch_size, config.seed)
        rates = {name: self.rates[place].abs() for name, place in places.items()}
        return descend(start, loss, batches, rates, second_order=False)

    def _generate(self, embeddings: Tensor, targets: Tensor) -> dict[str, Tensor]:
        rows = class_means(self.generator(embeddings), targets)
        return {"head/weight": rows[:, :-1], "head/bias": rows[:, -1]}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return linear_logits(with_weights(self.projection, task, "mlp/")(embeddings), task)

    def fresh_task(self, classes: int) -> Task:
        task = super().fresh_task(classes)
        return {**task, **self._generate(task["prototypes"], torch.eye(classes))}
