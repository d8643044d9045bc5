"""Check texts and labels at the door, and turn whatever holds them into plain lists."""

import sys
from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from ..modeling.encoder.tokens import Text
from ..notes import notify
from ..tables.labels import is_multi_hot
from .labels import LABEL_TYPES, Label, Target


def check_examples(
    texts: Any, labels: Any, may_be_empty: bool = False, by_name: bool = True, pairs: bool | None = None
) -> tuple[list[Text], list[Target]]:
    """With `by_name`, a Dataset's `label_text` takes the place of the numbers beside it."""
    feature = getattr(labels, "features", None)
    if labels is None and _is_dataset(texts):
        labels = _dataset_column(texts, "label")
        feature = _features(texts)["label"]
        if by_name and "label_text" in _features(texts) and not hasattr(feature, "names"):
            labels = texts["label_text"] if all(isinstance(label, Integral) for label in labels) else labels
    texts = check_texts(texts, pairs=pairs)
    if labels is None and (texts or not may_be_empty):
        raise TypeError("labels is missing. Give one label for each text.")
    labels = _check_targets(
        () if labels is None else labels, getattr(getattr(feature, "feature", feature), "names", None)
    )
    if len(texts) != len(labels):
        raise ValueError(f"texts and labels differ in length: {len(texts)} texts and {len(labels)} labels.")
    if not texts and not may_be_empty:
        raise ValueError("There are no examples: texts and labels are empty.")
    return texts, labels


def check_texts(texts: Any, name: str = "texts", pairs: bool | None = None) -> list[Text]:
    """A frame of `text` and one more column of strings holds pairs, unless it is known that there are no `pairs`."""
    if _is_dataset(texts) and pairs is not False and _is_frame_of_pairs(texts):
        if pairs is None:
            cause = f"The columns {' and '.join(map(repr, texts.columns))} are read as pairs of texts."
            notify("pairs", cause, "For single texts, pass the column 'text' alone.")
    elif _is_dataset(texts):
        first = _dataset_column(texts, "text")
        texts = zip(first, texts["text_pair"], strict=True) if "text_pair" in _features(texts) else first
    checked: list[Text] = []
    for index, text in enumerate(_as_list(texts, name, max_columns=2)):
        where = f"{name}[{index}]"
        if not isinstance(text, tuple | list | np.ndarray):
            checked.append(_check_string(text, where))
        elif len(text) == 2:
            checked.append((_check_string(text[0], f"{where}[0]"), _check_string(text[1], f"{where}[1]")))
        else:
            raise ValueError(f"{where} has {len(text)} parts. Give a string, or a pair of two strings.")
        if isinstance(checked[-1], str) != isinstance(checked[0], str):
            raise ValueError(f"Only one of {name}[0] and {where} is a pair. Give pairs throughout, or single texts.")
    return checked


def split_examples(examples: Any) -> tuple[Any, Any]:
    """The arguments of `check_examples`, from one value: a Dataset, texts by label, or rows as tuples or dicts."""
    if _is_dataset(examples) and not _is_frame_of_pairs(examples):
        return examples, None
    if isinstance(examples, Mapping) and examples.keys() - {"text_pair"} == {"text", "label"}:
        examples = [dict(zip(examples, row, strict=True)) for row in zip(*examples.values(), strict=True)]
    if isinstance(examples, Mapping):
        groups = {label: [texts] if isinstance(texts, str) else texts for label, texts in examples.items()}
        groups = {label: _as_list(texts, f"examples[{label!r}]", 2) for label, texts in groups.items()}
        if empty := [label for label, texts in groups.items() if not texts]:
            raise ValueError(f"The label {empty[0]!r} has no example. Give it one, or leave it out.")
        examples = [(text, label) for label, texts in groups.items() for text in texts]
    rows = _as_list(examples, "examples", max_columns=2)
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
    given = (
        list(classes)
        if isinstance(classes, Mapping | Set)
        else _as_list(() if classes is None else classes, "classes", 1)
    )
    labels = [_check_label(label, f"classes[{index}]", None) for index, label in enumerate(given)]
    descriptions = check_descriptions(classes) if isinstance(classes, Mapping) else {}
    return labels, {label: text for label, text in descriptions.items() if text}


def check_descriptions(descriptions: Any) -> dict[Any, str]:
    descriptions = {} if descriptions is None else descriptions
    if not isinstance(descriptions, Mapping) or not all(isinstance(text, str) for text in descriptions.values()):
        raise TypeError("descriptions must be a dict with a string for each label that it has.")
    return {_plain(label): text for label, text in descriptions.items()}


