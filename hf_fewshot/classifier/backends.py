"""What turns a batch of tokens into probabilities [texts, sorted classes] and embeddings: PyTorch, or ONNX Runtime."""

import hashlib
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..hub.checkpoint import Checkpoint, CheckpointError
from ..hub.filenames import GRAPH_FILE, LABELS_FILE
from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Inputs
from .export import Outputs, export_graph, write_export

Backend = Callable[[Inputs], tuple[np.ndarray, Tensor]]
BACKENDS = ("torch", "onnx", "onnx-int8")


def check_backend(name: Any) -> None:
    if not isinstance(name, str) or name not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {name!r}.")
    if name != "torch" and not (find_spec("onnx") and find_spec("onnxruntime")):
        raise ImportError("ONNX needs two more packages. Install them with: pip install 'hf-fewshot[onnx]'")


def torch_backend(model: FewShotModel) -> Backend:
    outputs = Outputs(model, model.encoder.input_names, torch.float64).eval()  # `Trainer` leaves dropout on.

    @torch.no_grad()
    def run(batch: Inputs) -> tuple[np.ndarray, Tensor]:
        probabilities, embeddings = outputs(*(batch[name] for name in outputs.names if name in batch))
        return probabilities.numpy(), embeddings

    return run


class OnnxBackend:
    """A model's graph. It can be pickled, and each process makes its own session."""

    def __init__(self, model: FewShotModel, int8: bool, graph: bytes | None = None) -> None:
        self.int8, self._state = int8, _state(model)
        self.graph = export_graph(model, int8) if graph is None else graph
        self._sessions: dict[tuple[int, int], Any] = {}

    @classmethod
    def read(cls, model: FewShotModel, checkpoint: Checkpoint, int8: bool) -> Self | None:
        """The graph that was saved with `model`, if there is one. Without `int8` it may be of either precision."""
        checkpoint.fetch(LABELS_FILE)
        about = checkpoint.read_json(LABELS_FILE)
        if not isinstance(about, dict) or (int8 and about.get("precision") != "int8"):
            return None
        checkpoint.fetch(GRAPH_FILE)
        path = checkpoint.folder / GRAPH_FILE
        return cls(model, about.get("precision") == "int8", path.read_bytes()) if path.is_file() else None

    def write(self, model: FewShotModel, folder: Path) -> None:
        write_export(model, self.graph, self.int8, folder)

    def is_of(self, model: FewShotModel) -> bool:
        """No longer, once the model has been fine-tuned."""
        return self._state == _state(model)

    def __call__(self, batch: Inputs) -> tuple[np.ndarray, Tensor]:
        session = self._session()
        inputs = {item.name: batch[item.name].long().numpy() for item in session.get_inputs()}
        probabilities, embeddings = session.run(None, inputs)
        return probabilities.astype(float), torch.from_numpy(embeddings)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}

    def _session(self) -> Any:
        """It has as many threads as PyTorch. One from before a fork has lost them, and must not even be closed."""
        import onnxruntime

        if (key := (os.getpid(), torch.get_num_threads())) not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = key[1], 4
            options.add_session_config_entry("session.force_spinning_stop", "1")  # The tokenizer needs the cores too.
            with TemporaryDirectory() as nowhere:  # A graph can name other files, and this one must find none.
                options.add_session_config_entry("session.model_external_initializers_file_folder_path", nowhere)
                try:
                    self._sessions[key] = onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
                except Exception as error:  # onnxruntime's errors have no closer base.
                    raise CheckpointError(f"{GRAPH_FILE} is damaged. Export it again. ({error})") from error
        return self._sessions[key]


def _state(model: FewShotModel) -> bytes:
    """A hash of all that training can change."""
    digest = hashlib.sha1(repr((model.config.id2label, model.config.class_rows)).encode(), usedforsecurity=False)
    for tensor in (*(weight for weight in model.parameters() if weight.requires_grad), *(model.task or {}).values()):
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.digest()
