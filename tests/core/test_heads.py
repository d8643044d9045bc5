"""The closed forms, on points whose true classes and probabilities are known."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from hf_fewshot.core.arrays import as_numpy, sigmoid, softmax, to_probabilities
from hf_fewshot.core.heads.calibration import HeldOut, calibrated_head, hold_out
from hf_fewshot.core.heads.evidence import Evidence, Head
from hf_fewshot.core.heads.methods import Method
from hf_fewshot.core.heads.protonet import fit_protonet, protonet_scores
from hf_fewshot.core.heads.statistics import HeadSettings
from hf_fewshot.core.heads.tart import fit_tart, tart_scores

SETTINGS = HeadSettings(3, 25, True, np.array(14.0), layer_width=32, rule=np.full((4, 3), 0.05))
METHODS = {
    "protonet": Method(SETTINGS, partial(fit_protonet, settings=SETTINGS), protonet_scores),
    "tart": Method(SETTINGS, lambda it: fit_tart(it, SETTINGS, 10 + 0 * it.spread), tart_scores),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
SHARES, EQUAL = np.array([0.7, 0.15, 0.1, 0.05]), np.full(4, 0.25)
# As in real embeddings, all points share one long component, and a few directions have most of the noise.
MEANS = 5 + 0.25 * np.random.default_rng(0).normal(size=(4, 64))
NOISE = np.r_[np.full(4, 4.0), np.ones(60)]


def draw(count, shares, seed):
    generator = np.random.default_rng(seed)
    labels = generator.permutation(np.repeat(range(4), (count * shares).round().astype(int)))
    return MEANS[labels] + NOISE * generator.normal(size=(len(labels), 64)), labels


def best_labels(points, shares):
    return (np.log(shares) - (((points[:, None] - MEANS) / NOISE) ** 2).sum(2) / 2).argmax(1)


def fit(method, evidence, prior=None):
    folds = np.arange(len(evidence.is_example)) % 10
    return calibrated_head(method, evidence, hold_out(method, evidence, folds), prior)


def evidence_of(points, labels, pile=None):
    return replace(Evidence.of(points, np.eye(4)[labels]), unlabelled=pile)


def test_they_need_no_torch():
    code = "import sys, hf_fewshot.core.heads.calibration, hf_fewshot.core.heads.tart; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@each_method
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("count", [0, 40, 200])  # names alone; fewer and more examples than dimensions
def test_numpy_and_torch_give_the_same_head(method, several, count):
    (points, labels), pile = draw(count, SHARES, 1), draw(100, SHARES, 2)[0]
    rows, targets = np.r_[points, MEANS - 1], np.eye(4)[np.r_[labels, range(4)]]
    tasks = []
    for convert in (np.asarray, torch.from_numpy):
        evidence = Evidence.of(convert(rows), targets, np.arange(len(rows)) >= len(points), several and count > 0)
        tasks.append(method.fit_head(replace(evidence, unlabelled=convert(pile))).as_task())
    assert tasks[0].keys() == tasks[1].keys()
    for name, value in tasks[1].items():
        assert isinstance(value, torch.Tensor)
        assert_allclose(as_numpy(value), tasks[0][name], rtol=1e-6, atol=1e-8, err_msg=name)


@each_method
def test_gradients_through_the_head_and_the_pile_are_right(method):
    method = method._replace(settings=SETTINGS._replace(layer_width=None))  # The layers' weights count as constants.
    points, labels = draw(8, EQUAL, 1)

    def logits(points, pile):
        return method.logits(pile, method.fit_head(evidence_of(points, labels, pile)))

    inputs = [torch.tensor(own[:, :6], requires_grad=True) for own in (points, draw(4, EQUAL, 2)[0])]
    assert torch.autograd.gradcheck(logits, inputs, fast_mode=True)


@each_method
def test_more_random_labels_come_ever_closer_to_the_best_possible_labels(method):
    pile, truth = draw(2000, SHARES, 0)
    heads = [fit(method, evidence_of(*draw(count, SHARES, 1), pile[:512])) for count in (40, 200, 2000)]
    probabilities = [softmax(method.logits(pile, head)) for head in heads]
    few, some, many = (np.mean(own.argmax(1) == truth) for own in probabilities)
    assert few < some < many
    assert many > np.mean(best_labels(pile, SHARES) == truth) - 0.02
    assert probabilities[2].max(1).mean() == pytest.approx(many, abs=0.06)


@each_method
def test_moving_all_points_alike_changes_no_logit(method):
    (points, labels), queries = draw(40, SHARES, 1), draw(20, SHARES, 2)[0]
    near, far = (
        method.logits(queries + shift, method.fit_head(evidence_of(points + shift, labels))) for shift in (-5, 0)
    )
    assert_allclose(near, far, atol=1e-6)


@each_method
def test_the_examples_shares_count_only_if_the_pile_has_them_too(method):
    examples = draw(400, SHARES, 1)

    def tilt(pile, prior=None):
        log_prior = fit(method, evidence_of(*examples, pile), prior).log_prior
        return 0 if log_prior is None else log_prior[0] - log_prior[3]

    full = 0.7 * np.log(280.5 / 20.5)
    assert tilt(None) == tilt(draw(500, EQUAL, 2)[0], "examples") == pytest.approx(full)
    assert tilt(draw(500, SHARES, 2)[0]) == pytest.approx(full)
    assert tilt(draw(500, EQUAL, 2)[0]) < 0.2 * full
    assert tilt(draw(500, SHARES[::-1], 2)[0]) == tilt(None, "equal") == 0


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_calibration_finds_the_probabilities_that_the_labels_were_drawn_from(multi_label, factor):
    generator = np.random.default_rng(0)
    logits = 2 * generator.normal(size=(256, 4))
    expected = sigmoid(logits - 1) if multi_label else softmax(logits)
    true = generator.random(expected.shape) < expected if multi_label else generator.multinomial(1, expected) == 1
    points = factor / (4 if multi_label else 1) * logits  # That head's logits are small before calibration.
    identity = SimpleNamespace(fit_head=lambda evidence: Head({"weights": np.eye(4), "biases": np.zeros(4)}))
    held_out = HeldOut(points, true, np.ones(256), np.empty(0))
    head = calibrated_head(identity, Evidence.of(points, true, multi_label=multi_label), held_out, "equal")
    found = head.class_logits(points @ head.parameters["weights"].T + head.parameters["biases"])
    assert abs(to_probabilities(found, multi_label) - expected).mean() < 0.04


def test_each_of_several_labels_has_its_true_probability():
    generator = np.random.default_rng(0)
    points = generator.normal(size=(6000, 64))
    chances = sigmoid(2 * points[:, :4] - 2)
    targets, method = generator.random(chances.shape) < chances, METHODS["tart"]
    head = fit(method, Evidence.of(points[:3000], targets[:3000], multi_label=True))
    found = sigmoid(method.logits(points[3000:], head))
    assert found.mean() == pytest.approx(chances.mean(), abs=0.02)
    assert head.threshold < 0.5


@each_method
def test_names_that_do_not_describe_the_pile_give_less_confidence(method):
    generator = np.random.default_rng(0)
    topics, others = generator.normal(size=(2, 4, 64))
    pile = topics[np.arange(400) % 4] + generator.normal(size=(400, 64))

    def sharpness(names):
        return fit(method, replace(Evidence.of(names, np.eye(4), np.ones(4, bool)), unlabelled=pile)).sharpness

    assert sharpness(others) < sharpness(topics) / 3
