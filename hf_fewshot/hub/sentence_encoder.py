"""Read how a sentence-transformers model turns tokens into one embedding."""

import re
from pathlib import Path
from typing import Any

from ..notes import notify
from .checkpoint import Checkpoint, CheckpointError

_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}


def sentence_encoder_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """The `pooling`, `normalize`, `max_length` and `prefix` that an encoder declares, if any."""
    settings: dict[str, Any] = {}
    modules = {module["type"].split(".")[-1]: module["path"] for module in checkpoint.read_json("modules.json") or []}
    if not re.fullmatch(r"\d_Pooling", place := modules.get("Pooling", "1_Pooling")):
        raise CheckpointError(f"'{checkpoint.name}' has its pooling in {place!r}, and not in its own 1_Pooling.")
    if pooling := checkpoint.read_json(f"{place}/config.json"):
        settings["pooling"] = _pooling_mode(pooling)
    if modules:
        settings["normalize"] = "Normalize" in modules
    if skipped := sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"}):
        notify("skipped layers", f"'{checkpoint.name}' is used without its {', '.join(skipped)} layers.")
    if max_length := (checkpoint.read_json("sentence_bert_config.json") or {}).get("max_seq_length"):
        settings["max_length"] = max_length

    prompts = checkpoint.read_json("config_sentence_transformers.json") or {}
    if default_prompt := prompts.get("default_prompt_name"):
        settings["prefix"] = prompts["prompts"][default_prompt]
    elif re.search(r"\be5-(small|base|large)\b", Path(checkpoint.name).name):
        settings["prefix"] = "query: "  # Only E5's model card mentions it.
    return settings


def _pooling_mode(config: dict[str, Any]) -> str:
    """Newer files name the mode, and older ones have a flag for each."""
    flags = [key.removeprefix("pooling_mode_") for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or [_POOLING_FLAGS.get(flag, flag) for flag in flags] or "mean"
    return mode if isinstance(mode, str) else "+".join(mode)
