"""Plot accuracy against the time to fit, beside the peers, into docs/research/accuracy-and-time.svg."""

import matplotlib.pyplot as plt

from benchmarks.render.comparisons import SHOTS, fit_seconds, mean, read
from benchmarks.render.figures import OTHERS, OURS, save

MODELS = ["tart-e5=peers/tart-e5", "tart-minilm=peers/tart-minilm"]
PEERS = ["TF-IDF=peers/tfidf", "logistic regression=peers/logistic", "SetFit on MiniLM=peers/setfit"]


def main() -> None:
    figure, axes = plt.subplots(figsize=(7, 3.8))
    for references, color in ((PEERS, OTHERS), (MODELS, OURS)):
        for heading, result in read(references).items():
            accuracy = mean(result, SHOTS)
            point = fit_seconds(result), accuracy["mean"]
            axes.errorbar(*point, yerr=accuracy["interval"], fmt="o", color=color, capsize=3)
            axes.annotate(heading, point, (8, 4), textcoords="offset points", color=color)
    axes.set(xscale="log", xlabel="seconds to fit on one CPU thread, median task", xlim=(None, 1000))
    axes.set_ylabel(f"accuracy, %, ten unseen tasks, {SHOTS} shots")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(color="#eeeeee")
    save(figure, "accuracy-and-time")


if __name__ == "__main__":
    main()
