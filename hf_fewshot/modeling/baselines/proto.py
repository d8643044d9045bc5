"""PROTO: prototypical networks (Snell et al., NeurIPS 2017), as Bao et al. (ICLR 2020) run them on text."""

from huggingface_hub.dataclasses import strict
from torch import Tensor

from ..base import Task
from .heads import class_means, mlp
from .readers import ReaderName, ReadingBaseline, ReadingConfig


@strict
class ProtoConfig(ReadingConfig):
    model_type = "proto"

    reader: ReaderName = "cnn"


class Proto(ReadingBaseline):
    """A logit is minus the distance, not squared, to the class's mean in the space of an MLP."""

    config_class = ProtoConfig

    def build(self) -> None:
        self.mlp = mlp(self.encoder.embedding_size, 300, 300)

    def fit_examples(self, examples: Tensor, labels: Tensor) -> Task:
        return {"prototypes": class_means(self.mlp(examples), labels)}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return -(self.mlp(embeddings)[:, None] - task["prototypes"]).norm(dim=2)
