"""The examples that a classifier learns from, and the file in which it keeps them when it is asked to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress, repeat
from pathlib import Path
from typing import Any

import numpy as np

from ..hub.checkpoint import CheckpointError
from ..hub.filenames import EXAMPLES_FILE
from .heads.membership import Membership
from .heads.priors import check_prior
from .labels import Label, Target, as_labels, describe_classes, encode_labels, find_classes
from .texts import Text

Examples = list[tuple[Text, Target]]


@dataclass
class TrainingSet:
    """All that a task is learned from, checked. `classes` need have no examples."""

    texts: list[Text]
    labels: list[Target]
    classes: list[Label]
    label_names: bool
    descriptions: Mapping[Any, str]
    weights: list[float] = field(default_factory=list)  # for how many examples each counts, by default for one
    prior: Any = None  # as `class_prior`

    def __post_init__(self) -> None:
        """Examples of no weight are left out. If any has a list of labels, all get one."""
        weights = self.weights or [1.0] * len(self.texts)
        if any(isinstance(target, list) for target in self.labels):
            self.labels = list(map(as_labels, self.labels))
        self.texts, self.labels = list(compress(self.texts, weights)), list(compress(self.labels, weights))
        self.weights = [weight for weight in weights if weight]
        self.classes = find_classes(self.labels, self.classes)
        self.names = describe_classes(self.classes, self.label_names, self.descriptions)
        self.prior = check_prior(self.prior, self.classes, self.multi_label)
        self._check_classes_without_examples()

    def members(self) -> Membership:
        return replace(encode_labels(self.labels, self.classes), weights=np.array(self.weights))

    @property
    def multi_label(self) -> bool:
        return bool(self.labels) and isinstance(self.labels[0], list)

    @property
    def pairs(self) -> bool | None:
        return not isinstance(self.texts[0], str) if self.texts else None

    def _check_classes_without_examples(self) -> None:
        lacking = np.flatnonzero(self.members().sizes() == 0).tolist()
        if unnamed := [self.classes[index] for index in lacking if not self.names[index]]:
            raise ValueError(
                f"The class {unnamed[0]!r} has no example, and no name that is read. Describe it, or give one."
            )
        if lacking and self.texts and sum(map(bool, self.names)) == len(lacking):
            raise ValueError(
                f"The class {self.classes[lacking[0]]!r} has no example, so it is placed by how its name differs from "
                "the others'. Give those a name or a description too."
            )


def write_examples(
    folder: Path, examples: Examples, descriptions: Mapping[Any, str], weights: list[float] | None
) -> None:
    with (folder / EXAMPLES_FILE).open("w", encoding="utf-8") as file:
        for (text, label), weight in zip(examples, weights or repeat(1), strict=False):
            row: dict[str, Any] = {"text": text} if isinstance(text, str) else {"text": text[0], "text_pair": text[1]}
            row["label"] = label
            print(json.dumps(row if weight == 1 else row | {"weight": weight}), file=file)
        for label, description in descriptions.items():
            print(json.dumps({"label": label, "description": description}), file=file)


def read_examples(folder: Path, lines: int | None) -> tuple[Examples | None, dict[Any, str], list[float]]:
    """The examples, the descriptions and the weights. `lines` is how many were written, if that is known."""
    path = folder / EXAMPLES_FILE
    if not path.exists():
        return None, {}, []
    examples, descriptions, weights = Examples(), {}, []
    try:
        for row in map(json.loads, path.read_bytes().splitlines()):
            if "description" in row:
                descriptions[row["label"]] = row["description"]
            else:
                examples.append(((row["text"], row["text_pair"]) if "text_pair" in row else row["text"], row["label"]))
                weights.append(float(row.get("weight", 1)))
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, repr(error)) from error
    found = len(examples) + len(descriptions)
    if found < (lines or 0):
        raise _damaged(path, f"it has {found} of its {lines} lines")
    return examples, descriptions, weights


def _damaged(path: object, cause: str) -> CheckpointError:
    return CheckpointError(f"{path} is damaged ({cause}). The classifier also loads without it.")
