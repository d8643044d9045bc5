"""Small networks that read frozen tokens: word vectors, or a transformer's last states."""

from typing import Any, Literal

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from ...core.heads.statistics import ClassStatistics
from ..base import Task
from ..config import FewShotConfig
from ..encoder.adapter import Routes
from ..encoder.bilstm import read_both_ways
from ..encoder.text_encoder import Reading, TextEncoder
from ..encoder.tokens import Inputs
from .base import Baseline
from .heads import MAMLHead, RidgeHead

ReaderName = Literal["mean", "cnn", "lstm"]  # the setting `reader`, of a method that takes any of these


class Reader(nn.Module):
    """Turns `tokens` [texts, tokens, width] and their `inputs` into embeddings [texts, size]."""

    size: int


class MeanReader(Reader):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = width

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        return mean_token(tokens, inputs)


class CNNReader(Reader):
    """Fifty filters each of three, four and five words, and their maxima over the text (Kim, EMNLP 2014)."""

    size = 150

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(width, 50, words, padding=words - 1) for words in (3, 4, 5))

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        # Each window ends at a token, so none sees the padding on the right.
        maps = torch.cat([convolve(tokens.mT)[..., : tokens.shape[1]] for convolve in self.convolutions], dim=1)
        return (maps.relu() * inputs["attention_mask"][:, None]).amax(2)


class BiLSTM(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.forwards, self.backwards = (nn.LSTM(width, size, batch_first=True) for _ in range(2))

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        return read_both_ways(self.forwards, self.backwards, tokens, inputs["attention_mask"])


class LSTMReader(Reader):
    """A BiLSTM's own states, summed by self-attention (Lin et al., ICLR 2017)."""

    size = 256

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(width, 128)
        self.attention = nn.Sequential(nn.Linear(256, 64), nn.Tanh(), nn.Linear(64, 1, bias=False))

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        states = self.lstm(tokens, inputs)
        return attend(self.attention(states), states, inputs)[:, 0]


def attention_weights(scores: Tensor, inputs: Inputs) -> Tensor:
    """The softmax of `scores` [texts, tokens, heads] over each text's own tokens."""
    return scores.masked_fill(inputs["attention_mask"][..., None] == 0, -torch.inf).softmax(1)


def attend(scores: Tensor, tokens: Tensor, inputs: Inputs) -> Tensor:
    """[texts, heads, width]: the tokens, summed by those weights."""
    return attention_weights(scores, inputs).mT @ tokens


def mean_token(tokens: Tensor, inputs: Inputs) -> Tensor:
    return attend(tokens.new_zeros(*tokens.shape[:2], 1), tokens, inputs)[:, 0]


class ReadingEncoder(TextEncoder):
    def __init__(self, config: FewShotConfig, backbone: PreTrainedModel, reader: Reader) -> None:
        super().__init__(config, backbone)
        self.requires_grad_(False)
        self.reader, self.embedding_size, self.last_part_size = reader, reader.size, reader.size

    def tokens(self, inputs: Inputs) -> tuple[Tensor, Inputs]:
        """What the reader reads."""
        outputs, inputs = self._run_backbone(inputs)
        return outputs.last_hidden_state, inputs

    def read(
        self,
        inputs: Inputs,
        routes: Routes | None = None,
        packed: bool = False,
        last_part: bool = False,
        **options: Any,
    ) -> Reading:
        outputs, inputs = self._run_backbone(inputs, **options)
        embeddings = self.reader(outputs.last_hidden_state, inputs)
        return Reading(embeddings.to(torch.promote_types(embeddings.dtype, torch.float32)), outputs)

    def _run_backbone(self, inputs: Inputs, **options: Any) -> tuple[Any, Inputs]:
        inputs = self._backbone_inputs(inputs)
        if self.kind.adapter_sites:
            return self.backbone(**inputs, **options, return_dict=True), inputs
        return BaseModelOutput(self.backbone.get_input_embeddings()(inputs["input_ids"])), inputs


@strict
class ReadingConfig(FewShotConfig):
    """A reader takes the place of the pooling and of all that follows it, and only it and the head train."""

    bottleneck_size: int | None = None
    logit_scale: float | int | None = None

    def validate_reading(self) -> None:
        if given := [name for name in ("inner_layers", "projection_size", "whitening") if getattr(self, name)]:
            raise ValueError(f"{self.model_type} has its own reader and head, so it takes no {given[0]}.")


class ReadingBaseline(Baseline):
    """A baseline on a reader. It builds a `head` of heads.py, or has its own `fit_examples` and `class_scores`."""

    encoder: ReadingEncoder
    head: RidgeHead | MAMLHead
    embeds_without_task = True

    def build_encoder(self, backbone: PreTrainedModel) -> TextEncoder:
        return ReadingEncoder(self.config, backbone, self.build_reader(backbone.config.hidden_size))

    def build_reader(self, width: int) -> Reader:
        return {"mean": MeanReader, "cnn": CNNReader, "lstm": LSTMReader}[self.config.reader](width)

    def fit_parameters(self, statistics: ClassStatistics) -> Task:
        return {"prototypes": statistics.prototypes, **self.fit_examples(*statistics.examples())}

    def fit_examples(self, examples: Tensor, labels: Tensor) -> Task:
        """The head's parameters, from the embedded examples and their one-hot labels."""
        return self.head.fit(examples, labels)

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        return self.head(embeddings, task)
