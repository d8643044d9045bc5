"""Score and time a classifier of `classifiers.py` on a suite's draws. The time includes loading it from the cache."""

import argparse
import time
from importlib.metadata import version
from pathlib import Path

import torch
from classifiers import CLASSIFIERS, MAX_LENGTH

from hf_fewshot.evaluation.results import Result
from hf_fewshot.evaluation.scoring import percentages
from hf_fewshot.evaluation.suites import SUITES, Problem, Protocol, load_problem
from hf_fewshot.hub.provenance import provenance
from hf_fewshot.modeling.devices import device_name, find_device


def score(name: str, problem: Problem, shots: int) -> dict[str, list[float]]:
    (texts, labels), predictions, truths, seconds = problem.examples, [], [], []
    classes = {label: index for index, label in enumerate(sorted(set(labels)))}
    for support, queries in problem.draws[shots]:
        start = time.perf_counter()
        classifier = CLASSIFIERS[name]().fit([texts[row] for row in support], [labels[row] for row in support])
        seconds.append(round(time.perf_counter() - start, 3))
        predictions.append([classes[label] for label in classifier.predict([texts[row] for row in queries])])
        truths.append([classes[labels[row]] for row in queries])
    return percentages(predictions, truths) | {"fit_seconds": seconds}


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
