"""Labelling with the default model: its rate beside the peers and the limit, what rounding changes, and a second run.

    OMP_NUM_THREADS=1 python -m benchmarks.product.predicting DATA [PART ...] [--peer PYTHON] [--scale 0.1]

The parts are short, long, rounding_dev, rounding and again, and each writes its own result file. PYTHON has
"sentence-transformers[onnx]", which needs an older transformers than ours. --scale takes that share of the texts.
"""

import argparse
import json
import os
import platform
import random
import re
import subprocess
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import onnxruntime
import torch
from onnx import helper, numpy_helper
from sentence_transformers import SentenceTransformer

from benchmarks.common import draw, read_rows, record
from benchmarks.product.predicting_peers import timed
from hf_fewshot import FewShotClassifier
from hf_fewshot.benchmark.intervals import summary
from hf_fewshot.benchmark.suites import SUITES
from hf_fewshot.classifier import auto
from hf_fewshot.hub.shipped import DEFAULT_MODEL

ENCODER, PROMPT, PROMPT_TOKENS = "intfloat/e5-small-v2", "query: ", 2  # those of the default model
MAX_LENGTH = 256  # with the prompt
BASELINE = "encode"
ROUNDS, ROWS, TEST_TEXTS, LABELS = 3, 20_000, 1000, 1000
Job = Callable[[list[str]], float]  # labels texts, and gives the seconds


def sample(data: Path, task: str, split: str, count: int) -> list[dict[str, str]]:
    """No text is there twice, since we would embed it only once."""
    rows = list(
        {row["text"].casefold(): row for row in read_rows(data / "tasks" / task / f"{split}.jsonl.gz")}.values()
    )
    return random.Random(0).sample(rows, min(count, len(rows)))


def examples(data: Path, task: str, seed: int = 0) -> tuple[list[str], list[str]]:
    rows = draw(read_rows(data / "tasks" / task / "train.jsonl.gz"), lambda _: 8, seed)
    return [row["text"] for row in rows], [row["label"] for row in rows]


@contextmanager
def peer(python: str, setting: dict[str, Any]) -> Iterator[Job]:
    command = [python, str(Path(__file__).with_name("predicting_peers.py"))]
    environment, pipe = os.environ | {"PYTHONPATH": ""}, subprocess.PIPE
    process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=environment)

    def job(texts: list[str]) -> float:
        print(json.dumps(texts), file=process.stdin)
        return float(process.stdout.readline())

    with process:
        print(json.dumps(setting), file=process.stdin)
        job(["It is ready when it answers."])
        yield job


def matrix_products(encoder: Any, precision: str) -> Job:
    """The products of the texts' tokens with the encoder's weights, and nothing else: one layer's, times the layers."""
    config, int8 = encoder[0].auto_model.config, precision == "int8"
    kind: Any = np.uint8 if int8 else np.float32
    narrow, wide, rows = config.hidden_size, config.intermediate_size, 256
    shapes = [*[(narrow, narrow)] * 4, (narrow, wide), (wide, narrow)]
    feed = {f"x{size}": np.ones((rows, size), kind) for size in (narrow, wide)}
    weights = [np.full(shape, index, np.int8 if int8 else kind) for index, shape in enumerate(shapes)]
    graph = helper.make_graph(
        [
            helper.make_node("MatMulInteger" if int8 else "MatMul", [f"x{len(it)}", f"w{i}"], [f"y{i}"])
            for i, it in enumerate(weights)
        ],
        "products",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
            for name, it in feed.items()
        ],
        [helper.make_empty_tensor_value_info(f"y{index}") for index in range(len(weights))],
        [numpy_helper.from_array(it, f"w{index}") for index, it in enumerate(weights)],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    tensors = [
        (torch.ones(rows, inputs).bfloat16(), torch.ones(outputs, inputs).bfloat16()) for inputs, outputs in shapes
    ]

    def multiply(_: object) -> object:
        return [x @ w.T for x, w in tensors] if precision == "bfloat16" else session.run(None, feed)

    def job(texts: list[str]) -> float:
        best = min(timed(multiply, texts) for _ in range(20))
        tokens = encoder.tokenizer([PROMPT + text for text in texts], truncation=True, max_length=MAX_LENGTH)
        return best * config.num_hidden_layers * sum(map(len, tokens["input_ids"])) / rows

    return job


def rates(task: str, count: int, batch_size: int, args: argparse.Namespace) -> dict[str, Any]:
    """The jobs take turns, after a warm-up. The peer also gets a `batch_size` with less padding than its default."""
    texts = [row["text"] for row in sample(args.data, task, "train", round(count * args.scale))]
    encoder = SentenceTransformer(ENCODER, device="cpu")
    encoder.max_seq_length = MAX_LENGTH
    classifier = FewShotClassifier(DEFAULT_MODEL, max_length=MAX_LENGTH - PROMPT_TOKENS, device="cpu")
    classifier.fit(*examples(args.data, "trec"))

    def ours(backend: str) -> Job:
        return partial(timed, lambda texts: classifier.set_params(backend=backend).predict(texts))

    encode, tuned = partial(encoder.encode, prompt=PROMPT), f"{BASELINE}, batches of {batch_size}"
    peers: dict[str, Job] = {
        BASELINE: partial(timed, encode),
        tuned: partial(timed, partial(encode, batch_size=batch_size)),
    }
    ways = {"auto": "float", "onnx-int8": "int8"}
    if auto.has_bfloat16():
        ways |= {"auto": "bfloat16", "onnx": "float"}
        rounded = partial(deepcopy(encoder).bfloat16().encode, prompt=PROMPT)
        peers[f"{BASELINE}, bfloat16"] = partial(timed, rounded)
    with ExitStack() as stack:
        if args.peer:
            setting = {"encoder": ENCODER, "prompt": PROMPT, "max_length": MAX_LENGTH, "batch_size": batch_size}
            peers[f"{tuned}, ONNX"] = stack.enter_context(peer(args.peer, setting))
        jobs = peers | {f"ours, {backend}": ours(backend) for backend in ways}
        jobs |= {f"the limit, {precision}": matrix_products(encoder, precision) for precision in ways.values()}
        for job in jobs.values():
            job(texts[:2])
        rounds = np.array([[job(texts) for job in jobs.values()] for _ in range(ROUNDS)])
    seconds = dict(zip(jobs, rounds.T, strict=True))
    fastest, results = min((seconds[name] for name in peers), key=np.mean), {}
    for name, own in seconds.items():
        figures = {"rate": len(texts) / own, "ratio": seconds[BASELINE] / own, "against_peer": fastest / own}
        if not name.startswith("the limit"):
            precision = ways.get(name.removeprefix("ours, "), "bfloat16" if "bfloat16" in name else "float")
            figures["share"] = 100 * seconds[f"the limit, {precision}"] / own
        results[name] = {key: summary([values]) for key, values in figures.items()}
    return results


