"""From examples and the names of classes to a calibrated task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ..modeling import FewShotModel
from ..modeling.base import Task
from ..modeling.encoder.tokens import Inputs, Text, tokenize
from ..modeling.heads.names import tokenize_classes
from ..modeling.support import Support, prepare_support
from .calibration import calibrate, calibrated_head
from .folds import Study
from .inference import note_cut
from .labels import Label, Target, describe_classes, encode_labels, find_classes
from .progress import progress_bar
from .tuning import tune_adapters


@dataclass
class Lesson:
    """All that a task is learned from, checked. `classes` need have no examples."""

    texts: list[Text]
    labels: list[Target]
    classes: list[Label]
    label_names: bool
    descriptions: Mapping[Any, str]

    def __post_init__(self) -> None:
        self.classes = find_classes(self.labels, self.classes)
        self.names = describe_classes(self.classes, self.label_names, self.descriptions)
        if not (taught := self.targets.any(0)).all():
            _check_named(self.classes, self.names, taught.tolist())

    @cached_property
    def targets(self) -> Tensor:
        return encode_labels(self.labels, self.classes)

    @property
    def multi_label(self) -> bool:
        return bool(self.labels) and isinstance(self.labels[0], list)

    @property
    def pairs(self) -> bool | None:
        return not isinstance(self.texts[0], str) if self.texts else None


def learn_task(model: FewShotModel, lesson: Lesson, tune_steps: int = 0, progress: bool = False) -> Task:
    """Tuning changes the model."""
    inputs, cut = _tokenize(model, lesson.texts)
    note_cut(model, cut, len(lesson.texts), "examples", stacklevel=5)
    if tune_steps and lesson.multi_label:
        raise ValueError("tune_steps needs one label a text, and these examples have lists of labels.")
    support, tuned_before = _support(model, lesson, inputs), model.config.tuned or model.trains_on_examples
    description, study = _study(model, lesson, support, progress)
    calibration = calibrate(study, tuned_before)  # Tuned adapters would know the examples that are left out.
    if tune_steps:
        with progress_bar("Tuning", tune_steps, progress) as advance:
            tune_adapters(model, inputs, lesson.targets, tune_steps, advance)
        description, study = _study(model, lesson, support, progress)
    return {**description, **calibrated_head(study, calibration)}


@torch.no_grad()
def _study(model: FewShotModel, lesson: Lesson, support: Support, progress: bool) -> tuple[Task, Study]:
    with progress_bar("Learning", len(lesson.texts), progress) as advance:
        description = model._describe(support)
        with model.encoder.register_forward_hook(lambda _encoder, _inputs, embeddings: advance(len(embeddings))):
            return description, Study(model, support, model.embed(support.inputs, description), lesson.multi_label)


@torch.no_grad()
def study_again(model: FewShotModel, lesson: Lesson) -> Study:
    """The lesson as a bound model sees it."""
    support = _support(model, lesson, _tokenize(model, lesson.texts)[0])
    return Study(model, support, model.eval().embed(support.inputs, model.task or {}), lesson.multi_label)


def _tokenize(model: FewShotModel, texts: Sequence[Text]) -> tuple[Inputs, int]:
    inputs, cut = tokenize(model.tokenizer, texts or [""], model.config.max_length)
    return {key: value[: len(texts)] for key, value in inputs.items()}, cut


def _support(model: FewShotModel, lesson: Lesson, inputs: Inputs) -> Support:
    names = tokenize_classes(model.tokenizer, lesson.names, model.config.max_length)
    return prepare_support(inputs, lesson.targets, names)


def _check_named(classes: Sequence[Label], names: Sequence[str], taught: Sequence[bool]) -> None:
    for label, name, has_examples in zip(classes, names, taught, strict=True):
        if not has_examples and not name:
            raise ValueError(f"The class {label!r} has no example, and no name that is read. Describe it, or give one.")
    if any(taught) and not any(name for name, has_examples in zip(names, taught, strict=True) if has_examples):
        raise ValueError(
            f"The class {classes[taught.index(False)]!r} has no example, so it is placed by how its name differs from "
            "the others'. Give those a name or a description too."
        )
