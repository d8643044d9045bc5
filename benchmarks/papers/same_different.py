"""Grad2Task's figure 2: tell by their gradient features, or their mean embeddings, whether two sets are of one task."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import torch
import typer
from sklearn.metrics import roc_auc_score, roc_curve
from torch import Tensor

from benchmarks.common import record
from benchmarks.papers.support_sets import test_sets, training_sets
from benchmarks.render.figures import OTHERS, OURS, save
from hf_fewshot import BertForGrad2Task
from hf_fewshot.benchmark.intervals import summary
from hf_fewshot.modeling.baselines.same_different import SameDifferent
from hf_fewshot.modeling.grad2task.networks import standardize
from hf_fewshot.modeling.support import Support

SHOTS, TRAINING_SETS = (4, 8, 16), 10
TEST_SETS = 8  # They go in twos, and disaster has only nine of 16 shots.
Sets = dict[str, list[Support]]


def compare(describe: Callable[[Support], Tensor], training: Sets, test: Sets) -> tuple[Tensor, Tensor]:
    """Whether each pair of test sets is of one task, and the trained model's cosine, as [draws, pairs].

    A draw has two sets of each task, and shares none with another draw.
    """
    known, new = (
        torch.stack([torch.stack([describe(support).flatten() for support in task]) for task in sets.values()])
        for sets in (training, test)
    )
    torch.manual_seed(0)
    network = SameDifferent(known.shape[2], 100)
    network.fit(known.flatten(0, 1), torch.arange(len(known)).repeat_interleave(known.shape[1]))
    draws = torch.stack([network(two.flatten(0, 1)) for two in new.split(2, dim=1)])
    left, right = torch.triu_indices(draws.shape[1], draws.shape[1], 1)
    return (left // 2 == right // 2).expand(len(draws), -1), (draws[:, left] * draws[:, right]).sum(2)


@torch.no_grad()
def main(data: Path, stage1: Path) -> None:
    """DATA has the training and the test tasks, and STAGE1 is a trained first stage."""
    model = BertForGrad2Task.from_pretrained(stage1, feature_texts=None, feature_rounds=2)
    descriptions: dict[str, Callable[[Support], Tensor]] = {
        "gradient features": lambda support: standardize(model.task_features(support)),
        "mean embeddings": lambda support: model.encoder.embed_all(support.inputs).mean(0),
    }
    figure, panels = plt.subplots(1, len(SHOTS), figsize=(8, 2.9), sharey=True)
    results: dict[str, Any] = {}
    for shots, axes in zip(SHOTS, panels, strict=True):
        sets = training_sets(model, data, shots, TRAINING_SETS), test_sets(model, data, shots, TEST_SETS)
        areas = {}
        for (name, describe), style in zip(descriptions.items(), ((OURS, "-"), (OTHERS, "--")), strict=True):
            same, cosines = compare(describe, *sets)
            areas[name] = list(map(roc_auc_score, same, cosines))
            axes.plot(*roc_curve(same.flatten(), cosines.flatten())[:2], color=style[0], ls=style[1], label=name)
        areas["difference"] = list(np.subtract(areas["gradient features"], areas["mean embeddings"]))
        for name, values in areas.items():
            results.setdefault(name, {})[str(shots)] = summary([values])
        axes.set(title=f"{shots} shots", xlabel="false positive rate")
    panels[0].set_ylabel("true positive rate")
    panels[-1].legend(loc="lower right", frameon=False)
    save(figure, "same-different")
    record("same_different", {"training_sets": TRAINING_SETS, "test_sets": TEST_SETS, "results": results})


if __name__ == "__main__":
    typer.run(main)
