"""The contract that every method keeps: `adapt` to a support set, then `classify` queries."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from ..runtime.head import LinearScores
from .compatibility import alias_hooks
from .config import MULTI_LABEL, FewShotConfig, is_multi_label
from .encoder.adapter import Routes
from .encoder.text_encoder import TextEncoder
from .encoder.tokens import Inputs, truncate
from .heads.evidence import Evidence, Head, Task
from .heads.multilabel import independent_parameters
from .heads.statistics import ClassEstimator, ClassStatistics, layer_emphasis
from .io.pretrained import FewShotPreTrainedModel
from .support import Episode, Support, prepare_support, resplit


class FewShotModel(FewShotPreTrainedModel):
    """An encoder with adapters, and a head that is computed from a support set.

    A method supplies `fit_parameters` and `score`. One that adapts the encoder to the task adds `describe_task` and
    `adapter_routes`.
    """

    # Whether a text has one embedding under all tasks, so that it is embedded once however many heads are fitted.
    embeds_without_task = False
    # Whether `describe_task` trains on the examples, whose embeddings then cannot stand in for those of new texts.
    trains_on_examples = False

    def __init__(self, config: FewShotConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        # The backbone gets its own copy: with a shared one, our attention setting would switch its padding mask off.
        self.encoder = self.build_encoder(backbone or AutoModel.from_config(copy.deepcopy(config.encoder_config)))
        self.supports_gradient_checkpointing = self.encoder.backbone.supports_gradient_checkpointing
        self.set_max_length(min(config.max_length, self.longest_text))
        if config.logit_scale is not None:
            self.log_scale = nn.Parameter(torch.zeros(()))
        self.estimator = ClassEstimator(config)
        self.build()

        self.bound_task = nn.Module()
        if config.task_shapes:
            self.bind({name: torch.zeros(shape) for name, shape in config.task_shapes.items()}, config.trainable_task)
        elif config.trainable_task:
            self.bind(self.fresh_task(len(config.id2label or ())), trainable=True)
        self.post_init()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        alias_hooks(cls)
        if "score" in vars(cls) and "linear_scores" not in vars(cls):  # Its parent's is that of other scores.
            cls.linear_scores = FewShotModel.linear_scores  # type: ignore[method-assign]

    def adapt(self, support_inputs: Inputs, support_targets: Tensor, class_inputs: Inputs | None = None) -> Task:
        """Look at the examples once, and return all that `classify` needs to know about them.

        In evaluation mode the result depends on the set of examples alone, and not on their order or padding.

        Args:
            support_inputs: The tokenised examples, padded on the right.
            support_targets: [texts, classes] of 0 and 1. A text may have several classes.
            class_inputs: A tokenised name or description for each class. With these a class needs no example.
                A row that is all padding gives its class no name.
        """
        support = prepare_support(support_inputs, support_targets, class_inputs)
        description = self.describe_task(support)
        return self._task(description, self._evidence(support, description))

    def classify(self, query_inputs: Inputs, task: Task) -> Tensor:
        """The logits [texts, classes] of one batch of tokenised texts, in float32 or better."""
        return self.logits(self.task_encoder(task)(query_inputs, self.adapter_routes(task)), Head.from_task(task))

    def embed(self, inputs: Inputs, task: Task, advance: Callable[[int], None] | None = None) -> Tensor:
        """The embeddings [texts, embedding size] of any number of tokenised texts, as `task` has them.

        `advance` is told the size of each batch that is done.
        """
        return self.task_encoder(task).embed_all(inputs, self.adapter_routes(task), advance)

    def fit_head(self, evidence: Evidence) -> Head:
        """The head for embedded examples. Training, fitting and cross-validation all get theirs here."""
        embeddings, device = evidence.embeddings, evidence.embeddings.device
        named = evidence.is_name.to(device)
        members = evidence.members.to(device).where(evidence.is_example.to(device) | named)
        with torch.autocast(device.type, enabled=False):
            emphasis = None
            if self.config.inner_layers and self.config.weigh_layers:
                emphasis = layer_emphasis(embeddings, members.where(~named), self.encoder.width)
            statistics = self.estimator(embeddings, members, named, 1 if emphasis is None else emphasis)
            several = evidence.multi_label
            parameters = independent_parameters(statistics, evidence) if several else self.fit_parameters(statistics)
        return Head(parameters, several, emphasis, centers=statistics.prototypes)

    def logits(self, embeddings: Tensor, head: Head) -> Tensor:
        """[texts, classes], for embeddings from `embed`."""
        parameters = {name: value.to(embeddings) for name, value in head.parameters.items()}
        with torch.autocast(embeddings.device.type, enabled=False):
            if head.multi_label:
                return nn.functional.linear(head.weigh(embeddings), parameters["weights"], parameters["biases"])
            return head.class_logits(self.score(head.weigh(embeddings), parameters))

    def classify_embedded(
        self, support: Tensor, support_targets: Tensor, queries: Tensor, named: Tensor | None = None
    ) -> Tensor:
        """`fit_head` and `logits` in one. `named` [texts] marks the rows of `support` that are names of classes."""
        return self.logits(queries, self.fit_head(Evidence.of(support, support_targets, named)))

    def bind(self, task: Task, trainable: bool = False) -> Self:
        """Keep `task` with the weights, which makes this an ordinary sequence classifier."""
        if self.task:  # What the config says about an earlier task must not outlive it.
            self.config.update({"id2label": None, "label_type": "str", "text_pairs": None, "class_rows": None})
        if is_multi_label(task) or self.config.problem_type == MULTI_LABEL:
            self.config.problem_type = MULTI_LABEL if is_multi_label(task) else None
        self.bound_task = nn.Module()
        for name, value in task.items():
            kept = value.detach().to(self.device).clone(memory_format=torch.contiguous_format)
            setattr(self.bound_task, name, nn.Parameter(kept) if trainable else nn.Buffer(kept))
        self.config.task_shapes = {name: list(value.shape) for name, value in task.items()}
        self.config.trainable_task = trainable
        self.config.num_labels = Head.from_task(task).class_count
        return self

    @property
    def task(self) -> Task | None:
        """The bound task, if there is one."""
        return self.bound_task.state_dict(keep_vars=True) or None

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        support_inputs: Inputs | None = None,
        support_targets: Tensor | None = None,
        class_inputs: Inputs | None = None,
        source_classes: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Classify a batch by the given support set, or else by the bound task. `labels` [texts] adds the loss.

        `source_classes` [classes] numbers an episode's classes among those of all the training tasks.
        """
        if (support_inputs is None) != (support_targets is None):
            raise ValueError("support_inputs and support_targets must be given together.")
        inputs: Inputs = {
            "input_ids": input_ids,
            "attention_mask": torch.ones_like(input_ids) if attention_mask is None else attention_mask,
            **({} if token_type_ids is None else {"token_type_ids": token_type_ids}),
        }
        labels = None if labels is None else labels.to(self.device)
        if support_inputs is not None and support_targets is not None:
            episode = Episode(support_inputs, support_targets, class_inputs, inputs, labels, source_classes)
            logits, loss = self.run_episode(episode)
        else:
            logits, loss = self._run_bound(inputs, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    # What a method supplies.

    def fit_parameters(self, statistics: ClassStatistics) -> Task:
        """The method's own part of a head. It includes `prototypes`, with a row for each class."""
        raise NotImplementedError

    def score(self, embeddings: Tensor, task: Task) -> Tensor:
        """The logits [texts, classes] of query embeddings, under those parameters."""
        raise NotImplementedError

    def linear_scores(self, task: Mapping[str, np.ndarray]) -> LinearScores | None:
        """`score` without torch, if it is linear but for a term that is the same for all classes."""
        return None

    def build(self) -> None:
        """Add the method's own modules."""

    def build_encoder(self, backbone: PreTrainedModel) -> TextEncoder:
        """What turns tokens into embeddings."""
        return TextEncoder(self.config, backbone)

    def describe_task(self, support: Support) -> Task:
        """The part of the task that adapts the encoder."""
        return {}

    def task_encoder(self, task: Task) -> TextEncoder:
        """The encoder under that description."""
        return self.encoder

    def adapter_routes(self, task: Task) -> Routes | None:
        """How the adapters behave under that description."""
        return None

    def prepare_training(self, tasks: Iterable[list[Inputs]]) -> None:
        """Look at the training tasks before the first episode. Each is a list of its classes' tokenised texts."""

    def run_episode(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        """The queries' logits, and the loss if they have labels."""
        tasks = self._splits(episode)
        logits = [self.logits(asked, Head.from_task(task)) for task, asked in tasks]
        if episode.labels is None:
            return logits[0], None
        losses = [self.compute_loss(own, episode.labels, task) for own, (task, _) in zip(logits, tasks, strict=True)]
        loss = torch.stack(losses).mean()
        if self.training and self.config.distillation:
            loss = loss + self.config.distillation * self.encoder.drift(episode.queries, tasks[0][1])
        return logits[0], loss

    def compute_loss(self, logits: Tensor, labels: Tensor, task: Task) -> Tensor:
        """That of one batch of queries."""
        return nn.functional.cross_entropy(logits, labels)

    def fresh_task(self, classes: int) -> Task:
        """A random task, as the start for training on ordinary labelled batches."""
        embeddings = nn.functional.normalize(torch.randn(classes, self.encoder.embedding_size))
        return self._task({}, Evidence.of(embeddings, torch.eye(classes)))

    def inverse_temperature(self, statistics: ClassStatistics) -> Tensor:
        """The task's inverse temperature. In units of the spread, one setting suits every encoder."""
        if self.config.logit_scale is None:
            return torch.ones_like(statistics.spread)
        return self.config.logit_scale / statistics.spread * self.log_scale.to(statistics.spread.device).exp()

    def _evidence(self, support: Support, description: Task) -> Evidence:
        return Evidence.of(self.embed(support.inputs, description), support.members, support.named)

    def _task(self, description: Task, evidence: Evidence) -> Task:
        """It has no centers, since only a calibrated head measures novelty."""
        return {**description, **replace(self.fit_head(evidence), centers=None).as_task()}

    def _splits(self, episode: Episode) -> list[tuple[Task, Tensor]]:
        """A task and its queries' embeddings: first the episode's own, and then those of any `resplits`."""
        if not (self.training and self.config.resplits and self.embeds_without_task) or episode.labels is None:
            task = self.adapt(episode.support_inputs, episode.support_targets, episode.class_inputs)
            return [(task, self.embed(episode.queries, task))]
        support = prepare_support(episode.support_inputs, episode.support_targets, episode.class_inputs)
        description = self.describe_task(support)
        evidence = self._evidence(support, description)
        queries = self.embed(episode.queries, description)
        others = (resplit(evidence, queries, episode.labels) for _ in range(self.config.resplits))
        return [(self._task(description, known), asked) for known, asked in [(evidence, queries), *others]]

    def _run_bound(self, inputs: Inputs, labels: Tensor | None) -> tuple[Tensor, Tensor | None]:
        if (task := self.task) is None:
            raise ValueError(
                "This model has no task. Fit it with FewShotClassifier, use the few-shot-classification pipeline, "
                "load it with num_labels to fine-tune it, or pass support_inputs and support_targets."
            )
        if self.training and labels is not None:  # It may be learning pairs after single texts, or the reverse.
            self.config.text_pairs = None
        if inputs["input_ids"].shape[1] > self.config.max_length and self.tokenizer is not None:
            inputs = truncate(inputs, self.config.max_length, self.tokenizer, self.config.text_pairs is not False)
        logits = self.classify(inputs, task)
        logits = logits[:, self.config.class_rows] if self.config.class_rows else logits
        if labels is not None and is_multi_label(task):
            return logits, nn.functional.binary_cross_entropy_with_logits(logits, labels.to(logits))
        return logits, None if labels is None else self.compute_loss(logits, labels, task)


alias_hooks(FewShotModel)
