"""What the benchmark scripts share: reading tasks, drawing examples and recording results."""

import gzip
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hf_fewshot.benchmark.suites import sample_support
from hf_fewshot.hub.provenance import provenance

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MODEL = "tart-minilm"  # the shipped model on that encoder, with which the scripts' figures were measured
Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def draw(rows: Sequence[Row], shots: Callable[[int], int], seed: int) -> list[Row]:
    return [rows[row] for row in sample_support([row["label"] for row in rows], shots, seed)]


def record(name: str, results: dict[str, Any]) -> None:
    text = json.dumps(provenance() | results, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
