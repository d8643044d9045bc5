"""Check examples, labels and settings at the door."""

from collections.abc import Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np

from ..core.inputs import (
    as_list,
    check_texts,
    dataset_column,
    features,
    is_dataset,
    is_frame_of_pairs,
    is_missing,
    plain,
)
from ..core.labels import LABEL_TYPES, Label, Target
from ..core.texts import Text
from ..notes import notify
from ..tables.labels import is_multi_hot, spelling_key
from ..tables.signs import meaning

_SEVERAL = list | tuple | Set | np.ndarray  # may hold the labels of one text


def check_examples(
    texts: Any, labels: Any, may_be_empty: bool = False, by_name: bool = True, pairs: bool | None = None
) -> tuple[list[Text], list[Target]]:
    """With `by_name`, a Dataset's `label_text` takes the place of the numbers beside it."""
    feature = getattr(labels, "features", None)
    if labels is None and is_dataset(texts):
        labels = dataset_column(texts, "label")
        feature = features(texts)["label"]
        if by_name and "label_text" in features(texts) and not hasattr(feature, "names"):
            labels = texts["label_text"] if all(isinstance(label, Integral) for label in labels) else labels
    texts = check_texts(texts, pairs=pairs)
    if labels is None and (texts or not may_be_empty):
        raise TypeError("labels is missing. Give one label for each text.")
    names = getattr(getattr(feature, "feature", feature), "names", None)  # of a `ClassLabel`, or a list of them
    labels = [] if labels is None else _check_targets(labels, names)
    if len(texts) != len(labels):
        raise ValueError(f"texts and labels differ in length: {len(texts)} texts and {len(labels)} labels.")
    if not texts and not may_be_empty:
        raise ValueError("There are no examples: texts and labels are empty.")
    return texts, labels


def either(labels: Any, y: Any) -> Any:
    if labels is not None and y is not None:
        raise TypeError("labels and y are two names for one argument. Give only one of them.")
    return labels if y is None else y


def split_examples(examples: Any) -> tuple[Any, Any]:
    """The arguments of `check_examples`, from one value: a Dataset, texts by label, or rows as tuples or dicts."""
    if is_dataset(examples) and not is_frame_of_pairs(examples):
        return examples, None
    if isinstance(examples, Mapping) and examples.keys() - {"text_pair"} == {"text", "label"}:
        examples = [dict(zip(examples, row, strict=True)) for row in zip(*examples.values(), strict=True)]
    if isinstance(examples, Mapping):
        groups = {label: [texts] if isinstance(texts, str) else texts for label, texts in examples.items()}
        groups = {label: as_list(texts, f"examples[{label!r}]", 2) for label, texts in groups.items()}
        if empty := [label for label, texts in groups.items() if not texts]:
            raise ValueError(f"The label {empty[0]!r} has no example. Give it one, or leave it out.")
        examples = [(text, label) for label, texts in groups.items() for text in texts]
    rows = as_list(examples, "examples", max_columns=2)
    rows = [(row, row.get("label")) if isinstance(row, Mapping) else row for row in rows]
    for index, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != 2:
            raise TypeError(f"examples[{index}] must be a (text, label) tuple, or a dict with 'text' and 'label'.")
    return [row_text(text) for text, _ in rows], [label for _, label in rows]


def row_text(item: Any) -> Any:
    """The text or pair in a dict, as pipelines take it. Anything else is left as it is."""
    if not isinstance(item, Mapping):
        return item
    if "text" not in item:
        raise ValueError(f"A dict must have the key 'text', and perhaps 'text_pair'. This one has {list(item)}.")
    return item["text"] if item.get("text_pair") is None else (item["text"], item["text_pair"])


def check_classes(classes: Any) -> tuple[list[Label], dict[Any, str]]:
    """The labels and descriptions in a list of labels, or in a dict with a description of each."""
    if classes is None:
        return [], {}
    given = classes if isinstance(classes, Mapping | Set) else as_list(classes, "classes", max_columns=1)
    labels = [_check_label(label, f"classes[{index}]") for index, label in enumerate(given)]
    descriptions = check_descriptions(classes) if isinstance(classes, Mapping) else {}
    return labels, {label: text for label, text in descriptions.items() if text}


def check_descriptions(descriptions: Any) -> dict[Any, str]:
    descriptions = {} if descriptions is None else descriptions
    if not isinstance(descriptions, Mapping) or not all(isinstance(text, str) for text in descriptions.values()):
        raise TypeError("descriptions must be a dict with a string for each label that it has.")
    return {plain(label): text for label, text in descriptions.items()}


def check_checked(checked: Any, total: int, classes: list[Label]) -> tuple[dict[int, list[Label]], list[int]]:
    """The labels of the texts that were checked, and the positions of all that were drawn, with any that lack one."""
    if checked is not None and not hasattr(checked, "items"):
        raise TypeError(f"checked must be a dict from positions to labels, not {type(checked).__name__}.")
    labels, drawn = {}, []
    for position, given in () if checked is None else checked.items():
        if not isinstance(position, Integral) or not 0 <= int(position) < total:
            raise ValueError(f"checked has {plain(position)!r}, which is no position among the {total:,} texts.")
        drawn.append(int(position))
        target = plain(given)
        if is_missing(target):
            continue
        several = target if isinstance(target, _SEVERAL) else [target]
        own = [_check_label(label, f"checked[{position}]") for label in several]
        if any(isinstance(label, str) != isinstance(classes[0], str) for label in own):
            raise TypeError(f"checked[{position}] is {target!r}, but the classes are such as {classes[0]!r}.")
        labels[int(position)] = own
    return labels, drawn


