"""Support sets of Grad2Task's training and test tasks, for the analyses of its features."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import torch

from hf_fewshot.benchmark.suites import SUITES, Protocol, load_problem, sample_support
from hf_fewshot.modeling import FewShotModel
from hf_fewshot.modeling.encoder.tokens import tokenize
from hf_fewshot.modeling.support import Support, prepare_support
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.extraction import Examples
from hf_fewshot.tasks.splits import find_task, read_split

TRAINING_TASKS = ("mnli", "mrpc", "qnli", "qqp", "rte", "snli", "sst2")


def training_sets(model: FewShotModel, data: Path, shots: int, count: int) -> dict[str, list[Support]]:
    warnings.filterwarnings("ignore", ".*text column")
    sets = {}
    for task in TRAINING_TASKS:
        folder = find_task(data, task, "train")
        if folder is None or (examples := read_split(folder, "train", Columns())) is None:
            raise FileNotFoundError(f"{data} does not have the task {task}.")
        draws = (sample_support(examples.labels, lambda _: shots, seed) for seed in range(count))
        sets[task] = [_support(model, examples, rows) for rows in draws]
    return sets


def test_sets(model: FewShotModel, data: Path, shots: int, count: int) -> dict[str, list[Support]]:
    """The first of those that each task comes with."""
    protocol = Protocol("grad2task", draws=count, test_rows=1, max_length=None)
    problems = {task: load_problem(protocol, data, task, [shots]) for task in SUITES["grad2task"].tasks}
    return {
        task: [_support(model, problem.examples, draw.support) for draw in problem.draws[shots]]
        for task, problem in problems.items()
    }


def _support(model: FewShotModel, examples: Examples, rows: Sequence[int]) -> Support:
    inputs = tokenize(model.tokenizer, [examples.texts[row] for row in rows], model.config.max_length)[0]
    labels = [examples.labels[row] for row in rows]
    return prepare_support(inputs, torch.tensor([[label == name for name in sorted(set(labels))] for label in labels]))
