"""The config of a model that is being loaded, from the checkpoint's settings and the caller's.

A checkpoint may be a stranger's, and transformers acts on many keys of a config: it fetches a kernel for
`attn_implementation`, for example. So only the settings that a config class declares are read.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from transformers import CONFIG_MAPPING, PreTrainedConfig

from ...core.settings import FORMAT_VERSION
from ...hub.checkpoint import Checkpoint, CheckpointError
from ...notes import notify
from ..config import TASK_SETTINGS, FewShotConfig, check_format
from ..encoder.backbones import find_backbone
from .subclasses import is_ours

# Auto classes, pipelines and example scripts pass these, and they have no bearing here.
_IGNORED_OPTIONS = {
    "_commit_hash",
    "_from_auto",
    "_from_pipeline",
    "adapter_kwargs",
    "code_revision",
    "finetuning_task",
    "from_tf",
    "low_cpu_mem_usage",
    "name_or_path",
    "proxies",
    "trust_remote_code",
    "use_safetensors",
    "weights_only",
}
_LABEL_OPTIONS = ("num_labels", "label2id", "id2label")
_ORIGIN_SETTINGS = {
    "encoder_config",
    "base_encoder",
    "base_revision",
    "base_sample",
    "includes_encoder",
    "format_version",
    "dense_layers",
}
# Older configs give these, from which the declared settings are made.
_LEGACY_SETTINGS = {
    "global_attn_every_n_layers",
    "global_rope_theta",
    "local_rope_theta",
    "rope_scaling",
    "torch_dtype",
}


def checkpoint_settings(method: Any, checkpoint: Checkpoint) -> dict[str, Any]:
    """What a checkpoint, or a plain encoder, says of a model of the class `method`."""
    if not checkpoint.is_ours:
        origin = {"base_encoder": checkpoint.name, "base_revision": checkpoint.commit}
        is_on_hub = checkpoint.commit and not checkpoint.subfolder
        return {"encoder_config": encoder_config(checkpoint.config), **(origin if is_on_hub else {})}
    check_format(checkpoint.config, checkpoint.name)
    settings = dict(checkpoint.config)
    settings["format_version"] = FORMAT_VERSION  # Later versions only added settings.
    saved_type = settings.pop("model_type")
    settings["encoder_config"] = encoder_config(settings.get("encoder_config") or {})
    if saved_type == method.config_class.model_type:
        return settings
    # A method can start from one that it extends, and from ProtoNet, which has nothing but what all methods share.
    # Grad2Task and a user's own can start from TART too, whose head then stays behind. So does the bound task.
    starts = ["protonet", *(getattr(parent, "model_type", None) for parent in method.config_class.__mro__)]
    if "grad2task" in starts or not is_ours(method):
        starts.append("tart")
    if saved_type in starts:
        return {key: value for key, value in settings.items() if key not in TASK_SETTINGS}
    raise CheckpointError(
        f"'{checkpoint.name}' holds a {saved_type} model, which {method.__name__} cannot load. Use its own class."
    )


def make_config(
    config_class: type[FewShotConfig], settings: dict[str, Any], given: FewShotConfig | None, overrides: dict[str, Any]
) -> FewShotConfig:
    """The caller's `overrides` come first, then a config that was `given`, and then the checkpoint's `settings`."""
    overrides = {key: value for key, value in overrides.items() if key not in _IGNORED_OPTIONS}
    attentions = overrides.pop("output_attentions", given is not None and given.output_attentions)
    if unknown := overrides.keys() - {field.name for field in fields(config_class)} - {"num_labels"}:
        raise TypeError(f"{min(unknown)!r} is neither a loading option nor a setting of {config_class.__name__}.")
    if given is not None:
        if not isinstance(given, config_class):
            raise TypeError(f"config must be a {config_class.__name__}, not {type(given).__name__}.")
        # Which weights there are, and where they come from, is the checkpoint's to say.
        origin = settings.keys() & _ORIGIN_SETTINGS | {"task_shapes", "base_sample"}
        settings = given.to_dict() | {key: settings.get(key) for key in origin}
    # These are assigned afterwards, so that the config can compare them with the saved ones.
    labels = {key: overrides.pop(key) for key in _LABEL_OPTIONS if overrides.get(key) is not None}
    try:
        config = config_class(**_declared(config_class, settings) | overrides)
        config.update(labels)
        config.validate()
    except StrictDataclassError as error:
        raise ValueError(f"Bad setting for {config_class.__name__}: {error.__cause__}") from error
    if attentions:
        config.output_attentions = True
    return config


def fit_task_to_labels(config: FewShotConfig, may_drop: bool) -> None:
    """As with any classifier's head, a task of another size is an error, or on request gives way to a fresh one."""
    if not config.task_shapes or (classes := config.task_shapes["prototypes"][0]) == config.num_labels:
        return
    fault = f"'{config.name_or_path}' is fitted to {classes} classes, but num_labels is {config.num_labels}."
    if not may_drop:
        raise ValueError(f"{fault} To train it on other classes, pass ignore_mismatched_sizes=True.")
    notify("fresh task", f"{fault} It gets a fresh task, which must be trained.")
    config.update({"task_shapes": None, "trainable_task": True, "class_rows": None, "text_pairs": None})


def _declared(config_class: type[PreTrainedConfig], settings: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """Only the settings that the class declares, and these `others`."""
    names = {field.name for field in fields(config_class)} | _LEGACY_SETTINGS | config_class.attribute_map.keys()
    return {key: value for key, value in settings.items() if key in names or key in others}


def encoder_config(settings: Mapping[str, Any]) -> PreTrainedConfig:
    backbone = find_backbone(settings.get("model_type"))  # type: ignore[arg-type]
    config_class = CONFIG_MAPPING[settings["model_type"]]
    return config_class(**_declared(config_class, settings, *backbone.extra_settings))
