"""A fitted classifier: an encoder, a head of arrays, and the examples that it was fitted to."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import to_probabilities
from .embedding import Embedder
from .encoder import Encoder, ModelEncoder
from .examples import Examples, TrainingSet, write_examples
from .fitting import EmbeddedExamples, Unlabelled, learn_task, support_set
from .heads.calibration import Learner, logistic_scaling
from .heads.crossfitting import cross_fit
from .heads.evidence import Evidence, Head, Task
from .heads.fitted import FittedHead
from .heads.folds import Fold
from .settings import TaskSettings
from .shares import Coding
from .texts import UNLABELLED_SAMPLE, Text, spelling, steady_sample

_PART_SIZE = 256  # held-out examples whose probabilities are held at a time


@dataclass
class Classifier:
    encoder: ModelEncoder
    task: Task  # the head's arrays, as a checkpoint has them
    settings: TaskSettings
    examples: Examples | None = None
    descriptions: dict[Any, str] = field(default_factory=dict)
    weights: list[float] | None = None  # of the examples
    origin: str = ""  # the checkpoint that has this very task, if one has

    # What would take time to make again.
    embedded: EmbeddedExamples | None = None
    recent: dict[bytes, np.ndarray] = field(default_factory=dict)  # what the fit's `Embedder` had
    backends: dict[str, Encoder] = field(default_factory=dict)  # that stand in for the encoder, by their names

    @classmethod
    def fit(
        cls,
        encoder: ModelEncoder,
        embedder: Embedder,
        examples: TrainingSet,
        unlabelled: Unlabelled = (),
        tune_steps: int = 0,
        progress: bool = False,
    ) -> "Classifier":
        """The `embedder` runs that encoder, and need not embed again what it knows."""
        encoder, embedder, task, embedded = learn_task(encoder, embedder, examples, unlabelled, tune_steps, progress)
        prior = list(examples.prior.values()) if isinstance(examples.prior, dict) else examples.prior
        settings = TaskSettings.of(
            examples.classes,
            text_pairs=examples.pairs,
            label_names=bool(examples.label_names),
            class_prior=prior,
            clean_mail=embedder.clean_mail,
        )
        described = {
            label: examples.descriptions[label] for label in examples.classes if label in examples.descriptions
        }
        pairs = list(zip(examples.texts, examples.labels, strict=True))
        return cls(
            encoder, task, settings, pairs, described, examples.weights, embedded=embedded, recent=embedder.recent
        )

    @property
    def learner(self) -> Learner:
        return self.encoder.learner

    @cached_property
    def head(self) -> FittedHead:
        head = Head.from_task({name: value.astype(float) for name, value in self.task.items()})
        return FittedHead.of(np.sort(self.settings.classes), head, self.learner, self.settings.columns)

    def training_set(self, purpose: str) -> TrainingSet:
        if self.examples is None:
            raise ValueError(
                f"{purpose} needs the examples, and this classifier was saved without them. "
                "Save it with include_examples=True, or --include-examples."
            )
        texts, labels = [text for text, _ in self.examples], [label for _, label in self.examples]
        classes, prior = self.settings.classes.tolist(), self.settings.class_prior
        shares = dict(zip(sorted(classes), prior, strict=True)) if isinstance(prior, list) else prior
        weights = self.weights or []
        return TrainingSet(texts, labels, classes, self.settings.label_names, self.descriptions, weights, shares)

    def embedded_examples(self, purpose: str) -> EmbeddedExamples:
        """Those of the fit or, after loading or fine-tuning, of the first call."""
        if self.embedded is None:
            examples, embedder = self.training_set(purpose), self._embedder()
            self.embedded = EmbeddedExamples.of(examples, support_set(examples, embedder), embedder)
        return self.embedded

    def retrained(self, rest: Evidence) -> tuple[Learner, Evidence]:
        """The learner and the embeddings of a fit to the `rest` of the examples. Few encoders change with those."""
        if not (self.encoder.trains_on_examples and rest.is_example.any()):
            return self.learner, rest
        support = self.embedded_examples("Cross-validation").support
        encoder = self.encoder.adapted_to(support.select(np.flatnonzero(rest.is_example | rest.is_name)))
        return encoder.learner, replace(rest, embeddings=encoder.embed(support.tokens))

    def cross_validate(self, folds: Iterable[Fold]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The probabilities and targets [rows, classes] of what the `folds` hold out, a few rows at a time.

        Each fold's head gets this classifier's calibration, so that a confidence means the same in both.
        """
        embedded, calibrated = self.embedded_examples("Cross-validation"), self.head.arrays
        if calibrated.multi_label:  # Its calibration was multiplied into its weights.
            slope, offsets = logistic_scaling(embedded.calibration(self.encoder), embedded.evidence)
            calibrated = replace(calibrated, sharpness=slope, log_prior=offsets)
        for held, rest in folds:
            learner, known = self.retrained(rest)
            head = learner.fit_head(known)
            for rows in np.split(held, range(_PART_SIZE, len(held), _PART_SIZE)):
                logits = calibrated.class_logits(learner.logits(known.embeddings[rows], head))
                yield to_probabilities(logits, calibrated.multi_label), known.members.select(rows).matrix()

    def coding(
        self, texts: Iterable[Text], probabilities: np.ndarray, labels: Mapping[int, Any], drawn: Collection[int]
    ) -> Coding:
        """What a pile's figures come from: the head's `probabilities`, a person's `labels`, and the rows `drawn`.

        A row whose text is an example's has that label, unless it has another. It is scored by a fit without it.
        """
        examples = {spelling(text): label for text, label in self.examples or ()}
        taught = {row: key for row, key in enumerate(map(spelling, texts)) if key in examples}
        if self.encoder.config.tuned and taught.keys() & drawn:
            raise ValueError(
                "The adapters were tuned on some of the random rows, so these cannot test them. "
                "Fit without tuning, or without those rows."
            )
        if taught and drawn:
            held_out, probabilities = self._cross_fitted(set(taught.values()), texts), probabilities.copy()
            probabilities[list(taught)] = [held_out[key] for key in taught.values()]
        labels = {row: examples[key] for row, key in taught.items()} | dict(labels)
        threshold = self.head.threshold if self.head.multi_label else None
        return Coding.of(self.head.classes.tolist(), probabilities, labels, drawn, threshold)

    def _cross_fitted(self, wanted: set[str], pile: Iterable[Text]) -> dict[str, np.ndarray]:
        embedded = self.embedded_examples("An estimate")
        if self._lacks_its_pile(embedded.evidence):  # The folds' heads must be like this one, so this pile stands in.
            sample = self._embedder().embed(steady_sample(pile, UNLABELLED_SAMPLE))
            embedded = embedded._replace(evidence=replace(embedded.evidence, unlabelled=sample), held_out=None)
        examples, calibration = embedded.training_set, embedded.calibration(self.encoder)
        keys = [spelling(examples.texts[place]) if place < len(examples.texts) else "" for place in embedded.places]
        return cross_fit(self.learner, embedded.evidence, calibration, keys, wanted, examples.prior, self.retrained)

    def _embedder(self) -> Embedder:
        return Embedder(self.encoder, clean_mail=self.settings.clean_mail)

    def _lacks_its_pile(self, evidence: Evidence) -> bool:
        """Whether unlabelled texts moved the head's classes, and are gone. They are never saved."""
        centers = self.head.arrays.centers
        if evidence.unlabelled is not None or evidence.multi_label or centers is None:
            return False
        unmoved = np.asarray(self.learner.fit_head(evidence).centers)
        return not np.allclose(unmoved, centers[self.settings.columns], atol=1e-4)

    def write(
        self, folder: Path, name: str, include_examples: bool, include_encoder: bool, metadata: Mapping[str, Any]
    ) -> None:
        """Fill an empty `folder`. Its card calls it `name`, and has `metadata` beside the model's own."""
        lines = None
        if include_examples and self.examples is not None:
            write_examples(folder, self.examples, self.descriptions, self.weights)
            lines = len(self.examples) + len(self.descriptions)
        settings = replace(self.settings, example_lines=lines)
        self.encoder.write(folder, name, self.task, settings, include_encoder, metadata)

    def __getstate__(self) -> dict[str, Any]:
        """The tokens and the embeddings of unlabelled texts must not be saved."""
        embedded = self.embedded and self.embedded._replace(evidence=replace(self.embedded.evidence, unlabelled=None))
        return vars(self) | {"embedded": embedded, "recent": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Classifier":
        """A copy in memory keeps them."""
        return Classifier(*(deepcopy(getattr(self, part.name), memo) for part in fields(self)))
