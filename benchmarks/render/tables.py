"""Render the result files into the tables of RESULTS.md, the README and the docs."""

import json
import re
from typing import Any, NamedTuple

from benchmarks.common import RESULTS, ROOT
from benchmarks.render.comparisons import (
    SHOTS,
    confidence,
    controls,
    curves,
    first_draw,
    front_page,
    kinds,
    languages,
    lead,
    leads,
    peers,
    read,
)
from benchmarks.render.paper_tables import first_seven, headlines, rows, tasks, validation
from hf_fewshot.benchmark.tables import figure, table

PAGES = [ROOT / "README.md", ROOT / "benchmarks/RESULTS.md", *ROOT.glob("docs/**/*.md")]


class Column(NamedTuple):
    heading: str
    keys: str  # those that lead to its figure in a row of the result file, with / between them
    decimals: int
    minus: str = ""  # the same for a figure that is subtracted


_SCALING = [
    Column("seconds", "small/seconds", 1),
    Column("seconds at ten times the size", "large/seconds", 1),
    Column("time ratio", "time_ratio", 1),
    Column("peak GB", "small/peak_gb", 2),
    Column("peak GB at ten times the size", "large/peak_gb", 2),
    Column("memory ratio", "memory_ratio", 2),
]
_RATES = [
    Column("texts per second", "rate", 1),
    Column("against encode", "ratio", 2),
    Column("against its fastest setting", "against_peer", 2),
    Column("share of the limit, %", "share", 0),
]
_ROUNDING = [
    Column("texts", "texts", 0),
    Column("labels as in float, %", "same", 1),
    Column("mean change of a probability", "usual", 4),
    Column("largest", "largest", 3),
    Column("accuracy gained, points", "gain", 1),
]
_QUALITY = [
    Column("accuracy, %", "accuracy", 1),
    Column("macro F1, %", "f1", 1),
    Column("calibration error", "calibration error", 3),
]
_NATURAL = [
    *_QUALITY,
    Column("lead in accuracy over logistic regression", "lead", 1),
    Column("its macro F1", "logistic f1", 1),
]
# For each script's result file, the heading over the rows' names, and the other columns.
_HELD = [Column(f"intervals that hold: {name}, %", name, 1) for name in ("overall", "by group", "accuracy")]
_SHARES = [
    Column("error of the shares, points", "error", 1),
    Column("against the random rows alone", "error ratio", 2),
    Column("the intervals' width against theirs", "width ratio", 2),
    *_HELD,
]
_GUIDED = [
    Column("random rows", "random rows", 0),
    *_HELD,
    Column("accuracy shown minus the truth, points", "accuracy gap", 1),
    Column("accuracy that the random rows cost, points", "cost", 1),
]
TABLES: dict[str, tuple[str, list[Column]]] = {
    "aspects": (
        "conditioning",
        [
            Column("accuracy, %", "own", 1),
            Column("lead over a zero task embedding", "zero", 1),
            Column("lead over another task's", "other", 1),
        ],
    ),
    "banking77": (
        "model",
        [
            Column("accuracy, %", "accuracy", 1),
            Column("difference from the frozen class means", "above_frozen", 1),
            Column("seconds", "seconds", 1),
            Column("peak memory, GB", "peak_gb", 2),
        ],
    ),
    "files": ("", [Column("seconds", "seconds", 1), Column("peak memory, GB", "peak_gb", 2)]),
    "links": (
        "model",
        [
            Column("distance to another draw's task embedding", "draw", 2),
            Column("to another task's", "task", 2),
            Column("another task's moves a text by, % of the distance between texts", "moved", 1),
        ],
    ),
    "mail": (
        "texts",
        [
            Column("changed, %", "changed", 1),
            Column("accuracy as they are, %", "raw", 1),
            Column("accuracy with clean_mail, %", "cleaned", 1),
            Column("gain", "gain", 1),
        ],
    ),
    "page": (
        "seconds for",
        [
            Column("first run", "first", 0),
            Column("label saved", "saved", 2),
            Column("guesses updated", "guessed", 2),
            Column("times faster than the first run", "ratio", 0),
            Column("accuracy updated", "estimated", 1),
            Column("search by meaning", "meaning", 1),
            Column("restart", "restart", 0),
            Column("peak GB", "peak_gb", 1),
        ],
    ),
    "labels_natural": ("random labels", _NATURAL),
    "labels_catch_all": ("random labels", _NATURAL),
    "labels_plain": (
        "random labels",
        [
            Column("hf-fewshot, accuracy in %", "accuracy", 1),
            Column("logistic regression on its embeddings", "logistic accuracy", 1),
            Column("TF-IDF and a linear SVM", "tfidf accuracy", 1),
        ],
    ),
    "labels_tasks": (
        "accuracy in %, by random labels",
        [
            *(Column(f"{size:,}", str(size), 1) for size in (30, 100, 300, 1000)),
            *(Column(f"lead over logistic regression at {size:,}", f"lead {size}", 1) for size in (100, 1000)),
        ],
    ),
    "figures_shares": ("sample", _SHARES),
    "figures_shares_multilabel": ("sample", _SHARES),
    "figures_speed": (
        "classes",
        [
            Column("a relabelling, processor seconds", "relabelling", 1),
            Column("a report, with its relabelling", "report", 1),
            Column("ratio", "ratio", 1),
        ],
    ),
    "figures_tasks": ("task", _SHARES),
    "figures_tasks_multilabel": ("task", _SHARES),
    "figures_guided": ("session", _GUIDED),
    "figures_guided_multilabel": ("session", _GUIDED),
    "labels_picked": ("class prior", _QUALITY),
    "labels_names": ("names alone", _QUALITY),
    "labels_speed": ("fit", [Column("processor seconds", "seconds", 2)]),
    "piles_find": ("", [Column("average precision, %", "precision", 1)]),
    "piles_first": (
        "task",
        [
            Column("random picks, accuracy in %", "random", 1),
            Column("the first batch", "suggested", 1),
            Column("gain", "gain", 1),
        ],
    ),
    "piles_pile": (
        "task",
        [
            Column("accuracy at 2 shots, %", "without 2", 1),
            Column("gain from the pile", "gain 2", 1),
            Column("accuracy at 8 shots, %", "without 8", 1),
            Column("gain from the pile", "gain 8", 1),
        ],
    ),
    "piles_multilabel": (
        "set",
        [
            Column("ours, micro F1 in %", "ours", 1),
            Column("logistic regression", "logistic", 1),
            Column("our lead", "gain", 1),
            Column("logistic regression with balanced classes", "balanced", 1),
        ],
    ),
    "piles_long": (
        "set",
        [
            Column("one window, accuracy in %", "one", 1),
            Column("four windows", "several", 1),
            Column("gain", "gain", 1),
        ],
    ),
    "predicting_short": ("short texts", _RATES),
    "predicting_long": ("long texts", _RATES),
    "predicting_rounding": ("unseen", _ROUNDING),
    "predicting_rounding_dev": ("clinc150 and tweet_emotion", _ROUNDING),
    "predicting_again": (
        "pile",
        [
            Column("first run, seconds", "first", 1),
            Column("second run, seconds", "second", 1),
            Column("times faster", "ratio", 0),
            Column("store, MB", "megabytes", 0),
        ],
    ),
    "serving_row": ("hf-fewshot predict, for one row", [Column("seconds", "seconds", 2)]),
    "serving_memory": (
        "served",
        [Column("one classifier, MB", "one", 0), Column("100 classifiers, MB", "many", 0), Column("ratio", "ratio", 2)],
    ),
    "serving_clients": (
        "served",
        [
            Column("one batch, texts per second", "batch", 0),
            Column("32 clients, texts per second", "single", 0),
            Column("ratio", "ratio", 2),
            Column("largest difference in a score", "difference", 6),
        ],
    ),
    "serving_turns": (
        "seconds for",
        [
            Column(load, load, 1)
            for load in ("one line behind the long texts", "the long texts", "the long texts, abandoned")
        ],
    ),
    "sharing": (
        "model",
        [
            Column("MB for each further classifier", "megabytes", 1),
            Column("fit, s", "fit", 2),
            Column("partial_fit, s", "partial_fit", 2),
            Column("times faster", "ratio", 0),
        ],
    ),
    "speed_fit": (
        "task",
        [
            Column("SetFit, seconds", "other", 1),
            Column("tart-minilm, seconds", "ours", 2),
            Column("times faster", "ratio", 0),
        ],
    ),
    "speed_gradients": (
        "task",
        [Column("encoding, seconds", "other", 2), Column("fitting, seconds", "ours", 2), Column("ratio", "ratio", 1)],
    ),
    "speed_step": (
        "recipe and task",
        [
            Column("plain pass, seconds", "other", 2),
            Column("training step, seconds", "ours", 2),
            Column("ratio", "ratio", 2),
        ],
    ),
    "speed_size": ("what is saved", [Column("kB", "kb", 0), Column("times smaller than a SetFit model", "count", 0)]),
    "scaling_rows": ("size", _SCALING),
    "scaling_examples": ("size", _SCALING),
    "scaling_startup": ("command", [Column("seconds", "seconds", 2)]),
    "stock_scripts": (
        "script and model",
        [
            Column("as FewShotClassifier", "classifier", 1),
            Column("in the script, before training", "epoch 0", 1),
            Column("after one epoch", "epoch 1", 1),
            Column("after two epochs", "epoch 2", 1),
            Column("saved and loaded again", "reloaded", 1),
        ],
    ),
    "trust_audit": (
        "task",
        [Column("wrong labels that are listed, %", "found", 0), Column("right labels that are listed, %", "others", 0)],
    ),
    "trust_coverage": (
        "min_confidence",
        [Column("texts that get a label, %", "share", 0), Column("accuracy on those texts, %", "accuracy", 1)],
    ),
    "trust_estimate": (
        "the estimate is compared with",
        [
            Column("estimate minus accuracy, points", "bias", 1),
            Column("absolute error, points", "error", 1),
            Column("runs whose interval contains the accuracy, %", "inside", 0),
        ],
    ),
    "trust_labels": (
        "task",
        [
            Column("F1 of tart-minilm", "ours", 1),
            Column("F1 of logistic regression", "logistic", 1),
            Column("difference in F1", "gain", 1),
            Column("AUC of tart-minilm", "ours_auc", 3),
            Column("AUC of logistic regression", "logistic_auc", 3),
        ],
    ),
    "trust_names": (
        "what the classifier is given",
        [
            Column("accuracy on all texts, %", "all", 1),
            Column("on the picked class, %", "own", 1),
            Column("on the other classes, %", "others", 1),
        ],
    ),
    "trust_novelty": (
        "task",
        [
            Column("AUC of novelty", "auc", 3),
            Column("AUC of low confidence", "confidence_auc", 3),
            Column("unknown classes: texts with novelty above 0.9, %", "caught", 0),
            Column("known classes: texts with novelty above 0.9, %", "lost", 0),
        ],
    ),
    "trust_suggest": (
        "task",
        [
            Column("gain from random picks", "random", 1, minus="before"),
            Column("gain from suggestions", "suggested", 1, minus="before"),
            Column("suggestions minus random picks", "gain", 1),
        ],
    ),
    "task_embeddings": (
        "adapter",
        [Column("support sets whose nearest neighbour is from the same task, %", "neighbour", 0)],
    ),
    "same_different": ("features", [Column(f"AUC at {shots} shots", str(shots), 2) for shots in (4, 8, 16)]),
}
TABLES["stock_scripts_short"] = TABLES["stock_scripts"]
# With no limit, this is the plain accuracy, which the docs give once, under the README's protocol.
LEFT_OUT = {("trust_coverage", "0")}


