"""A small test of Grad2Task's conditioning, on texts that each task labels by another aspect.

python -m benchmarks.papers.aspects DATA

A text joins a request to an assistant and a phrase from a film review. Its topic is the request's, its sentiment the
phrase's, and its wording the order of the two. No one embedding is best for all three, so a model that can tell the
tasks apart should gain. The test texts are made of other requests, on other topics, and other phrases.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset

from benchmarks.common import ENCODER, Figures, read_rows, record, summarised
from hf_fewshot import BertForGrad2Task, BertForProtoNet, EpisodicTrainer, EpisodicTrainingArguments
from hf_fewshot.benchmark.suites import sample_support
from hf_fewshot.modeling.encoder.tokens import tokenize

ASPECTS, TEXTS, WORDS = ("topic", "sentiment", "wording"), 1500, 9
WAYS, SHOTS, QUERIES, STEPS, DRAWS = 2, 6, 12, 150, 20
# Each goes on from the same first stage, with its settings and its learning rate.
VARIANTS: dict[str, tuple[dict[str, Any], float]] = {
    "the paper's GRU and maps": ({"feature_rounds": 1, "task_embedding_size": 32}, 1e-4),
    "one step down the gradient": ({"step_sizes": [0, 0.1, 0, 0.004]}, 3e-3),
}


def make_tasks(data: Path, half: int) -> dict[str, Dataset]:
    def short(path: str) -> list[dict[str, str]]:
        return [row for row in read_rows(data / path / "train.jsonl.gz") if len(row["text"].split()) <= WORDS]

    requests, phrases, generator = short("tasks/hwu64"), short("glue/sst2")[half::2], random.Random(half)
    topics = sorted({row["label"] for row in requests})[half::2]
    requests, rows = [row for row in requests if row["label"] in topics], []
    for _ in range(TEXTS):
        request, phrase, order = generator.choice(requests), generator.choice(phrases), generator.choice([1, -1])
        text = " ".join([request["text"], phrase["text"]][::order])
        rows.append({"text": text, "topic": request["label"], "sentiment": phrase["label"], "wording": order})
    return {name: Dataset.from_list([{"text": row["text"], "label": row[name]} for row in rows]) for name in ASPECTS}


def trained(model: Any, tasks: dict[str, Dataset], rate: float, seed: int) -> Any:
    shape = {"ways": WAYS, "shots": SHOTS, "queries": 6, "drop_small_classes": True, "data_seed": seed}
    quiet = {"save_strategy": "no", "disable_tqdm": True, "disable_dropout": True, "use_cpu": True}
    with TemporaryDirectory() as folder:
        args = EpisodicTrainingArguments(folder, learning_rate=rate, max_steps=STEPS, **shape, **quiet)  # type: ignore[arg-type]
        EpisodicTrainer(model, args, train_dataset=tasks).train()
    return model.eval()


def episodes(task: Dataset, tokenizer: Any) -> Iterator[tuple[Any, Any]]:
    """The tokenised support sets and queries, each with the texts of one class first."""
    texts, labels = task[:]["text"], task[:]["label"]
    large = sorted(label for label in set(labels) if labels.count(label) >= SHOTS + QUERIES)
    for seed in range(DRAWS):
        chosen = random.Random(seed).sample(large, WAYS)
        rows = [row for row, label in enumerate(labels) if label in chosen]
        drawn = torch.tensor(sample_support([labels[row] for row in rows], lambda _: SHOTS + QUERIES, seed))
        support, queries = (
            tokenize(tokenizer, [texts[rows[row]] for row in part.flatten()], 64)[0]
            for part in drawn.view(WAYS, -1).split([SHOTS, QUERIES], 1)
        )
        yield support, queries


@torch.no_grad()
def accuracies(model: Any, aspect: str, tasks: dict[str, Dataset], other: bool = False) -> Iterator[float]:
    """With `other`, the task embedding is that of an episode of the next aspect."""
    targets, true = torch.eye(WAYS).repeat_interleave(SHOTS, 0), torch.arange(WAYS).repeat_interleave(QUERIES)
    source = ASPECTS[(ASPECTS.index(aspect) + other) % len(ASPECTS)]
    own, sources = (episodes(tasks[name], model.tokenizer) for name in (aspect, source))
    for (support, queries), (described, _) in zip(own, sources, strict=True):
        task = model.adapt(described, targets)
        logits = model.classify_embedded(model.embed(support, task), targets, model.embed(queries, task))
        yield 100 * (logits.argmax(1) == true).float().mean().item()


def measure(data: Path, base: str) -> Iterator[tuple[str, Figures]]:
    train, test = (make_tasks(data, half) for half in (0, 1))
    trained(BertForProtoNet.from_pretrained(ENCODER), train, 1e-3, 0).save_pretrained(base)
    for name, (settings, rate) in VARIANTS.items():
        own, zero = (
            trained(BertForGrad2Task.from_pretrained(base, task_embedding=kind, **settings), train, rate, 1)
            for kind in ("gradients", "zero")
        )
        for aspect in ASPECTS:
            scores = accuracies(own, aspect, test), accuracies(zero, aspect, test), accuracies(own, aspect, test, True)
            rows = (
                {"own": it, "zero": it - plain, "other": it - wrong} for it, plain, wrong in zip(*scores, strict=True)
            )
            yield aspect, (("aspects", name, row) for row in rows)


if __name__ == "__main__":
    with TemporaryDirectory() as first_stage:
        record("aspects", {"results": summarised(measure(Path(sys.argv[1]), first_stage))["aspects"]})
