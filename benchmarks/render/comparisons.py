"""Tables that compare result files from several folders. `Heading=folder/name` names a file and its row or column."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import yaml

from benchmarks.common import RESULTS
from hf_fewshot.benchmark.intervals import summary
from hf_fewshot.benchmark.results import Result
from hf_fewshot.benchmark.tables import figure, table
from hf_fewshot.trainers.recipe import read_recipe

FOLDER = Path(__file__).parent
TRAINING = yaml.safe_load((FOLDER / "training_sets.yaml").read_text("utf-8"))
SHOTS, DRAWS = 8, 3  # of the headline


def read(references: Sequence[str]) -> dict[str, Result]:
    """Of the unseen suite only the headline's draws are kept, so that a model has one figure in every table."""
    parts = (reference.split("=") for reference in references)
    results = {heading: Result.read(RESULTS / f"{path}.json") for heading, path in parts}
    for result in results.values():
        if result.protocol["suite"] == "unseen":
            keep_draws(result, DRAWS)
    return results


def mean(result: Result, shots: int, metric: str = "accuracy", tasks: Sequence[str] = ()) -> dict[str, float]:
    return summary([result.scores(task, shots, metric) for task in tasks or result.cells])


def fit_seconds(result: Result) -> float:
    return median(median(result.scores(task, SHOTS, "fit_seconds")) for task in result.cells)


def in_common(results: dict[str, Result]) -> dict[str, Result]:
    """Copies with only the tasks and the draws that all have. Some peers are too slow to run on every one."""
    results, tasks = deepcopy(results), sorted(set.intersection(*(set(result.cells) for result in results.values())))
    check_same_draws(results.values(), product(tasks, [SHOTS]))
    draws = min(len(result.scores(task, SHOTS)) for result in results.values() for task in tasks)
    for result in results.values():
        result.cells = {task: result.cells[task] for task in tasks}
        keep_draws(result, draws)
    return results


def check_same_draws(results: Collection[Result], cells: Iterable[tuple[str, int]]) -> None:
    for task, shots in cells:
        if len({result.cells[task][str(shots)]["data"] for result in results}) > 1:
            names = " and ".join(result.name for result in results)
            raise ValueError(f"{names} were scored on different draws of {task}.")


def keep_draws(result: Result, count: int) -> None:
    for cell in (cell for task in result.cells.values() for cell in task.values()):
        for figures in (value for value in cell.values() if isinstance(value, dict)):
            del figures["draws"][count:]


def shots_of(result: Result) -> list[int]:
    return sorted(map(int, set.intersection(*map(set, result.cells.values()))))


def curves(metric: str, *references: str) -> str:
    """Means by the number of shots."""
    results = read(references)
    columns = sorted({count for result in results.values() for count in shots_of(result)})
    rows = [
        [heading, *(figure(mean(result, count, metric)) if count in shots_of(result) else "" for count in columns)]
        for heading, result in results.items()
    ]
    return table([f"{'macro F1' if metric == 'f1' else metric}, %, by shots", *map(str, columns)], rows)


def confidence(*references: str) -> str:
    """Means over all the tasks, and again over those of any result that has fewer."""
    results = read(references)
    measures = {"calibration_error": "calibration error", "brier": "Brier score", "auc": "AUC"}
    rows = []
    for tasks in sorted({tuple(sorted(result.cells)) for result in results.values()}, key=len, reverse=True):
        for heading, result in results.items():
            if result.cells.keys() >= set(tasks):
                known = result.cells[tasks[0]][str(SHOTS)]
                cells = [figure(mean(result, SHOTS, key, tasks), ".3f") if key in known else "" for key in measures]
                rows.append([heading, str(len(tasks)), *cells])
    return table(["", "tasks", *measures.values()], rows)


def leads(*references: str) -> str:
    """Means, each with its paired difference from the first row."""
    results = read(references)
    first = next(iter(results.values()))

    def cell(result: Result, count: int) -> str:
        if count not in shots_of(result):
            return ""
        return f"{mean(result, count)['mean']:.1f}" + ("" if result is first else f" ({lead(result, first, count)})")

    rows = [[heading, *(cell(result, count) for count in shots_of(first))] for heading, result in results.items()]
    return table(["accuracy, %, by shots", *map(str, shots_of(first))], rows)


def peers(*references: str) -> str:
    """Accuracy against the first row, and the time to fit."""
    results = read(references)
    first = next(iter(results.values()))
    rows = [
        [
            heading,
            *(figure(mean(result, SHOTS, metric)) for metric in ("accuracy", "f1")),
            "" if result is first else lead(result, first, SHOTS),
            _seconds(result),
        ]
        for heading, result in results.items()
    ]
    return table(["", "accuracy, %", "macro F1, %", "lead over the first row", "seconds to fit"], rows)


