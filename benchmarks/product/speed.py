"""The `speed` benchmark: ours beside the peers in one process, on the same encoder, threads and texts, after a warm-up.

    python -m benchmarks.product.speed DATA [fit] [gradients] [step] [size]

Each part writes its own result file.
"""

import math
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset
from safetensors.torch import save
from sentence_transformers import SentenceTransformer
from transformers import TrainerCallback

from benchmarks.common import ENCODER, MODEL, read_rows, record
from benchmarks.product.classifiers import CLASSIFIERS, SetFit
from benchmarks.product.predicting import examples
from hf_fewshot import BertForProtoNet, EpisodicTrainer, EpisodicTrainingArguments, FewShotClassifier
from hf_fewshot.benchmark.suites import SUITES

TEXTS = ("banking77", "enron_spam")  # short and long ones
SETFIT_STEPS = 40  # all that two classes of 8 examples have
Results = dict[str, Any]


def timed(*jobs: Callable[[], object], rounds: int = 3) -> list[float]:
    """The median seconds of each job. They take turns, and the first round is the warm-up."""

    def once(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return list(map(median, zip(*[list(map(once, jobs)) for _ in range(rounds + 1)][1:], strict=True)))


def figures(**values: float) -> Results:
    return {name: {"mean": value} for name, value in values.items()}


def fit(data: Path) -> Results:
    """Both load their model. SetFit's first steps are timed, and scaled up to the number that it needs."""
    SetFit(max_steps=2).fit(*examples(data, "cr"))
    results = {}
    for task in SUITES["unseen"].tasks:
        texts, labels = examples(data, task)
        (ours,) = timed(partial(CLASSIFIERS["tart-minilm"]().fit, texts, labels))
        setfit, start, steps = SetFit(SETFIT_STEPS), time.perf_counter(), math.ceil(2 * 20 * len(texts) / 16)
        setfit.fit(texts, labels)
        other = time.perf_counter() - start + setfit.training_seconds * (steps / SETFIT_STEPS - 1)
        results[task] = figures(ours=ours, other=other, ratio=other / ours)
    return results | {"median": figures(ratio=median(row["ratio"]["mean"] for row in results.values()))}


def gradients(data: Path) -> Results:
    """The fit includes loading the checkpoint, and the encoding does not."""
    results = {}
    for name, base, prompt in (("grad2task-e5", "intfloat/e5-small-v2", "query: "), ("grad2task-minilm", ENCODER, "")):
        encode, fit = partial(SentenceTransformer(base).encode, prompt=prompt), FewShotClassifier(name).fit
        for task in TEXTS:
            texts, labels = examples(data, task)
            other, ours = timed(partial(encode, texts), partial(fit, texts, labels), rounds=2)
            results[f"{name}, {task}"] = figures(ours=ours, other=other, ratio=ours / other)
    return results


class PlainPasses(TrainerCallback):
    """After each step of the trainer, times a forward and backward pass over as many tokens, in one dense batch."""

    def __init__(self, model: BertForProtoNet) -> None:
        self.backbone = BertForProtoNet.from_pretrained(ENCODER, **_plain(model)).encoder.backbone.eval()
        self.ours, self.plain, self.start = list[float](), list[float](), time.perf_counter()
        model.register_forward_pre_hook(self.count, with_kwargs=True)

    def count(self, _model: Any, _args: Any, episode: dict[str, Any]) -> None:
        parts = [episode, episode["support_inputs"]]
        self.texts = sum(len(part["input_ids"]) for part in parts)
        self.tokens = torch.cat([part["input_ids"][part["attention_mask"].bool()] for part in parts]).long()

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self.ours.append((now := time.perf_counter()) - self.start)
        batch = self.tokens[: len(self.tokens) // self.texts * self.texts].view(self.texts, -1)
        self.backbone(batch).last_hidden_state.mean(1).square().sum().backward()
        self.start = time.perf_counter()
        self.plain.append(self.start - now)


def _plain(model: BertForProtoNet) -> dict[str, Any]:
    return {"bottleneck_size": model.config.bottleneck_size, "freeze_layer_norms": model.config.freeze_layer_norms}


def step(data: Path) -> Results:
    """A step includes drawing and tokenising its episode, and the optimiser. Both train the same weights."""
    shipped = {"bottleneck_size": 32, "freeze_layer_norms": True, "inner_layers": [2, 3, 4, 5], "whitening": 25}
    recipes: dict[str, Any] = {"the paper's": {}, "the shipped one": shipped | {"learn_head": True, "distillation": 1}}
    results = {}
    for task in TEXTS:
        rows = Dataset.from_list(read_rows(data / "tasks" / task / "train.jsonl.gz"))
        for name, settings in recipes.items():
            watch = PlainPasses(model := BertForProtoNet.from_pretrained(ENCODER, **settings))
            shape: dict[str, Any] = {"ways": [2, 5], "shots": 8, "queries": 4, "disable_dropout": True, "max_steps": 12}
            with TemporaryDirectory() as folder:
                args = EpisodicTrainingArguments(folder, save_strategy="no", disable_tqdm=True, **shape)
                EpisodicTrainer(model, args, train_dataset=rows, callbacks=[watch]).train()
            ours, other = (sum(seconds[2:]) / len(seconds[2:]) for seconds in (watch.ours, watch.plain))
            results[f"{name}, {task}"] = figures(ours=ours, other=other, ratio=ours / other)
    return results


def size(data: Path) -> Results:
    def folder_size(write: Callable[[str], object]) -> int:
        with TemporaryDirectory() as folder:
            write(folder)
            return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())

    sizes = {"a SetFit model": folder_size(SetFit(max_steps=1).fit(*examples(data, "cr")).model.save_pretrained)}
    for task in ("ag_news", "banking77"):
        classifier = FewShotClassifier(MODEL).fit(*examples(data, task))
        name = f"{len(classifier.classes_)} classes"
        sizes[f"{name}: the task, beyond the checkpoint"] = len(save(dict(classifier.model_.task or {})))
        sizes[f"{name}: the saved folder"] = folder_size(classifier.save_pretrained)
    return {name: figures(kb=own / 1e3, count=sizes["a SetFit model"] // own) for name, own in sizes.items()}


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*were cut at max_length")
    parts = {part.__name__: part for part in (fit, gradients, step, size)}
    for chosen in sys.argv[2:] or parts:
        record(f"speed_{chosen}", {"threads": torch.get_num_threads(), "results": parts[chosen](Path(sys.argv[1]))})
