"""Render the result files into the tables of the README and the docs."""

import json
import re
from typing import Any

from benchmarks.common import RESULTS, ROOT
from benchmarks.render.comparisons import confidence, curves, kinds, leads, peers
from benchmarks.render.paper_tables import first_seven, rows, tasks
from hf_fewshot.benchmark.tables import figure, table

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]

_SCALING = [
    ("seconds", ("small", "seconds"), 1),
    ("at ten times", ("large", "seconds"), 1),
    ("ratio", ("time_ratio",), 1),
    ("peak GB", ("small", "peak_gb"), 2),
    ("at ten times", ("large", "peak_gb"), 2),
    ("ratio", ("memory_ratio",), 2),
]
# For each script's result file, the heading of each column, the keys that lead to its figure, and the decimals to show.
COLUMNS: dict[str, list[tuple[str, tuple[str, ...], int]]] = {
    "banking77": [
        ("accuracy, %", ("accuracy",), 1),
        ("above frozen", ("above_frozen",), 1),
        ("seconds", ("seconds",), 1),
        ("peak memory, GB", ("peak_gb",), 2),
    ],
    "files": [("seconds", ("seconds",), 1), ("peak memory, GB", ("peak_gb",), 2)],
    "head_settings": [
        ("accuracy, 8 a class", ("8", "accuracy"), 1),
        ("log loss, 1 a class", ("1", "log_loss"), 2),
        ("log loss, 8 a class", ("8", "log_loss"), 2),
        ("accuracy, 2 or 40", ("2 or 40", "accuracy"), 1),
        ("on the classes of 2", ("2 or 40", "small_class_accuracy"), 1),
    ],
    "speed_fit": [("SetFit, s", ("other",), 1), ("tart-minilm, s", ("ours",), 2), ("times faster", ("ratio",), 0)],
    "speed_gradients": [("encoding once, s", ("other",), 2), ("the fit, s", ("ours",), 2), ("ratio", ("ratio",), 1)],
    "speed_predict": [
        ("banking77, texts a second", ("banking77", "rate"), 0),
        ("times encode's", ("banking77", "ratio"), 2),
        ("enron_spam, texts a second", ("enron_spam", "rate"), 0),
        ("times encode's", ("enron_spam", "ratio"), 2),
    ],
    "speed_step": [("plain pass, s", ("other",), 2), ("our step, s", ("ours",), 2), ("ratio", ("ratio",), 2)],
    "speed_size": [("kB", ("kb",), 0), ("as many as fit in a SetFit model", ("count",), 0)],
    "scaling_rows": _SCALING,
    "scaling_examples": _SCALING,
    "scaling_startup": [("seconds", ("seconds",), 2)],
    "stock_scripts": [
        ("the classifier", ("classifier",), 1),
        ("before training", ("epoch 0",), 1),
        ("after one epoch", ("epoch 1",), 1),
        ("after two", ("epoch 2",), 1),
        ("saved and loaded", ("reloaded",), 1),
    ],
    "trust_audit": [("wrong labels found, %", ("found",), 0), ("other examples listed, %", ("others",), 0)],
    "trust_coverage": [("share labelled, %", ("share",), 0), ("accuracy on those, %", ("accuracy",), 1)],
    "trust_estimate": [
        ("estimate less that, points", ("bias",), 1),
        ("absolute error, points", ("error",), 1),
        ("within the interval, %", ("inside",), 0),
    ],
    "trust_labels": [
        ("F1", ("ours",), 1),
        ("logistic regression's", ("logistic",), 1),
        ("difference", ("gain",), 1),
        ("AUC", ("ours_auc",), 3),
        ("logistic regression's", ("logistic_auc",), 3),
    ],
    "trust_names": [("all texts", ("all",), 1), ("that class's", ("own",), 1), ("the others'", ("others",), 1)],
    "trust_novelty": [
        ("AUC of novelty", ("auc",), 3),
        ("AUC of low confidence", ("confidence_auc",), 3),
        ("unknown texts above 0.9, %", ("caught",), 0),
        ("known texts above 0.9, %", ("lost",), 0),
    ],
    "trust_suggest": [
        ("before", ("before",), 1),
        ("random picks", ("random",), 1),
        ("suggested", ("suggested",), 1),
        ("difference", ("gain",), 1),
    ],
    "same_different": [(f"AUC, {shots} shots", (str(shots),), 2) for shots in (4, 8, 16)],
    "task_embeddings": [("sets whose nearest neighbour is of their task, %", ("neighbour",), 0)],
}


def script(name: str) -> str:
    """What one of the scripts beside this one measured."""

    def cell(figures: Any, keys: tuple[str, ...], decimals: int) -> str:
        for key in keys:
            figures = figures.get(key, {})
        if "interval" in figures:
            return figure(figures, f".{decimals}f")
        return f"{figures['mean']:.{decimals}f}" if figures else ""

    record, columns = json.loads((RESULTS / f"{name}.json").read_text()), COLUMNS[name]
    lines = [[row, *(cell(figures, *column[1:]) for column in columns)] for row, figures in record["results"].items()]
    return table(["", *(column[0] for column in columns)], lines)


def render(page: str) -> str:
    """A table stands between `<!-- FUNCTION: ARGUMENT, ... -->` and `<!-- end -->`."""
    known = script, confidence, curves, kinds, leads, peers, first_seven, rows, tasks
    functions: dict[str, Any] = {function.__name__: function for function in known}
    block = re.compile(r"(<!-- (\w+): (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
    return block.sub(lambda match: f"{match[1]}{functions[match[2]](*match[3].split(', '))}\n{match[4]}", page)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(render(page.read_text("utf-8")), "utf-8")