def against_first(references: Sequence[str]) -> Iterator[tuple[str, Result, Result]]:
    """Each heading, its result and the first's, on the draws that those two share."""
    results = read(references)
    first = next(iter(results.values()))
    for heading, result in results.items():
        pair = in_common({"own": result, "first": first})
        yield heading, pair["own"], pair["first"]


def extent(result: Result) -> str:
    draws = len(result.scores(next(iter(result.cells)), SHOTS))
    return f"{len(result.cells)} tasks, {draws} draw{'s' * (draws > 1)}"


def front_page(*references: str) -> str:
    """Each beside the first, on all the draws that it was run on."""
    rows = [
        [heading, extent(own), *(figure(mean(it, SHOTS)) for it in (own, first)), _seconds(own)]
        for heading, own, first in against_first(references)
    ]
    rows[0][3] = ""
    return table(["", "scored on", "accuracy, %", f"{rows[0][0]} on the same", "seconds to fit"], rows)


def _seconds(result: Result) -> str:
    return f"{seconds:.2g}" if (seconds := fit_seconds(result)) < 10 else f"{seconds:.0f}"


def kinds(recipe: str, *references: str) -> str:
    """The unseen tasks one by one, apart for those of a kind that `recipe` trains on."""
    trained_kinds = {TRAINING["sets"][task][0] for task in read_recipe(recipe)[0].settings["tasks"]}
    results, rows = read(references), []
    for trained, heading in ((True, "mean, kinds trained on"), (False, "mean, other kinds")):
        tasks = [task for task, kind in TRAINING["kinds"].items() if (kind in trained_kinds) == trained]
        for name, kind, group in [*((task, TRAINING["kinds"][task], [task]) for task in tasks), (heading, "", tasks)]:
            rows.append([name, kind, *(figure(mean(result, SHOTS, tasks=group)) for result in results.values())])
    return table([f"accuracy, %, {SHOTS} shots", "kind", *results], rows)


def languages(*references: str) -> str:
    """Means over the multilingual suite's sets, and over those of each task."""
    results = read(references)
    first = next(iter(results.values()))
    names = dict.fromkeys(task.partition("_")[0] for task in first.cells)
    groups = {name: [task for task in first.cells if task.startswith(name)] for name in names}
    groups |= {"all": list(first.cells)} if len(groups) > 1 else {}
    rows = [
        [
            f"{name}, {len(tasks)} sets",
            *(figure(mean(result, SHOTS, tasks=tasks)) for result in results.values()),
            lead(list(results.values())[-1], first, SHOTS, tasks=tasks),
        ]
        for name, tasks in groups.items()
    ]
    return table([f"accuracy, %, {SHOTS} shots", *results, "difference"], rows)


def controls(folder: str, *seeds: str) -> str:
    """Grad2Task with a task's own embedding, and its lead over the two controls: by training seed, and over all."""
    rows = []
    for title, chosen in [*((seed, [seed]) for seed in seeds), ("mean", list(seeds))]:
        own, *others = (averaged([f"{folder}/{name}-{seed}" for seed in chosen]) for name in ("own", "zero", "other"))
        rows.append([title, figure(mean(own, SHOTS)), *(lead(own, other, SHOTS) for other in others)])
    return table(["training seed", "accuracy, %", "lead over a zero task embedding", "lead over another task's"], rows)


def averaged(paths: Sequence[str]) -> Result:
    """Each draw's accuracy, averaged over several training runs."""
    results = [Result.read(RESULTS / f"{path}.json") for path in paths]
    for task, cells in results[0].cells.items():
        cells[str(SHOTS)]["accuracy"]["draws"] = np.mean([result.scores(task, SHOTS) for result in results], 0)
    return results[0]


def first_draw(*references: str) -> str:
    """Task by task. In brackets is each one's difference from the first column."""
    results = in_common(read(references))
    tasks = next(iter(results.values())).cells
    scores = {task: [result.scores(task, SHOTS)[0] for result in results.values()] for task in tasks}
    scores["mean"] = np.mean(list(scores.values()), 0).tolist()
    rows = [
        [task, f"{first:.1f}", *(f"{score:.1f} ({score - first:+.1f})" for score in others)]
        for task, (first, *others) in scores.items()
    ]
    return table([f"accuracy, %, {SHOTS} shots, one draw", *results], rows)


def lead(result: Result, other: Result, *shots: int, tasks: Sequence[str] = ()) -> str:
    """The paired difference, over these numbers of shots and these tasks, or all."""
    cells = list(product(tasks or other.cells, shots))
    check_same_draws([result, other], cells)
    return figure(summary([np.subtract(result.scores(*cell), other.scores(*cell)) for cell in cells]), "+.1f")
