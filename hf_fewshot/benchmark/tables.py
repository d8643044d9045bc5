"""Markdown tables of results."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from .intervals import summary
from .results import Result


def report(results: Sequence[Result], tasks: Sequence[str], shots: Sequence[int]) -> str:
    sections = {
        "Accuracy, %": means(results, tasks, shots),
        "Macro F1, %": means(results, tasks, shots, "f1"),
        **({"Paired differences in accuracy": differences(results, tasks, shots)} if len(results) > 1 else {}),
        **{f"Accuracy by task, {_shots(count)}": by_task(results, tasks, count) for count in shots},
    }
    protocol = ", ".join(f"{key}={value}" for key, value in results[0].protocol.items())
    heading = f"Means over the tasks below, with 95% intervals over the draws. The protocol asked for {protocol}."
    return "\n\n".join([heading, *(f"## {title}\n\n{text}" for title, text in sections.items())])


def means(results: Sequence[Result], tasks: Sequence[str], shots: Sequence[int], metric: str = "accuracy") -> str:
    rows = [
        [result.name, *(figure(summary([result.scores(task, count, metric) for task in tasks])) for count in shots)]
        for result in results
    ]
    return table(["model", *map(_shots, shots)], rows)


def differences(results: Sequence[Result], tasks: Sequence[str], shots: Sequence[int]) -> str:
    """Each model minus each one before it, draw by draw."""
    rows = []
    for earlier, later in combinations(results, 2):
        row = [f"{later.name} minus {earlier.name}"]
        for count in shots:
            if any(earlier.cells[task][f"{count}"]["data"] != later.cells[task][f"{count}"]["data"] for task in tasks):
                raise ValueError(f"{earlier.name} and {later.name} were scored on different draws.")
            paired = [np.subtract(later.scores(task, count), earlier.scores(task, count)) for task in tasks]
            row.append(figure(summary(paired), "+.1f"))
        rows.append(row)
    return table(["difference", *map(_shots, shots)], rows)


def by_task(results: Sequence[Result], tasks: Sequence[str], shots: int) -> str:
    rows = [[task, *(figure(summary([r.scores(task, shots)])) for r in results)] for task in tasks]
    return table(["task", *(result.name for result in results)], rows)


def figure(values: Mapping[str, float], style: str = ".1f") -> str:
    margin = f" ± {values['interval']:{style.lstrip('+')}}" if "interval" in values else ""
    return f"{values['mean']:{style}}{margin}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_plain, line))} |" for line in lines)


def _plain(cell: str) -> str:
    """Names come from users, and stay text."""
    return re.sub(r"[\\|<>\[\]*`&~]|\b_|_\b", r"\\\g<0>", "".join(filter(str.isprintable, cell)))


def _shots(count: int) -> str:
    return "1 shot" if count == 1 else f"{count} shots"
