"""Class names, the covariance and the inner layers, each against an independent calculation."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway
from sklearn.linear_model import Ridge
from torch.nn.functional import normalize
from torch.testing import assert_close
from transformers import AutoModel

from hf_fewshot import BertForProtoNet, BertForTART, ProtoNetConfig
from hf_fewshot.modeling.heads.names import readable_names
from hf_fewshot.modeling.heads.statistics import ClassEstimator, layer_emphasis

from ..tiny import QUERIES, TARGETS, TEXTS, encode, perturb


def random_task(shots, width=16):
    generator, labels = torch.Generator().manual_seed(shots), torch.arange(3).repeat_interleave(shots)
    centers, noise = (torch.randn(count, width, generator=generator).double() for count in (3, len(labels)))
    return centers[labels] + noise, torch.eye(3)[labels], centers


def covariance(support, targets, whitening):
    residuals = support - targets.double() @ (targets.double().T @ support / targets.sum(0)[:, None])
    strength = whitening / support.var(0).sum() / (len(support) + 20)
    return torch.eye(support.shape[1]) + strength * residuals.T @ residuals


def with_names(support, targets, names, **settings):
    named = torch.arange(len(support) + len(names)) >= len(support)
    estimator = ClassEstimator(ProtoNetConfig(**settings))
    return estimator(torch.cat([support, names]), torch.cat([targets, torch.eye(len(names), targets.shape[1])]), named)


@pytest.mark.parametrize("shots", [1, 3, 30])  # fewer and more examples than dimensions
def test_whitening_gives_mahalanobis_distances(encoder, shots):
    model = BertForProtoNet.from_pretrained(encoder, whitening=30, logit_scale=None)
    support, targets, queries = random_task(shots)
    differences = queries[:, None] - support.view(3, shots, -1).mean(1)
    distances = (differences @ covariance(support, targets, 30).inverse() * differences).sum(2)
    assert_close(model.classify_embedded(support, targets, queries).log_softmax(1), (-distances).log_softmax(1))


def test_whitened_tart_is_ridge_regression_with_the_residuals_as_rows_of_no_class(encoder):
    model = BertForTART.from_pretrained(encoder, whitening=30, ridge=0.5, logit_scale=None)
    (support, targets, queries), ridge = random_task(4), 0.5 * 3
    statistics = model.estimator(support, targets)
    rows = torch.cat([normalize(statistics.prototypes), ridge**0.5 * statistics.residuals])
    fitted = Ridge(ridge, fit_intercept=False).fit(rows, torch.eye(len(rows), 3).double())
    expected = (1 + ridge) * torch.tensor(fitted.predict(normalize(queries)))
    assert_close(model.classify_embedded(support, targets, queries), expected)


@pytest.mark.parametrize("shots", [1, 8, 64])
def test_good_names_are_worth_name_weight_examples_wherever_they_lie(shots):
    support, targets, centers = random_task(shots, width=256)
    means = support.view(3, shots, -1).mean(1)
    expected = (shots * means + 3 * (centers - centers.mean(0) + means.mean(0))) / (shots + 3)
    assert_close(with_names(support, targets, centers + 5, name_weight=3).prototypes, expected, atol=1e-4, rtol=0)


def test_names_count_by_the_share_of_classes_that_have_one():
    support, targets, centers = random_task(2, width=256)
    statistics = with_names(support, targets, centers[:2], name_weight=3)
    assert statistics.sizes.tolist() == pytest.approx([4, 4, 2], abs=1e-3)


def test_a_class_without_examples_lies_towards_its_name_from_the_others():
    support, targets, centers = random_task(4)
    expected = support[:8].mean(0) + 0.6 * (centers[2] - centers[:2].mean(0))
    assert_close(with_names(support[:8], targets[:8], centers + 5).prototypes[2], expected)


def test_names_that_contradict_the_examples_are_ignored():
    support, targets, centers = random_task(2, width=256)
    statistics = with_names(support, targets, centers.roll(1, 0))
    assert_close(statistics.prototypes, support.view(3, 2, -1).mean(1), atol=0.01, rtol=0)


def test_inner_layers_are_the_encoders_own_hidden_states(encoder):
    inputs = encode(TEXTS)
    states = AutoModel.from_pretrained(encoder)(**inputs, output_hidden_states=True).hidden_states
    inner, last = (normalize((layer * inputs["attention_mask"][..., None]).sum(1)) for layer in states[1:])
    expected = normalize(torch.cat([inner, last], dim=1))
    assert_close(BertForProtoNet.from_pretrained(encoder, inner_layers=[1]).encoder(inputs), expected)


def test_a_layers_emphasis_follows_its_f_statistic():
    support, targets, _ = random_task(10, width=8)
    support[:, 0] = torch.arange(30) % 10  # the same in every class
    shares = (1 - 1 / torch.tensor(f_oneway(*support.view(3, 10, 8)).statistic).abs()).clamp(min=0) + 0.1
    assert shares[0] == 0.1
    assert_close(layer_emphasis(support, targets, 1), shares / shares.max())
    assert layer_emphasis(support[::10], targets[::10], 4).tolist() == [1] * 8


def test_distillation_adds_the_drift_from_the_plain_encoder_in_training_alone(encoder):
    settings, queries = {"inner_layers": [1], "freeze_layer_norms": True}, encode(QUERIES)
    free, held = (perturb(BertForProtoNet.from_pretrained(encoder, distillation=w, **settings)) for w in (0, 3))
    episode = queries | {"labels": torch.arange(4) % 3, "support_inputs": encode(TEXTS), "support_targets": TARGETS}
    plain = BertForProtoNet.from_pretrained(encoder).encoder(queries)
    drift = 1 - torch.cosine_similarity(held.encoder(queries)[:, 16:], plain).mean()
    assert drift > 0.01
    assert_close(held(**episode).loss, free(**episode).loss)
    held.training = True  # without its modules' dropout
    assert_close(held(**episode).loss, free(**episode).loss + 3 * drift)


@pytest.mark.parametrize(
    "setting", [{"inner_layers": [0]}, {"inner_layers": [2]}, {"whitening": -1}, {"name_weight": 0}]
)
def test_a_bad_setting_is_named(encoder, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        BertForProtoNet.from_pretrained(encoder, **setting)


@pytest.mark.parametrize(
    "labels",
    [
        *([3, 10, 7], [True, False], [0.5, 1.0], ["01", "1"], ["LABEL_0", "LABEL_1"], ["A", "B", "C"], ["P1", "P2"]),
        *(["class a", "class b"], ["yes", "no"], ["True", "False"], ["I", "II", "IV"], ["+", "-"], ["0", "1", "other"]),
        *(["1 star", "2 stars", "3 stars", "4 stars"], ["tier one", "tier two"], ["NA", "None"]),
        ["A", "B", "unknown"],
    ],
    ids=str,
)
def test_numbers_and_placeholders_are_no_names(labels):
    assert readable_names(labels) == [""] * len(labels)


@given(st.text(max_size=12), st.sets(st.integers(0), min_size=2))
def test_labels_that_differ_by_a_number_alone_are_no_names(prefix, numbers):
    assert not any(readable_names([f"{prefix}{number}" for number in numbers]))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["spam", "not spam"], ["spam", "not spam"]),
        (["card_lost", "pinBlocked", "404"], ["card lost", "pin Blocked", ""]),
        (["größe", "账单", "other"], ["größe", "账单", "other"]),
    ],
)
def test_words_are_names(labels, names):
    assert readable_names(labels) == names
