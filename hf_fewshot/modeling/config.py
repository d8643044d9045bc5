"""The settings that every method shares."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig

from ..core.heads.evidence import is_multi_label
from ..core.settings import FORMAT_VERSION, MULTI_LABEL, check_windows, class_names
from ..hub.checkpoint import CheckpointError

# What a config says about a bound task.
TASK_SETTINGS = {
    *("task_shapes", "trainable_task", "problem_type", "label_type", "text_pairs", "class_rows"),
    *("id2label", "label2id", "example_lines", "class_prior", "clean_mail"),
}
# What other libraries ask of a model's config. The encoder's config answers.
_ENCODER_SETTINGS = ("hidden_size", "vocab_size", "num_hidden_layers", "num_attention_heads")


@strict
class FewShotConfig(PreTrainedConfig):
    """Settings of a few-shot model.

    Args:
        encoder_config: The config of the transformer. Its `hidden_size`, `vocab_size`, `num_hidden_layers` and
            `num_attention_heads` can be read from this config too.
        pooling: How token states become one embedding. `"pooler"` is BERT's frozen dense layer on [CLS].
        inner_layers: Layers, counted from 1, whose mean states are put before the last layer's embedding. Each part
            then has unit length and a learned weight.
        weigh_layers: Whether a task weighs those parts again, by how well each separates its examples.
        embed_inner_layers: Whether `sentence_embeddings` has those parts too, or only the last layer's.
        dense_layers: A sentence encoder's own layers after the pooling. An empty one scales to unit length.
        normalize: Whether embeddings are scaled to unit length.
        prefix_ids: Tokens put after [CLS] in every text, such as E5's "query:".
        pool_prefix: Whether the prefix counts in the pooling. If not, the first `unpooled_tokens` are left out.
        max_length: The tokens of a text or pair that are read, not counting the prefix.
        windows: In at most how many equal parts those tokens are read. With several, `max_length` may pass the
            encoder's limit, and a text's embedding is the mean of its parts'.
        bottleneck_size: The width of each adapter. With `None` there are none, and the whole transformer trains.
        freeze_layer_norms: Whether the adapters are all that trains in the transformer.
        projection_size: The width of a linear layer after the pooling, or `None` for no layer.
        projection_dropout: The dropout before that layer.
        logit_scale: Where the learned inverse temperature starts, in units of the examples' variance. With `None`
            logits are not scaled, as in both papers.
        balance_classes: Whether to remove the advantage of classes with more examples. Equal sizes are not affected.
        name_weight: The examples that a class's name is worth, if the names agree with the examples.
        whitening: How far directions in which the examples of a class vary are played down. It grows with their number.
            0 keeps plain distances.
        learn_head: Whether those two and the temperature are learned as functions of the task's size.
        distillation: The weight, in an episode's training loss, of how far the adapters turn the last layer.
        resplits: How many more times a training episode's texts are divided into support set and queries. The loss is
            the mean over the divisions, and the texts are embedded once. Methods that adapt the encoder ignore it.
        seed: Seeds fresh weights, and whatever `adapt` samples.
    """

    sub_configs: ClassVar = {"encoder_config": AutoConfig}

    encoder_config: Any = None
    pooling: Literal["mean", "cls", "max", "pooler"] = "mean"
    inner_layers: list[int] | None = None
    weigh_layers: bool = True
    embed_inner_layers: bool = True
    dense_layers: list[dict[str, Any]] | None = None
    normalize: bool = True
    prefix_ids: list[int] | None = None
    pool_prefix: bool = True
    unpooled_tokens: int = 0
    max_length: int = 512
    windows: int = 1
    bottleneck_size: int | None = 16
    freeze_layer_norms: bool = False
    projection_size: int | None = None
    projection_dropout: float | int = 0.1
    logit_scale: float | int | None = 14.0
    balance_classes: bool = True
    name_weight: float | int = 3.0
    whitening: float | int = 0.0
    learn_head: bool = False
    distillation: float | int = 0.0
    resplits: int = 0
    seed: int = 0

    # Written by loading and saving.
    format_version: int = FORMAT_VERSION
    base_encoder: str | None = None
    base_revision: str | None = None
    base_sample: list[float] | None = None  # a few of the base encoder's weights, to know it by
    includes_encoder: bool = True
    embedding_output: bool = False  # whether `forward` gives a text's embedding, as its one token's state

    # Written when a task is bound.
    task_shapes: dict[str, list[int]] | None = None
    trainable_task: bool = False
    label_type: Literal["str", "int", "float", "bool"] = "str"
    text_pairs: bool | None = None
    clean_mail: bool = False  # whether its classifier reads of a mail only what the sender wrote
    example_lines: int | None = None  # of the file of examples that was saved with it
    label_names: bool = True  # whether the labels were read as evidence
    class_prior: str | list[float] | None = None  # "equal", "examples", or shares for the sorted classes
    tuned: bool = False  # whether the adapters were trained on a classifier's examples
    class_rows: list[int] | None = None  # each class's row of the task, if the classes were put in another order
    # Of any type, since run_glue.py assigns labels as its files have them. They are kept as strings.
    id2label: Any = None
    label2id: Any = None

    def __post_init__(self, **kwargs: Any) -> None:
        if not isinstance(self.encoder_config, PreTrainedConfig):
            self.encoder_config = AutoConfig.for_model(**{"model_type": "bert", **(self.encoder_config or {})})
        if self.task_shapes is None:
            self.trainable_task, self.class_rows = self.trainable_task or "num_labels" in kwargs, None
        super().__post_init__(**kwargs)

    def __getattr__(self, key: str) -> Any:
        if key not in _ENCODER_SETTINGS:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {key!r}")
        return getattr(self.encoder_config, key)

    def __setattr__(self, key: str, value: Any) -> None:
        is_built = "_name_or_path" in vars(self)  # transformers sets it after the classes' first names.
        names_classes = key in ("id2label", "num_labels") and value and is_built
        if names_classes and self.task_shapes is None:
            self.trainable_task = True
        if names_classes and key == "id2label":
            self._name_classes(value)
        else:
            super().__setattr__(key, value)

    def _name_classes(self, id2label: Mapping[Any, Any]) -> None:
        """Keep the names true to a bound task, whatever a training script assigns, and `label2id` to match."""
        old, new = class_names(self.id2label), class_names(id2label)
        if new == old and set((self.label2id or {}).values()) == set(range(len(old))):
            # run_glue.py assigns its labels to label2id, and then the old id2label again.
            id2label = {index: name for name, index in self.label2id.items()}
            new = class_names(id2label)
        unnamed = old == [f"LABEL_{index}" for index in range(len(old))]
        if self.task_shapes and not unnamed and sorted(old) == sorted(new):
            # The same names in another order take their classes along.
            rows = defaultdict(list)
            for name, row in zip(old, self.class_rows or range(len(old)), strict=True):
                rows[name].append(row)
            order = [rows[name].pop(0) for name in new]
            self.class_rows = None if order == sorted(order) else order
        else:
            self.label_type = "int" if all(type(name) is int for name in id2label.values()) else "str"
        vars(self).update(id2label=dict(enumerate(new)), label2id={name: index for index, name in enumerate(new)})

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        check_format(config_dict, kwargs.get("name_or_path", "config.json"))
        # Auto classes pass the model's options through here, and would take these for settings.
        options = {key: kwargs.pop(key) for key in ("base_encoder", "attn_implementation") if key in kwargs}
        result: Any = super().from_dict(config_dict, **kwargs)
        return (result[0], result[1] | options) if kwargs.get("return_unused_kwargs") else result

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """`trust_remote_code` calls this, and transformers would then copy our source into every checkpoint."""

    def validate_settings(self) -> None:
        if self.logit_scale is not None and self.logit_scale <= 0:
            raise ValueError(f"logit_scale must be positive or None, not {self.logit_scale}.")
        check_windows(self.windows)
        if self.name_weight <= 0:
            raise ValueError(f"name_weight must be positive, not {self.name_weight}.")
        for name in ("whitening", "distillation", "resplits"):
            if getattr(self, name) < 0:
                raise ValueError(f"{name} must not be negative, and it is {getattr(self, name)}.")
        if self.projection_size and (self.distillation or self.inner_layers):
            raise ValueError("distillation and inner_layers read the layers' states, so projection_size must be None.")
        if self.distillation and self.bottleneck_size is None:
            raise ValueError("distillation compares the encoder with and without adapters: give a bottleneck_size.")
        kind = MULTI_LABEL if is_multi_label(self.task_shapes) else "single_label_classification"
        if len(self.id2label or ()) < 2 or self.problem_type not in (None, kind):
            raise ValueError(
                f"num_labels must give two or more classes, and this model's problem_type is {kind!r}. "
                "A model gives several labels to a text if FewShotClassifier was fitted on lists of labels."
            )


def check_format(settings: Mapping[str, Any], name: str) -> None:
    if (version := settings.get("format_version", FORMAT_VERSION)) not in range(1, FORMAT_VERSION + 1):
        raise CheckpointError(
            f"'{name}' has format_version {version}, and this hf-fewshot reads up to {FORMAT_VERSION}. "
            "Upgrade hf-fewshot."
        )
