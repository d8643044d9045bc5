"""Run a graph on ONNX Runtime."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np

from ..progress import Advance, unseen
from ..tokens import Tokens, batch_rows, select
from ..windows import embed_in_windows

Arrays = Mapping[str, np.ndarray]
Run = Callable[[Arrays], list[np.ndarray]]  # from a graph's inputs to its outputs

_BATCH_TOKENS = 512  # for each thread. Larger batches fall out of the processor's cache.
_PADDING = 16  # tokens, which cost about as much as one more batch
_WORTH_STREAMS = 8192  # tokens. Fewer do not repay a second session, or leave cores idle.
_IMPORTING_PROCESS = os.getpid()


class DamagedGraphError(OSError, ValueError):
    """Like any checkpoint that cannot be loaded, it is both kinds of error."""


class Session:
    """It can be pickled, and each process starts ONNX Runtime for itself.

    Args:
        outputs: Those that are wanted, if not all.
        weights: Those that the graph names but does not hold.
        one_by_one: Whether each text needs its own batch, as in the int8 exports of version 0.1.
    """

    def __init__(
        self,
        graph: bytes,
        outputs: Sequence[str] | None = None,
        int8: bool = False,
        weights: Arrays | None = None,
        one_by_one: bool = False,
    ) -> None:
        self.graph, self.outputs, self.weights = graph, outputs, weights or {}
        self.int8, self.one_by_one = int8, one_by_one
        self._sessions: dict[tuple[int, int], Any] = {}

    def embed(
        self,
        tokens: Tokens,
        window: int,
        read: Callable[[Tokens, Run], np.ndarray],
        advance: Advance = unseen,
        threads: int | None = None,
        padded: bool = True,
    ) -> np.ndarray:
        """`read` embeds a batch of windows with this graph, which may have no work with `padded` tokens.

        Of many texts, each core takes its own batches and so never waits for another. Of few, all share each batch.
        """
        count = threads or cores()
        streams, threads = (count, 1) if tokens["attention_mask"].sum() >= _WORTH_STREAMS else (1, threads)
        budget = 1 if self.one_by_one else _BATCH_TOKENS * min(count // streams, 8)
        # Padding changes the last digit of a sum, and rounding to 8 bits would make a large change of that.
        padding = (0 if self.int8 else _PADDING) if padded else sys.maxsize
        self.started(threads)
        run = partial(self.run, threads=threads)
        return embed_in_batches(tokens, window, lambda batch: read(batch, run), advance, budget, padding, streams)

    def run(self, feed: Arrays, threads: int | None = None) -> list[np.ndarray]:
        """What the graph does not take of `feed` is left out."""
        session = self.started(threads)
        return session.run(self.outputs, {item.name: feed[item.name] for item in session.get_inputs()})

    def started(self, threads: int | None = None) -> Any:
        """ONNX Runtime's own session. One from before a fork has lost its threads, and must not be closed."""
        import onnxruntime

        threads = threads or _threads()
        key = os.getpid(), threads
        if key not in self._sessions:
            onnxruntime.disable_telemetry_events()  # A program may have imported it before this package.
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 4
            options.enable_mem_pattern = False  # It would keep a plan for every shape of batch.
            options.add_session_config_entry("session.force_spinning_stop", "1")  # The tokenizer needs the cores too.
            arrays = list(map(np.ascontiguousarray, self.weights.values()))  # The session copies them.
            values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays))
            if values:
                options.add_external_initializers(list(self.weights), values)
            with TemporaryDirectory() as nowhere:  # A graph can name other files, and this one must find none.
                options.add_session_config_entry("session.model_external_initializers_file_folder_path", nowhere)
                try:
                    self._sessions[key] = onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
                except Exception as error:  # onnxruntime's errors have no closer base.
                    raise DamagedGraphError(f"model.onnx is damaged. Export it again. ({error})") from error
        return self._sessions[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}


def embed_in_batches(
    tokens: Tokens,
    window: int,
    read: Callable[[Tokens], np.ndarray],
    advance: Advance,
    budget: int,
    padding: int = sys.maxsize,
    streams: int = 1,
) -> np.ndarray:
    """One row for each text, of which there must be some. `read` gets batches of windows, in so many `streams`."""

    def in_batches(compute: Callable[[Tokens], np.ndarray], tokens: Tokens, apply: Any = map) -> np.ndarray:
        batches = list(batch_rows(tokens["attention_mask"].sum(1), budget, padding))
        inputs = ({name: it.astype(np.int64) for name, it in select(tokens, rows).items()} for rows in batches)
        return np.concatenate(list(apply(compute, inputs)))[np.concatenate(batches).argsort()]

    def read_whole(batch: Tokens) -> np.ndarray:
        embeddings = embed_in_windows(batch, window, partial(in_batches, read))
        with lock:
            advance(len(embeddings))
        return embeddings

    lock = Lock()
    with ThreadPoolExecutor(streams) as pool:
        return in_batches(read_whole, tokens, pool.map if streams > 1 else map)


def is_forked() -> bool:
    """If so, PyTorch may have lost its threads, and using them would hang."""
    return os.getpid() != _IMPORTING_PROCESS


def cores() -> int:
    return _threads() or os.cpu_count() or 1


def _threads() -> int:
    """With 0, ONNX Runtime takes every core of the machine, also those that the process was told to keep off."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    if given.isdecimal() and int(given):
        return int(given)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    return 0 if allowed == os.cpu_count() else allowed
