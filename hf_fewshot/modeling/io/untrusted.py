"""A checkpoint may be a stranger's, so nothing in its files may choose code to run or another file to read.

transformers acts on many keys of a config: it fetches a kernel for `attn_implementation`, for example.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from transformers import CONFIG_MAPPING, PreTrainedConfig

from ...hub.checkpoint import Checkpoint, CheckpointError
from ..encoder.backbones import find_backbone

# Older configs give these, from which its declared settings are made.
_LEGACY_SETTINGS = {
    "global_attn_every_n_layers",
    "global_rope_theta",
    "local_rope_theta",
    "rope_scaling",
    "torch_dtype",
}
_TOKENIZER_PATHS = re.compile("vocab|merges|inputs|file|path")
_REPLACED_PATHS = {
    "name_or_path",
    "special_tokens_map_file",
    "tokenizer_file",
}  # by transformers, with the folder's own


def declared(config_class: type[PreTrainedConfig], settings: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """Only the settings that the class declares, and these `others`."""
    names = {field.name for field in fields(config_class)} | _LEGACY_SETTINGS | config_class.attribute_map.keys()
    return {key: value for key, value in settings.items() if key in names or key in others}


def encoder_config(settings: Mapping[str, Any]) -> PreTrainedConfig:
    backbone = find_backbone(settings.get("model_type"))  # type: ignore[arg-type]
    config_class = CONFIG_MAPPING[settings["model_type"]]
    return config_class(**declared(config_class, settings, *backbone.extra_settings))


def check_revision(config: PreTrainedConfig) -> None:
    """The cache takes a revision for the name of a file."""
    if config.base_revision is not None and not re.fullmatch(r"\w[\w.-]*", config.base_revision):
        raise CheckpointError(f"'{config.name_or_path}' has the base_revision {config.base_revision!r}: not a commit.")


def check_tokenizer_settings(checkpoint: Checkpoint) -> None:
    """Older ones are full of their makers' paths, so only those that lead somewhere are refused."""
    for name, harmless in (("tokenizer_config.json", _REPLACED_PATHS), ("special_tokens_map.json", set())):
        for key, value in (checkpoint.read_json(name) or {}).items():
            if not _TOKENIZER_PATHS.search(key) or key in harmless:
                continue
            for path in value if isinstance(value, list) else [value]:
                places = [path, checkpoint.folder / path] if isinstance(path, str) and path else []
                if any(os.path.exists(str(place)) for place in places):  # noqa: PTH110
                    raise CheckpointError(f"{name} of '{checkpoint.name}' names the file {path}, and must name none.")
