"""Classifiers that come from the same weights share one copy of them.

Each has a view of that copy: a model with its own config and task, whose other modules are the shared ones. Nothing
changes those, and they are freed with the last view.
"""

import copy
from collections.abc import Hashable
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch

from ..modeling import FewShotModel
from ..modeling.io.fingerprint import fingerprint

_shared: WeakValueDictionary[Hashable, FewShotModel] = WeakValueDictionary()
_views: WeakKeyDictionary[FewShotModel, FewShotModel] = WeakKeyDictionary()  # Each keeps its shared model alive.


def shared_view(model: FewShotModel, max_length: int | None, device: torch.device, is_ours: bool) -> FewShotModel:
    """`model` in evaluation mode on `device`. Unless it `is_ours`, what happens to it later has no effect."""
    if model.tokenizer is None:
        raise ValueError("The model has no tokenizer. Save one in its folder, or set its `tokenizer` attribute.")
    view = copy.copy(model)
    view.config, view.card_data, view.tokenizer = copy.deepcopy(model.config), dict(model.card_data), None
    view.set_max_length(model.config.max_length if max_length is None else max_length)
    is_shared = model in _views and (view.config.max_length, device) == (model.config.max_length, model.device)
    source = model if is_shared else _shared_model(model, view.config.max_length, device, is_ours)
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


def _shared_model(model: FewShotModel, max_length: int, device: torch.device, is_ours: bool) -> FewShotModel:
    if (shared := _shared.get(key := (*_identity(model), max_length, device))) is None:
        shared = _shared[key] = (model if is_ours else copy.deepcopy(model)).to(device).eval()
        shared.set_max_length(max_length)
    return shared


def _identity(model: FewShotModel) -> tuple[object, ...]:
    """All that can make two models embed differently, or train differently."""
    encoder = model.encoder.backbone.config
    return (
        type(model),
        fingerprint(model, with_task=False),
        encoder.to_json_string() + str(encoder._attn_implementation),
        str(model.tokenizer.backend_tokenizer.normalizer) + model.tokenizer.truncation_side,
        tuple(weight.requires_grad for name, weight in model.named_parameters() if "bound_task." not in name),
        tuple(id(hook) for part in model.modules() for hook in part._forward_hooks.values()),
    )
