"""LEO: latent embedding optimisation (Rusu et al., ICLR 2019)."""

from itertools import repeat

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from ...core.heads.methods import PACE
from ..base import Task
from .base import Weights
from .heads import Dense, mlp, relate
from .inner_loops import descend, support_loss
from .readers import ReaderName, ReadingBaseline, ReadingConfig

_CODE_SIZE = 64
_NOISE_OFFSET = -3  # Fresh samples lie near their means.


@strict
class LEOConfig(ReadingConfig):
    """The rates are where the learned ones start. The weights of the loss's further terms are the authors'."""

    model_type = "leo"

    reader: ReaderName = "mean"
    code_steps: int = 5
    code_rate: float | int = 1.0
    weight_steps: int = 5
    weight_rate: float | int = 1e-3
    kl_weight: float | int = 1e-3
    encoder_weight: float | int = 1e-9
    orthogonality_weight: float | int = 1e-3


class LEO(ReadingBaseline):
    """Encodes each class as a short code, descends on the codes, decodes them to weights, and descends on those.

    Training samples codes and weights from Gaussians, and evaluation takes their means.
    """

    config_class = LEOConfig

    def build(self) -> None:
        size = self.encoder.embedding_size
        self.compress = Dense(size, _CODE_SIZE)
        self.relation = mlp(2 * _CODE_SIZE, 128, 128, 2 * _CODE_SIZE)
        self.decoder = Dense(_CODE_SIZE, 2 * size)
        # The logs of learned factors on the inner rates.
        self.code_rates, self.weight_rates = nn.Parameter(torch.zeros(_CODE_SIZE)), nn.Parameter(torch.zeros(size))

    def fit_examples(self, examples: Tensor, labels: Tensor) -> Task:
        config = self.config
        start, kl = self._sample(relate(self.relation, self.compress(examples), labels))

        def decode(codes: Weights) -> Weights:
            return {"vectors": self._sample(self.decoder(codes["codes"]))[0]}

        def loss(weights: Weights, _: None) -> Tensor:
            return len(examples) * support_loss(self.class_scores(examples, weights), labels)

        rates = {
            "codes": config.code_rate * (PACE * self.code_rates.to(examples)).exp(),
            "vectors": config.weight_rate * (PACE * self.weight_rates.to(examples)).exp(),
        }
        codes = descend({"codes": start}, lambda z, _: loss(decode(z), _), repeat(None, config.code_steps), rates)
        weights = descend(decode(codes), loss, repeat(None, config.weight_steps), rates)

        directions = normalize(self.decoder.weight.to(examples).T)
        penalty = (
            config.kl_weight * kl
            + config.encoder_weight * (codes["codes"].detach() - start).square().mean()
            + config.orthogonality_weight * (directions @ directions.T - torch.eye(_CODE_SIZE).to(kl)).square().mean()
        )
        return {"penalty": penalty, **weights}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return embeddings @ task["vectors"].T

    def compute_loss(self, logits: Tensor, labels: Tensor, task: Task) -> Tensor:
        return super().compute_loss(logits, labels, task) + (task["penalty"] if self.training and not self.task else 0)

    def _sample(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """A draw from the Gaussians that `parameters` describe, and their mean divergence from the standard one."""
        means, deviations = parameters.chunk(2, dim=1)
        deviations = softplus(deviations + _NOISE_OFFSET) + 1e-6
        divergence = ((means.square() + deviations.square() - 1) / 2 - deviations.log()).mean()
        return (means + deviations * torch.randn_like(means) if self.training else means), divergence
