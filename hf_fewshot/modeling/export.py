"""Write the files of an export."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from ..core.classifier import Classifier
from ..core.heads.evidence import Head
from ..core.settings import TaskSettings
from ..hub.filenames import GRAPH_FILE, HEAD_FILE, LABELS_FILE
from .base import FewShotModel
from .classifiers import torch_encoder
from .sharing import bound_copy
from .tracing import encoder_bytes, is_plain, plain_copy, trace


def write_export(classifier: Classifier, folder: Path, int8: bool) -> None:
    """The whole graph, its labels, a `tokenizer.json` that cuts and pads as the graph needs, and the head alone."""
    encoder, head = torch_encoder(classifier.encoder), classifier.head
    model = bound_copy(encoder.model, classifier.task, classifier.settings)
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.enable_truncation(encoder.config.window, direction=model.tokenizer.truncation_side)
    tokenizer.enable_padding(pad_id=model.tokenizer.pad_token_id, pad_token=model.tokenizer.pad_token)
    (folder / "tokenizer.json").write_text(tokenizer.to_str(), "utf-8")

    plain = model if is_plain(model) else plain_copy(model)
    first, second = encoder_bytes(encoder.model, encoder.task, int8), _ending(plain)
    with (folder / GRAPH_FILE).open("wb") as file:
        file.writelines([first, second])
    arrays = {"emphasis": np.ones(1) if head.arrays.emphasis is None else head.arrays.emphasis}
    if head.arrays.centers is not None and head.arrays.usual_distance is not None:
        usual = head.usual_distance()
        arrays |= {"centers": head.arrays.centers, "usual_distance": np.array([usual.mean, usual.stdev])}
    onnx.save(_head_graph(plain, arrays), folder / HEAD_FILE)
    about = {
        "labels": head.classes.tolist(),
        "multi_label": head.multi_label,
        "threshold": head.threshold,
        "text_pairs": model.config.text_pairs,
        "clean_mail": classifier.settings.clean_mail,
        "precision": "int8" if int8 else "float32",
        "max_length": model.config.max_length,
        "windows": model.config.windows,
        "embedding_size": model.encoder.embedding_size,
        "encoder_bytes": len(first),
    }
    (folder / LABELS_FILE).write_text(json.dumps(about, indent=2) + "\n")


class _Scores(nn.Module):
    """From embeddings to the sorted classes' logits or probabilities."""

    def __init__(self, model: FewShotModel, head: Head, probabilities: bool) -> None:
        super().__init__()
        self.model, self.head, self.probabilities = model, head, probabilities
        self.columns = torch.tensor(TaskSettings.read(model.config.to_dict()).columns, dtype=torch.long)

    def forward(self, embeddings: Tensor) -> Tensor:
        logits = self.model.logits(embeddings, self.head).index_select(1, self.columns)
        if not self.probabilities:
            return logits
        return logits.sigmoid() if self.head.multi_label else logits.softmax(1)

    def traced(self) -> onnx.ModelProto:
        sample = {"embeddings": torch.ones(2, self.model.encoder.embedding_size)}
        output = "probabilities" if self.probabilities else "logits"
        return onnx.load_from_string(trace(self, sample, {0: "texts"}, [output]))


def _ending(model: FewShotModel) -> bytes:
    """The head and the outputs. Protocol buffers that are written one after the other are read as one.

    So the exports of one encoder start with the same bytes, by which their reader knows that they can share it.
    """
    head = _Scores(model, Head.from_task(model.task or {}), probabilities=True).traced()
    graph = onnx.compose.add_prefix(head, "head/", rename_inputs=False, rename_outputs=False).graph
    shape = ["texts", model.encoder.embedding_size]
    outputs = [*graph.output, onnx.helper.make_tensor_value_info("embeddings", onnx.TensorProto.FLOAT, shape)]
    ending = onnx.ModelProto(graph=onnx.GraphProto(node=graph.node, initializer=graph.initializer, output=outputs))
    return ending.SerializeToString()


def _head_graph(model: FewShotModel, arrays: dict[str, np.ndarray]) -> onnx.ModelProto:
    """From weighed embeddings to logits, with these `arrays` as further outputs."""
    head = _Scores(model, replace(Head.from_task(model.task or {}), emphasis=None), probabilities=False).traced()
    for name, array in arrays.items():
        head.graph.initializer.append(onnx.numpy_helper.from_array(array.astype(np.float32), name))
        head.graph.output.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape))
    return head
