"""Write the files of a full checkpoint or a small one."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PreTrainedModel

from ...core.weights import backbone_key, sample_weights
from ...hub.card import as_list, remote_code, render_card
from ...hub.filenames import CARD_FILE, CODE_FILE
from ...hub.untrusted import find_base_encoder
from .adapters import has_peft_layers, merged
from .subclasses import is_ours, saved_name
from .weights import Weights, isolated, load_backbone


def write_checkpoint(
    model: Any,
    folder: Path,
    name: str,
    include_encoder: bool,
    metadata: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> None:
    """Fill an empty `folder`. Its card calls it `name`, and has `metadata` beside the model's own."""
    if kwargs.get("variant"):
        raise ValueError("A checkpoint has no variants. Save each to its own folder.")
    if model.task and (classes := len(model.task["prototypes"])) != model.config.num_labels:
        raise ValueError(f"The model has {classes} classes, but id2label names {model.config.num_labels}.")
    weights = dict(kwargs.pop("state_dict", None) or model.state_dict())
    if has_peft_layers(model):
        model = merged(model)
        weights = model.state_dict()
    if not include_encoder:
        base = _base_weights(model)
        weights, model.config.base_sample = _differing(weights, base), sample_weights(base)
    # Labels that were given to a model without a task must not bring it a random one when it is loaded.
    trainable = model.config.trainable_task and model.task is not None
    ours: Any = next(method for method in type(model).__mro__ if is_ours(method))
    auto_map, code = remote_code(ours.__name__, ours.config_class.__name__, ours.config_class.model_type)
    model.config.update({"includes_encoder": include_encoder, "auto_map": auto_map, "trainable_task": trainable})
    with isolated():
        try:
            PreTrainedModel.save_pretrained(model, folder, state_dict=weights, save_original_format=False, **kwargs)
        except SafetensorError as error:
            raise OSError(f"Cannot save {name}: {error}") from error
    if saved_name(type(model)) != type(model).__name__:  # transformers has written the latter.
        model.config.architectures = [saved_name(type(model))]
        model.config.save_pretrained(folder)
    for file in folder.glob("*.safetensors"):  # They are written for their owner alone.
        shutil.copymode(folder / "config.json", file)
    if model.tokenizer is not None:
        model.tokenizer.save_pretrained(folder)
    (folder / CODE_FILE).write_text(code)
    (folder / CARD_FILE).write_text(model_card(model, name, metadata), "utf-8")


def model_card(
    model: Any, name: str, metadata: Mapping[str, Any] | None, training: Mapping[str, Any] | None = None
) -> str:
    """The card, with `metadata` over the model's `card_data`. Their tags and datasets add up."""
    parts = (model.card_data, {"tags": model.model_tags}, metadata or {})
    merged = {key: value for part in parts for key, value in part.items() if value}
    for key in merged.keys() & {"tags", "datasets"}:
        merged[key] = list(dict.fromkeys(item for part in parts for item in as_list(part.get(key))))
    config = json.loads(model.config.to_json_string()) | {"architectures": [type(model).__name__]}
    return render_card(config, name, merged, training)


def _base_weights(model: Any) -> Weights:
    folder = model.base_folder if model.base_folder and model.base_folder.is_dir() else None
    checkpoint = find_base_encoder(model.config.to_dict(), model.config.name_or_path, folder)
    return load_backbone(checkpoint, model.config.encoder_config, dtype=torch.float32).state_dict()


def _differing(weights: Weights, base: Weights) -> Weights:
    """Drop what the base encoder holds too. Comparing the values misses nothing that was trained and then frozen."""
    return {
        key: value
        for key, value in weights.items()
        if (name := backbone_key(key)) not in base or not torch.equal(value, base[name].to(value))
    }
