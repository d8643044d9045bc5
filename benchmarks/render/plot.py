"""Plot accuracy against the time to fit, beside the peers, into benchmarks/figures/accuracy-and-time.svg."""

import matplotlib.pyplot as plt

from benchmarks.render.comparisons import SHOTS, against_first, extent, fit_seconds, mean
from benchmarks.render.figures import OTHERS, OURS, save

MODELS = ["tart-e5=peers/tart-e5", "tart-e5-base=peers/tart-e5-base", "tart-minilm=peers/tart-minilm"]
PEERS = ["TF-IDF=peers/tfidf", "logistic regression=peers/logistic", "SetFit on MiniLM=peers/setfit"]
PEERS += ["SetFit on e5=peers/setfit-e5", "SetFit on mpnet=peers/setfit-mpnet"]


def main() -> None:
    figure, axes = plt.subplots(figsize=(7, 3.8))
    rows = list(against_first(MODELS + PEERS))
    whole = extent(rows[0][1])
    for index, (heading, own, default) in enumerate(rows):
        point = fit_seconds(own), mean(own, SHOTS)["mean"] - mean(default, SHOTS)["mean"]
        color = OURS if index < len(MODELS) else OTHERS
        label = heading if extent(own) == whole else f"{heading} ({extent(own)})"
        axes.plot(*point, "o", color=color)
        axes.annotate(label, point, (8, -3), textcoords="offset points", color=color)
    axes.set(xscale="log", xlabel="seconds of processor time to fit, median task", xlim=(None, 500_000))
    axes.set(xticks=[0.1, 1, 10, 100, 1000], ylabel="accuracy minus tart-e5's on the same draws")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid(color="#eeeeee")
    save(figure, "accuracy-and-time")


if __name__ == "__main__":
    main()
