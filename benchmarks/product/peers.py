"""Score and time a classifier of `classifiers.py` on a suite's draws.

The time is the processor's, summed over threads. It includes loading the model from the cache. The result file is
written after every draw, since one draw of SetFit can take hours.
"""

import argparse
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.common import ROOT, calibration_error
from benchmarks.product.classifiers import CLASSIFIERS, MAX_LENGTH
from hf_fewshot import FewShotClassifier
from hf_fewshot.benchmark.results import Result
from hf_fewshot.benchmark.scoring import percentages
from hf_fewshot.benchmark.suites import SUITES, Draw, Protocol, load_problem
from hf_fewshot.hub.provenance import provenance
from hf_fewshot.modeling.devices import device_name, find_device
from hf_fewshot.tables.extraction import Examples


def score(name: str, examples: Examples, draw: Draw) -> dict[str, list[float]]:
    classes = {label: index for index, label in enumerate(sorted(set(examples.labels)))}
    support, queries = ([examples.texts[row] for row in rows] for rows in draw)
    truth = np.array([classes[examples.labels[row]] for row in draw.queries])
    start = time.process_time()
    classifier = CLASSIFIERS[name]().fit(support, [examples.labels[row] for row in draw.support])
    seconds = {"fit_seconds": [round(time.process_time() - start, 3)]}
    if isinstance(classifier, FewShotClassifier):  # Every draw has the same test texts, and only the fit is timed.
        classifier.set_params(keep_embeddings=ROOT / "runs")
    if not hasattr(classifier, "predict_proba"):
        return percentages([[classes[label] for label in classifier.predict(queries)]], [truth]) | seconds
    probabilities = np.zeros((len(queries), len(classes)))
    probabilities[:, [classes[label] for label in classifier.classes_]] = classifier.predict_proba(queries)
    confidence = confidence_scores(probabilities, truth, name == "margin")
    figures = percentages([probabilities.argmax(1)], [truth]) | seconds
    return figures | {measure: [round(value, 4)] for measure, value in confidence.items()}


def confidence_scores(scores: np.ndarray, truth: np.ndarray, by_margin: bool) -> dict[str, float]:
    """How well confidence tells right labels from wrong, the calibration error in ten bins, and Brier's score."""
    right, (second, confidence) = scores.argmax(1) == truth, np.sort(scores)[:, -2:].T
    if by_margin:  # Its scores are cosines.
        return {"auc": roc_auc_score(right, confidence - second)}
    return {
        "auc": roc_auc_score(right, confidence),
        "calibration_error": calibration_error(confidence, right),
        "brier": np.square(scores - np.eye(scores.shape[1])[truth]).sum(1).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["dev", "unseen", "multilingual"])
    parser.add_argument("name", choices=CLASSIFIERS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--shots", type=int, nargs="+")
    parser.add_argument("--draws", type=int)
    parser.add_argument("--first", type=int, help="Stop after so many draws of each task. A later run adds the rest.")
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
            done = len(result.scores(task, count)) if result.has(task, count, identity, path) else 0
            for draw in problem.draws[count][done : args.first]:
                result.add(task, count, identity, score(args.name, problem.examples, draw), description)
                result.write(path)


if __name__ == "__main__":
    main()
