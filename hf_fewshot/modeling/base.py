"""The contract that every method keeps: `adapt` to a support set, then `classify` queries."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from huggingface_hub import CommitInfo
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import can_return_tuple

from ..hub.card import as_list
from ..hub.filenames import REPLACEABLE_FILES
from ..hub.staging import staged_checkpoint
from ..hub.upload import UPLOAD_OPTIONS, upload
from .config import MIN_LENGTH, FewShotConfig
from .encoder.adapter import Routes, checkpoint_routed
from .encoder.layers import layer_emphasis
from .encoder.text_encoder import TextEncoder
from .encoder.tokens import Inputs, truncate
from .heads.multilabel import MULTI_LABEL, is_multi_label
from .heads.statistics import ClassEstimator, ClassStatistics
from .io.adapter_files import load_adapter, save_adapter
from .io.loading import load, opened
from .io.saving import write_checkpoint
from .support import Episode, Support, prepare_support, resplit

Task = Mapping[str, Tensor]


class FewShotModel(PreTrainedModel):
    """An encoder with adapters, and a head that is computed from a support set.

    A method supplies `_fit_head` and `_score`. One that adapts the encoder to the task adds `_describe` and `_routes`.
    """

    config_class: type[FewShotConfig] = FewShotConfig
    config: FewShotConfig
    _supports_sdpa = True
    # Whether a text has one embedding under all tasks, so that a benchmark may embed it once: see `classify_embedded`.
    embeds_without_task = False
    # Whether `_describe` trains on the examples, whose embeddings then cannot stand in for those of new texts.
    trains_on_examples = False

    def __init__(self, config: FewShotConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        # The backbone gets its own copy: with a shared one, our attention setting would switch its padding mask off.
        self.encoder = self._build_encoder(backbone or AutoModel.from_config(copy.deepcopy(config.encoder_config)))
        self.supports_gradient_checkpointing = self.encoder.backbone.supports_gradient_checkpointing
        self.tokenizer: Any = None
        self.card_data: dict[str, Any] = {}  # Metadata for its card, such as `license` and `datasets`.
        self.base_folder: Path | None = None  # Where the encoder was loaded from, unless the checkpoint included it.
        self.set_max_length(min(config.max_length, self.longest_text))
        if config.logit_scale is not None:
            self.log_scale = nn.Parameter(torch.zeros(()))
        self.estimator = ClassEstimator(config)
        self._build()

        self.bound_task = nn.Module()
        if config.task_shapes:
            self.bind({name: torch.zeros(shape) for name, shape in config.task_shapes.items()}, config.trainable_task)
        elif config.trainable_task:
            self.bind(self._fresh_task(len(config.id2label or ())), trainable=True)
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
        description = self._describe(support)
        return {**description, **self._head(self.embed(support.inputs, description), support.targets, support.named)}

    def classify(self, query_inputs: Inputs, task: Task) -> Tensor:
        """The logits [texts, classes] of one batch of tokenised texts, in float32 or better."""
        return self._logits(self._encoder(task)(query_inputs, self._routes(task)), task)

    def embed(self, inputs: Inputs, task: Task) -> Tensor:
        """The embeddings [texts, embedding size] of any number of tokenised texts, as `task` has them."""
        return self._encoder(task).embed_all(inputs, self._routes(task))

    def classify_embedded(
        self, support: Tensor, support_targets: Tensor, queries: Tensor, named: Tensor | None = None
    ) -> Tensor:
        """What `adapt` and `classify` give, from the results of `embed`. It holds where `embeds_without_task` does.

        `named` [texts] marks the rows of `support` that are names of classes.
        """
        return self._logits(queries, self._head(support, support_targets, named))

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
        self.config.num_labels = len(task["prototypes"])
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
            logits, loss = self._run_episode(episode)
        else:
            logits, loss = self._run_bound(inputs, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def set_max_length(self, max_length: int) -> None:
        """Set how many tokens of a text are read, in the config and the tokenizer alike."""
        if not isinstance(max_length, Integral) or not MIN_LENGTH <= max_length <= self.longest_text:
            raise ValueError(
                f"max_length must be a whole number from {MIN_LENGTH} to {self.longest_text} for this encoder, "
                f"not {max_length!r}."
            )
        self.config.max_length = int(max_length)
        if self.tokenizer is not None:
            self.tokenizer.model_max_length = self.config.max_length

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **kwargs: Any) -> Self:  # type: ignore[override]
        """Load a plain encoder, which gets fresh adapters, or a small or full checkpoint, with its `tokenizer`.

        A `.vec` or `.vec.gz` file of word vectors gets a fresh BiLSTM.

        It takes transformers' usual options, any setting of the config, and:
            prefix: Text to put before every text, where the encoder's own is not wanted or not declared.
            base_encoder: The folder or Hub id of a small checkpoint's encoder, in place of the one that it names.
            max_words: How many word vectors to read, from the start of their file.
        """
        with_report = kwargs.pop("output_loading_info", False)
        with opened(pretrained_model_name_or_path, kwargs) as checkpoint:
            model = load(cls, checkpoint, **kwargs)
        # Any such fault has raised an error by now.
        report: Any = {"missing_keys": set(), "unexpected_keys": set(), "mismatched_keys": set(), "error_msgs": []}
        return (model, report) if with_report else model  # type: ignore[return-value]

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        *,
        include_encoder: bool = True,
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save config, weights, bound task, tokenizer and card. If that fails, the folder stays as it was.

        With `include_encoder=False` the checkpoint is a small one: it holds only what differs from the base encoder.
        """
        if not self.should_save_on_this_rank(is_main_process):
            return
        folder = Path(save_directory).expanduser()
        destination = {key: kwargs.pop(key) for key in ("repo_id", *UPLOAD_OPTIONS) if key in kwargs}
        with staged_checkpoint(folder, obsolete=REPLACEABLE_FILES) as staged:
            write_checkpoint(self, staged, folder.resolve().name, include_encoder, **kwargs)
        if push_to_hub:
            upload(folder, destination.pop("repo_id", folder.resolve().name), **destination)

    def push_to_hub(  # type: ignore[override]
        self,
        repo_id: str,
        *,
        include_encoder: bool = True,
        max_shard_size: int | str = "50GB",
        tags: str | list[str] | None = None,
        **options: Any,
    ) -> CommitInfo:
        """Upload what `save_pretrained` writes, in one commit. A card that was edited on the Hub is kept.

        `options` are `private`, `token`, `revision`, `commit_message`, `commit_description` and `create_pr`.
        """
        with TemporaryDirectory() as folder:
            metadata = {"tags": as_list(tags)}
            write_checkpoint(self, Path(folder), repo_id, include_encoder, metadata, max_shard_size=max_shard_size)
            return upload(Path(folder), repo_id, **options)

    def save_adapter(self, save_directory: str | os.PathLike[str]) -> None:
        """Save the adapters and layer norms alone, in PEFT's format, for `PeftModel.from_pretrained` on the encoder."""
        save_adapter(self.encoder.backbone, Path(save_directory), self.config.base_encoder, self.config.base_revision)

    def load_adapter(self, peft_model_id: str | os.PathLike[str], **options: Any) -> None:  # type: ignore[override]
        """Replace the adapters by bottleneck adapters in PEFT's format. `options` are those of `hf_hub_download`."""
        load_adapter(self.encoder.backbone, os.fspath(peft_model_id), **options)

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
        return logits, None if labels is None else self._loss(logits, labels, task)

    def _head(self, embeddings: Tensor, targets: Tensor, named: Tensor | None = None) -> Task:
        emphasis, statistics = self._statistics(embeddings, targets, named)
        with torch.autocast(embeddings.device.type, enabled=False):
            return {**emphasis, **self._fit_head(statistics)}

    def _statistics(
        self, embeddings: Tensor, targets: Tensor, named: Tensor | None
    ) -> tuple[dict[str, Tensor], ClassStatistics]:
        """The part of a task that weighs the layers, and the classes under it."""
        targets = targets.to(embeddings.device)
        named = torch.zeros_like(targets[:, 0], dtype=torch.bool) if named is None else named.to(embeddings.device)
        with torch.autocast(embeddings.device.type, enabled=False):
            emphasis = {}
            if self.config.inner_layers and self.config.weigh_layers:
                emphasis["emphasis"] = layer_emphasis(embeddings, targets * ~named[:, None], self.encoder.width)
            return emphasis, self.estimator(embeddings, targets, named, **emphasis)

    def _logits(self, embeddings: Tensor, task: Task) -> Tensor:
        task = {name: value.to(embeddings) for name, value in task.items()}
        with torch.autocast(embeddings.device.type, enabled=False):
            embeddings = embeddings * task.get("emphasis", 1)
            if is_multi_label(task):
                return nn.functional.linear(embeddings, task["weights"], task["biases"])
            return task.get("sharpness", 1) * self._score(embeddings, task)

    # What a method supplies.

    def _build(self) -> None:
        """Add the method's own modules."""

    def _build_encoder(self, backbone: PreTrainedModel) -> TextEncoder:
        return TextEncoder(self.config, backbone)

    def _meet_sources(self, tasks: Iterable[list[Inputs]]) -> None:
        """Look at the training tasks before the first episode. Each is a list of its classes' tokenised texts."""

    def _run_episode(self, episode: Episode) -> tuple[Tensor, Tensor | None]:
        """The queries' logits, and the loss if they have labels."""
        support = prepare_support(episode.support_inputs, episode.support_targets, episode.class_inputs)
        description = self._describe(support)
        known = self.embed(support.inputs, description)
        task = {**description, **self._head(known, support.targets, support.named)}
        logits = self._logits(embeddings := self.embed(episode.queries, task), task)
        if episode.labels is None:
            return logits, None
        loss = self._loss(logits, episode.labels, task)
        if self.training and self.config.resplits and self.embeds_without_task:
            for _ in range(self.config.resplits):
                examples, queries = resplit(support, known, embeddings, episode.labels)
                head = self._head(examples, support.targets, support.named)
                loss = loss + self._loss(self._logits(queries, head), episode.labels, head)
            loss = loss / (1 + self.config.resplits)
        if self.training and self.config.distillation:
            loss = loss + self.config.distillation * self.encoder.drift(episode.queries, embeddings)
        return logits, loss

    def _describe(self, support: Support) -> Task:
        """The part of the task that adapts the encoder."""
        return {}

    def _encoder(self, task: Task) -> TextEncoder:
        """The encoder under that description."""
        return self.encoder

    def _routes(self, task: Task) -> Routes | None:
        """How the adapters behave under that description."""
        return None

    def _fit_head(self, statistics: ClassStatistics) -> Task:
        """The rest of the task. It includes `prototypes`, with a row for each class."""
        raise NotImplementedError

    def _score(self, embeddings: Tensor, task: Task) -> Tensor:
        """The logits [texts, classes] of query embeddings."""
        raise NotImplementedError

    def _loss(self, logits: Tensor, labels: Tensor, task: Task) -> Tensor:
        return nn.functional.cross_entropy(logits, labels)

    def _fresh_task(self, classes: int) -> Task:
        """A random task, as the start for training on ordinary labelled batches."""
        embeddings = nn.functional.normalize(torch.randn(classes, self.encoder.embedding_size))
        return self._head(embeddings, torch.eye(classes))

    def _scale(self, statistics: ClassStatistics) -> Tensor:
        """The task's inverse temperature. In units of the spread, one setting suits every encoder."""
        if self.config.logit_scale is None:
            return torch.ones_like(statistics.spread)
        return self.config.logit_scale / statistics.spread * self.log_scale.to(statistics.spread.device).exp()

    @property
    def longest_text(self) -> int:
        return self.encoder.positions - len(self.config.prefix_ids or ())

    # Hooks of `PreTrainedModel`.

    def initialize_weights(self) -> None:
        """Every module is initialised as it is built; transformers' pass over them would undo that."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """`trust_remote_code` calls this, and transformers would then copy our source into every checkpoint."""

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.backbone.get_input_embeddings()

    def _set_gradient_checkpointing(
        self, enable: bool = True, gradient_checkpointing_func: Callable[..., Any] = checkpoint, every_n_layers: int = 1
    ) -> None:
        routed_checkpoint = partial(checkpoint_routed, gradient_checkpointing_func)
        super()._set_gradient_checkpointing(enable, routed_checkpoint, every_n_layers)
