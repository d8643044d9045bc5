"""From examples and the names of classes to a calibrated task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Inputs, Text, select, tokenize
from ..modeling.heads.evidence import Evidence, Task
from ..modeling.heads.multilabel import label_shares
from ..modeling.heads.names import tokenize_classes
from ..modeling.support import Support, prepare_support
from .calibration import calibrate, calibrated, fold_numbers
from .examples import TrainingSet
from .inference import Embedder, progress_bar
from .priors import log_prior, note_unequal
from .readability import TextCheck
from .tuning import can_tune, tune_adapters


class EmbeddedExamples(NamedTuple):
    """A training set as the encoder sees it. The rows are the examples and the names, in the support set's order."""

    training_set: TrainingSet
    evidence: Evidence
    places: Tensor  # [rows]: where each stands among the examples, and after those among the names
    folds: Tensor  # [rows]: the fold of cross-validation that holds each out

    def by_text(self) -> dict[Text, Tensor]:
        texts = _row_texts(self.training_set, self.places)
        return dict(zip(texts, self.evidence.embeddings, strict=True))


def learn_task(
    model: FewShotModel,
    examples: TrainingSet,
    tune_steps: int = 0,
    progress: bool = False,
    known: dict[Text, Tensor] | None = None,
    unlabelled: Sequence[Text] | Tensor = (),
    embedder: Embedder | None = None,
) -> tuple[Task, EmbeddedExamples]:
    """Texts with `known` embeddings are not embedded again. Tuning changes the model's adapters.

    Unless the task adapts the encoder, `unlabelled` may be embeddings, and an `embedder` may be given. That embeds
    the unlabelled texts and, if it has a store, the examples.
    """
    if tune_steps and examples.multi_label:
        raise ValueError("tune_steps needs one label a text, and these examples have lists of labels.")
    check = TextCheck(model)
    inputs = check.tokenize(examples.texts, seen=known or ())
    check.report("examples")
    if examples.prior is None and not examples.multi_label:
        note_unequal(examples.classes, examples.members().sizes())
    support = _support(model, examples, inputs)
    description, embedded = _describe_and_embed(model, examples, support, progress, known or {}, unlabelled, embedder)
    # Before any tuning, since tuned adapters know the examples that are held out.
    calibration = calibrate(model, embedded.evidence, embedded.folds)
    if tune_steps and can_tune(model, targets := examples.members().matrix()):
        with progress_bar("Tuning", tune_steps, progress) as advance:
            tune_adapters(model, inputs, targets, tune_steps, advance)
        description, embedded = _describe_and_embed(model, examples, support, progress, {}, unlabelled)
    with torch.no_grad():
        head = calibrated(model.fit_head(embedded.evidence), calibration)
    if examples.prior == "examples":
        head = replace(head, random_sample=_random_sample(embedded.evidence))
    return {**description, **head.as_task()}, embedded


@torch.no_grad()
def embed_examples(model: FewShotModel, examples: TrainingSet) -> EmbeddedExamples:
    """As a bound model sees them."""
    support = _support(model, examples, tokenize(model.tokenizer, examples.texts, model.config.max_length)[0])
    return _embedded(examples, support, model.eval().embed(support.inputs, model.task or {}))


@torch.no_grad()
def _describe_and_embed(
    model: FewShotModel,
    examples: TrainingSet,
    support: Support,
    progress: bool,
    known: dict[Text, Tensor],
    unlabelled: Sequence[Text] | Tensor,
    embedder: Embedder | None = None,
) -> tuple[Task, EmbeddedExamples]:
    texts, device = _row_texts(examples, support.places), model.device
    with progress_bar("Learning", len(examples.texts) + len(unlabelled), progress) as advance:
        description = model.describe_task(support)
        if embedder and embedder.store and examples.texts:
            known = dict(zip(examples.texts, torch.from_numpy(embedder.embed(examples.texts)), strict=True))
        new = torch.tensor([row for row, text in enumerate(texts) if text not in known])
        embeddings = model.embed(select(support.inputs, new), description, advance) if len(new) else torch.empty(0)
        advance(len(texts) - len(new))
        if isinstance(unlabelled, Tensor):
            pile = unlabelled
            advance(len(pile))
        elif embedder:
            embedder.advance = advance
            pile = torch.from_numpy(embedder.embed(unlabelled))
        else:
            inputs = tokenize(model.tokenizer, unlabelled, model.config.max_length)[0]
            pile = model.embed(inputs, description, advance) if unlabelled else torch.empty(0)
    if known:
        fresh = iter(embeddings)
        embeddings = torch.stack([known[text].to(device) if text in known else next(fresh) for text in texts])
    return description, _embedded(examples, support, embeddings, pile if len(pile) else None)


def _embedded(
    examples: TrainingSet, support: Support, embeddings: Tensor, unlabelled: Tensor | None = None
) -> EmbeddedExamples:
    evidence = Evidence.of(embeddings, support.members, support.named, examples.multi_label)
    if examples.multi_label:
        evidence = replace(evidence, log_prior=label_shares(evidence).logit())
    else:
        evidence = replace(evidence, unlabelled=unlabelled, log_prior=log_prior(examples.prior, evidence.sizes))
    return EmbeddedExamples(examples, evidence, support.places, fold_numbers(support, examples.multi_label))


def _random_sample(evidence: Evidence) -> Tensor:
    """[classes, 2]: the examples in and outside each class. Unequal weights make a sample worth less (Kish, 1965)."""
    weights = evidence.members.text_weights()[evidence.is_example]
    sizes = torch.stack([evidence.sizes, weights.sum() - evidence.sizes], 1)
    return sizes * weights.sum() / weights.square().sum().clamp(min=1e-12)


def _support(model: FewShotModel, examples: TrainingSet, inputs: Inputs) -> Support:
    names = tokenize_classes(model.tokenizer, examples.names, model.config.max_length)
    return prepare_support(inputs, examples.members(), names)


def _row_texts(examples: TrainingSet, places: Tensor) -> list[Text]:
    texts = [*examples.texts, *filter(None, examples.names)]
    return [texts[place] for place in places.tolist()]
