"""Induction networks (Geng et al., EMNLP 2019)."""

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import one_hot

from ..base import Task
from .heads import Dense
from .readers import ReaderName, ReadingBaseline, ReadingConfig


@strict
class InductionConfig(ReadingConfig):
    model_type = "induction"

    reader: ReaderName = "lstm"
    routing_rounds: int = 3
    relation_slices: int = 100

    def validate_routing(self) -> None:
        if self.routing_rounds < 1:
            raise ValueError(f"routing_rounds must be at least 1, not {self.routing_rounds}.")


class Induction(ReadingBaseline):
    """Dynamic routing makes each class's vector, and a neural tensor layer relates it to a query.

    A logit's sigmoid is the paper's relation score, and the loss is that score's squared error.
    """

    config_class = InductionConfig

    def build(self) -> None:
        size, slices = self.encoder.embedding_size, self.config.relation_slices
        self.transform = Dense(size, size)
        self.tensor = nn.Parameter(torch.empty(size, slices, size).uniform_(-0.1, 0.1))
        self.output = Dense(slices, 1)

    def fit_examples(self, examples: Tensor, labels: Tensor) -> Task:
        vectors = route(squash(self.transform(examples)), labels, self.config.routing_rounds)
        return {"prototypes": vectors, "relations": torch.tensordot(vectors, self.tensor.to(vectors), dims=1)}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return self.output(torch.einsum("csd,qd->qcs", task["relations"], embeddings).relu())[..., 0]

    def compute_loss(self, logits: Tensor, labels: Tensor, task: Task) -> Tensor:
        return (logits.sigmoid() - one_hot(labels, logits.shape[1])).square().sum(1).mean()


def route(votes: Tensor, labels: Tensor, rounds: int) -> Tensor:
    """[classes, size]. Each round gives more weight to the `votes` [examples, size] that agree with their class."""
    agreement = torch.zeros_like(labels.T).masked_fill(labels.T == 0, -torch.inf)
    for _ in range(rounds):
        vectors = squash(agreement.softmax(1) @ votes)
        agreement = agreement + vectors @ votes.T
    return vectors


def squash(vectors: Tensor) -> Tensor:
    length = vectors.norm(dim=1, keepdim=True)
    return vectors * length / (1 + length.square())
