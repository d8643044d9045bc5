"""When two models are the same. Classifiers on the same weights share one, which has no task and never changes."""

import copy
import hashlib
import json
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch
from peft.tuners.tuners_utils import BaseTunerLayer
from torch import nn

from ..core.encoder import content_hash
from ..core.heads.evidence import Task
from ..core.settings import TaskSettings
from .base import FewShotModel
from .config import TASK_SETTINGS, FewShotConfig

_NOT_SETTINGS = ("_name_or_path", "auto_map", "base_sample", "encoder_config", "transformers_version")
_OF_A_CLASSIFIER = ("architectures", "includes_encoder", "label_names", "max_length", "tuned", "windows")
# At their defaults these leave a fingerprint as it was before them, so that earlier runs and results are still known.
_LATER_SETTINGS = (
    *("class_prior", "dense_layers", "embed_inner_layers", "embedding_output", "example_lines", "pool_prefix"),
    *("clean_mail", "resplits", "step_sizes", "unpooled_tokens", "windows"),
)

_shared: WeakValueDictionary[tuple[object, ...], FewShotModel] = WeakValueDictionary()
_names: WeakKeyDictionary[FewShotModel, str] = WeakKeyDictionary()  # of the models that never change


def shared_model(
    model: FewShotModel, max_length: int, windows: int, device: torch.device, is_ours: bool
) -> FewShotModel:
    """`model` in evaluation mode on `device`. Unless it `is_ours`, what happens to it later has no effect."""
    if model.tokenizer is None:
        raise ValueError("The model has no tokenizer. Save one in its folder, or set its `tokenizer` attribute.")
    config = model.config
    if model in _names and (config.max_length, config.windows, model.device) == (max_length, windows, device):
        return model
    name = weights_name(model)
    trainable = tuple(weight.requires_grad for key, weight in model.named_parameters() if "bound_task." not in key)
    passed_on = repr([config.tuned, config.includes_encoder, model.card_data, model.model_tags, model.base_folder])
    key = name, type(model), trainable, passed_on, max_length, windows, device
    shared = _shared.get(key)
    if shared is None:
        shared = _shared[key] = (model if is_ours else copy.deepcopy(model)).to(device).eval()
        shared.set_max_length(max_length, windows)
        shared.bound_task = nn.Module()
        vars(shared.config).update(TaskSettings().as_config({}))
        _names[shared] = name
    return shared


def bound_copy(model: FewShotModel, task: Task, settings: TaskSettings) -> FewShotModel:
    """One with this task and its own config, on the same weights."""
    with torch.inference_mode(False):
        kept: dict[int, object] = {id(it): nn.Parameter(it.data, it.requires_grad) for it in model.parameters()}
        own = copy.deepcopy(model, kept | {id(model.tokenizer): model.tokenizer})
        if task:
            own.bind({name: torch.as_tensor(value) for name, value in task.items()}, settings.trainable_task)
            vars(own.config).update(settings.as_config(task))
    return own


def with_own_adapters(model: FewShotModel) -> FewShotModel:
    """A copy whose adapters may be trained. It still shares all other weights."""
    kept = [model.tokenizer, *(weight for name, weight in model.named_parameters() if ".bottleneck_" not in name)]
    return copy.deepcopy(model, {id(part): part for part in kept})


def fingerprint(model: FewShotModel, with_task: bool = True) -> str:
    """A short hash of the settings, the vocabulary and the weights."""
    ignored = {*_NOT_SETTINGS, *(() if with_task else (*TASK_SETTINGS, *_OF_A_CLASSIFIER))}
    ignored |= {key for key in _LATER_SETTINGS if getattr(model.config, key, None) == getattr(FewShotConfig, key, None)}
    settings = {key: value for key, value in model.config.to_dict().items() if key not in ignored}
    settings["format_version"] = 1
    vocabulary = model.tokenizer and model.tokenizer.get_vocab()
    digest = hashlib.sha256(json.dumps([settings, vocabulary], sort_keys=True).encode())
    for name, weights in model.state_dict().items():
        if with_task or not name.startswith("bound_task."):
            digest.update(weights.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:12]


def weights_name(model: FewShotModel) -> str:
    """A hash of all that can make two models embed differently, apart from their tasks."""
    if model in _names:
        return _names[model]
    return hashlib.sha256((fingerprint(model, with_task=False) + _behaviour(model)).encode()).hexdigest()


def remember_name(model: FewShotModel) -> FewShotModel:
    """The model will not change any more."""
    _names[model] = weights_name(model)
    return model


def change_mark(model: FewShotModel) -> str:
    """It changes when the encoder does, and takes far less time than `weights_name`: frozen weights are not read."""
    if model in _names:
        return ""
    weights = dict(model.named_parameters())
    trainable = (it for name, it in weights.items() if it.requires_grad or ".bottleneck_" in name)
    trained = content_hash(it.detach().cpu().flatten().view(torch.uint8).numpy() for it in trainable)
    writes = [it._version for it in weights.values() if not it.is_inference()]
    return f"{trained} {writes} {model.config.prefix_ids} {_behaviour(model)}"


def _behaviour(model: FewShotModel) -> str:
    """What decides on the embeddings, beside the weights and our own settings."""
    encoder, layers = model.encoder.backbone.config, [it for it in model.modules() if isinstance(it, BaseTunerLayer)]
    parts = (
        type(model).__qualname__,
        encoder.to_json_string() + str(encoder._attn_implementation),
        str(model.tokenizer.backend_tokenizer.normalizer) + model.tokenizer.truncation_side,
        [id(hook) for part in model.modules() for hook in part._forward_hooks.values() if not _is_ours(hook)],
        [(layer.active_adapters, layer.disable_adapters) for layer in layers],
    )
    return repr(parts)


def _is_ours(hook: object) -> bool:
    return getattr(hook, "__module__", "").startswith("hf_fewshot.")
