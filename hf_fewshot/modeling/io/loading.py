"""Turn a plain encoder, a small checkpoint or a full one into a model.

Adapters rename the layers that they wrap, so transformers cannot load an encoder into a finished model. Here the plain
encoder is always loaded first, then the model is built around it, and then the rest of the weights are filled in.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedModel

from ...core.settings import MIN_LENGTH
from ...core.weights import TASK, backbone_key, matches_sample
from ...hub.card import inherited_metadata
from ...hub.checkpoint import DOWNLOAD_OPTIONS, Checkpoint, CheckpointError
from ...hub.filenames import VOCABULARY_FILES, is_vector_file
from ...hub.sentence_encoder import SentenceEncoder, read_sentence_encoder
from ...hub.shipped import borrows_tokenizer
from ...hub.untrusted import check_tokenizer_settings, find_base_encoder
from ..config import FewShotConfig
from ..encoder.prefix import lower_cased
from .settings import checkpoint_settings, fit_task_to_labels, make_config
from .subclasses import class_to_load, is_ours, saved_name, saver_name
from .weights import Weights, isolated, load_backbone, mismatch, read_weights
from .word_vectors import save_vector_encoder

_DENSE = "encoder.dense."  # starts the names of the weights in a sentence encoder's own layers


@contextmanager
def opened(name: str | os.PathLike[str], options: dict[str, Any]) -> Iterator[Checkpoint]:
    """The files of a folder, a Hub id or word vectors. It takes out of `options` those that are about finding them."""
    location = {key: options.pop(key) for key in (*DOWNLOAD_OPTIONS, "revision", "subfolder") if key in options}
    if not is_vector_file(name):
        yield Checkpoint(name, **location)
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        seed = options.get("seed", FewShotConfig.seed)
        save_vector_encoder(Path(name).expanduser(), Path(folder), options.pop("max_words", None), seed)
        checkpoint = Checkpoint(folder)
        checkpoint.name = os.fspath(name)
        yield checkpoint


def load(
    method: Any,
    checkpoint: Checkpoint,
    *,
    config: FewShotConfig | None = None,
    prefix: str | None = None,
    base_encoder: str | os.PathLike[str] | None = None,
    dtype: torch.dtype | str | None = None,
    torch_dtype: torch.dtype | str | None = None,
    device_map: Any = None,
    attn_implementation: str | None = None,
    ignore_mismatched_sizes: bool = False,
    **overrides: Any,
) -> Any:
    """A model of the class `method`, or of the subclass that saved it. `from_pretrained` describes the options."""
    method = class_to_load(method, checkpoint)
    settings = checkpoint_settings(method, checkpoint)
    sentence_encoder = SentenceEncoder() if checkpoint.is_ours else read_sentence_encoder(checkpoint)
    takes_encoders_length = sentence_encoder.has_modules and config is None and "max_length" not in overrides
    config = make_config(method.config_class, settings | sentence_encoder.settings, config, overrides)
    config.name_or_path = checkpoint.name
    fit_task_to_labels(config, ignore_mismatched_sizes)

    base = None if checkpoint.is_ours else checkpoint
    if checkpoint.is_ours and not config.includes_encoder:
        base = find_base_encoder(config.to_dict(), checkpoint.name, base_encoder, **checkpoint.options)
    tokenizer = _load_tokenizer(base if base and borrows_tokenizer(checkpoint.folder) else checkpoint, config)

    dtype = next(choice for choice in (dtype, torch_dtype, config.dtype, torch.float32) if choice not in (None, "auto"))
    attention = attn_implementation or ("eager" if config.output_attentions else None)
    options = {"dtype": dtype, "device_map": device_map, "attn_implementation": attention}
    weights = read_weights(checkpoint) if checkpoint.is_ours else {}
    if base:
        backbone = load_backbone(base, config.encoder_config, **options)
        _check_base(backbone, base, config)
    else:
        encoder_weights = {name: weights.pop(key) for key in list(weights) if (name := backbone_key(key))}
        backbone = load_backbone(checkpoint, config.encoder_config, encoder_weights, **options)
    if config.dense_layers:
        for place, folder in sentence_encoder.dense_folders.items():
            weights |= {f"{_DENSE}{place}.{key}": value for key, value in read_weights(checkpoint, folder).items()}
    model = _build(method, config, backbone, weights, checkpoint)

    model.base_folder = base.folder if base else None
    model.card_data = inherited_metadata(checkpoint)
    if model.task and not is_ours(method) and saver_name(checkpoint) != saved_name(method):
        model.name_or_path = ""  # That checkpoint opens as another class, so an adapter must not name it as its base.
    if tokenizer is not None:
        model.tokenizer = lower_cased(tokenizer) if sentence_encoder.lower_case else tokenizer
        limit = sentence_encoder.max_length or tokenizer.model_max_length
        prefix = sentence_encoder.prefix if prefix is None else prefix
        if prefix is not None:
            model.set_prefix(prefix)
        if takes_encoders_length:  # Its limit counts the prefix, and ours does not.
            config.max_length = max(MIN_LENGTH, min(limit - len(config.prefix_ids or ()), model.longest_text))
    model.set_max_length(overrides.get("max_length", config.max_length))
    return model.eval()


def _load_tokenizer(checkpoint: Checkpoint, config: FewShotConfig) -> Any:
    # Given no vocabulary, transformers would make a tokenizer that reads every word as unknown.
    if not any((checkpoint.folder / name).exists() for name in VOCABULARY_FILES):
        if (checkpoint.folder / "tokenizer_config.json").exists():
            raise CheckpointError(f"The tokenizer of '{checkpoint.name}' is incomplete: tokenizer.json is missing.")
        return None
    check_tokenizer_settings(checkpoint)
    try:
        return AutoTokenizer.from_pretrained(checkpoint.folder, config=config.encoder_config, trust_remote_code=False)
    except Exception as error:  # The tokenizers library raises nothing more specific.
        raise CheckpointError(f"The tokenizer of '{checkpoint.name}' cannot be read: {error}") from error


def _check_base(backbone: PreTrainedModel, base: Checkpoint, config: FewShotConfig) -> None:
    sample = torch.tensor(config.base_sample or ()).to(backbone.dtype).tolist()
    if sample and not matches_sample(backbone.state_dict(), sample):
        raise CheckpointError(
            f"'{base.name}' is not the base encoder of '{config.name_or_path}': its weights have other values. "
            f"Give the one that it was made from{f', {config.base_encoder}' if config.base_encoder else ''}."
        )


def _build(
    method: Any, config: FewShotConfig, backbone: PreTrainedModel, weights: Weights, checkpoint: Checkpoint
) -> Any:
    """The model around `backbone`, with the other `weights`. Whatever the checkpoint ought to have must be there."""
    keeps_task = config.task_shapes is not None
    with isolated(config.seed):
        model = method(config, backbone)
        for key, parameter in model.named_parameters():
            if backbone_key(key) is None:
                parameter.data = parameter.data.to(backbone.device, backbone.dtype)
        # A task's buffers stay in float32: they are small, and small differences between them decide the class.
        model.bound_task.to(backbone.device)
    config.dtype, config._attn_implementation_internal = backbone.dtype, backbone.config._attn_implementation

    state = model.state_dict()
    required = {key for key in state if backbone_key(key) is None and (keeps_task or not key.startswith(TASK))}
    weights = {key: value for key, value in weights.items() if keeps_task or not key.startswith(TASK)}
    if checkpoint.config["model_type"] != config.model_type:  # Another method's head may stay behind.
        required = {key for key in required if key.startswith("encoder." if checkpoint.is_ours else _DENSE)}
        weights = {key: value for key, value in weights.items() if key in state or key.startswith("encoder.")}
    misfits = {key for key, value in weights.items() if key not in state or state[key].shape != value.shape}
    if faulty := misfits | (required - weights.keys()):
        raise mismatch(checkpoint, faulty)
    model.load_state_dict(weights, strict=False)
    return model
