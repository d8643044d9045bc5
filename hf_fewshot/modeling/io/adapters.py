"""Adapters in PEFT's format: a model's own, and LoRA or another of PEFT's methods on top of those."""

import copy
from pathlib import Path
from typing import Any

from peft import PeftConfig, load_peft_weights, set_peft_model_state_dict
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from peft.utils.other import AuxiliaryTrainingWrapper
from safetensors import SafetensorError
from safetensors.torch import save
from torch import nn

from ...hub.checkpoint import CheckpointError
from ...hub.staging import staged_file
from ..encoder.adapter import AdaptedLinear, BottleneckConfig
from .weights import Weights

_PREFIX = "base_model.model."  # where a `PeftModel` keeps the model that it wraps


def save_adapter(model: Any, folder: Path) -> None:
    backbone = model.encoder.backbone
    weights = {_PREFIX + key: value.contiguous() for key, value in _adapter_weights(backbone).items()}
    config = BottleneckConfig(
        bottleneck_size=model.config.bottleneck_size,
        target_modules=list(model.encoder.kind.adapter_sites),
        base_model_name_or_path=model.config.base_encoder,
        revision=model.config.base_revision,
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


def load_adapter(model: Any, name: str, adapter_name: str, is_trainable: bool, **options: Any) -> None:
    config = PeftConfig.from_pretrained(name, **options)
    try:
        saved = load_peft_weights(name, device="cpu", **options)
    except SafetensorError as error:
        raise CheckpointError(f"The weights of '{name}' are damaged or incomplete: {error}") from error
    weights = {key.removeprefix(_PREFIX): value for key, value in saved.items()}
    if not isinstance(config, BottleneckConfig):
        if not any(key.startswith("encoder.backbone.") for key in weights):
            raise CheckpointError(f"'{name}' is not a bottleneck adapter, nor one made on an hf-fewshot model.")
        _add_saved_adapter(model, config, weights, adapter_name, is_trainable)
        return
    own = _adapter_weights(model.encoder.backbone)
    misfits = {key for key, value in weights.items() if key not in own or own[key].shape != value.shape}
    if faulty := misfits | {key for key in own.keys() - weights.keys() if ".bottleneck_" in key}:
        raise CheckpointError(
            f"'{name}' does not fit this model: {len(faulty)} weights are missing, unexpected or of another shape, "
            f"such as {min(faulty)}. Its encoder and bottleneck_size must be the model's."
        )
    for key, value in weights.items():
        own[key].copy_(value)


def has_peft_layers(model: nn.Module) -> bool:
    return any(map(_is_peft_layer, model.modules()))


def merged(model: Any) -> Any:
    """A copy that computes the same without PEFT's layers."""
    own = copy.deepcopy(model, {id(model.tokenizer): model.tokenizer})
    while found := next(((name, part) for name, part in own.named_modules() if _is_peft_layer(part)), None):
        name, layer = found
        if isinstance(layer, AuxiliaryTrainingWrapper):
            plain = layer.unload_and_optionally_merge_module(not layer.disable_adapters, False, None)
        else:
            if not layer.disable_adapters and not layer.merged:
                layer.merge()
            plain = layer.get_base_layer()
        own.set_submodule(name, plain)
    own._hf_peft_config_loaded = False
    return own


def _add_saved_adapter(
    model: Any, config: PeftConfig, weights: dict[str, Any], adapter_name: str, is_trainable: bool
) -> None:
    """transformers' own `load_adapter` would take the model's adapters for weights that the file lacks."""
    config.inference_mode = not is_trainable
    model.add_adapter(config, adapter_name)
    try:
        report: Any = set_peft_model_state_dict(model, weights, adapter_name)
        unexpected = report.unexpected_keys
    except RuntimeError as error:
        unexpected = [str(error).splitlines()[1].strip()]
    if unexpected:
        model.delete_adapter(adapter_name)
        raise CheckpointError(f"The adapter does not fit this model: {unexpected[0]}")
    if not is_trainable:
        model.eval().requires_grad_(False)


def _is_peft_layer(module: nn.Module) -> bool:
    return isinstance(module, BaseTunerLayer | AuxiliaryTrainingWrapper) and not isinstance(module, AdaptedLinear)


def _adapter_weights(backbone: nn.Module) -> Weights:
    """The adapters, and the layer norms that train with them, by PEFT's names. They share the model's memory."""
    state = backbone.state_dict()
    weights = {key.replace(".default.", "."): value for key, value in state.items() if ".bottleneck_" in key}
    if not weights:
        raise ValueError("This model's encoder has no adapters.")
    for name, norm in _layer_norms(backbone).items():
        weights |= norm.state_dict(prefix=f"{name}.")
    return weights


def _layer_norms(backbone: nn.Module) -> dict[str, nn.Module]:
    return {name: module for name, module in backbone.named_modules() if isinstance(module, nn.LayerNorm)}
