"""The settings of meta-training."""

import json
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import TrainingArguments, is_torch_xla_available

from ..core.settings import MIN_LENGTH
from .shape import EpisodeShape

_COUNTS = (
    *("episodes_per_epoch", "eval_episodes", "max_support", "gradient_accumulation_steps"),
    *("per_device_train_batch_size", "per_device_eval_batch_size"),
)
_SHARES = ("unequal_share", "named_share", "misnamed_share")


@dataclass
class EpisodicTrainingArguments(TrainingArguments):
    """`TrainingArguments` in which the unit of a batch is an episode.

    Ways and shots are each one number, or the least and the most of a range that every episode draws from.
    """

    ways: list[int] | None = field(
        default=None, metadata={"help": "Classes in an episode. By default, all that its task has."}
    )
    shots: list[int] = field(default_factory=lambda: [4], metadata={"help": "Support texts of each class."})
    queries: int = field(default=4, metadata={"help": "Query texts of each class."})
    log_uniform: bool = field(
        default=False, metadata={"help": "Draw ways and shots evenly on a log scale, so that small ones are commoner."}
    )
    max_support: int | None = field(
        default=None, metadata={"help": "Fewer shots where the support set would be larger, and half as many queries."}
    )
    unequal_share: float = field(
        default=0.0, metadata={"help": "The share of episodes in which each class has from 1 to `shots` texts."}
    )
    named_share: float = field(default=0.0, metadata={"help": "The share of episodes that come with their labels."})
    misnamed_share: float = field(
        default=0.0, metadata={"help": "The share of episodes whose classes are named by random words."}
    )
    eval_ways: list[int] | None = field(default=None, metadata={"help": "`ways` in evaluation, if it differs."})
    eval_shots: list[int] | None = field(default=None, metadata={"help": "`shots` in evaluation, if it differs."})
    eval_queries: int | None = field(default=None, metadata={"help": "`queries` in evaluation, if it differs."})
    episode_max_length: int | None = field(
        default=None, metadata={"help": "Read fewer tokens of a text than the model's max_length, to save time."}
    )
    episodes_per_epoch: int | None = field(
        default=None, metadata={"help": "By default, as many as hold the number of training texts."}
    )
    eval_episodes: int = field(
        default=100, metadata={"help": "The episodes of an evaluation. They are the same each time."}
    )
    task_sizes: dict[str, int] | str | None = field(
        default=None, metadata={"help": "The full size of each task that is only a sample."}
    )
    task_weights: dict[str, float | int] | str | None = field(
        default=None,
        metadata={"help": "How often to draw tasks, by patterns such as 'tweet_*', in place of by their sizes."},
    )
    drop_small_classes: bool = field(
        default=False, metadata={"help": "Leave out classes too small for an episode, instead of refusing them."}
    )
    disable_dropout: bool = field(default=False, metadata={"help": "Train without dropout, which is faster on a CPU."})
    frozen_layers: int = field(
        default=0, metadata={"help": "Leave the encoder's lowest layers as they are, which saves their backward pass."}
    )

    per_device_train_batch_size: int = field(
        default=1, metadata={"help": "Episodes that a device holds at once in training."}
    )
    per_device_eval_batch_size: int = field(
        default=1, metadata={"help": "Episodes that a device holds at once in evaluation."}
    )
    restore_callback_states_from_checkpoint: bool = field(
        default=True, metadata={"help": "Whether early stopping resumes with its count."}
    )
    ddp_broadcast_buffers: bool | None = field(
        default=False, metadata={"help": "No buffer changes in training, so none need be sent."}
    )

    def __post_init__(self) -> None:
        for name in ("task_sizes", "task_weights"):
            if isinstance(text := getattr(self, name), str):
                try:
                    setattr(self, name, dict(json.loads(text)))
                except (TypeError, ValueError):
                    raise ValueError(f"{name} must give a number for each name, not {text!r}.") from None
        if self.batch_eval_metrics or not self.eval_do_concat_batches or "inputs" in self.include_for_metrics:
            raise ValueError(
                "Metrics get all episodes at once and without their inputs, so batch_eval_metrics, "
                "eval_do_concat_batches=False and include_for_metrics=['inputs'] are not supported."
            )
        if self.hub_strategy in ("checkpoint", "all_checkpoints"):
            raise ValueError(
                "hub_strategy must be end or every_save: whole checkpoints have pickles, which we never push."
            )
        sizes: Any = self.task_sizes or {}
        counts = {name: getattr(self, name) for name in _COUNTS}
        counts |= {f"The size of {task!r}": size for task, size in sizes.items()}
        counts["max_steps"] = abs(self.max_steps)  # A negative one leaves it to num_train_epochs.
        for name, count in counts.items():
            if count is not None and count < 1:
                raise ValueError(f"{name} must be at least 1, not {count}.")
        if self.episode_max_length is not None and self.episode_max_length < MIN_LENGTH:
            raise ValueError(f"episode_max_length must be at least {MIN_LENGTH}, not {self.episode_max_length}.")
        if not all(0 <= getattr(self, name) <= 1 for name in _SHARES) or self.named_share + self.misnamed_share > 1:
            raise ValueError(f"{', '.join(_SHARES)} must each be from 0 to 1, and so must the sum of the last two.")
        self.episode_shape(training=True)
        self.episode_shape(training=False)
        self.remove_unused_columns = False  # Episodes are made from the columns, not of them.
        if self.bf16 and not torch.accelerator.is_available() and not is_torch_xla_available():
            self.use_cpu = True  # transformers takes bf16 on a CPU only if it is told that this is one.
        super().__post_init__()
        self.dataloader_pin_memory &= self.device.type == "cuda"  # Elsewhere it only brings a warning each epoch.

    def episode_shape(self, training: bool) -> EpisodeShape:
        def setting(name: str) -> Any:
            special = None if training else getattr(self, f"eval_{name}")
            return getattr(self, name) if special is None else special

        others = {name: getattr(self, name) for name in ("log_uniform", "max_support", *_SHARES)}
        return EpisodeShape.of(setting("ways"), setting("shots"), setting("queries"), **others)

    @property
    def n_gpu(self) -> int:
        """A process has one GPU, since `DataParallel` would tear episodes apart. Accelerate starts one for each."""
        return min(super().n_gpu, 1)

    @property
    def device(self) -> torch.device:
        """Several processes on a CPU get "cpu:0", to which older transformers fail to load the optimiser."""
        return torch.device("cpu") if (device := super().device).type == "cpu" else device
