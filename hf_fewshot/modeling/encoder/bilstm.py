"""TART's first encoder: a BiLSTM that only chooses how much each frozen word vector counts."""

from typing import Any

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput


@strict
class BiLSTMConfig(PreTrainedConfig):
    """`hidden_size` is the width of the word vectors, and `lstm_size` that of each direction."""

    model_type = "fewshot-bilstm"

    vocab_size: int = 3
    hidden_size: int = 300
    lstm_size: int = 128
    max_position_embeddings: int = 100_000  # An LSTM has no limit of its own.


class BiLSTMModel(PreTrainedModel):
    """A token's state is its word vector, scaled so that the mean of a text's states is the attention's sum."""

    config_class = BiLSTMConfig
    _supports_sdpa = True

    def __init__(self, config: BiLSTMConfig) -> None:
        super().__init__(config)
        self.embed_tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.forwards = nn.LSTM(config.hidden_size, config.lstm_size, batch_first=True)
        self.backwards = nn.LSTM(config.hidden_size, config.lstm_size, batch_first=True)
        self.attention = nn.Linear(2 * config.lstm_size, 1, bias=False)
        self.post_init()

    def forward(
        self, input_ids: Tensor | None = None, attention_mask: Any = None, inputs_embeds: Any = None, **_: Any
    ) -> BaseModelOutput:
        vectors = self.embed_tokens(input_ids) if inputs_embeds is None else inputs_embeds
        lengths = attention_mask.sum(1, keepdim=True)[..., None]
        states = read_both_ways(self.forwards, self.backwards, vectors, attention_mask)
        weights = self.attention(states).masked_fill(attention_mask[..., None] == 0, -torch.inf).softmax(1)
        return BaseModelOutput(last_hidden_state=lengths * weights * vectors)

    def initialize_weights(self) -> None:
        """PyTorch's initialisation stands, as in the paper."""


def read_both_ways(forwards: nn.LSTM, backwards: nn.LSTM, vectors: Tensor, mask: Tensor) -> Tensor:
    """The states of both. One bidirectional LSTM would need packed sequences to skip the padding: slow on a CPU."""
    if vectors.is_cpu and torch.is_autocast_enabled("cpu"):
        # PyTorch picks its kernel before autocast casts, and may pick one that this CPU has only in float32.
        vectors = vectors.to(torch.get_autocast_dtype("cpu"))
    # Reverses each text and its padding separately. Applied twice, it changes nothing.
    mirror = (mask.sum(1)[:, None, None] - 1 - torch.arange(mask.shape[1], device=mask.device)[:, None]) % mask.shape[1]
    mirrored, _ = backwards(vectors.gather(1, mirror.expand_as(vectors)))
    return torch.cat([forwards(vectors)[0], mirrored.gather(1, mirror.expand_as(mirrored))], dim=2)


AutoConfig.register(BiLSTMConfig.model_type, BiLSTMConfig)
AutoModel.register(BiLSTMConfig, BiLSTMModel)
