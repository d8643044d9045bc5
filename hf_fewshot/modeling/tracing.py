"""A model's encoder as an ONNX graph: traced once for each kind of model, kept, and checked against PyTorch.

What is kept on disk is the graph's structure. The weights come from the loaded model, and a task that adapts the
encoder is an input. So one small file serves a checkpoint and all that is fitted or tuned from it.
"""

import copy
import hashlib
import io
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import onnx
import torch
import transformers
from torch import Tensor, nn

from ..core.encoder import random_tokens
from ..core.heads.evidence import Task
from ..core.onnx.graph import OPSET, Graph
from ..core.onnx.quantization import SAMPLE_LENGTHS, int8_products
from ..core.onnx.session import Arrays, Session
from ..core.store import cache_folder
from ..hub.staging import staged_file
from .base import FewShotModel
from .config import TASK_SETTINGS
from .encoder.tokens import as_tensors, core_tokenizer
from .io.weights import isolated
from .sharing import change_mark

_TASK = "task."  # how the names of the task's tensors start in a graph
_ADAPTER = re.compile("bottleneck_|lora_")
_TOLERANCE = 2e-5  # of an embedding's length
_NOT_STRUCTURE = {*TASK_SETTINGS, "_name_or_path", "architectures", "includes_encoder", "label_names", "tuned"}


class GraphError(ValueError):
    """No graph gives the model's embeddings."""


@dataclass
class _Built:
    state: str  # the model's `change_mark`
    graphs: dict[bool, tuple[Graph, Session]]  # by whether they are int8
    failure: str = ""


_built: WeakKeyDictionary[nn.Module, _Built] = WeakKeyDictionary()  # by the encoder, which classifiers share


def onnx_session(model: FewShotModel, task: Task, int8: bool) -> Session:
    """It takes the tokenizer's int64 [texts, tokens] and the `task_inputs`, and gives `embeddings`."""
    return _graphs(model, task, int8)[1]


def encoder_bytes(model: FewShotModel, task: Task, int8: bool) -> bytes:
    """The same graph without outputs, and with the task among its weights."""
    graph = _graphs(model, task, int8)[0]
    inputs = [item for item in graph.inputs if not onnx.ValueInfoProto.FromString(item).name.startswith(_TASK)]
    return replace(graph, inputs=inputs, weights={**graph.weights, **task_inputs(task)}).model([])


def task_inputs(task: Task) -> Arrays:
    return {_TASK + name: _array(value) for name, value in task.items()}


def trace(
    module: nn.Module, inputs: Mapping[str, Tensor], axes: Mapping[int, str], outputs: list[str], **options: Any
) -> bytes:
    """`axes` are those of the inputs whose size varies."""
    with isolated(), torch.no_grad(), torch.autocast("cpu", enabled=False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch._C._jit_set_onnx_log_output_stream("stderr")  # A failure prints the graph, and results go to stdout.
        # The exporter that is built on `torch.export` takes ten times as long.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            graph := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=dict.fromkeys(inputs, axes) | {name: {0: "texts"} for name in outputs},
            opset_version=OPSET,
            dynamo=False,
            **options,
        )
    return graph.getvalue()


def plain_copy(model: FewShotModel) -> FewShotModel:
    """On the CPU and in float32."""
    with torch.inference_mode(False):
        own: Any = copy.deepcopy(model, {id(model.tokenizer): model.tokenizer})
        return own.to("cpu", torch.float32).eval()


def is_plain(model: FewShotModel) -> bool:
    return (model.device.type, model.dtype) == ("cpu", torch.float32)


class _Embeddings(nn.Module):
    def __init__(self, model: FewShotModel, task: Task, names: list[str]) -> None:
        super().__init__()
        self.model, self.names, self.task = model, names, nn.Module()
        for name, value in task.items():
            self.task.register_buffer(name, value)

    def forward(self, *inputs: Tensor) -> Tensor:
        task = dict(self.task.named_buffers(remove_duplicate=False))
        return self.model.task_encoder(task)(
            dict(zip(self.names, inputs, strict=False)), self.model.adapter_routes(task)
        )


def _graphs(model: FewShotModel, task: Task, int8: bool) -> tuple[Graph, Session]:
    state = change_mark(model)
    if (built := _built.get(model.encoder)) is None or built.state != state:
        built = _built[model.encoder] = _Built(state, {})
    if int8 not in built.graphs and not built.failure:
        try:
            plain_task = {name: value.cpu().float() for name, value in task.items()}
            built.graphs[int8] = _build(model if is_plain(model) else plain_copy(model), plain_task, int8)
        except Exception as error:  # The exporter and ONNX Runtime raise errors of any kind.
            built.failure = str(error).partition("\n")[0] or type(error).__name__
    if int8 not in built.graphs:
        raise GraphError(f'This model does not run on ONNX Runtime, so use the back end "torch". ({built.failure})')
    return built.graphs[int8]


