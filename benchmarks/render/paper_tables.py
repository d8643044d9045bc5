"""The papers' tables. `row=Name` is a result file of the folder, with its name in the paper and in `published.yaml`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import yaml

from benchmarks.common import RESULTS
from benchmarks.render.comparisons import lead, mean, shots_of
from hf_fewshot.benchmark.results import Result
from hf_fewshot.benchmark.tables import figure, table

FOLDER = Path(__file__).parent
PUBLISHED = yaml.safe_load((FOLDER / "published.yaml").read_text())
_LATE, _RISE = 0.75, 0.5  # of the budget, and points of accuracy


class Row(NamedTuple):
    title: str
    result: Result | None
    published: dict[str, list[float]]


def rows(folder: str, *names: str) -> str:
    """Means over all tasks, each row's paired difference from the first, and the published means."""
    return _means(_read(folder, names), "mean", slice(None))


def first_seven(folder: str, *names: str) -> str:
    """The same on the tasks that Grad2Task has from Leopard's paper."""
    return _means(_read(folder, names), "first seven", slice(7))


def tasks(folder: str, *names: str) -> str:
    """Task by task, with the published figures in brackets. The longer side runs down."""
    measured = [(row, row.result) for row in _read(folder, names) if row.result]
    first = measured[0][1]

    def cell(row: Row, result: Result, task: str) -> str:
        ours = _joined(fmean(result.scores(task, shots)) for shots in shots_of(first))
        return f"{ours} ({_joined(row.published[task])})" if task in row.published else ours

    lines = [[f"{' / '.join(map(str, shots_of(first)))} shots", *first.cells]]
    lines += [[row.title, *(cell(row, result, task) for task in first.cells)] for row, result in measured]
    header, *body = lines if len(measured) >= len(first.cells) else zip(*lines, strict=True)
    return table(header, body)


def headlines(*references: str) -> str:
    """A line for each `Title=folder/untrained/trained`. A further `=Name` adds that row's published means."""
    lines = []
    for reference in references:
        title, path, *published = reference.split("=")
        folder, *names = path.split("/")
        results = [Result.read(RESULTS / folder / f"{name}.json") for name in names]
        shots = shots_of(results[0])
        ours = [_joined(mean(result, count)["mean"] for count in shots) + _mark(result) for result in results]
        paper = _joined(PUBLISHED[published[0]]["mean"]) if published else ""
        lines.append([title, " / ".join(map(str, shots)), *ours, paper])
    return table(["accuracy, %", "examples of each class", "untrained encoder", "meta-trained", "the paper"], lines)


def validation(folder: str, *names: str) -> str:
    """Each row's validation accuracy at the quarters of its training."""
    lines = []
    for name in names:
        (model,) = Result.read(RESULTS / folder / f"{name}.json").models.values()
        curve, steps = model["training"]["validation_accuracy"], model["training"]["steps"]
        lines.append([name, *(f"{curve[str(steps * quarter // 4)]:.1f}" for quarter in range(5))])
    return table(["validation accuracy, %", "at the start", "a quarter", "half", "three quarters", "the end"], lines)


def still_rising(training: dict[str, Any] | None) -> bool:
    """Whether the last quarter of the budget raised the validation accuracy, in the model's last training."""
    if training is None:
        return False
    if not training["steps"]:
        return still_rising(training["started_from"])
    curve = {int(step): value for step, value in training["validation_accuracy"].items()}
    late = _LATE * max(training["steps"], training["settings"].get("max_steps", 0))
    return max(curve.values()) > _RISE + max(value for step, value in curve.items() if step <= late)


def _means(listed: Sequence[Row], key: str, part: slice) -> str:
    first, lines = listed[0].result, []
    assert first is not None
    names, shots = list(first.cells)[part], shots_of(first)
    for title, result, published in listed:
        ours = ["not yet measured", *[""] * len(shots)]
        if result is not None:
            difference = "" if result is first else lead(result, first, *shots, tasks=names)
            ours = [*(figure(mean(result, count, tasks=names)) for count in shots), difference]
        lines.append([title, *ours, _joined(published.get(key, ()))])
    columns = [f"{count} shot{'s' * (count > 1)}" for count in shots]
    header = ["row", *columns, f"difference from {first.name}", *["published"] * any(line[-1] for line in lines)]
    return table(header, [line[: len(header)] for line in lines])


def _read(folder: str, names: Sequence[str]) -> list[Row]:
    found = []
    for name in names:
        row, _, title = name.partition("=")
        path = RESULTS / folder / f"{row}.json"
        result = Result.read(path) if path.exists() else None
        label = row if title.casefold() in ("", row) else f"{row} ({title})"
        found.append(Row(label + (_mark(result) if result else ""), result, PUBLISHED[title] if title else {}))
    return found


def _mark(result: Result) -> str:
    return " †" * any(still_rising(model.get("training")) for model in result.models.values())


def _joined(values: Iterable[float]) -> str:
    return " / ".join(f"{value:.1f}" for value in values)