@contextmanager
def any_pile_in_bfloat16() -> Iterator[None]:
    """A processor without it would take ten times as long. So there each product is summed in float, and rounded."""

    def linear(values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        return exact(values.float(), weight.float(), None if bias is None else bias.float()).to(values.dtype)

    exact = torch.nn.functional.linear
    with (
        patch.object(torch.nn.functional, "linear", exact if auto.has_bfloat16() else linear),
        patch.multiple(auto, has_bfloat16=lambda: True, _WORTH_TORCH=0),
    ):
        yield


def rounding(tasks: Sequence[str], args: argparse.Namespace) -> dict[str, Any]:
    """Against float, at 128 tokens. Each task has one draw of 8 examples a class, and one of random labels."""
    found: Any = defaultdict(lambda: defaultdict(list))
    labels = round(LABELS * args.scale)
    for task in tasks:
        test, train = (
            sample(args.data, task, "test", round(TEST_TEXTS * args.scale)),
            sample(args.data, task, "train", labels),
        )
        texts, true = [row["text"] for row in test], np.array([row["label"] for row in test])
        classifier = FewShotClassifier(DEFAULT_MODEL, max_length=128, device="cpu")
        random_rows = [row["text"] for row in train], [row["label"] for row in train]
        supports = {"8 shots": examples(args.data, task), f"{labels:,} labels": random_rows}
        heads = {name: classifier.fit(*support).labeller().head for name, support in supports.items()}
        with any_pile_in_bfloat16():
            exact, *rounded = (classifier.set_params(backend=it).embed(texts) for it in ("onnx", "auto", "onnx-int8"))
        for (precision, embeddings), (name, head) in product(
            zip(("bfloat16", "int8"), rounded, strict=True), heads.items()
        ):
            before, after = head.probabilities(exact), head.probabilities(embeddings)
            old, new = head.classes[before.argmax(1)], head.classes[after.argmax(1)]
            own = found[f"{precision}, {name}"]
            own["same"].append(100.0 * (old == new))
            own["gain"].append(100.0 * (new == true) - 100.0 * (old == true))
            own["change"].append(np.abs(after - before).max(1))
    return {
        name: {
            "texts": {"mean": sum(map(len, own["same"]))},
            "same": summary(own["same"]),
            "gain": summary(own["gain"]),
            "usual": {"mean": np.concatenate(own["change"]).mean()},
            "largest": {"mean": np.concatenate(own["change"]).max()},
        }
        for name, own in found.items()
    }


def processor() -> dict[str, Any]:
    described = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name = re.search(r"model name\s*: (.*)", described)
    features = set(re.findall(r"\b(?:avx2|avx512f|avx\w*_vnni|\w*bf16)\b", described))
    return {"name": name[1] if name else platform.processor(), "features": sorted(features)}


def again(args: argparse.Namespace) -> dict[str, Any]:
    """Each run fits a new classifier to other examples, and labels the same pile."""
    tasks = ("clinc150", "hwu64", "trec", "banking77")
    pile = list(dict.fromkeys(row["text"] for task in tasks for row in sample(args.data, task, "train", ROWS)))
    pile = pile[: round(ROWS * args.scale)]

    def run(seed: int, folder: str, texts: list[str]) -> None:
        FewShotClassifier(keep_embeddings=folder).fit(*examples(args.data, "trec", seed)).predict(texts)

    with TemporaryDirectory() as folder:
        first, second = (timed(partial(run, seed, folder), pile) for seed in (0, 1))
        megabytes = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
    figures = {"first": first, "second": second, "ratio": first / second, "megabytes": megabytes}
    return {f"{len(pile):,} short texts": {name: {"mean": value} for name, value in figures.items()}}


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*(were cut at max_length|not in English)")
    parts: dict[str, Any] = {
        "short": partial(rates, "banking77", 2000, 8),
        "long": partial(rates, "enron_spam", 250, 1),
        "rounding_dev": partial(rounding, ["clinc150", "tweet_emotion"]),
        "rounding": partial(rounding, SUITES["unseen"].tasks),
        "again": again,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--peer")
    parser.add_argument("--scale", type=float, default=1)
    given = parser.parse_args()
    for part in given.parts or parts:
        setting = {"processor": processor(), "threads": torch.get_num_threads(), "scale": given.scale}
        record(f"predicting_{part}", setting | {"results": parts[part](given)})
