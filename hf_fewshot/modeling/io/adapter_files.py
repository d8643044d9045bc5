"""A model's adapters alone, in PEFT's format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from peft import PeftConfig, get_peft_model_state_dict, load_peft_weights, set_peft_model_state_dict
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from safetensors import SafetensorError
from safetensors.torch import save
from torch import nn

from ...hub.checkpoint import CheckpointError
from ...hub.staging import staged_file
from ..encoder.adapter import BottleneckConfig
from .weights import Weights

_PREFIX = "base_model.model."  # where a `PeftModel` keeps the model that it wraps


def save_adapter(backbone: Any, folder: Path, base_encoder: str | None, revision: str | None) -> None:
    weights = {_PREFIX + key: value.contiguous() for key, value in _adapter_weights(backbone).items()}
    config = replace(
        backbone.peft_config["default"],
        base_model_name_or_path=base_encoder,
        revision=revision,
        inference_mode=True,
        modules_to_save=list(_layer_norms(backbone)),
    )
    folder = folder.expanduser()
    if (folder / "config.json").exists():
        raise FileExistsError(f"{folder} holds a model, and transformers would mix the two. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with staged_file(folder / CONFIG_NAME) as settings, staged_file(folder / SAFETENSORS_WEIGHTS_NAME) as tensors:
        config.save_pretrained(str(settings.parent))
        tensors.write_bytes(save(weights, metadata={"format": "pt"}))


def load_adapter(backbone: Any, name: str, **options: Any) -> None:
    own = _adapter_weights(backbone)
    if not isinstance(PeftConfig.from_pretrained(name, **options), BottleneckConfig):
        raise CheckpointError(f"'{name}' is not a bottleneck adapter, and these models take no other kind.")
    try:
        saved = load_peft_weights(name, device="cpu", **options)
    except SafetensorError as error:
        raise CheckpointError(f"The weights of '{name}' are damaged or incomplete: {error}") from error
    weights = {key.removeprefix(_PREFIX): value for key, value in saved.items()}
    misfits = {key for key, value in weights.items() if key not in own or own[key].shape != value.shape}
    if faulty := misfits | {key for key in own.keys() - weights.keys() if ".bottleneck_" in key}:
        raise CheckpointError(
            f"'{name}' does not fit this model: {len(faulty)} weights are missing, unexpected or of another shape, "
            f"such as {min(faulty)}. Its encoder and bottleneck_size must be the model's."
        )
    set_peft_model_state_dict(backbone, weights)


def _adapter_weights(backbone: Any) -> Weights:
    """The adapters, and the layer norms that train with them."""
    if not hasattr(backbone, "peft_config"):
        raise ValueError("This model's encoder has no adapters.")
    weights = get_peft_model_state_dict(backbone, save_embedding_layers=False)
    for name, norm in _layer_norms(backbone).items():
        weights |= norm.state_dict(prefix=f"{name}.")
    return weights


def _layer_norms(backbone: nn.Module) -> dict[str, nn.Module]:
    return {name: module for name, module in backbone.named_modules() if isinstance(module, nn.LayerNorm)}
