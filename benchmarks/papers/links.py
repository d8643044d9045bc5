"""How much of a task gets through Grad2Task's conditioning, link by link.

python -m benchmarks.papers.links DATA STAGE2

STAGE2 is the folder of the row long-stage2. Each of six dev tasks is compared with the next, on three draws at 8 shots.
"""

import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, one_hot

from benchmarks.common import Figures, record, summarised
from hf_fewshot import BertForGrad2Task
from hf_fewshot.benchmark.suites import Problem, Protocol, load_problem
from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.modeling import load_model
from hf_fewshot.modeling.base import Task
from hf_fewshot.modeling.encoder.tokens import Inputs, tokenize

TASKS = ("tweet_emotion", "issue_type", "tweet_hate", "tense", "tweet_sentiment", "humour")
SHOTS, MAX_LENGTH = 8, 64
PROTOCOL = Protocol("dev", draws=3, test_rows=16, max_length=MAX_LENGTH)


def encode(model: Any, problem: Problem, rows: Any) -> Inputs:
    return tokenize(model.tokenizer, [problem.examples.texts[row] for row in rows], MAX_LENGTH)[0]


def adapted(model: Any, problem: Problem) -> list[Task]:
    """The task of each draw."""
    classes, tasks = sorted(set(problem.examples.labels)), []
    for support, _ in problem.draws[SHOTS]:
        labels = torch.tensor([classes.index(problem.examples.labels[row]) for row in support])
        tasks.append(model.adapt(encode(model, problem, support), one_hot(labels)))
    return tasks


def distance(one: Task, other: Task, center: Tensor) -> float:
    """The cosine distance of two task embeddings, without the part that all tasks share."""
    first, second = ((task["task_embeddings"] - center).flatten() for task in (one, other))
    return 1 - cosine_similarity(first, second, dim=0).item()


@torch.no_grad()
def measure(name: str, model: Any, problems: list[Problem]) -> Iterator[tuple[str, Figures]]:
    tasks = [adapted(model, problem) for problem in problems]
    center = torch.stack([task["task_embeddings"] for draws in tasks for task in draws]).mean(0)
    for title, problem, (draws, others) in zip(TASKS, problems, pairwise([*tasks, tasks[0]]), strict=True):
        texts = encode(model, problem, problem.draws[SHOTS][0].queries)
        for own, again, other in zip(draws, [*draws[1:], draws[0]], others, strict=True):
            embeddings = model.embed(texts, own)
            moved = (model.embed(texts, other) - embeddings).norm(dim=1).mean() / torch.pdist(embeddings).mean()
            row = {"draw": distance(own, again, center), "task": distance(own, other, center), "moved": 100 * moved}
            yield title, iter([("links", name, row)])


def main(data: Path, stage2: str) -> None:
    problems = [load_problem(PROTOCOL, data, task, [SHOTS]) for task in TASKS]
    models = {name: load_model(Checkpoint(name)) for name in ("grad2task-minilm", "grad2task-e5")}
    models["long-stage2"] = BertForGrad2Task.from_pretrained(stage2)
    draws = (draw for name, model in models.items() for draw in measure(name, model, problems))
    record("links", {"results": summarised(draws)["links"]})


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
