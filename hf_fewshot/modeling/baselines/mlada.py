"""MLADA: meta-learning with adversarial domain adaptation (Han et al., Findings of ACL 2021)."""

from collections.abc import Iterable

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from ..encoder.tokens import Inputs, length_batches
from ..support import Episode
from .base import SourcePool
from .heads import RidgeHead, mlp
from .readers import BiLSTM, Reader, ReadingBaseline, ReadingConfig, attention_weights

_POSITIONS = 500  # that the discriminator sees


@strict
class MLADAConfig(ReadingConfig):
    """`adversary_weight` is how hard the reader works against the discriminator."""

    model_type = "mlada"

    adversary_weight: float | int = 1.0


class WordWeighingReader(Reader):
    """The paper's generator, which TART took over: a BiLSTM only chooses how much each token counts."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.size, self.lstm, self.attention = width, BiLSTM(width, 128), nn.Linear(256, 1, bias=False)

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        return (self.weigh(tokens, inputs)[:, None] @ tokens)[:, 0]

    def weigh(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        return attention_weights(self.attention(self.lstm(tokens, inputs)), inputs)[..., 0]


class MLADA(ReadingBaseline):
    """A discriminator learns to tell the attention on queries from that on other classes, and the reader to fool it.

    The paper updates the two in turn. Here one step does both, by reversing the gradient between them.
    """

    config_class = MLADAConfig

    def build_reader(self, width: int) -> Reader:
        return WordWeighingReader(width)

    def build(self) -> None:
        self.head, self.discriminator, self.pool = RidgeHead(), mlp(_POSITIONS, 256, 64, 1), SourcePool()

    def prepare_training(self, tasks: Iterable[list[Inputs]]) -> None:
        self.pool = SourcePool(tasks)

    def run_episode(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        logits, loss = super().run_episode(episode)
        if loss is None or episode.source_classes is None or not self.pool.classes:
            return logits, loss
        others = self.pool.draw(len(logits), without=episode.source_classes)
        loss = loss + softplus(-self._is_query(episode.queries)).mean()
        return logits, loss + softplus(self._is_query(others)).mean()

    def _is_query(self, inputs: Inputs) -> Tensor:
        """The discriminator's logits, in no particular order."""
        reader: WordWeighingReader = self.encoder.reader  # type: ignore[assignment]
        parts = (reader.weigh(*self.encoder.tokens(batch)) for _, batch in length_batches(inputs, self.device))
        weights = torch.cat([pad(part, (0, _POSITIONS - part.shape[1])) for part in parts]).float()
        gradient_reversed = weights.detach() - self.config.adversary_weight * (weights - weights.detach())
        return self.discriminator(gradient_reversed).float()
