"""Write an ONNX graph. Importing `onnx` for that would take longer than labelling a small file.

A graph is a protocol buffer, and the numbers here are those of the fields in onnx.proto.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .session import Arrays, Session

OPSET = 18
_IR_VERSION, _EXTERNAL = 8, 1
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
_SMALL = 64  # numbers. ONNX Runtime must find shapes and axes in the graph itself.


@dataclass
class Graph:
    """Its inputs and nodes are written already. Its weights are arrays, which are not copied."""

    inputs: list[bytes]
    prefix: str = ""  # of the names that it makes up
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    nodes: list[bytes] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # the names that some node reads
    domains: set[str] = field(default_factory=set)  # of the operators

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: int | float | bytes) -> str:
        """Add a node, whose inputs are names or constants, and return the name of its output.

        The operator's domain may stand before a colon.
        """
        domain, _, kind = operator.rpartition(":")
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{self.prefix}{kind}{len(self.nodes)}"
        settings = [_attribute(name, value) for name, value in attributes.items()]
        self.add(_message({1: names, 2: [output], 4: [kind], 5: settings, 7: [domain]}), names, domain)
        return output

    def add(self, node: bytes, inputs: Sequence[str], domain: str) -> None:
        self.nodes.append(node)
        self.domains.add(domain)
        self.used.update(inputs)

    def body(self, outputs: Sequence[str], apart: Arrays | None = None) -> bytes:
        """The graph with its weights, but for those `apart`, which it only names."""
        tensors = [_tensor(name, it, name in (apart or ())) for name, it in self.weights.items() if name in self.used]
        return _message({1: self.nodes, 2: ["encoder"], 5: tensors, 11: self.inputs, 12: list(map(value, outputs))})

    def model(self, outputs: Sequence[str], apart: Arrays | None = None) -> bytes:
        opsets = [_message({1: [domain], 2: [1 if domain else OPSET]}) for domain in sorted(self.domains)]
        return _message({1: [_IR_VERSION], 7: [self.body(outputs, apart)], 8: opsets})

    def session(self, outputs: Sequence[str], int8: bool = False) -> Session:
        large = {name: array for name, array in self.weights.items() if name in self.used and array.size > _SMALL}
        return Session(self.model(outputs, large), outputs, int8, large)

    def _constant(self, value: Any) -> str:
        name, array = f"{self.prefix}constant{len(self.weights)}", np.asarray(value)
        self.weights[name] = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        return name


def value(name: str, dtype: str = "float32") -> bytes:
    """An input or an output of any shape."""
    tensor_type = _message({1: [_TYPES[dtype]]})
    return _message({1: [name], 2: [_message({1: [tensor_type]})]})


def _attribute(name: str, value: int | float | bytes) -> bytes:
    """Bytes are the `body` of a graph."""
    number, kind = {float: (2, 1), int: (3, 2), bytes: (6, 5)}[type(value)]
    return _message({1: [name], number: [value], 20: [kind]})


def _tensor(name: str, array: np.ndarray, is_apart: bool) -> bytes:
    described = _message({1: array.shape, 2: [_TYPES[array.dtype.name]], 8: [name]})
    location = _message({1: ["location"], 2: ["weights"]})
    return described + (_message({13: [location], 14: [_EXTERNAL]}) if is_apart else _field(9, array.tobytes()))


def _message(fields: Mapping[int, Sequence[int | float | str | bytes]]) -> bytes:
    return b"".join(_field(number, value) for number, values in fields.items() for value in values)


def _field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % 2**64)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
