"""MT-BERT (Liu et al., ACL 2019), as the baseline of Bansal, Jha and McCallum (COLING 2020)."""

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor
from torch.nn.functional import one_hot

from ..support import Episode
from .fine_tuning import FineTuning, FineTuningConfig
from .heads import Dense
from .inner_loops import support_loss


@strict
class MultiTaskConfig(FineTuningConfig):
    """`source_classes` is the most classes that the training tasks have together. Grad2Task's have 16."""

    model_type = "multi-task"

    source_classes: int = 16


class MultiTask(FineTuning):
    """Trains one encoder with a softmax layer for each training task, and fine-tunes it with a fresh one on a new task.

    An episode of training is an ordinary labelled batch: its examples and its queries alike.
    """

    config_class = MultiTaskConfig

    def build(self) -> None:
        self.source_heads = Dense(self.encoder.embedding_size, self.config.source_classes)

    def run_episode(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        classes, most = episode.source_classes, self.config.source_classes
        if classes is None or episode.labels is None:
            return super().run_episode(episode)
        if classes.max() >= most:
            raise ValueError(f"The training tasks have more than {most} classes (source_classes).")
        embeddings = torch.cat([self.embed(inputs, {}) for inputs in (episode.support_inputs, episode.queries)])
        logits = self.source_heads(embeddings)[:, classes].to(embeddings)
        targets = torch.cat([episode.support_targets.to(episode.labels), one_hot(episode.labels, len(classes))])
        return logits[-len(episode.labels) :], support_loss(logits, targets)
