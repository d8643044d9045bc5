"""Measure whether Grad2Task's task embeddings tell tasks apart, and whether its predictions depend on them."""

import random
import warnings
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import torch
import typer
from common import record
from sklearn.metrics import roc_auc_score
from torch import Tensor

from hf_fewshot import BertForGrad2Task
from hf_fewshot.data.columns import Columns
from hf_fewshot.data.splits import find_task, read_split
from hf_fewshot.evaluation.intervals import summary
from hf_fewshot.evaluation.suites import sample_support
from hf_fewshot.modeling.base import Task
from hf_fewshot.modeling.tokens import Inputs, tokenize

GROUPS = {
    "training tasks": ("mnli", "mrpc", "qnli", "qqp", "rte", "snli", "sst2"),
    "dev tasks": ("consumer_complaints", "tweet_emotion", "tweet_hate", "tweet_sentiment", "yahoo_answers"),
}
SEEDS, SHOTS, QUERIES = range(4), 8, 60


class Episode(NamedTuple):
    support: Inputs
    targets: Tensor
    queries: Inputs
    labels: Tensor


def episodes(model: BertForGrad2Task, data: Path, task: str) -> list[Episode]:
    """They come from the task's training texts, and each has its own queries."""
    folder = find_task(data, task, "train")
    if folder is None or (examples := read_split(folder, "train", Columns())) is None:
        raise typer.BadParameter(f"{data} does not have the task {task}.")
    rows = list(zip(examples.texts, examples.labels, strict=True))
    random.Random(0).shuffle(rows)
    classes, pool = sorted(set(examples.labels)), rows[len(SEEDS) * QUERIES :]

    def encode(rows: list[Any]) -> tuple[Inputs, Tensor]:
        inputs = tokenize(model.tokenizer, [text for text, _ in rows], model.config.max_length)[0]
        return inputs, torch.tensor([classes.index(label) for _, label in rows])

    def episode(seed: int) -> Episode:
        support, labels = encode([pool[row] for row in sample_support([row[1] for row in pool], lambda _: SHOTS, seed)])
        return Episode(support, torch.eye(len(classes))[labels], *encode(rows[seed * QUERIES :][:QUERIES]))

    return [episode(seed) for seed in SEEDS]


def same_task_auc(vectors: Tensor) -> float:
    """How well the cosine of centred `vectors` [tasks, draws, ...] says that two draws are of one task."""
    rows = vectors.flatten(0, 1).flatten(1)
    rows = torch.nn.functional.normalize(rows - rows.mean(0))
    pairs = list(combinations(range(len(rows)), 2))
    same = [left // len(SEEDS) == right // len(SEEDS) for left, right in pairs]
    return roc_auc_score(same, [float(rows[left] @ rows[right]) for left, right in pairs])


def predict(model: BertForGrad2Task, episode: Episode, task: Task) -> Tensor:
    support, queries = model.embed(episode.support, task), model.embed(episode.queries, task)
    return model.classify_embedded(support, episode.targets, queries).argmax(1)


def measure(model: BertForGrad2Task, tasks: list[list[Episode]]) -> dict[str, Any]:
    features: list[Tensor] = []
    with model.task_network.gru.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0])):
        described = [[model.adapt(episode.support, episode.targets) for episode in task] for task in tasks]
    embeddings = torch.stack([torch.stack([draw["task_embeddings"] for draw in task]) for task in described])
    varying = (embeddings - embeddings.mean((0, 1))).square().mean() / embeddings.square().mean()

    changed, gain = torch.zeros(2, len(tasks), len(SEEDS))
    for index, task in enumerate(tasks):
        for seed, episode in enumerate(task):
            other = (index + 1 + seed % (len(tasks) - 1)) % len(tasks)
            own, swapped = (predict(model, episode, described[source][seed]) for source in (index, other))
            changed[index, seed] = (100.0 * (own != swapped)).mean()
            gain[index, seed] = (100.0 * (own == episode.labels) - 100.0 * (swapped == episode.labels)).mean()
    return {
        "features_auc": {"mean": same_task_auc(torch.stack(features).unflatten(0, (len(tasks), -1)))},
        "embedding_auc": {"mean": same_task_auc(embeddings)},
        "varying": {"mean": 100 * float(varying)},
        "changed": summary(changed.tolist()),
        "gain": summary(gain.tolist()),
    }


@torch.no_grad()
def main(data: Path, stage2: Path) -> None:
    """DATA has the tasks, and STAGE2 is a trained model."""
    warnings.filterwarnings("ignore", ".*text column")
    model = BertForGrad2Task.from_pretrained(stage2)
    results = {name: measure(model, [episodes(model, data, task) for task in tasks]) for name, tasks in GROUPS.items()}
    setting = {"tasks": GROUPS, "seeds": list(SEEDS), "shots": SHOTS, "queries": QUERIES}
    record("task_embeddings", setting | {"results": results})


if __name__ == "__main__":
    typer.run(main)
