"""The bottleneck adapter of Houlsby et al. (ICML 2019): as a part of our models, and as a PEFT method for any other."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from typing import Any

import torch
from peft import PeftConfig, PeftType, mapping
from peft.tuners.tuners_utils import BaseTuner, BaseTunerLayer
from torch import Tensor, nn

from .backbones import find_backbone
from .layers import gelu

Projection = Callable[[Tensor], Tensor]
# Computes what an adapter adds to its input, from that input and its down- and up-projections.
Route = Callable[[Tensor, Projection, Projection], Tensor]
Routes = Mapping[nn.Module, Route]

_routes: ContextVar[Routes | None] = ContextVar("routes", default=None)


def bottleneck(inputs: Tensor, down: Projection, up: Projection) -> Tensor:
    """The plain route."""
    return up(gelu(down(inputs)))


@contextmanager
def routed(routes: Routes | None) -> Iterator[None]:
    """Within this block, and in this thread alone, the given adapter layers take other routes.

    A transformer passes no arguments on to its dense layers, and state on the modules would be shared by calls that
    overlap. So what belongs to one call, such as Grad2Task's conditioning, travels in a context variable.
    """
    token = _routes.set(routes)
    try:
        yield
    finally:
        _routes.reset(token)


def checkpoint_routed(checkpoint: Callable[..., Any], layer: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Run `layer` under `checkpoint`, so that its second run, in the backward pass, takes the routes of the first."""
    routes = _routes.get()

    def run(*args: Any, **kwargs: Any) -> Any:
        with routed(routes):
            return layer(*args, **kwargs)

    return checkpoint(run, *args, **kwargs)


class _PeftType(str, Enum):
    BOTTLENECK = "BOTTLENECK"