def check_count(value: Any, name: str, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def check_weights(weights: Any, count: int) -> list[float] | None:
    """A weight of 2 counts as two examples. Weights that average below 1, such as shares, are scaled up to that."""
    if weights is None:
        return None
    values = np.asarray(weights, float)
    if values.shape != (count,):
        raise ValueError(f"sample_weight must have a number for each of {count} texts, not the shape {values.shape}.")
    if not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        raise ValueError("sample_weight must be numbers from 0 up, and not all zero.")
    return (values / min(1, values[values > 0].mean())).tolist()


def _check_targets(labels: Any, names: list[str] | None) -> list[Target]:
    """`names` are those of a Dataset's `ClassLabel` column."""
    checked: list[Target] = []
    for index, given in enumerate(_label_rows(labels, bool(names))):
        if isinstance(given := _plain(given), list | tuple | Set | np.ndarray):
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
    """Where there is a 0 or 1 for each class, a position is a class. In a DataFrame, a column's name is."""
    if not issparse(labels) and (len(getattr(labels, "shape", ())) != 2 or labels.shape[1] == 1):
        rows = _as_list(labels, "labels", max_columns=1)
        lists = [list(map(_plain, row)) for row in map(_plain, rows) if isinstance(row, list | tuple | np.ndarray)]
        numbers = len(lists) == len(rows) and all(isinstance(it, int | float) for row in lists for it in row)
        both = all(row == lists[0] and len(set(row)) == len(row) for row in lists)  # Each has the classes 0 and 1.
        if are_ids or not numbers or both or not is_multi_hot(lists):
            return rows
        labels = lists
    elif not issparse(labels) and not np.isin(np.asarray(labels), (0, 1)).all():
        return _as_list(labels, "labels", max_columns=1)
    matrix = csr_array(labels if issparse(labels) else np.asarray(labels, bool), copy=True)
    matrix.eliminate_zeros()
    if (matrix.data != 1).any():
        raise ValueError("A matrix of labels must hold only 0 and 1.")
    classes = list(getattr(labels, "columns", range(matrix.shape[1])))
    return [[classes[column] for column in row] for row in matrix.tolil().rows]


def _check_label(given: Any, where: str, names: list[str] | None) -> Label:
    label = _plain(given)
    if _is_missing(label) or (isinstance(label, str) and not label.strip()) or (names and label < 0):
        raise ValueError(f"{where} is missing ({label!r}). Label that example or leave it out.")
    if type(label) not in LABEL_TYPES.values():
        raise TypeError(f"{where} is of type {type(label).__name__}. A label is a string, a number or a boolean.")
    return names[label] if names else label


def _as_list(values: Any, name: str, max_columns: int) -> list[Any]:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be a list, not a single string. For just one, write [{values[:20]!r}].")
    if isinstance(values, Mapping):
        keys = ", ".join(repr(key) for key in list(values)[:10])
        if values and all(map(_is_dataset, values.values())):
            raise TypeError(f"{name} is a {type(values).__name__} with the splits {keys}. Choose one of them.")
        raise TypeError(f"{name} must be a list, not a mapping (its keys: {keys}).")
    if isinstance(values, Set) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise TypeError(f"{name} must be a list, array, Series or Dataset column, not {type(values).__name__}.")
    if len(getattr(values, "shape", ())) == 2:
        table = np.asarray(values)  # Iterating over a DataFrame would give the names of its columns.
        if not 1 <= table.shape[1] <= max_columns:
            raise ValueError(f"{name} has {table.shape[1]} columns. Choose the one that holds the {name}.")
        return list(table[:, 0] if table.shape[1] == 1 else table)
    return list(values)


def _check_string(value: Any, where: str) -> str:
    value = _plain(value)
    if _is_missing(value):
        raise ValueError(f"{where} is missing ({value!r}). Fill it in or leave that row out.")
    if not isinstance(value, str):
        raise TypeError(f"{where} is of type {type(value).__name__}, and must be a string.")
    return value


def _plain(value: Any) -> Any:
    """The Python value inside a scalar of NumPy, PyTorch, Arrow or polars."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return value.item()
    if hasattr(value, "to_list"):  # a list in a column of polars
        return value.to_list()
    return value.as_py() if hasattr(value, "as_py") else value


def _is_missing(value: Any) -> bool:
    pandas_missing = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is pandas_missing or (isinstance(value, float) and np.isnan(value))


def _features(value: Any) -> Mapping[str, Any]:
    """The columns of a Dataset, or of a frame of pandas or polars that has the column `text`."""
    features = getattr(value, "features", None)
    if isinstance(features, Mapping):
        return features
    columns = [name for name in getattr(value, "columns", ()) if isinstance(name, str)]
    return dict.fromkeys(columns) if "text" in columns else {}


def _is_frame_of_pairs(frame: Any) -> bool:
    columns = list(getattr(frame, "columns", ()))
    if len(columns) != 2 or columns[1] == "label" or columns == ["label", "text"]:
        return False
    return "text_pair" not in columns and all(isinstance(cell, str) for name in columns for cell in frame[name])


def _is_dataset(value: Any) -> bool:
    return bool(_features(value))


def _dataset_column(dataset: Any, name: str) -> Any:
    if name not in (columns := _features(dataset)):
        raise ValueError(f"The Dataset has no column '{name}', only {', '.join(columns)}. Pass its columns one by one.")
    return dataset[name]
