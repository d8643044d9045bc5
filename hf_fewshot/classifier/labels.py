"""Labels in the user's own type, kept in a config that holds only strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..modeling.config import FewShotConfig

Label = str | int | float | bool
LABEL_TYPES: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool}


def encode_labels(labels: Sequence[Label]) -> tuple[list[Label], Tensor]:
    """The sorted classes, and the [texts, classes] targets."""
    classes = sorted(set(labels))
    if len(classes) < 2:
        raise ValueError(f"All the examples are of one class, {classes[0]!r}. Give examples of at least two classes.")
    columns = {label: column for column, label in enumerate(classes)}
    return classes, torch.eye(len(classes), dtype=torch.bool)[[columns[label] for label in labels]]


def store_classes(config: FewShotConfig, classes: Sequence[Label]) -> None:
    names = [str(label) for label in classes]
    config.update(
        {
            "id2label": dict(enumerate(names)),
            "label2id": {name: index for index, name in enumerate(names)},
            "label_type": type(classes[0]).__name__,
        }
    )


def stored_classes(config: FewShotConfig) -> np.ndarray:
    parse: Any = "True".__eq__ if config.label_type == "bool" else LABEL_TYPES[config.label_type]
    classes = [parse(name) for _, name in sorted((config.id2label or {}).items())]
    # NumPy's own types would turn strings into `np.str_`, and round or refuse huge integers.
    keep = config.label_type == "str" or (config.label_type == "int" and max(map(abs, classes)) >= 2**63)
    return np.array(classes, dtype=object if keep else None)