def check_groups(groups: Any, total: int) -> list[Any]:
    """Texts whose group is missing have the group `None`."""
    groups = [None if is_missing(group) else group for group in map(plain, as_list(groups, "by", max_columns=1))]
    if len(groups) != total:
        raise ValueError(f"texts and by differ in length: {total} texts and {len(groups)} groups.")
    return groups


def check_count(value: Any, name: str, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def example_weights(weights: Any, labels: list[Target], classes: list[Any]) -> list[float]:
    """Those that are given, with 0 where -1 marks a text as unlabelled. It does not if it is among the `classes`."""
    checked = [1.0] * len(labels) if weights is None else _check_weights(weights, len(labels))
    marked = labels.count(-1)
    if marked in (0, len(labels)) or -1 in classes:
        return checked
    others = {spelling_key(label) for label in (*labels, *classes) if label != -1}
    sense = meaning("-1", others, on_most=2 * marked > len(labels), has_blanks=False, partly=False)
    if sense == "either":
        notify("minus one", "-1 is read as a class. If it means no label, leave those texts out.")
    if sense != "nothing":
        return checked
    notify("no label", f"-1 is read as no label: {marked} texts.", "If it is a class, give classes=[-1].")
    return [0.0 if label == -1 else weight for label, weight in zip(labels, checked, strict=True)]


def _check_weights(weights: Any, count: int) -> list[float]:
    """A weight of 2 counts as two examples. Weights that average below 1, such as shares, are scaled up to that."""
    values = np.asarray(weights, float)
    if values.shape != (count,):
        raise ValueError(f"sample_weight must have a number for each of {count} texts, not the shape {values.shape}.")
    if not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        raise ValueError("sample_weight must be numbers from 0 up, and not all zero.")
    return (values / min(1, values[values > 0].mean())).tolist()


def _check_targets(labels: Any, names: list[str] | None) -> list[Target]:
    """With `names`, the labels are positions among those."""
    checked: list[Target] = []
    for index, given in enumerate(map(plain, _label_rows(labels, bool(names)))):
        if isinstance(given, _SEVERAL):
            own = [_check_label(label, f"a label in labels[{index}]", names) for label in given]
            if len(set(own)) < len(own) and set(own) <= {0, 1}:
                raise ValueError(
                    f"labels[{index}] is {own}. With a 0 or 1 for each class, all rows must be equally long."
                )
            checked.append(sorted(dict.fromkeys(own), key=lambda label: (type(label).__name__, label)))
        else:
            checked.append(_check_label(given, f"labels[{index}]", names))
        if type(checked[-1]) is not type(checked[0]):
            raise TypeError(f"labels[0] is {checked[0]!r} but labels[{index}] is {given!r}. Use labels of one type.")
    return checked


def _label_rows(labels: Any, are_ids: bool) -> list[Any]:
    """The label or labels of each text, also where there is a 0 or 1 for each class."""
    has_columns = len(getattr(labels, "shape", ())) == 2 and labels.shape[1] != 1
    if hasattr(labels, "tocsr") or (has_columns and np.isin(np.asarray(labels), (0, 1)).all()):
        return _marked_classes(labels)
    rows = as_list(labels, "labels", max_columns=1)
    lists = [list(map(plain, row)) for row in map(plain, rows) if isinstance(row, list | tuple | np.ndarray)]
    are_numbers = len(lists) == len(rows) and all(isinstance(it, int | float) for row in lists for it in row)
    have_both = all(row == lists[0] and len(set(row)) == len(row) for row in lists)  # the classes 0 and 1
    return _marked_classes(lists) if are_numbers and not (are_ids or have_both) and is_multi_hot(lists) else rows


def _marked_classes(marks: Any) -> list[list[Any]]:
    """For each row of a matrix, the positions of its ones or, in a DataFrame, their columns' names."""
    from scipy.sparse import csr_array

    matrix = csr_array(marks if hasattr(marks, "tocsr") else np.asarray(marks, bool), copy=True)
    matrix.eliminate_zeros()
    if (matrix.data != 1).any():
        raise ValueError("A matrix of labels must hold only 0 and 1.")
    classes = list(getattr(marks, "columns", range(matrix.shape[1])))
    return [[classes[column] for column in row] for row in matrix.tolil().rows]


def _check_label(given: Any, where: str, names: list[str] | None = None) -> Label:
    label = plain(given)
    if is_missing(label) or (isinstance(label, str) and not label.strip()) or (names and label < 0):
        raise ValueError(f"{where} is missing ({label!r}). Label that example or leave it out.")
    if type(label) not in LABEL_TYPES.values():
        raise TypeError(f"{where} is of type {type(label).__name__}. A label is a string, a number or a boolean.")
    return names[label] if names else label
