"""Time `fit` on the first draw of each `unseen` task at 8 shots. It includes loading the encoder from the cache."""

import argparse
import json
import time
from pathlib import Path

from classifiers import CLASSIFIERS, MAX_LENGTH

from hf_fewshot.evaluation.suites import SUITES, Protocol, load_problem
from hf_fewshot.hub.provenance import provenance

FILE, SHOTS = Path(__file__).parent / "results" / "fit_times.json", 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=CLASSIFIERS)
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()

    results = json.loads(FILE.read_text()) if FILE.exists() else {}
    for name in args.names:
        seconds = results.setdefault(name, provenance() | {"seconds": {}})["seconds"]
        CLASSIFIERS[name]().fit(["a warm-up", "for imports", "and for", "the cache"], ["one", "one", "two", "two"])
        for task in SUITES["unseen"].tasks:
            if task not in seconds:
                (texts, labels), draws = load_problem(Protocol("unseen", 1, 1, MAX_LENGTH), args.data, task, [SHOTS])
                rows, start = draws[SHOTS][0].support, time.perf_counter()
                CLASSIFIERS[name]().fit([texts[row] for row in rows], [labels[row] for row in rows])
                seconds[task] = round(time.perf_counter() - start, 3)
                FILE.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
