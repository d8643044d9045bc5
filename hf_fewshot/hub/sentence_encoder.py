"""Read how a sentence-transformers model turns a text into one embedding."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..notes import notify
from .card import fetched_card
from .checkpoint import Checkpoint, CheckpointError
from .filenames import SETFIT_FILE

_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}


@dataclass
class SentenceEncoder:
    """What an encoder declares, if anything."""

    settings: dict[str, Any] = field(default_factory=dict)  # those of our config
    has_modules: bool = False
    prefix: str | None = None
    max_length: int | None = None  # with the prefix. Newer files leave it to the tokenizer.
    lower_case: bool = False
    dense_folders: dict[int, str] = field(default_factory=dict)  # by their places in `dense_layers`


def read_sentence_encoder(checkpoint: Checkpoint) -> SentenceEncoder:
    modules = [(part["type"].split(".")[-1], part["path"]) for part in checkpoint.read_json("modules.json") or []]
    for kind, place in modules:
        if kind in ("Pooling", "Dense") and not re.fullmatch(rf"\d_{kind}", place):
            raise CheckpointError(f"'{checkpoint.name}' has its {kind.lower()} in {place!r}, not in its own folder.")
    reading = checkpoint.read_json("sentence_bert_config.json") or {}
    encoder = SentenceEncoder(
        has_modules=bool(modules or reading),
        prefix=_prefix(checkpoint),
        max_length=reading.get("max_seq_length"),
        lower_case=bool(reading.get("do_lower_case")),
    )
    if pooling := checkpoint.read_json(f"{dict(modules).get('Pooling', '1_Pooling')}/config.json"):
        encoder.settings |= {"pooling": _pooling_mode(pooling), "pool_prefix": pooling.get("include_prompt", True)}
    if modules:
        _read_last_layers(checkpoint, modules, encoder)
    return encoder


def _read_last_layers(checkpoint: Checkpoint, modules: list[tuple[str, str]], encoder: SentenceEncoder) -> None:
    known = {"Transformer", "Pooling", "Dense", "Normalize", "Dropout"}
    if skipped := sorted(dict(modules).keys() - known):
        notify("skipped layers", f"'{checkpoint.name}' is used without its {', '.join(skipped)} layers.")
    checkpoint.fetch(SETFIT_FILE, "?_Dense/config.json")
    layers: list[dict[str, Any]] = []
    for kind, place in modules:
        if kind == "Dense":
            encoder.dense_folders[len(layers)] = place
            layers.append(_dense_layer(checkpoint, place))
        elif kind == "Normalize":
            layers.append({})
    normalize = False
    while layers and not layers[-1]:
        normalize, layers = True, layers[:-1]
    if (setfit := checkpoint.read_json(SETFIT_FILE)) is not None or (checkpoint.folder / "model_head.pkl").exists():
        normalize = normalize or bool((setfit or {}).get("normalize_embeddings"))
        notify(
            "setfit",
            f"'{checkpoint.name}' is a SetFit model. Its encoder is used, and its head and labels are not.",
            "Fit it on your examples.",
        )
    encoder.settings |= {"normalize": normalize, "dense_layers": layers or None}


def _dense_layer(checkpoint: Checkpoint, place: str) -> dict[str, Any]:
    config = checkpoint.read_json(f"{place}/config.json") or {}
    if "out_features" not in config or config.get("module_input_name", "sentence_embedding") != "sentence_embedding":
        raise CheckpointError(f"{place}/config.json of '{checkpoint.name}' is missing, or not of a pooled embedding.")
    return {
        "size": config["out_features"],
        "bias": config.get("bias", True),
        "activation": config.get("activation_function", "Tanh").split(".")[-1],
        "residual": config.get("use_residual", False),
    }


def _prefix(checkpoint: Checkpoint) -> str | None:
    prompts = checkpoint.read_json("config_sentence_transformers.json") or {}
    if default_prompt := prompts.get("default_prompt_name"):
        return prompts["prompts"][default_prompt]
    # Only E5's card mentions its prefix. In the Hub's cache, a folder has its model's name two levels up.
    path = Path(checkpoint.name)
    name = path.parent.parent.name if path.parent.name == "snapshots" else path.name
    is_e5 = re.search(r"\be5-(small|base|large)\b", name)
    return "query: " if is_e5 or 'should start with "query: "' in fetched_card(checkpoint) else None


def _pooling_mode(config: dict[str, Any]) -> str:
    """Newer files name the mode, and older ones have a flag for each."""
    flags = [key.removeprefix("pooling_mode_") for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or [_POOLING_FLAGS.get(flag, flag) for flag in flags] or "mean"
    return mode if isinstance(mode, str) else "+".join(mode)
