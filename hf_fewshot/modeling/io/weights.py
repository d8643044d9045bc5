"""Read weights from checkpoints: a plain encoder's, and ours."""

import copy
import logging
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from transformers import MODEL_MAPPING, PreTrainedConfig, PreTrainedModel
from transformers.utils.logging import set_tqdm_hook

from ...hub.checkpoint import Checkpoint, CheckpointError
from ...hub.filenames import PYTORCH_FILE, PYTORCH_SHARDS, WEIGHT_SHARDS, WEIGHTS_FILE

Weights = dict[str, Tensor]

_lock = threading.RLock()


def read_weights(checkpoint: Checkpoint, subfolder: str = "") -> Weights:
    """All the tensors in a checkpoint's own folder. transformers would follow its index to other folders."""
    checkpoint.fetch_weights(subfolder)
    folder = checkpoint.folder / subfolder
    patterns = (WEIGHT_SHARDS, WEIGHTS_FILE, *(() if checkpoint.is_ours else (PYTORCH_SHARDS, PYTORCH_FILE)))
    files = next(filter(None, (sorted(folder.glob(pattern)) for pattern in patterns)), [])
    weights: Weights = {}
    try:
        with torch.inference_mode(False):
            for file in files or [folder / WEIGHTS_FILE]:
                weights |= torch.load(file, "cpu", weights_only=True) if file.suffix == ".bin" else load_file(file)
    except (SafetensorError, pickle.UnpicklingError, EOFError, RuntimeError, FileNotFoundError) as error:
        raise CheckpointError(f"The weights of '{checkpoint.name}' are damaged or incomplete: {error}") from error
    return weights


def load_backbone(
    checkpoint: Checkpoint, config: PreTrainedConfig, weights: Weights | None = None, **options: Any
) -> PreTrainedModel:
    """The plain encoder in `checkpoint`, or in `weights` where they were read from it already. Never partly random."""
    weights = read_weights(checkpoint) if weights is None else weights
    backbone_class: Any = MODEL_MAPPING[type(config)]
    with isolated():
        backbone, report = backbone_class.from_pretrained(
            None,
            config=copy.deepcopy(config),
            state_dict=weights,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **options,
        )
    faulty = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    if pooler := {key for key in faulty if key.startswith("pooler.")}:
        backbone.pooler = None  # RoBERTa and others are published without one.
    if faulty := faulty - pooler:
        raise mismatch(checkpoint, faulty)
    return backbone


def mismatch(checkpoint: Checkpoint, keys: set[str]) -> CheckpointError:
    return CheckpointError(
        f"The weights of '{checkpoint.name}' do not fit the config: {len(keys)} are missing, unexpected or of another "
        f"shape, such as {min(keys)}."
    )


@contextmanager
def isolated(seed: int = 0) -> Iterator[None]:
    """Build modules from `seed`, whatever the caller's random state and autograd mode, and leave both as they were.

    It also mutes transformers' bar and its report of unused weights, since `load_backbone` judges those itself.
    All of this is global state, so threads take turns.
    """

    def not_the_report(record: logging.LogRecord) -> bool:
        return "LOAD REPORT" not in str(record.msg)

    logger = logging.getLogger("transformers.modeling_utils")
    with _lock, torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        torch.default_generator.manual_seed(seed)
        logger.addFilter(not_the_report)
        previous_hook = set_tqdm_hook(lambda tqdm, args, kwargs: tqdm(*args, **kwargs | {"disable": True}))
        try:
            yield
        finally:
            set_tqdm_hook(previous_hook)
            logger.removeFilter(not_the_report)
