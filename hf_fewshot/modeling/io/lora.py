"""LoRA, or another of PEFT's methods, on top of a model and its own adapters."""

import copy
from typing import Any

from peft import PeftConfig, set_peft_model_state_dict
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils.other import AuxiliaryTrainingWrapper
from torch import nn

from ...hub.checkpoint import CheckpointError
from ..encoder.adapter import AdaptedLinear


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


def add_saved_adapter(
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
