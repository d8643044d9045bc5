"""Classifiers that come from the same weights share one copy of them.

Each has a view of that copy: a model with its own config and task, whose other modules are the shared ones. Nothing
changes those, and they are freed with the last view.
"""

import copy
import hashlib
from collections.abc import Iterable
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch
from peft.tuners.tuners_utils import BaseTunerLayer

from ..modeling import FewShotModel
from ..modeling.config import FewShotConfig, check_windows
from ..modeling.io.fingerprint import fingerprint
from ..runtime.windows import joined_length

_shared: WeakValueDictionary[tuple[object, ...], FewShotModel] = WeakValueDictionary()
_views: WeakKeyDictionary[FewShotModel, FewShotModel] = WeakKeyDictionary()  # Each keeps its shared model alive.
_names: WeakKeyDictionary[FewShotModel, str] = WeakKeyDictionary()  # of the shared models


def shared_view(
    model: FewShotModel, max_length: int | None, device: torch.device, is_ours: bool, windows: int | None = None
) -> FewShotModel:
    """`model` in evaluation mode on `device`. Unless it `is_ours`, what happens to it later has no effect.

    Without a `max_length`, each of the `windows` is as long as the model's own.
    """
    if model.tokenizer is None:
        raise ValueError("The model has no tokenizer. Save one in its folder, or set its `tokenizer` attribute.")
    view = copy.copy(model)
    view.config, view.card_data, view.tokenizer = copy.deepcopy(model.config), dict(model.card_data), None
    if windows is not None and max_length is None:
        check_windows(windows)
        max_length = joined_length(model.window or model.config.max_length, windows)
    view.set_max_length(model.config.max_length if max_length is None else max_length, windows)
    fits = is_view(model) and (view.config.max_length, device) == (model.config.max_length, model.device)
    source = model if fits else _shared_model(model, view.config, device, is_ours)
    modules = source._modules | {"bound_task": copy.deepcopy(model.bound_task).to(device)}
    vars(view).update(_modules=modules, _parameters=source._parameters, _buffers=source._buffers)
    view.tokenizer, view.training = source.tokenizer, False
    _views[view] = _views.get(source, source)
    return view


def with_own_adapters(view: FewShotModel) -> FewShotModel:
    """A copy whose adapters may be trained. It still shares all other weights."""
    kept = [view.tokenizer, *(weight for name, weight in view.named_parameters() if ".bottleneck_" not in name)]
    own = copy.deepcopy(view, {id(part): part for part in kept})
    _views[own] = _views[view]
    return own


def is_view(model: FewShotModel) -> bool:
    """Whether it is out of the user's reach."""
    return model in _views


def weights_name(model: FewShotModel) -> str:
    """A hash of the model apart from its task, which is the same in every process."""
    return _names[_views[model]] if _is_shared(model) else _name(model)


def change_mark(model: FewShotModel) -> str:
    """It changes when the encoder does, and takes far less time than `weights_name`: frozen weights are not read."""
    if _is_shared(model):
        return ""
    weights = dict(model.named_parameters())
    trained = tensors_hash(it for name, it in weights.items() if it.requires_grad or ".bottleneck_" in name)
    writes = [it._version for it in weights.values() if not it.is_inference()]
    return f"{trained} {writes} {model.config.prefix_ids} {_behaviour(model)}"


def tensors_hash(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for tensor in tensors:
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _is_shared(model: FewShotModel) -> bool:
    """Whether it is a view that has no adapters of its own, and so never changes."""
    return model in _views and model.encoder is _views[model].encoder


def _shared_model(model: FewShotModel, config: FewShotConfig, device: torch.device, is_ours: bool) -> FewShotModel:
    trainable = tuple(weight.requires_grad for name, weight in model.named_parameters() if "bound_task." not in name)
    key = (name := _name(model), type(model), trainable, config.max_length, device)
    if (shared := _shared.get(key)) is None:
        shared = _shared[key] = (model if is_ours else copy.deepcopy(model)).to(device).eval()
        shared.set_max_length(config.max_length, config.windows)
        _names[shared] = name
    return shared


def _name(model: FewShotModel) -> str:
    """A hash of all that can make two models embed differently."""
    return hashlib.sha256((fingerprint(model, with_task=False) + _behaviour(model)).encode()).hexdigest()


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
