"""Grad2Task's figure A1: t-SNE of the task embeddings of the training tasks, at each layer's first adapter."""

from pathlib import Path

import matplotlib.pyplot as plt
import torch
import typer

from benchmarks.common import record
from benchmarks.papers.support_sets import training_sets
from benchmarks.render.figures import save, scatter_tsne
from hf_fewshot import BertForGrad2Task
from hf_fewshot.benchmark.intervals import summary

SHOTS, SETS, COLUMNS = 6, 20, 3


@torch.no_grad()
def main(data: Path, stage2: Path) -> None:
    """DATA has the training tasks, and STAGE2 is a trained second stage."""
    model = BertForGrad2Task.from_pretrained(stage2)
    sets = training_sets(model, data, SHOTS, SETS)
    described = [model.adapt(support.inputs, support.targets) for task in sets.values() for support in task]
    layers = torch.stack([task["task_embeddings"][::2] for task in described], dim=1)
    tasks = torch.arange(len(sets)).repeat_interleave(SETS)

    rows, shares = -(-len(layers) // COLUMNS), {}
    figure, panels = plt.subplots(rows, COLUMNS, figsize=(8, 2.4 * rows))
    for number, (embeddings, axes) in enumerate(zip(layers, panels.flat, strict=False), 1):
        scatter_tsne(axes, embeddings, [name for name in sets for _ in range(SETS)], "euclidean")
        axes.set_title(f"layer {number}")
        nearest = torch.cdist(embeddings, embeddings).fill_diagonal_(torch.inf).argmin(1)
        shares[f"layer {number}"] = {"neighbour": summary((100.0 * (tasks[nearest] == tasks)).view(-1, SETS).tolist())}
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    save(figure, "task-embeddings")
    record("task_embeddings", {"shots": SHOTS, "sets": SETS, "results": shares})


if __name__ == "__main__":
    typer.run(main)
