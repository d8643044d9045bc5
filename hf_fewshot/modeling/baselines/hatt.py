"""HATT: prototypical networks with hybrid attention (Gao, Han, Liu and Sun, AAAI 2019)."""

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import softplus

from ..base import Task
from .heads import Dense, class_means
from .readers import ReaderName, ReadingBaseline, ReadingConfig


@strict
class HATTConfig(ReadingConfig):
    model_type = "hatt"

    reader: ReaderName = "cnn"


class HATT(ReadingBaseline):
    """Each query weighs a class's examples into its own prototype, and each class weighs the features.

    The paper's convolutions run across a fixed number of examples, in order. Here a layer sees one example and its
    class's mean, which is such a convolution with the other examples' taps tied, and takes any number in any order.
    """

    config_class = HATTConfig

    def build(self) -> None:
        self.keys = Dense(self.encoder.embedding_size, self.encoder.embedding_size)
        self.convolutions = nn.ModuleList([Dense(2 * 1, 32), Dense(2 * 32, 64)])
        self.output = Dense(64, 1)

    def fit_examples(self, examples: Tensor, labels: Tensor) -> Task:
        def means(maps: Tensor) -> Tensor:
            return class_means(maps.flatten(1), labels).unflatten(1, maps.shape[1:])

        maps = examples[..., None]  # [examples, features, channels]
        for convolve in self.convolutions:
            maps = convolve(torch.cat([maps, means(maps)[labels.argmax(1)]], dim=2)).relu()
        # The paper's ReLU can start at zero for every feature, and then nothing trains.
        features = softplus(self.output(means(maps))[..., 0])
        return {"examples": examples, "labels": labels, "features": features}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        likeness = (self.keys(embeddings)[:, None] * self.keys(task["examples"])).tanh().sum(2)
        attention = likeness[:, None].masked_fill(task["labels"].T < 0.5, -torch.inf).softmax(2)
        prototypes = attention @ task["examples"]  # [queries, classes, features]
        return -(task["features"] * (prototypes - embeddings[:, None]).square()).sum(2)
