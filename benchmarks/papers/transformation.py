"""TART's plot: t-SNE of the queries of a corpus's first test episode, before and after the transformation."""

from pathlib import Path

import matplotlib.pyplot as plt
import torch
import typer
from torch.nn.functional import normalize

from benchmarks.render.figures import save, scatter_tsne
from hf_fewshot import BertForTART
from hf_fewshot.benchmark.suites import Protocol, load_problem
from hf_fewshot.modeling.encoder.tokens import tokenize


@torch.no_grad()
def main(data: Path, trained: Path, corpus: str = "20news", shots: int = 5) -> None:
    """DATA has the corpus, and TRAINED is a TART model that was trained on its other classes."""
    model = BertForTART.from_pretrained(trained)
    examples, draws = load_problem(Protocol("tart", draws=1, test_rows=300, max_length=None), data, corpus, [shots])
    support, queries = (
        tokenize(model.tokenizer, [examples.texts[row] for row in rows], model.config.max_length)[0]
        for rows in draws[shots][0]
    )
    known, labels = ([str(examples.labels[row]) for row in rows] for rows in draws[shots][0])
    classes = sorted(set(known))
    targets = torch.tensor([[label == name for name in classes] for label in known])
    task = model.adapt(support, targets)
    before = normalize(model.embed(queries, task)), normalize(targets.T.float() @ model.embed(support, task))

    figure, panels = plt.subplots(1, 2, figsize=(8, 3.2))
    spaces = {"before": before, "after": [model.transform(part, task) for part in before]}
    for (title, (points, prototypes)), axes in zip(spaces.items(), panels, strict=True):
        nearest = (points @ normalize(prototypes).T).argmax(1)
        right = sum(classes[index] == label for index, label in zip(nearest, labels, strict=True))
        scatter_tsne(axes, points, labels, "cosine")
        axes.set_title(f"{title}: {right} of {len(labels)} right")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    save(figure, "transformation")


if __name__ == "__main__":
    typer.run(main)
