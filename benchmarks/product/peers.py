"""Score and time a classifier of `classifiers.py` on a suite's draws.

The time is the processor's, so run it on one thread. It includes loading the model from the cache.
"""

import argparse
import time
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.product.classifiers import CLASSIFIERS, MAX_LENGTH
from hf_fewshot.benchmark.results import Result
from hf_fewshot.benchmark.scoring import percentages
from hf_fewshot.benchmark.suites import SUITES, Problem, Protocol, load_problem
from hf_fewshot.hub.provenance import provenance
from hf_fewshot.modeling.devices import device_name, find_device


def score(name: str, problem: Problem, shots: int) -> dict[str, list[float]]:
    (texts, labels), predictions, truths, figures = problem.examples, [], [], defaultdict(list)
    classes = {label: index for index, label in enumerate(sorted(set(labels)))}
    for support, queries in problem.draws[shots]:
        start = time.process_time()
        classifier = CLASSIFIERS[name]().fit([texts[row] for row in support], [labels[row] for row in support])
        figures["fit_seconds"].append(round(time.process_time() - start, 3))
        truths.append([classes[labels[row]] for row in queries])
        if not hasattr(classifier, "predict_proba"):
            predictions.append([classes[label] for label in classifier.predict([texts[row] for row in queries])])
            continue
        probabilities = np.zeros((len(queries), len(classes)))
        columns = [classes[label] for label in classifier.classes_]
        probabilities[:, columns] = classifier.predict_proba([texts[row] for row in queries])
        predictions.append(probabilities.argmax(1))
        for measure, value in confidence_scores(probabilities, np.array(truths[-1]), name == "margin").items():
            figures[measure].append(round(value, 4))
    return percentages(predictions, truths) | figures


def confidence_scores(scores: np.ndarray, truth: np.ndarray, by_margin: bool) -> dict[str, float]:
    """How well confidence tells right labels from wrong, the calibration error in ten bins, and Brier's score."""
    right, (second, confidence) = scores.argmax(1) == truth, np.sort(scores)[:, -2:].T
    if by_margin:  # Its scores are cosines.
        return {"auc": roc_auc_score(right, confidence - second)}
    bins = np.minimum(10 * confidence, 9).astype(int)
    return {
        "auc": roc_auc_score(right, confidence),
        "calibration_error": np.abs(np.bincount(bins, confidence - right)).sum() / len(truth),
        "brier": np.square(scores - np.eye(scores.shape[1])[truth]).sum(1).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["dev", "unseen"])
    parser.add_argument("name", choices=CLASSIFIERS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--shots", type=int, nargs="+")
    parser.add_argument("--draws", type=int)
    parser.add_argument("--task", nargs="+")
    parser.add_argument("--output", "-o", type=Path, required=True)
    args = parser.parse_args()

    suite, path = SUITES[args.suite], args.output / f"{args.name}.json"
    protocol, shots = (
        Protocol(args.suite, args.draws or suite.draws, suite.test_rows, MAX_LENGTH),
        args.shots or suite.shots,
    )
    result, origin = Result.open(path, protocol._asdict()), provenance()
    origin["versions"] |= {package: version(package) for package in ("setfit", "sentence-transformers", "scikit-learn")}
    origin |= {"device": device_name(find_device(None)), "threads": torch.get_num_threads()}
    description = {"method": args.name, "scored_with": origin}
    for task in args.task or suite.tasks:
        problem = load_problem(protocol, args.data, task, shots)
        for count in shots:
            identity = {"model": args.name, "data": problem.fingerprint(count)}
            if not result.has(task, count, identity, path):
                result.add(task, count, identity, score(args.name, problem, count), description)
                result.write(path)


if __name__ == "__main__":
    main()
