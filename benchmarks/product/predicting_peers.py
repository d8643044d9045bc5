"""A peer that needs other packages than ours, in its own process. `benchmarks.product.predicting` starts it.

It reads its setting as a line of JSON. Then it labels each further line, a list of texts, and prints the seconds.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import torch


def timed(function: Callable[[list[str]], object], texts: list[str]) -> float:
    """One thread is timed by the processor, so that other programs matter less."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    start = clock()
    function(texts)
    return clock() - start


def onnx(setting: dict[str, Any]) -> Callable[[list[str]], object]:
    """In float, since its int8 does not keep the labels either."""
    import onnxruntime
    from sentence_transformers import SentenceTransformer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with TemporaryDirectory() as folder:
        SentenceTransformer(setting["encoder"]).save(folder)
        model = SentenceTransformer(folder, backend="onnx", model_kwargs={"session_options": options})
    model.max_seq_length = setting["max_length"]
    return lambda texts: model.encode(texts, prompt=setting["prompt"], batch_size=setting["batch_size"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results, sys.stdout = sys.stdout, sys.stderr
    label = onnx(json.loads(input()))
    for line in sys.stdin:
        print(timed(label, json.loads(line)), file=results, flush=True)