def script(name: str) -> str:
    """What one of the benchmark scripts measured."""

    def find(row: Any, keys: str) -> Any:
        for key in keys.split("/"):
            row = row.get(key, {})
        return row

    def cell(row: Any, column: Column) -> str:
        figures, style = find(row, column.keys), f".{column.decimals}f"
        if column.minus:
            return f"{figures['mean'] - find(row, column.minus)['mean']:+{style}}"
        return figure(figures, style) if figures else ""

    results, (heading, columns) = json.loads((RESULTS / f"{name}.json").read_text())["results"], TABLES[name]
    shown = {title: row for title, row in results.items() if (name, title) not in LEFT_OUT}
    lines = [[title, *(cell(row, column) for column in columns)] for title, row in shown.items()]
    return table([heading, *(column.heading for column in columns)], lines)


def startup(name: str) -> str:
    """What whole commands cost."""
    runs = json.loads((RESULTS / f"{name}.json").read_text())
    lines = [
        [title, str(run.get("rows", "")), f"{run['seconds']:.1f}", f"{run['peak_mb']:.0f}"]
        for title, run in runs.items()
        if isinstance(run, dict) and "seconds" in run
    ]
    return table(["run", "rows", "processor seconds", "peak MB"], lines)


def difference(*references: str) -> str:
    """The paired difference of each result from the first."""
    (base, first), *others = read(references).items()
    lines = [[f"{heading} minus {base}", lead(result, first, SHOTS)] for heading, result in others]
    return table(["", f"difference in accuracy at {SHOTS} shots, points"], lines)


def render(page: str) -> str:
    """A table stands between `<!-- FUNCTION: ARGUMENT, ... -->` and `<!-- end -->`."""
    known: list[Any] = [script, difference, confidence, controls, curves, first_draw, kinds, languages, leads, peers]
    known += [front_page, first_seven, headlines, rows, startup, tasks, validation]
    functions: dict[str, Any] = {function.__name__: function for function in known}
    block = re.compile(r"(<!-- (\w+): (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
    return block.sub(lambda match: f"{match[1]}{functions[match[2]](*match[3].split(', '))}\n{match[4]}", page)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(render(page.read_text("utf-8")), "utf-8")
