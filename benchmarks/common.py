"""What the benchmark scripts share: reading tasks, drawing examples and recording results."""

import gzip
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hf_fewshot.benchmark.intervals import summary
from hf_fewshot.benchmark.suites import sample_support
from hf_fewshot.hub.provenance import provenance

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MODEL = "tart-minilm"  # the shipped model on that encoder, with which the scripts' figures were measured
Row = dict[str, str]
Figures = Iterator[tuple[str, str, dict[str, Any]]]  # of one draw, each for a table and a row of it


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def draw(rows: Sequence[Row], shots: Callable[[int], int], seed: int) -> list[Row]:
    return [rows[row] for row in sample_support([row["label"] for row in rows], shots, seed)]


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Work in a temporary folder."""
    before = Path.cwd()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def stored_classifier(load: Callable[[], Any], max_length: int | None = None) -> Callable[..., Any]:
    """Makes classifiers that share one loaded model, and keep their embeddings in runs/."""
    from hf_fewshot import FewShotClassifier
    from hf_fewshot.classifier.sharing import shared_view
    from hf_fewshot.modeling.devices import find_device

    model = cache(lambda: shared_view(load(), max_length, find_device(None), is_ours=True))
    return lambda **params: FewShotClassifier(model(), keep_embeddings=ROOT / "runs", **params)


def summarised(draws: Iterable[tuple[str, Figures]]) -> dict[str, dict[str, Any]]:
    """From tasks and their figures: for each table, row and figure, the mean over the tasks with its interval."""
    values: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(lambda: defaultdict(list))))
    for task, figures in draws:
        for table, row, own in figures:
            for key, value in own.items():
                values[table][row][key][task].append(float(value))
    return {
        table: {
            row: {key: summary(list(tasks.values())) for key, tasks in rows[row].items()}
            for row in sorted(rows, key=lambda row: row.startswith("mean"))
        }
        for table, rows in values.items()
    }


def record(name: str, results: dict[str, Any]) -> None:
    text = json.dumps(provenance() | results, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
