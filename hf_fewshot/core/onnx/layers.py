"""A BERT's layers, described once: for a graph in float or int8, and for any other library's operations."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from ..settings import ModelSettings
from ..weights import BACKBONE, Weights
from .graph import Graph, value
from .quantization import int8_products
from .session import Arrays


class Layers(ABC):
    """They read `states` [tokens, width], in which the texts follow each other without padding.

    Texts of one length are a group. Each group has its tokens in `sizes`, and its [texts, length, width] in `shapes`.
    A `name` is that of some weights in a checkpoint.
    """

    def __init__(self, config: ModelSettings, backbone: Mapping[str, Any]) -> None:
        self.config, self.depth = config, backbone["num_hidden_layers"]
        self.heads, self.epsilon = backbone["num_attention_heads"], float(backbone["layer_norm_eps"])

    @abstractmethod
    def linear(self, name: str, values: Any) -> Any: ...

    @abstractmethod
    def norm(self, name: str, values: Any) -> Any: ...

    @abstractmethod
    def gelu(self, values: Any) -> Any: ...

    @abstractmethod
    def add(self, first: Any, second: Any) -> Any: ...

    @abstractmethod
    def attend(self, *query_key_value: Any) -> Any: ...

    def products(self, values: Any, *names: str) -> list[Any]:
        """The large linear layers, which take nearly all the time."""
        return [self.linear(name, values) for name in names]

    def __call__(self, states: Any) -> list[Any]:
        """Those of the inner layers and of the last one."""
        states, kept = self.norm(f"{BACKBONE}embeddings.LayerNorm", states), []
        for number in range(self.depth):
            layer = f"{BACKBONE}encoder.layer.{number}."
            parts = self.products(states, *(f"{layer}attention.self.{part}" for part in ("query", "key", "value")))
            states = self._output(f"{layer}attention.output.", self.attend(*parts), states)
            (wide,) = self.products(states, f"{layer}intermediate.dense")
            states = self._output(f"{layer}output.", self.gelu(wide), states)
            if number + 1 in (*(self.config.inner_layers or ()), self.depth):
                kept.append(states)
        return kept

    def _output(self, name: str, values: Any, residual: Any) -> Any:
        has_adapter = self.config.bottleneck_size is not None
        (values,) = self.products(values, f"{name}dense.base_layer" if has_adapter else f"{name}dense")
        if has_adapter:
            narrow = self.gelu(self.linear(f"{name}dense.bottleneck_down.default", values))
            residual = self.add(residual, self.linear(f"{name}dense.bottleneck_up.default", narrow))
        return self.norm(f"{name}LayerNorm", self.add(residual, values))


class GraphLayers(Layers):
    """They write a `graph`. Given what a float one's `sources` have `seen`, its products are in int8."""

    def __init__(
        self, config: ModelSettings, backbone: Mapping[str, Any], weights: Weights, seen: Arrays | None = None
    ) -> None:
        super().__init__(config, backbone)
        self.graph = Graph([value("states"), value("sizes", "int64"), value("shapes", "int64")], weights=dict(weights))
        self.seen, self.sources = seen, dict[str, str]()
        self._shapes = self.graph("SplitToSequence", "shapes", keepdims=0)
        self.outputs = self("states")

    def linear(self, name: str, values: str) -> str:
        return self.graph("Gemm", values, f"{name}.weight", f"{name}.bias", transB=1)

    def norm(self, name: str, values: str) -> str:
        return self.graph("LayerNormalization", values, f"{name}.weight", f"{name}.bias", epsilon=self.epsilon)

    def gelu(self, values: str) -> str:
        return self.graph("com.microsoft:Gelu", values)

    def add(self, first: str, second: str) -> str:
        return self.graph("Add", first, second)

    def attend(self, *query_key_value: str) -> str:
        """One group at a time needs no mask, and ONNX Runtime has its fastest attention only without one."""
        *names, shape = (f"{name}/group" for name in (*query_key_value, self._shapes))
        group = Graph([*map(value, names), value(shape, "int64")], prefix=names[0])
        texts = [group("Reshape", name, shape) for name in names]
        mixed = group("Flatten", group("com.microsoft:MultiHeadAttention", *texts, num_heads=self.heads), axis=2)
        groups = [self.graph("SplitToSequence", name, "sizes") for name in query_key_value]
        results = self.graph("SequenceMap", *groups, self._shapes, body=group.body([mixed]))
        return self.graph("ConcatFromSequence", results, axis=0)

    def products(self, values: str, *names: str) -> list[str]:
        self.sources[names[0]] = values
        if self.seen is None:
            return super().products(values, *names)
        layers = [(self.graph.weights[f"{name}.weight"].T, self.graph.weights[f"{name}.bias"]) for name in names]
        return int8_products(self.graph, values, self.seen[names[0]], layers)
