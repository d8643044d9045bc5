"""A dataset as a source of episodes: its rows by class, and a part held out for validation."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from datasets import ClassLabel, Dataset

from ..core.labels import readable_names
from ..core.texts import Text
from ..notes import notify
from .shape import EpisodeShape

_HELD_OUT_ROWS, _HELD_OUT_CLASSES = 0.1, 0.2  # shares of a task, raised where an episode needs more


class Task:
    """A dataset that is known to have enough for every episode of `shape`."""

    def __init__(self, name: str, dataset: Dataset, shape: EpisodeShape, drop_small_classes: bool) -> None:
        classes = _class_rows(name, dataset, shape.class_size, "shots and queries", drop_small_classes)
        self.classes, self.names = list(classes.values()), readable_names(list(classes))
        self.name, self.dataset, self.size = name, dataset.with_format(None), sum(map(len, self.classes))
        count = len(self.classes)
        ways = shape.ways or range(max(count, 2), count + 1)
        if count < ways.start:
            raise ValueError(f"An episode needs {ways.start} classes (ways), and the task {name!r} has {count}.")
        self.ways = range(ways.start, min(ways.stop, count + 1))

    def texts(self, rows: np.ndarray) -> list[Text]:
        return _texts(self.dataset[rows])


def draw_weights(tasks: Sequence[Task], sizes: Any, patterns: Any) -> list[float]:
    """The square root of each task's size; or, given `patterns`, an equal share of the first one that it matches."""
    names = [task.name for task in tasks]
    if not patterns:
        if unknown := sizes.keys() - names:
            notify("unknown tasks", f"task_sizes has {sorted(unknown)}, but the tasks are {names}.")
        return [math.sqrt(sizes.get(task.name, task.size)) for task in tasks]
    groups = [next((pattern for pattern in patterns if fnmatchcase(name, pattern)), None) for name in names]
    if None in groups:
        raise ValueError(f"No pattern of task_weights matches the task {names[groups.index(None)]!r}. Add one, or '*'.")
    weights = [patterns[group] / groups.count(group) for group in groups]
    if min(weights) < 0 or not max(weights) > 0:
        raise ValueError("task_weights must not be negative, nor all zero.")
    return weights


def hold_out_rows(
    name: str, dataset: Dataset, kept: EpisodeShape, held: EpisodeShape, drop_small_classes: bool, seed: int
) -> tuple[Dataset, Dataset]:
    """Split every class in two, with enough on each side for its episodes."""
    purpose = "the shots and queries of training and of validation"
    generator, train, validation = np.random.default_rng(seed), [], []
    for rows in _class_rows(name, dataset, kept.class_size + held.class_size, purpose, drop_small_classes).values():
        count = min(max(held.class_size, round(_HELD_OUT_ROWS * len(rows))), len(rows) - kept.class_size)
        shuffled = generator.permutation(rows).tolist()
        train += shuffled[count:]
        validation += shuffled[:count]
    return dataset.select(train), dataset.select(validation)


def hold_out_classes(
    name: str, dataset: Dataset, kept: EpisodeShape, held: EpisodeShape, drop_small_classes: bool, seed: int
) -> tuple[Dataset, Dataset]:
    """Split the classes in two, with enough on each side for its episodes."""
    least = max(kept.class_size, held.class_size)
    classes = list(_class_rows(name, dataset, least, "shots and queries", drop_small_classes).values())
    least_kept, least_held = (shape.ways.start if shape.ways else 2 for shape in (kept, held))
    if len(classes) < least_kept + least_held:
        raise ValueError(
            f"The task {name!r} has {len(classes)} classes: too few to train on {least_kept} (ways) and validate on "
            f"{least_held} others (eval_ways). Lower those, or set hold_out=rows."
        )
    count = min(max(least_held, round(_HELD_OUT_CLASSES * len(classes))), len(classes) - least_kept)
    shuffled = [classes[index] for index in np.random.default_rng(seed).permutation(len(classes))]
    return dataset.select(np.concatenate(shuffled[count:])), dataset.select(np.concatenate(shuffled[:count]))


def read_labels(dataset: Dataset) -> list[Any]:
    """By their names, where they have any. -1 is how the Hub's datasets mark a row without a label."""
    feature, labels = dataset.features["label"], dataset.with_format(None)["label"][:]
    if not isinstance(feature, ClassLabel):
        return labels
    return [None if label in (None, -1) else feature.names[label] for label in labels]


def _class_rows(
    name: str, dataset: Dataset, least: int, purpose: str, drop_small_classes: bool
) -> dict[Any, np.ndarray]:
    """The rows of each class, of which there must be `least`."""
    classes = _rows_by_label(name, dataset)
    if small := [f"{label!r} has {len(rows)}" for label, rows in classes.items() if len(rows) < least]:
        listed = ", ".join(small[:10]) + (f", and {len(small) - 10} more have too few" if len(small) > 10 else "")
        message = f"In the task {name!r} a class needs {least} different texts for {purpose}, but {listed}."
        if not drop_small_classes:
            raise ValueError(f"{message} Lower shots or queries, or set drop_small_classes.")
        notify("small classes", f"{message} Those classes are left out.")
    return {label: np.array(rows) for label, rows in classes.items() if len(rows) >= least}


def _rows_by_label(name: str, dataset: Dataset) -> dict[Any, list[int]]:
    """Rows without a text or a label are skipped. A repeated text counts once, so it is never support and query."""
    if not isinstance(dataset, Dataset):
        raise TypeError(f"The task {name!r} must be a `datasets.Dataset`, not {type(dataset).__name__}.")
    if not {"text", "label"} <= set(dataset.column_names):
        raise ValueError(
            f"The task {name!r} needs the columns 'text' and 'label', and 'text_pair' for pairs. "
            f"It has {dataset.column_names}: use `rename_columns`."
        )
    seen: set[Text] = set()
    classes: dict[Any, list[int]] = {}
    for row, (text, label) in enumerate(zip(_texts(dataset.with_format(None)[:]), read_labels(dataset), strict=True)):
        parts = text if isinstance(text, tuple) else (text,)
        if parts[0] in (None, "") or label in (None, "") or label != label:
            continue
        if not all(isinstance(part, str) for part in parts) or isinstance(label, list | dict):
            raise ValueError(f"Row {row} of the task {name!r} must have strings for texts, and one label.")
        if text not in seen:
            seen.add(text)
            classes.setdefault(label, []).append(row)
    return classes


def _texts(columns: dict[str, list[Any]]) -> list[Text]:
    if "text_pair" not in columns:
        return columns["text"]
    return [(text, pair or "") for text, pair in zip(columns["text"], columns["text_pair"], strict=True)]
