"""Save a model as a full checkpoint or a small one."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import SafetensorError
from transformers import PreTrainedModel

from ..hub.filenames import REPLACEABLE_FILES
from ..hub.staging import staged_checkpoint
from .loading import find_base_encoder
from .weights import Weights, backbone_key, isolated, load_backbone

if TYPE_CHECKING:
    from .base import FewShotModel


def save(model: "FewShotModel", folder: Path, include_encoder: bool, **kwargs: Any) -> None:
    """See `FewShotModel.save_pretrained`."""
    if not model.should_save_on_this_rank(kwargs.get("is_main_process", True)):
        return
    weights = kwargs.pop("state_dict", None) or model.state_dict()
    if not include_encoder:
        weights = _without_base_encoder(model, weights)
    if kwargs.get("push_to_hub"):
        kwargs.setdefault("repo_id", folder.name)
    model.config.includes_encoder = include_encoder
    with staged_checkpoint(folder, obsolete=REPLACEABLE_FILES) as staged, isolated():
        try:
            PreTrainedModel.save_pretrained(
                model, staged, state_dict=dict(weights), save_original_format=False, **kwargs
            )
        except SafetensorError as error:
            raise OSError(f"Cannot save to {folder}: {error}") from error
        for file in staged.glob("*.safetensors"):  # They are written for their owner alone.
            shutil.copymode(staged / "config.json", file)
        if model.tokenizer is not None:
            model.tokenizer.save_pretrained(staged)


def _without_base_encoder(model: "FewShotModel", weights: Weights) -> Weights:
    """Drop what the base encoder holds too. Comparing the values misses nothing that was trained and then frozen."""
    folder = model.base_folder
    checkpoint = find_base_encoder(model.config, folder if folder and folder.is_dir() else None)
    base = load_backbone(checkpoint, model.config.encoder_config, dtype=torch.float32).state_dict()
    return {
        key: value
        for key, value in weights.items()
        if (name := backbone_key(key)) not in base or not torch.equal(value, base[name].to(value))
    }
