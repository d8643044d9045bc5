"""LEA: learning to attend (Hong and Jang, NAACL 2022)."""

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from ..base import Task
from ..encoder.tokens import Inputs
from .heads import Dense, MAMLHead, mlp, relate
from .readers import Reader, ReadingBaseline, ReadingConfig, attend


@strict
class LEAConfig(ReadingConfig):
    """A task takes `chosen_aspects` of the `aspects`. `balance_weight` is λ of equation 8."""

    model_type = "lea"

    aspects: int = 150
    chosen_aspects: int = 20
    inner_steps: int = 40
    inner_rate: float | int = 0.1
    balance_weight: float | int = 1e-4

    def validate_aspects(self) -> None:
        if not 1 <= self.chosen_aspects <= self.aspects:
            raise ValueError(f"chosen_aspects must be from 1 to {self.aspects}, not {self.chosen_aspects}.")


class AspectReader(Reader):
    """A text's mean token, and then the text as each attention vector of the dictionary sums it.

    A task only mixes these, so a text is read once for all tasks.
    """

    def __init__(self, width: int, aspects: int) -> None:
        super().__init__()
        self.size, self.dictionary = (1 + aspects) * width, nn.Linear(width, aspects, bias=False)

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        return attend(pad(self.dictionary(tokens), (1, 0)), tokens, inputs).flatten(1)


class LEA(ReadingBaseline):
    """A relation network chooses the task's aspects, and MAML's inner loop trains an MLP on their mixture.

    The paper's equations give a gate for each class and a sum of the wrong shape. Here the classes' codes are averaged
    before the gate, and each aspect's scores are a softmax over the tokens.
    """

    config_class = LEAConfig

    def build_reader(self, width: int) -> Reader:
        return AspectReader(width, self.config.aspects)

    def build(self) -> None:
        config, width = self.config, self.encoder.width
        self.compress, self.relation = Dense(width, 200), mlp(400, 400, config.aspects)
        self.gate = Dense(config.aspects, 2 * config.aspects)
        self.head = MAMLHead(width, 300, config.inner_steps, config.inner_rate)

    def fit_examples(self, examples: Tensor, labels: Tensor) -> Task:
        code = relate(self.relation, self.compress(examples[:, : self.encoder.width]), labels).mean(0)  # equation 3
        scores, noise = self.gate(code.relu()).chunk(2)
        if self.training:
            scores = scores + softplus(noise) * torch.randn_like(scores)
        best, chosen = scores.topk(self.config.chosen_aspects)
        gates = torch.zeros_like(scores).scatter(0, chosen, best.softmax(0))  # equation 4
        return {"gates": gates, **self.head.fit(self._mix(examples, gates), labels)}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return self.head(self._mix(embeddings, task["gates"]), task)

    def compute_loss(self, logits: Tensor, labels: Tensor, task: Task) -> Tensor:
        imbalance = task["gates"].var(correction=0) / task["gates"].mean().square() if self.training else 0
        return super().compute_loss(logits, labels, task) + self.config.balance_weight * imbalance

    def _mix(self, embeddings: Tensor, gates: Tensor) -> Tensor:
        return (embeddings.unflatten(1, (-1, self.encoder.width)) * pad(gates, (1, 0))[:, None]).sum(1)
