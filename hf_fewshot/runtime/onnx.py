"""An encoder that runs on ONNX Runtime."""

import os
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np


class DamagedGraphError(OSError, ValueError):
    """Like any checkpoint that cannot be loaded, it is both kinds of error."""


class OnnxEncoder:
    """It can be pickled, and each process makes its own session."""

    def __init__(self, graph: bytes, int8: bool) -> None:
        self.graph, self.int8 = graph, int8
        self._sessions: dict[tuple[int, int], Any] = {}

    def embed(self, batch: Mapping[str, Any], threads: int) -> np.ndarray:
        session = self._session(threads)
        inputs = {item.name: np.asarray(batch[item.name]).astype(np.int64) for item in session.get_inputs()}
        return session.run(["embeddings"], inputs)[0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}

    def _session(self, threads: int) -> Any:
        """One from before a fork has lost its threads, and must not even be closed."""
        import onnxruntime

        if (key := (os.getpid(), threads)) not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 4
            options.add_session_config_entry("session.force_spinning_stop", "1")  # The tokenizer needs the cores too.
            with TemporaryDirectory() as nowhere:  # A graph can name other files, and this one must find none.
                options.add_session_config_entry("session.model_external_initializers_file_folder_path", nowhere)
                try:
                    self._sessions[key] = onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
                except Exception as error:  # onnxruntime's errors have no closer base.
                    raise DamagedGraphError(f"model.onnx is damaged. Export it again. ({error})") from error
        return self._sessions[key]
