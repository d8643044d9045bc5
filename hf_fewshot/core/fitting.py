"""From examples and the names of classes to a calibrated head."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .embedding import Embedder
from .encoder import ModelEncoder
from .examples import TrainingSet
from .heads.calibration import HeldOut, calibrated_head, hold_out
from .heads.evidence import Evidence, Task
from .heads.folds import fold_numbers
from .progress import progress_bar
from .support import Support
from .texts import Text

Unlabelled = Sequence[Text] | np.ndarray  # texts or, unless the task adapts the encoder, their embeddings

_STEP_GAIN = 1.25  # how much further apart Grad2Task's step puts the logits of new texts, on the dev suite


class EmbeddedExamples(NamedTuple):
    """A training set as the encoder sees it. The rows are the examples and the names, in the support set's order."""

    training_set: TrainingSet
    support: Support
    evidence: Evidence
    folds: np.ndarray  # [rows]: the fold of cross-validation that holds each out
    held_out: HeldOut | None = None  # what a fit found with those folds

    @classmethod
    def of(
        cls, examples: TrainingSet, support: Support, embedder: Embedder, unlabelled: Unlabelled = ()
    ) -> "EmbeddedExamples":
        embeddings = embedder.embed_tokens(support.tokens, len(support.places) + len(unlabelled))
        pile = unlabelled if isinstance(unlabelled, np.ndarray) else embedder.embed(unlabelled)
        evidence = Evidence.of(embeddings, support.members, support.is_name, examples.multi_label)
        evidence = replace(evidence, unlabelled=pile if len(pile) else None)
        numbers = fold_numbers(evidence, support.tokens["input_ids"] * support.tokens["attention_mask"])
        return cls(examples, support, evidence, numbers)

    @property
    def places(self) -> np.ndarray:
        return self.support.places

    @property
    def texts(self) -> list[Text]:
        """Of the rows that are examples."""
        return [self.training_set.texts[place] for place in self.places[self.evidence.is_example]]

    def calibration(self, encoder: ModelEncoder) -> HeldOut:
        """What the heads of the `encoder`, which embedded these, make of the examples that they have not seen."""
        if self.held_out:
            return self.held_out
        if earlier := encoder.before_step():
            evidence = replace(self.evidence, embeddings=earlier.embed(self.support.tokens), unlabelled=None)
            held_out = self._replace(evidence=evidence).calibration(earlier)
            return held_out._replace(logits=_STEP_GAIN * held_out.logits)
        held_out = hold_out(encoder.learner, self.evidence, self.folds)
        return held_out._replace(are_new=not (encoder.config.tuned or encoder.trains_on_examples))


def support_set(examples: TrainingSet, embedder: Embedder) -> Support:
    return Support.of(embedder.tokenize(examples.texts), examples.members(), examples.names, embedder.encoder.tokenizer)


def learn_task(
    encoder: ModelEncoder,
    embedder: Embedder,
    examples: TrainingSet,
    unlabelled: Unlabelled = (),
    tune_steps: int = 0,
    progress: bool = False,
) -> tuple[ModelEncoder, Embedder, Task, EmbeddedExamples]:
    """The encoder as the task has it, the embedder that was used last, the task, and what it was fitted to."""
    if tune_steps and examples.multi_label:
        raise ValueError("tune_steps needs one label a text, and these examples have lists of labels.")
    support = support_set(examples, embedder)
    embedder.report("examples")
    pile = () if examples.multi_label else unlabelled
    total = len(examples.texts) + (0 if isinstance(pile, np.ndarray) else len(pile))

    def embedded_by(encoder: ModelEncoder, embedder: Embedder) -> tuple[ModelEncoder, Embedder, EmbeddedExamples]:
        with progress_bar("Learning", total, progress) as advance:
            encoder = encoder.adapted_to(support)
            embedder = embedder.on(encoder) if encoder.adapts else embedder
            embedder.advance = advance
            return encoder, embedder, EmbeddedExamples.of(examples, support, embedder, pile)

    adapted, embedder, embedded = embedded_by(encoder, embedder)
    held_out = embedded.calibration(adapted)  # Before any tuning, since tuned adapters know all the examples.
    embedded = embedded._replace(held_out=held_out)
    tuned = encoder.tuned_on(support, tune_steps, progress) if tune_steps else encoder
    if tuned is not encoder:
        adapted, embedder, embedded = embedded_by(tuned, embedder.on(tuned))
    head = calibrated_head(adapted.learner, embedded.evidence, held_out, examples.prior)
    return adapted, embedder, {name: np.asarray(value) for name, value in head.as_task().items()}, embedded
