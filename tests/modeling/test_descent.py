"""Grad2Task with `step_sizes`."""

import warnings

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from hf_fewshot import BertForGrad2Task, BertForProtoNet, FewShotClassifier
from hf_fewshot.modeling.support import prepare_support

from ..tasks import task
from ..tiny import LABELS, QUERIES, SHIPPED_SETTINGS, TARGETS, TEXTS, encode, logits, perturb
from ..trainers.test_trainer import trainer

STEPS = [0.01, 0.02, 0.01, 0.003]


@pytest.fixture
def base(encoder, tmp_path):
    perturb(BertForProtoNet.from_pretrained(encoder, **SHIPPED_SETTINGS)).save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def held_out_loss(model, values, names):
    """With four examples a class or fewer, fold n has the nth of each."""
    support = prepare_support(encode(TEXTS), TARGETS, names)
    embeddings, targets = model.embed(support.inputs, {"task_embeddings": values}), support.targets
    examples, loss = targets & ~support.named[:, None], 0
    for n in range(1, 5):
        held = (examples.cumsum(0) * examples).sum(1) == n
        scores = model.classify_embedded(embeddings[~held], targets[~held], embeddings[held], support.named[~held])
        loss = loss + cross_entropy(scores, targets[held].to(scores), reduction="sum")
    return loss


@pytest.mark.parametrize("names", [None, encode(QUERIES[:3])], ids=["numbers", "names"])
def test_the_task_embedding_is_the_normalised_gradient_and_a_small_step_lowers_the_loss(base, names):
    model = BertForGrad2Task.from_pretrained(base, step_sizes=[1, 1, 1, 1]).double()
    found = model.adapt(encode(TEXTS), TARGETS, names)["task_embeddings"].double()
    zero = torch.zeros_like(found, requires_grad=True)
    (minus_gradient,) = torch.autograd.grad(before := held_out_loss(model, zero, names), zero)
    expected = torch.cat([-part / part.square().mean().sqrt() for part in minus_gradient.split(16, 1)], 1)
    assert_close(found, expected, atol=1e-4, rtol=0)
    assert held_out_loss(model, 1e-3 * found, names) < before < held_out_loss(model, -1e-3 * found, names)


def test_it_is_the_first_stage_where_nothing_can_be_held_out_and_otherwise_not(base):
    first, second = BertForProtoNet.from_pretrained(base), BertForGrad2Task.from_pretrained(base, step_sizes=STEPS)
    one_each = TEXTS[2:8:2] + TEXTS[8:], TARGETS[[2, 4, 6, 8]]
    assert_close(logits(second, *one_each), logits(first, *one_each))
    assert (logits(second) - logits(first)).abs().max() > 1e-2
    assert_close(logits(second, TEXTS[::-1], TARGETS.flip(0, 1)).flip(1), logits(second), atol=1e-3, rtol=0)


def test_a_classifier_gives_the_same_scores_after_saving_and_on_onnx(base, tmp_path):
    model = perturb(BertForGrad2Task.from_pretrained(base, step_sizes=STEPS))
    with torch.inference_mode():
        expected = (classifier := FewShotClassifier(model).fit(TEXTS, LABELS)).predict_proba(QUERIES)
    classifier.save_pretrained(tmp_path / "saved")
    for backend in ("torch", "onnx"):
        loaded = FewShotClassifier.from_pretrained(tmp_path / "saved", backend=backend)
        assert_allclose(loaded.predict_proba(QUERIES), expected, atol=1e-4)


def test_a_classifier_is_calibrated_on_the_encoder_that_has_not_seen_its_examples(base):
    texts = sorted(set(task(2, size=20)["text"]))
    labels = np.random.default_rng(0).integers(2, size=len(texts))
    models = BertForProtoNet.from_pretrained(base), BertForGrad2Task.from_pretrained(base, step_sizes=[0, 0.5, 0, 0.1])
    plain, stepped = (FewShotClassifier(model).fit(texts, labels).fitted_.task["sharpness"] for model in models)
    assert 0.75 * plain < stepped < plain < 0.6  # The labels mean nothing, although the step has learned them.


def test_meta_training_learns_the_rates_alone(base, tmp_path):
    model = BertForGrad2Task.from_pretrained(base, step_sizes=STEPS)
    before = {name: value.clone() for name, value in model.named_parameters()}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*never been trained")
        trainer(model, tmp_path, shots=3).train()
    moved = {name.split(".")[-1] for name, value in model.named_parameters() if not torch.equal(value, before[name])}
    assert moved == {"rates", "common"}


def test_training_on_fresh_adapters_says_that_only_the_conditioning_trains(encoder, tmp_path):
    with pytest.warns(UserWarning, match="only Grad2Task's conditioning.*First train a BertForProtoNet"):
        trainer(BertForGrad2Task.from_pretrained(encoder), tmp_path, max_steps=1).train()


@pytest.mark.parametrize("sizes", [[0.1], [0, -1, 0, 0]])
def test_step_sizes_are_checked(encoder, sizes):
    with pytest.raises(Exception, match="step_sizes must be four numbers"):
        BertForGrad2Task.from_pretrained(encoder, step_sizes=sizes)
