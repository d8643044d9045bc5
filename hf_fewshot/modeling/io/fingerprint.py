"""Tell whether two models are the same."""

import hashlib
import json

import torch

from ..base import FewShotModel

_NOT_SETTINGS = ("_name_or_path", "auto_map", "base_sample", "encoder_config", "transformers_version")


def fingerprint(model: FewShotModel) -> str:
    """A short hash of the settings, the vocabulary and the weights."""
    settings = {key: value for key, value in model.config.to_dict().items() if key not in _NOT_SETTINGS}
    vocabulary = model.tokenizer and model.tokenizer.get_vocab()
    digest = hashlib.sha256(json.dumps([settings, vocabulary], sort_keys=True).encode())
    for weights in model.state_dict().values():
        digest.update(weights.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:12]
