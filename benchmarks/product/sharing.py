"""Measure what a shared encoder saves: the memory of each further classifier, and the time of `partial_fit`.

python -m benchmarks.product.sharing DATA
"""

import gc
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.common import Row, draw, read_rows, record
from hf_fewshot import BertForTART, FewShotClassifier

MODELS = ("tart-minilm", "tart-e5")
CLASSIFIERS, REPEATS = 20, 3


def columns(rows: list[Row]) -> tuple[list[str], list[str]]:
    return [row["text"] for row in rows], [row["label"] for row in rows]


def megabytes_each(model: Any, rows: list[Row]) -> float:
    """The growth of the process, after a few fits have warmed up the allocator."""
    kept, sizes = [], []
    for seed in range(-5, CLASSIFIERS):
        kept.append(FewShotClassifier(model).fit(*columns(draw(rows, lambda _: 8, seed))))
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss)
    return (sizes[-1] - sizes[-1 - CLASSIFIERS]) / CLASSIFIERS / 1e6


def seconds(model: Any, rows: list[Row]) -> tuple[float, float]:
    """Of the processor: for a fit on 601 examples, and for adding one to 600 or so."""
    examples, wholes, parts = draw(rows, lambda _: 8, 0), [], []
    for added in examples[-REPEATS:]:
        start = time.process_time()
        classifier = FewShotClassifier(model).fit(*columns(examples[:601]))
        wholes.append(time.process_time() - start)
        start = time.process_time()
        classifier.partial_fit(*columns([added]))
        parts.append(time.process_time() - start)
    return median(wholes), median(parts)


def main(data: Path) -> None:
    questions, intents = (read_rows(data / "tasks" / task / "train.jsonl.gz") for task in ("trec", "banking77"))
    results = {}
    for name in MODELS:
        model = BertForTART.from_pretrained(name)
        memory, (whole, part) = megabytes_each(model, questions), seconds(model, intents)
        figures = {"megabytes": memory, "fit": whole, "partial_fit": part, "ratio": whole / part}
        results[name] = {key: {"mean": round(value, 3)} for key, value in figures.items()}
    record("sharing", {"results": results})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
