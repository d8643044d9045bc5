"""The names that programs and pickles from version 0.1 use."""

import sys
from importlib import import_module

_HOOKS = {
    "_build": "build",
    "_build_encoder": "build_encoder",
    "_build_reader": "build_reader",
    "_describe": "describe_task",
    "_encoder": "task_encoder",
    "_fit_head": "fit_parameters",
    "_fresh_task": "fresh_task",
    "_loss": "compute_loss",
    "_meet_sources": "prepare_training",
    "_routes": "adapter_routes",
    "_run_episode": "run_episode",
    "_scale": "inverse_temperature",
    "_score": "class_scores",
}
_MOVED = {name: f"encoder.{name}" for name in ("activation", "adapter", "backbones", "bilstm", "layers", "tokens")}


def alias_hooks(method: type) -> None:
    """Give each hook that the class defines both of its names, so that it overrides and is overridden under either."""
    for names in _HOOKS.items():
        if hooks := [vars(method)[name] for name in names if name in vars(method)]:
            for name in names:
                setattr(method, name, hooks[0])


def alias_modules() -> None:
    for old, new in (_MOVED | {"prototypes": "heads.statistics"}).items():
        module = sys.modules[f"{__package__}.{old}"] = import_module(f".{new}", __package__)
        setattr(sys.modules[__package__], old, module)
