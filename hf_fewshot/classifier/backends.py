"""The ONNX back ends: a bound model as one graph, from token ids to probabilities, and the files that go with it."""

import copy
import io
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from ..hub.checkpoint import Checkpoint
from ..hub.filenames import GRAPH_FILE, LABELS_FILE
from ..modeling import FewShotModel
from ..modeling.config import is_multi_label
from ..modeling.encoder.tokens import tokenize
from ..modeling.heads.evidence import Head
from ..modeling.io.weights import isolated
from ..runtime.onnx import OnnxEncoder
from .labels import class_columns, stored_classes

BACKENDS = ("torch", "onnx", "onnx-int8")
OnnxBackend = OnnxEncoder  # as pickles from version 0.1 call it
_OPSET = 18
_OUTPUTS = ["probabilities", "embeddings"]


def check_backend(name: Any) -> None:
    if not isinstance(name, str) or name not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {name!r}.")
    if name != "torch" and not (find_spec("onnx") and find_spec("onnxruntime")):
        raise ImportError("ONNX needs two more packages. Install them with: pip install 'hf-fewshot[onnx]'")


class _Outputs(nn.Module):
    """From the inputs of a bound model, in the order of `names`, to the probabilities and the embeddings."""

    def __init__(self, model: FewShotModel, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names
        self.columns = torch.tensor(class_columns(model.config), dtype=torch.long)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        task = self.model.task or {}
        embeddings = self.model.task_encoder(task)(
            dict(zip(self.names, inputs, strict=False)), self.model.adapter_routes(task)
        )
        logits = self.model.logits(embeddings, Head.from_task(task)).index_select(1, self.columns)
        return logits.sigmoid() if is_multi_label(task) else logits.softmax(1), embeddings


def export_graph(model: FewShotModel, int8: bool) -> OnnxEncoder:
    """It takes the tokenizer's int64 [texts, tokens], and gives `probabilities` and `embeddings`."""
    with isolated(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        own: Any = copy.deepcopy(model, {id(model.tokenizer): model.tokenizer}).to("cpu", torch.float32).eval()
        if own.encoder.adapters:
            own.encoder.backbone.set_attn_implementation("eager")
        # With padding, or transformers would leave the mask out of the trace.
        sample, _ = tokenize(model.tokenizer, ["a", "a b c"], model.config.max_length)
        names = [name for name in sample if name in own.encoder.input_names]
        # The exporter that is built on `torch.export` takes ten times as long.
        torch.onnx.export(
            _Outputs(own, names).eval(),
            tuple(sample[name].long() for name in names),
            graph := io.BytesIO(),  # type: ignore[arg-type]
            input_names=names,
            output_names=_OUTPUTS,
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names}
            | {name: {0: "texts"} for name in _OUTPUTS},
            opset_version=_OPSET,
            dynamo=False,
        )
        return OnnxEncoder(_quantized(graph.getvalue()) if int8 else graph.getvalue(), int8)


def _quantized(graph: bytes) -> bytes:
    """Only the encoder's own weights. The adapters and the head are small, and decide on fine differences."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load_from_string(graph)
    kept = [node.name for node in model.graph.node if "/backbone/" not in node.name or "bottleneck_" in node.name]
    with TemporaryDirectory() as folder, _root_logger_muted():
        # With all 8 bits of the weights, sums overflow on CPUs that lack VNNI.
        path = Path(folder, GRAPH_FILE)
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=kept)
        return path.read_bytes()


@contextmanager
def _root_logger_muted() -> Iterator[None]:
    """The quantiser gives advice through `logging.warning`, which would also set up the caller's logging."""
    root, handler = logging.getLogger(), logging.NullHandler()
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)


def read_graph(checkpoint: Checkpoint, int8: bool) -> OnnxEncoder | None:
    """The graph that was saved with a classifier, if there is one. Without `int8` it may be of either precision."""
    checkpoint.fetch(LABELS_FILE)
    about = checkpoint.read_json(LABELS_FILE)
    if not isinstance(about, dict) or (int8 and about.get("precision") != "int8"):
        return None
    checkpoint.fetch(GRAPH_FILE)
    path = checkpoint.folder / GRAPH_FILE
    return OnnxEncoder(path.read_bytes(), about.get("precision") == "int8") if path.is_file() else None


def write_export(model: FewShotModel, encoder: OnnxEncoder, folder: Path) -> None:
    """The graph, its labels, and a `tokenizer.json` that cuts and pads as the graph needs."""
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.enable_truncation(model.config.max_length)
    tokenizer.enable_padding(pad_id=model.tokenizer.pad_token_id, pad_token=model.tokenizer.pad_token)
    (folder / "tokenizer.json").write_text(tokenizer.to_str(), "utf-8")
    (folder / GRAPH_FILE).write_bytes(encoder.graph)
    about = {
        "labels": sorted(stored_classes(model.config).tolist()),
        "multi_label": is_multi_label(model.task),
        "text_pairs": model.config.text_pairs,
        "precision": "int8" if encoder.int8 else "float32",
    }
    (folder / LABELS_FILE).write_text(json.dumps(about, indent=2) + "\n")
