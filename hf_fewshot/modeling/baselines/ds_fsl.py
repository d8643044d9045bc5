"""DS-FSL: few-shot text classification with distributional signatures (Bao, Wu, Chang and Barzilay, ICLR 2020)."""

from collections.abc import Iterable

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import one_hot

from ..base import Task
from ..encoder.tokens import Inputs, length_batches, select
from ..support import Episode, Support
from .base import with_weights
from .heads import RidgeHead
from .readers import BiLSTM, Reader, ReadingBaseline, ReadingConfig, attend, mean_token


@strict
class DSFSLConfig(ReadingConfig):
    """A word with the frequency `common_frequency` in the training tasks has a rarity of one half."""

    model_type = "ds-fsl"

    common_frequency: float = 1e-5


class SignatureReader(Reader):
    """Its attention never sees a word: only how rare it is, and how much it says about the task's classes."""

    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__()
        self.size = width
        self.rarity = nn.Buffer(torch.ones(vocabulary_size))
        self.class_directions = nn.Buffer(torch.zeros(width, 1), persistent=False)  # A task gives its own.
        self.lstm, self.attention = BiLSTM(2, 25), nn.Linear(50, 1, bias=False)

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        return attend(self.attention(self.lstm(self.signatures(tokens, inputs), inputs)), tokens, inputs)[:, 0]

    def signatures(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        importance = (tokens @ self.class_directions.to(tokens)).abs().amax(2)
        return torch.stack([self.rarity[inputs["input_ids"]].to(importance), importance], dim=2)


class DSFSL(ReadingBaseline):
    """A word's importance is its largest score under ridge regression on the examples, as in the authors' code."""

    config_class = DSFSLConfig
    embeds_without_task = False

    def build_reader(self, width: int) -> Reader:
        return SignatureReader(width, self.config.encoder_config.vocab_size)

    def build(self) -> None:
        self.head = RidgeHead()
        self.word_counts = torch.zeros(0, 0)  # [training classes, words]

    def prepare_training(self, tasks: Iterable[list[Inputs]]) -> None:
        rarity = self.encoder.reader.get_buffer("rarity")
        words = (texts["input_ids"][texts["attention_mask"].bool()] for task in tasks for texts in task)
        self.word_counts = torch.stack([own.bincount(minlength=len(rarity)) for own in words])
        rarity.copy_(self._rarity(self.word_counts.sum(0)))

    def run_episode(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        """Rarity is counted without the episode's own classes, as it will be for classes that training never saw."""
        if episode.source_classes is None or not len(self.word_counts):
            return super().run_episode(episode)
        counts = self.word_counts.sum(0) - self.word_counts[episode.source_classes.cpu()].sum(0)
        model = with_weights(self, {"encoder/reader/rarity": self._rarity(counts).to(self.device)})
        return model.run_episode(episode._replace(source_classes=None))

    @torch.no_grad()
    def describe_task(self, support: Support) -> Task:
        texts, owners = support.targets.nonzero(as_tuple=True)
        rows, batches = zip(*length_batches(select(support.inputs, texts), self.device), strict=True)
        means = torch.cat([mean_token(*self.encoder.tokens(batch)) for batch in batches]).float()
        with torch.autocast(self.device.type, enabled=False):
            gram = means @ means.T + torch.eye(len(means)).to(means)
            directions = means.T @ torch.linalg.solve(gram, one_hot(owners[torch.cat(rows)]).to(means))
        return {"encoder/reader/class_directions": directions}

    def _rarity(self, counts: Tensor) -> Tensor:
        return self.config.common_frequency / (self.config.common_frequency + counts / counts.sum().clamp(min=1))