@dataclass
class BottleneckConfig(PeftConfig):
    """Settings of the bottleneck adapter, for `peft.get_peft_model`.

    Args:
        bottleneck_size: The width of the bottleneck.
        target_modules: The linear layers that get an adapter behind them. By default, the attention output and the
            feed-forward output of every layer.
        modules_to_save: Other modules to train and save, such as a classification head.
    """

    bottleneck_size: int = 16
    target_modules: list[str] | str | None = None
    modules_to_save: list[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.peft_type = _PeftType.BOTTLENECK
        if self.bottleneck_size < 2 or self.bottleneck_size % 2:
            raise ValueError(f"bottleneck_size must be a positive even number, not {self.bottleneck_size}.")


class AdaptedLinear(nn.Module):
    """A linear layer whose output `u` becomes `u + up(GELU(down(u)))`."""

    def __init__(self, base_layer: nn.Linear) -> None:
        super().__init__()
        self.base_layer = base_layer
        self.bottleneck_down = nn.ModuleDict()
        self.bottleneck_up = nn.ModuleDict()

    def add_bottleneck(self, name: str, size: int) -> None:
        width, half = self.base_layer.out_features, size // 2
        down, up = nn.Linear(width, 2 * half), nn.Linear(2 * half, width)
        # The units start as twins whose outputs cancel, so a fresh adapter changes nothing. A zero up-projection would
        # do that too, but leave the down-projection without the gradients that Grad2Task reads.
        with torch.no_grad():
            down.weight[half:] = down.weight[:half].normal_(std=0.02)
            up.weight[:, half:] = -up.weight[:, :half].normal_(std=0.02)
            down.bias.zero_()
            up.bias.zero_()
        like = self.base_layer.weight
        self.bottleneck_down[name], self.bottleneck_up[name] = down.to(like), up.to(like)

    def is_fresh(self) -> bool:
        """Whether its units are still twins."""
        return all(torch.equal(*down.get_parameter("weight").chunk(2)) for down in self.bottleneck_down.values())

    def running_bottlenecks(self) -> list[str]:
        return list(self.bottleneck_down)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden, route = self.base_layer(inputs), (_routes.get() or {}).get(self, bottleneck)
        for name in self.running_bottlenecks():
            down, up = self.bottleneck_down[name], self.bottleneck_up[name]
            hidden = hidden + route(hidden.to(down.weight), down, up).to(hidden)
        return hidden


class BuiltInAdapter(AdaptedLinear):
    """One of a model's own adapters. To PEFT it is part of the base model, so LoRA neither switches nor removes it."""

    def unload_and_optionally_merge_module(self, **_: Any) -> nn.Module:
        """Without this, PEFT takes any module with a `base_layer` for one of its own."""
        return self

    def extra_repr(self) -> str:
        return 'For LoRA, put "base_layer" in target_modules in place of this layer.'  # PEFT's refusal shows it.


def add_adapters(backbone: nn.Module, sites: Sequence[str], size: int) -> None:
    """Freeze `backbone`, and put an adapter behind each linear layer whose name ends in one of `sites`."""
    BottleneckConfig(bottleneck_size=size)  # checks the size
    backbone.requires_grad_(False)
    for site in sites:
        found = [module for name, module in backbone.named_modules() if name.endswith(f".{site}")]
        if not found or not all(isinstance(module, nn.Linear) for module in found):
            raise ValueError(f"An adapter follows a linear layer, and this encoder's {site!r} is none.")
    for name, module in list(backbone.named_modules()):
        if name.endswith(tuple(f".{site}" for site in sites)):
            adapter = BuiltInAdapter(module)
            adapter.add_bottleneck("default", size)
            backbone.set_submodule(name, adapter)


class BottleneckLayer(AdaptedLinear, BaseTunerLayer):
    """The adapter as PEFT manages it."""

    adapter_layer_names = ("bottleneck_down", "bottleneck_up")

    def update_layer(self, adapter_name: str, config: BottleneckConfig) -> None:
        self.add_bottleneck(adapter_name, config.bottleneck_size)
        self.set_adapter(self.active_adapters, inference_mode=config.inference_mode)

    def running_bottlenecks(self) -> list[str]:
        return [] if self.disable_adapters else [name for name in self.active_adapters if name in self.bottleneck_down]

    def merge(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("A bottleneck adapter is not linear, so it cannot be merged into the layer below.")


class BottleneckModel(BaseTuner):
    """Puts a `BottleneckLayer` in place of each target layer."""

    prefix = "bottleneck_"
    tuner_layer_cls = BottleneckLayer

    def _prepare_adapter_config(self, peft_config: Any, model_config: dict[str, Any]) -> PeftConfig:
        if peft_config.target_modules is None:
            peft_config.target_modules = list(find_backbone(model_config["model_type"]).adapter_sites)
        return peft_config

    def _create_and_replace(
        self,
        peft_config: Any,
        adapter_name: str,
        target: nn.Module,
        target_name: str,
        parent: nn.Module,
        current_key: str,
        parameter_name: str | None = None,
    ) -> None:
        if isinstance(target, nn.Linear):
            layer = BottleneckLayer(target)
            self._replace_module(parent, target_name, layer, target)
        elif isinstance(target, BottleneckLayer):
            layer = target
        else:
            raise ValueError(f"A bottleneck adapter follows a linear layer; {current_key} is {type(target).__name__}.")
        layer.update_layer(adapter_name, peft_config)


# `register_peft_method` only takes the types of PEFT's own enum, so its tables are filled here.
_peft_type: Any = _PeftType.BOTTLENECK
mapping.PEFT_TYPE_TO_CONFIG_MAPPING[_peft_type] = BottleneckConfig
mapping.PEFT_TYPE_TO_TUNER_MAPPING[_peft_type] = BottleneckModel
mapping.PEFT_TYPE_TO_PREFIX_MAPPING[_peft_type] = BottleneckModel.prefix
# Older releases of PEFT save only the methods that this enum lists.
PeftType._member_map_[_peft_type.name] = _peft_type
PeftType._member_names_.append(_peft_type.name)
