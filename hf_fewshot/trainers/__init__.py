"""Meta-training: episodes, the Trainer that learns from them, and recipes for whole runs."""

from .arguments import EpisodicTrainingArguments
from .trainer import EpisodicTrainer

__all__ = ["EpisodicTrainer", "EpisodicTrainingArguments"]