def _build(model: FewShotModel, task: Task, int8: bool) -> tuple[Graph, Session]:
    path = cache_folder() / "graphs" / f"{_structure_name(model)}.onnx"
    try:
        graph, session = _checked(model, task, path.read_bytes(), tokens=24)
    except Exception:  # It is missing, damaged or outdated.
        traced = _traced(model, task)
        graph, session = _checked(model, task, traced, tokens=160)  # Some attend to 128 tokens at most.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged_file(path) as staged:
                staged.write_bytes(traced)
    if not int8:
        return graph, session
    del session
    graph = _in_int8(graph, {**_random_tokens(model, SAMPLE_LENGTHS), **task_inputs(task)})
    return graph, graph.session(["embeddings"], int8=True)


def _in_int8(exact: Graph, sample: Arrays) -> Graph:
    """The adapters stay in float. They are small, and decide on fine differences."""
    nodes, weights = list(map(onnx.NodeProto.FromString, exact.nodes)), exact.weights
    adds = {node.input[1]: node for node in nodes if node.op_type == "Add" and node.input[0] in weights}
    layers = defaultdict(list)  # by their input: each one's matrix, bias and output
    for node in nodes:
        if node.op_type == "MatMul" and "/backbone/" in node.name and not _ADAPTER.search(node.name):
            (source, matrix), add = node.input, adds.get(node.output[0])
            if source not in weights and np.ndim(weights.get(matrix, 0)) == 2:
                layers[source].append((weights[matrix], weights[add.input[0]] if add else 0, (add or node).output[0]))
    seen = dict(zip(layers, exact.session(list(layers)).run(sample, torch.get_num_threads()), strict=True))

    graph, written = Graph(exact.inputs, "int8/", dict(weights)), set[str]()
    for node in nodes:
        if node.op_type == "MatMul" and node.input[0] in layers:
            source = node.input[0]
            matrices, biases, outputs = zip(*layers.pop(source), strict=True)
            rows, leading = [-1, len(matrices[0])], graph("Shape", source, end=-1)
            linear = list(zip(matrices, biases, strict=True))
            results = int8_products(graph, graph("Reshape", source, rows), seen[source].reshape(rows), linear)
            for result, output in zip(results, outputs, strict=True):
                graph("Reshape", result, graph("Concat", leading, [-1], axis=0), output=output)
            written.update(outputs)
        if written.isdisjoint([*node.output, *(adds[it].output[0] for it in node.output if it in adds)]):
            graph.add(node.SerializeToString(), node.input, node.domain)
    return graph


def _traced(model: FewShotModel, task: Task) -> bytes:
    own = plain_copy(model)
    if own.encoder.kind.adapter_sites:
        own.encoder.backbone.set_attn_implementation("eager")
    sample = as_tensors(_random_tokens(model, [5, 3]))  # With padding, or the mask would be left out of the trace.
    options = {"export_params": False, "do_constant_folding": False, "keep_initializers_as_inputs": True}
    return trace(_Embeddings(own, task, list(sample)), sample, {0: "texts", 1: "tokens"}, ["embeddings"], **options)


def _checked(model: FewShotModel, task: Task, traced: bytes, tokens: int) -> tuple[Graph, Session]:
    """A trace keeps the branches that its sample took, so the check has another shape."""
    arrays = {f"model.{name}": _array(it) for name, it in model.state_dict().items() if "bound_task." not in name}
    graph, sample = _with_weights(traced, arrays), _random_tokens(model, [tokens, 4, 7])
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        expected = model.embed(as_tensors(sample), task).numpy()
    session = graph.session(["embeddings"])
    errors = session.run({**sample, **task_inputs(task)}, torch.get_num_threads())[0] - expected
    if not np.linalg.norm(errors) <= _TOLERANCE * np.linalg.norm(expected):
        raise GraphError("Its graph gives other embeddings.")
    return graph, session


def _with_weights(traced: bytes, arrays: dict[str, np.ndarray]) -> Graph:
    """From a graph that takes its weights as inputs."""
    structure, graph = onnx.load_from_string(traced).graph, Graph([], weights=arrays)
    for node in structure.node:
        if node.op_type == "Transpose" and node.input[0] in arrays:
            arrays[node.output[0]] = arrays[node.input[0]].transpose(node.attribute[0].ints)
        else:
            graph.add(node.SerializeToString(), node.input, node.domain)
    graph.inputs = [it.SerializeToString() for it in structure.input if it.name in graph.used and it.name not in arrays]
    return graph


def _random_tokens(model: FewShotModel, lengths: list[int]) -> Arrays:
    tokenizer, limit = core_tokenizer(model.tokenizer, model.config.max_length), model.window or model.config.max_length
    tokens = random_tokens(tokenizer, len(model.encoder.token_weights), lengths, limit)
    return {name: tokens[name] for name in model.encoder.input_names if name in tokens}


def _structure_name(model: FewShotModel) -> str:
    settings = {key: value for key, value in model.config.to_dict().items() if key not in _NOT_STRUCTURE}
    names = [name for name in model.state_dict() if "bound_task." not in name]
    described = [type(model).__qualname__, settings, names, _TASK, torch.__version__, transformers.__version__]
    return hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode()).hexdigest()[:24]


def _array(tensor: Tensor) -> np.ndarray:
    return (tensor.detach().cpu().float() if tensor.is_floating_point() else tensor.cpu()).numpy()
