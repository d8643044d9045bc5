"""The contract that every method keeps: `adapt` to a support set, then `classify` queries."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling, SequenceClassifierOutput
from transformers.utils import can_return_tuple
from typing_extensions import Self

from ..core.heads.evidence import Evidence, Head, Task, is_multi_label
from ..core.heads.methods import Method, head_settings
from ..core.heads.statistics import ClassStatistics, HeadSettings, inverse_temperature
from ..core.settings import MULTI_LABEL
from ..core.windows import embed_in_windows
from .config import FewShotConfig
from .encoder.adapter import Routes
from .encoder.text_encoder import Reading, TextEncoder
from .encoder.tokens import Inputs, first_window, truncate
from .interface import feature_output, layer_outputs, model_inputs
from .io.pretrained import FewShotPreTrainedModel
from .support import Episode, Support, prepare_support, resplit


class FewShotModel(FewShotPreTrainedModel):
    """An encoder with adapters, and a head that is computed from a support set.

    A method supplies `fit_parameters` and `class_scores`. One that adapts the encoder to the task adds
    `describe_task` and `adapter_routes`.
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
        self.estimator = nn.Module()  # Its rule says how far a head trusts each kind of evidence, by the task's size.
        self.estimator.register_parameter("rule", nn.Parameter(torch.zeros(4, 3)) if config.learn_head else None)
        self.build()

        self.bound_task = nn.Module()
        as_saved = config.name_or_path, config.embedding_output  # `bind` resets both.
        if config.task_shapes:
            self.bind({name: torch.zeros(shape) for name, shape in config.task_shapes.items()}, config.trainable_task)
        elif config.trainable_task:
            self.bind(self.fresh_task(len(config.id2label or ())), trainable=True)
        self.name_or_path, config.embedding_output = as_saved
        self.post_init()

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
        embed = partial(self.task_encoder(task), routes=self.adapter_routes(task))
        embeddings = embed_in_windows(query_inputs, self.window, embed) if self.window else embed(query_inputs)
        return self.logits(embeddings, Head.from_task(task))

    def embed(self, inputs: Inputs, task: Task, advance: Callable[[int], None] | None = None) -> Tensor:
        """The embeddings [texts, embedding size] of any number of tokenised texts, as `task` has them.

        `advance` is told the size of each batch that is done.
        """
        return self.task_encoder(task).embed_all(inputs, self.adapter_routes(task), advance, self.window)

    def sentence_embeddings(self, inputs: Inputs, advance: Callable[[int], None] | None = None) -> Tensor:
        """The embeddings [texts, `sentence_embedding_size`] to use elsewhere, under the bound task if there is one."""
        encoder, routes = self._encoding(self.task)
        return encoder.embed_all(inputs, routes, advance, self.window, last_part=not self.config.embed_inner_layers)

    def extract_features(self, inputs: Inputs, **options: Any) -> BaseModelOutputWithPooling:
        """What an encoder gives for one batch: the tokens' last states, and as `pooler_output` those embeddings."""
        reading = self._read(self._cut(inputs), self.task, options, last_part=not self.config.embed_inner_layers)
        return feature_output(reading, self.config)

    @property
    def sentence_embedding_size(self) -> int:
        return self.encoder.embedding_size if self.config.embed_inner_layers else self.encoder.last_part_size

    def fit_head(self, evidence: Evidence) -> Head:
        """The head for embedded examples. Training, fitting and cross-validation all get theirs here."""
        with torch.autocast(evidence.embeddings.device.type, enabled=False):
            return self._method().fit_head(evidence)

    def logits(self, embeddings: Tensor, head: Head) -> Tensor:
        """[texts, classes], for embeddings from `embed`."""
        with torch.autocast(embeddings.device.type, enabled=False):
            return self._method().logits(embeddings, head)

    @property
    def head_settings(self) -> HeadSettings:
        """What the closed forms take from the config and the weights."""
        log_scale = getattr(self, "log_scale", None)
        return head_settings(self.config, log_scale, self.estimator.rule, self.encoder.part_size)

    def classify_embedded(
        self, support: Tensor, support_targets: Tensor, queries: Tensor, named: Tensor | None = None
    ) -> Tensor:
        """`fit_head` and `logits` in one. `named` [texts] marks the rows of `support` that are names of classes."""
        return self.logits(queries, self.fit_head(Evidence.of(support, support_targets, named)))

    def bind(self, task: Task, trainable: bool = False) -> Self:
        """Keep `task` with the weights, which makes this an ordinary sequence classifier."""
        if self.task:  # What the config says about an earlier task must not outlive it.
            self.config.update({"id2label": None, "label_type": "str", "text_pairs": None, "class_rows": None})
            self.config.clean_mail = False
        if is_multi_label(task) or self.config.problem_type == MULTI_LABEL:
            self.config.problem_type = MULTI_LABEL if is_multi_label(task) else None
        self.bound_task = nn.Module()
        for name, value in task.items():
            kept = value.detach().to(self.device).clone(memory_format=torch.contiguous_format)
            setattr(self.bound_task, name, nn.Parameter(kept) if trainable else nn.Buffer(kept))
        self.config.task_shapes = {name: list(value.shape) for name, value in task.items()}
        self.config.trainable_task = trainable
        # It is now a classifier that no checkpoint has, so an adapter must not name one as its base.
        self.name_or_path, self.config.embedding_output = "", False
        self.config.num_labels = Head.from_task(task).class_count
        return self

    @property
    def task(self) -> Task | None:
        """The bound task, if there is one."""
        # By attribute, since a replica of `DataParallel` lists no parameters, and PEFT may have wrapped the module.
        parts = {name: getattr(self.bound_task, name, None) for name in self.config.task_shapes or ()}
        return {name: value for name, value in parts.items() if value is not None} or None

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        support_inputs: Inputs | None = None,
        support_targets: Tensor | None = None,
        class_inputs: Inputs | None = None,
        source_classes: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> Any:
        """Classify a batch by the given support set, or else by the bound task. `labels` [texts] adds the loss.

        `source_classes` [classes] numbers an episode's classes among those of all the training tasks. The last four
        arguments are as in any transformers model. With a support set they give the loss of `compute_loss` alone.
        """
        if (support_inputs is None) != (support_targets is None):
            raise ValueError("support_inputs and support_targets must be given together.")
        inputs = model_inputs(input_ids, inputs_embeds, attention_mask, token_type_ids, position_ids)
        labels = None if labels is None else labels.to(self.device)
        wanted = {"output_hidden_states": output_hidden_states, "output_attentions": output_attentions}
        if support_inputs is None or support_targets is None:
            wanted = {key: getattr(self.config, key) if value is None else value for key, value in wanted.items()}
            return self._run_bound(inputs, labels, {key: value for key, value in wanted.items() if value})
        if any(wanted.values()) or input_ids is None or position_ids is not None:
            return self._run_task(inputs, self.adapt(support_inputs, support_targets, class_inputs), labels, wanted)
        episode = Episode(support_inputs, support_targets, class_inputs, inputs, labels, source_classes)
        logits, loss = self.run_episode(episode)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    # What a method supplies.

    def fit_parameters(self, statistics: ClassStatistics) -> Task:
        """The method's own part of a head. It includes `prototypes`, with a row for each class."""
        raise NotImplementedError

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        """The logits [texts, classes] of query embeddings, under those parameters."""
        raise NotImplementedError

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
            loss = loss + self.config.distillation * self.encoder.drift(episode.queries, tasks[0][1], self.window)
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
        return inverse_temperature(statistics, self.head_settings)

    def _method(self) -> Method:
        return Method(self.head_settings, self.fit_parameters, self.class_scores)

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

    def _encoding(self, task: Task | None) -> tuple[TextEncoder, Routes | None]:
        return (self.encoder, None) if task is None else (self.task_encoder(task), self.adapter_routes(task))

    def _read(self, inputs: Inputs, task: Task | None, wanted: dict[str, Any], last_part: bool = False) -> Reading:
        """Of a text in several windows, the states are the first one's."""
        encoder, routes = self._encoding(task)
        read = partial(encoder.read, routes=routes, last_part=last_part)
        reading = read(first_window(inputs, self.window), **wanted)
        if self.window is None or inputs["attention_mask"].shape[1] <= self.window:
            return reading
        return Reading(embed_in_windows(inputs, self.window, lambda part: read(part).embeddings), reading.outputs)

    def _cut(self, inputs: Inputs) -> Inputs:
        """At `max_length`, which pipelines do not ask of the tokenizer."""
        config, has_tokens = self.config, inputs.keys().isdisjoint({"inputs_embeds", "position_ids"})
        if inputs["attention_mask"].shape[1] <= config.max_length or self.tokenizer is None or not has_tokens:
            return inputs
        return truncate(inputs, config.max_length, self.tokenizer, config.text_pairs is not False)

    def _run_bound(self, inputs: Inputs, labels: Tensor | None, wanted: dict[str, Any]) -> Any:
        if self.config.embedding_output:
            return self.extract_features(inputs, **wanted)
        task = self.task
        if task is None:
            raise ValueError(
                "This model has no task. Fit it with FewShotClassifier, use the few-shot-classification pipeline, "
                "load it with num_labels to fine-tune it, or pass support_inputs and support_targets."
            )
        if self.training and labels is not None:  # It may be learning pairs after single texts, or the reverse.
            self.config.text_pairs = None
        return self._run_task(self._cut(inputs), task, labels, wanted, self.config.class_rows)

    def _run_task(
        self, inputs: Inputs, task: Task, labels: Tensor | None, wanted: dict[str, Any], rows: list[int] | None = None
    ) -> SequenceClassifierOutput:
        states: dict[str, Any] = {}
        if any(wanted.values()):
            reading = self._read(inputs, task, wanted)
            logits, states = self.logits(reading.embeddings, Head.from_task(task)), layer_outputs(reading, self.config)
        else:
            logits = self.classify(inputs, task)
        logits = logits[:, rows] if rows else logits
        loss = None
        if labels is not None and is_multi_label(task):
            loss = nn.functional.binary_cross_entropy_with_logits(logits, labels.to(logits))
        elif labels is not None:
            loss = self.compute_loss(logits, labels, task)
        return SequenceClassifierOutput(loss=loss, logits=logits, **states)
