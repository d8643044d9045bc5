"""A `Trainer` whose examples are episodes."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, SequentialSampler
from transformers import EvalPrediction

from ..metrics import score_episodes
from ..modeling.encoder.layers import lowest_weights
from .arguments import EpisodicTrainingArguments
from .episodes import Episodes
from .publishing import PublishingTrainer
from .tasks import Task, draw_weights

_PADDING = -100  # what `Trainer` pads with when it joins batches
_RANGES = ("ways", "shots", "eval_ways", "eval_shots")


class EpisodicTrainer(PublishingTrainer):
    """Meta-trains any of the package's models. It takes the arguments of `Trainer`, with these differences.

    Args:
        train_dataset: One task or a dict of them by name: each a `datasets.Dataset` with the columns `text`, `label`
            and perhaps `text_pair`. A task is drawn in proportion to the square root of its size.
        eval_dataset: The same, with other rows, classes or tasks. Its tasks take turns, and give one set of metrics.
        processing_class: The tokenizer; by default, the model's.
        compute_metrics: Gets logits [episodes, queries, ways] and labels [episodes, queries]. A query that an episode
            lacks has the label -100, and a class that it lacks the logit -inf. By default, accuracy and macro F1.
    """

    def __init__(self, model: Any = None, args: EpisodicTrainingArguments | None = None, *others: Any, **kwargs: Any):
        args = args or EpisodicTrainingArguments()
        if not isinstance(args, EpisodicTrainingArguments):
            raise TypeError(f"args must be EpisodicTrainingArguments, not {type(args).__name__}.")
        if (others[0] if others else kwargs.get("data_collator")) is not None:
            raise ValueError("EpisodicTrainer tokenises and pads its episodes itself, so it takes no data_collator.")
        super().__init__(model, args, *others, **kwargs)
        self.data_collator = _collate
        self.compute_metrics = self.compute_metrics or _mean_scores
        lowest_weights(self.model.encoder.backbone, args.frozen_layers)  # It checks their number.
        self._make_episodes()

    def train(self, *args: Any, **kwargs: Any) -> Any:
        self._evaluation = None
        with ExitStack() as self._undoing:  # what `_prepare_for_training` changes in the model
            return super().train(*args, **kwargs)

    def get_train_dataloader(self) -> DataLoader:
        """By now `model_init` has made this run's model, and a search has set its arguments."""
        if self.model.task is not None:
            raise ValueError("Meta-training would outdate the task that this model is fitted to. Give one without.")
        self._make_episodes()
        return super().get_train_dataloader()

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: list[str] | None = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        self._make_episodes()
        episodes = None if eval_dataset is None else self._episodes(eval_dataset, training=False)
        metrics = super().evaluate(episodes, ignore_keys, metric_key_prefix)
        self._note_evaluation(episodes or self.eval_dataset, metrics, metric_key_prefix)
        return metrics

    def predict(self, test_dataset: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self._episodes(test_dataset, training=False), *args, **kwargs)

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """The mean of the episodes' losses."""
        losses, outputs = [], []
        for episode in inputs["episodes"]:
            if model.training:
                # The episode brings its own dropout, whichever process it goes to and wherever the run resumed.
                torch.manual_seed(episode["seed"])
            outputs.append(model(**episode["inputs"]))
            losses.append(self._episode_loss(outputs[-1], episode["inputs"]["labels"]))
        loss = torch.stack(losses).mean()
        if model.training and self.compute_loss_func:  # `Trainer` then leaves the gradient accumulation to us.
            loss = loss / getattr(self, "current_gradient_accumulation_steps", 1)
        return (loss, outputs) if return_outputs else loss

    def prediction_step(
        self, model: nn.Module, inputs: dict[str, Any], prediction_loss_only: bool, ignore_keys: list[str] | None = None
    ) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        inputs = self._prepare_inputs(inputs)
        with torch.no_grad(), self.compute_loss_context_manager():
            loss, outputs = self.compute_loss(model, inputs, return_outputs=True)
        if prediction_loss_only:
            return loss, None, None
        ways = inputs["episodes"][0]["most_ways"]
        logits = [pad(output.logits, (0, ways - output.logits.shape[1]), value=-torch.inf) for output in outputs]
        labels = [episode["inputs"]["labels"] for episode in inputs["episodes"]]
        return loss, pad_sequence(logits, True, _PADDING), pad_sequence(labels, True, _PADDING)

    def _episode_loss(self, output: Any, labels: Tensor) -> Tensor:
        """Label smoothing or `compute_loss_func` replaces the cross-entropy, and keeps what else the method adds."""
        if function := self.compute_loss_func:
            custom = function(output, labels, num_items_in_batch=len(labels))
        elif self.label_smoother:
            custom = self.label_smoother(output, labels)
        else:
            return output.loss
        return custom + output.loss - cross_entropy(output.logits, labels)

    def _hp_search_setup(self, trial: Any) -> None:
        """A trial may change the episodes. `Trainer` casts its value to the old one's type, which may be a list."""
        ranges = {name: getattr(self.args, name) for name in _RANGES}
        vars(self.args).update(dict.fromkeys(_RANGES))
        try:
            super()._hp_search_setup(trial)
        finally:
            vars(self.args).update({name: old for name, old in ranges.items() if getattr(self.args, name) is None})
        if trial is not None:
            self.train_dataset, self.eval_dataset = map(_datasets, (self.train_dataset, self.eval_dataset))

    def _prepare_for_training(self, *args: Any, **kwargs: Any) -> Any:
        """The model is not changed before now, since `model_init` makes a new one for each run."""
        for module in self.model.modules():
            if self.args.disable_dropout and isinstance(module, nn.Dropout):
                self._undoing.callback(setattr, module, "p", module.p)
                module.p = 0.0
        for weight in lowest_weights(self.model.encoder.backbone, self.args.frozen_layers):
            self._undoing.callback(weight.requires_grad_, weight.requires_grad)
            weight.requires_grad_(False)
        self.model.prepare_training(self.train_dataset.sources())
        return super()._prepare_for_training(*args, **kwargs)

    def _get_train_sampler(self, train_dataset: Any = None) -> SequentialSampler:
        return SequentialSampler(self.train_dataset)  # Episodes are random already.

    def _make_episodes(self) -> None:
        """Turn the datasets into episodes, also if they were assigned later."""
        if self.train_dataset is not None:
            self.train_dataset = self._episodes(self.train_dataset, training=True)
        if self.eval_dataset is not None:
            self.eval_dataset = self._episodes(self.eval_dataset, training=False)

    def _episodes(self, source: Dataset | Mapping[str, Dataset] | Episodes, training: bool) -> Episodes:
        """Check the tasks, so that a fault in them is reported before any training."""
        if isinstance(source, Episodes):
            return source
        args, shape = self.args, self.args.episode_shape(training)
        named = source if isinstance(source, Mapping) else {"train" if training else "eval": source}
        tasks = [Task(name, dataset, shape, args.drop_small_classes) for name, dataset in named.items()]
        if not tasks:
            raise ValueError(f"There is no task to {'train' if training else 'evaluate'} on.")
        if (tokenizer := self.processing_class or self.model.tokenizer) is None:
            raise ValueError("The model has no tokenizer. Give one as processing_class.")
        seed = args.seed if args.data_seed is None else args.data_seed
        max_length = min(filter(None, (self.model.config.max_length, args.episode_max_length)))
        common = (tasks, shape, tokenizer, max_length)
        if not training:
            return Episodes(*common, args.eval_episodes, seed=(seed, 1))

        class_size = fmean(shape.shots) + shape.queries
        length = args.episodes_per_epoch or sum(task.size / fmean(task.ways) / class_size for task in tasks)
        # Whole steps, so that a step has the same episodes however they are shared out.
        step = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        weights = draw_weights(tasks, args.task_sizes or {}, args.task_weights or {})
        return Episodes(*common, step * math.ceil(length / step), seed=(seed, 0), weights=weights)


def _datasets(source: Any) -> Any:
    return {task.name: task.dataset for task in source.tasks} if isinstance(source, Episodes) else source


def _collate(episodes: list[dict[str, Any]]) -> dict[str, Any]:
    return {"episodes": episodes}


def _mean_scores(prediction: EvalPrediction) -> dict[str, float]:
    episodes = list(zip(prediction.predictions, prediction.label_ids, strict=True))
    scores = score_episodes(
        [logits[labels != _PADDING].argmax(1) for logits, labels in episodes],
        [labels[labels != _PADDING] for _, labels in episodes],
    )
    return {name: fmean(values) for name, values in scores.items()}
