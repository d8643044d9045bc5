"""Accuracy and macro F1 of episodes, as an `evaluate` metric that is defined here and so needs no network."""

from collections.abc import Sequence

import datasets
import evaluate
import numpy as np
from numpy.typing import ArrayLike


class EpisodeScores(evaluate.Metric):
    """An input row holds the classes of one episode's queries. Each score is a list, with a value for each episode."""

    def _info(self) -> evaluate.MetricInfo:
        classes = datasets.List(datasets.Value("int32"))
        features = datasets.Features({"predictions": classes, "references": classes})
        return evaluate.MetricInfo(description="Accuracy and macro F1 of each episode.", citation="", features=features)

    def _compute(self, predictions: list[list[int]], references: list[list[int]]) -> dict[str, list[float]]:
        scores: dict[str, list[float]] = {"accuracy": [], "f1": []}
        for predicted, true in zip(map(np.array, predictions), map(np.array, references), strict=True):
            # A class's F1 is twice its hits over how often it is predicted or true; a class that is neither has none.
            mentions = np.bincount(np.concatenate([predicted, true]))
            hits = np.bincount(true[predicted == true], minlength=len(mentions))
            scores["accuracy"].append(float(hits.sum() / len(true)))
            scores["f1"].append(float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0])))
        return scores


def score_episodes(predictions: Sequence[ArrayLike], references: Sequence[ArrayLike]) -> dict[str, list[float]]:
    return EpisodeScores(keep_in_memory=True).compute(predictions=predictions, references=references)
