import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from hf_fewshot import BertForGrad2Task, BertForProtoNet
from hf_fewshot.modeling.encoder.tokens import select
from hf_fewshot.modeling.grad2task.features import draw_rounds, gradient_features
from hf_fewshot.modeling.grad2task.sampling import sample_examples, split_examples
from hf_fewshot.modeling.support import prepare_support

from ..tiny import MODEL_TYPES, QUERIES, TARGETS, TEXTS, encode, logits, perturb, save_encoder

SUPPORT = prepare_support(encode(TEXTS), TARGETS)
PLAIN = {"logit_scale": None, "balance_classes": False, "freeze_base": False}


def naive_gradients(model, split):
    """[probes, adapters, weights], by one backward pass for each example, alone and unpadded."""

    def embed(row):
        return model.encoder(select(SUPPORT.inputs, row[None]))[0]

    weights = [
        projection["default"].weight
        for adapter in model.encoder.adapters
        for projection in (adapter.bottleneck_down, adapter.bottleneck_up)
    ]
    prototypes = torch.stack([sum(map(embed, rows)) / len(rows) for rows in split.members]).detach()
    result = []
    for probe, label in zip(split.probes, split.labels, strict=True):
        model.zero_grad()
        (-(embed(probe) - prototypes).square().sum(1)).log_softmax(0)[label].backward()
        result.append(torch.cat([weight.grad.flatten() for weight in weights]).view(len(weights) // 2, -1))
    return torch.stack(result)


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_fisher_features_equal_a_naive_loop(model_type, tmp_path):
    model = perturb(BertForGrad2Task.from_pretrained(save_encoder(tmp_path, model_type), **PLAIN)).double()
    rounds = draw_rounds(model, SUPPORT)
    expected = sum(naive_gradients(model, split).square().sum(0) for split in rounds) / len(rounds)
    assert expected.shape == (2 if model_type == "albert" else 4, 2 * 16 * 16)
    assert expected.min() > 0
    assert_close(gradient_features(model, SUPPORT), expected, rtol=1e-6, atol=0)


def test_the_released_codes_features_equal_a_naive_loop(encoder):
    model = perturb(BertForGrad2Task.from_pretrained(encoder, gradient_features="mean_gradient", **PLAIN)).double()
    rounds = draw_rounds(model, SUPPORT)
    expected = sum(naive_gradients(model, split).mean(0).abs() for split in rounds) / len(rounds)
    assert_close(gradient_features(model, SUPPORT), expected)


def test_labels_are_drawn_from_the_models_own_prediction(encoder):
    model = BertForGrad2Task.from_pretrained(encoder, feature_rounds=400, normalize=False, **PLAIN)
    support = prepare_support(encode(["the fig and a plum", "the fig and a pear"]), torch.eye(2))
    first, second = model.encoder(support.inputs)
    own_class = (first - second).square().sum().sigmoid().item()
    drawn = torch.stack([split.labels == torch.arange(2) for split in draw_rounds(model, support)]).float().mean()
    assert 0.56 < own_class < 0.94
    assert drawn == pytest.approx(own_class, abs=0.05)


@pytest.mark.parametrize("rows", [[0, 4], [0, 4, 5, 6], range(7)])
def test_a_fresh_frozen_model_has_features_for_every_weight(encoder, rows):
    support = prepare_support(encode([TEXTS[row] for row in rows]), TARGETS[list(rows), :2])
    assert gradient_features(BertForGrad2Task.from_pretrained(encoder), support).min() > 0


@given(st.lists(st.integers(1, 30), min_size=2, max_size=40), st.integers(8, 64))
def test_samples_are_bounded_and_probes_are_held_out(sizes, limit):
    labels, generator = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes)), torch.Generator()
    classes = sample_examples(torch.eye(len(sizes))[labels], limit, generator)
    assert len(classes) >= 2
    assert sum(map(len, classes)) <= limit
    members, probes = split_examples(classes, generator)
    for rows, own in zip(classes, members, strict=True):
        assert len(labels[rows].unique()) == 1
        assert torch.isin(rows, probes).any()
        assert len(own) > 0
        assert torch.isin(own, probes).any() == (len(rows) == 1)


def test_the_gru_reads_bottom_to_top_whatever_the_features_size(encoder):
    network = BertForGrad2Task.from_pretrained(encoder).task_network
    features = torch.rand(4, 512, dtype=torch.float64)
    assert network(features).shape == (4, 100)
    assert_close(network(features * 1e-60), network(features))
    changed = features.clone()
    changed[2] = changed[2].flip(0)
    assert (network(changed) != network(features)).any(1).tolist() == [False, False, True, True]


def test_features_take_no_dropout_in_training(encoder):
    model = BertForGrad2Task.from_pretrained(encoder)
    expected = model.adapt(encode(TEXTS), TARGETS)["task_embeddings"]
    assert_close(model.train().adapt(encode(TEXTS), TARGETS)["task_embeddings"], expected)
    assert model.encoder.training


@pytest.mark.parametrize("settings", [{}, {"pooling": "pooler", "projection_size": 8}])
def test_fresh_conditioning_leaves_protonets_logits_unchanged(encoder, tmp_path, settings):
    first_stage = perturb(BertForProtoNet.from_pretrained(encoder, **settings))
    first_stage.bind(first_stage.adapt(encode(TEXTS), TARGETS)).save_pretrained(tmp_path)
    second_stage = BertForGrad2Task.from_pretrained(tmp_path)
    assert second_stage.task is None
    assert torch.equal(logits(second_stage), logits(first_stage))
    assert not torch.allclose(logits(perturb(second_stage)), logits(first_stage), atol=0.01)


@pytest.mark.parametrize(
    ("settings", "all_tokens"),
    [
        ({"pooling": "mean"}, True),
        ({"pooling": "cls"}, False),
        ({"pooling": "pooler"}, False),
        ({"pooling": "mean", "conditioned_tokens": "first"}, False),
        ({"pooling": "cls", "conditioned_tokens": "all"}, True),
    ],
)
def test_trained_conditioning_acts_only_on_its_tokens(encoder, settings, all_tokens):
    model = perturb(BertForGrad2Task.from_pretrained(encoder, **settings))
    task, calls = model.adapt(encode(TEXTS), TARGETS), []
    hooks = [adapter.register_forward_hook(lambda *call: calls.append(call)) for adapter in model.encoder.adapters]
    model.classify(encode(QUERIES), task)
    for hook in hooks:
        hook.remove()
    assert len(calls) == 4
    for adapter, inputs, conditioned in calls:
        changed = (conditioned != adapter(*inputs)).any(2)
        assert changed[:, 0].all()
        assert (changed[:, 1:] == all_tokens).all()


def test_conditioning_follows_its_equations_on_the_modulated_layers_below(encoder):
    model = perturb(BertForGrad2Task.from_pretrained(encoder))
    task, calls = model.adapt(encode(TEXTS), TARGETS), []
    top = model.encoder.adapters[-1]
    top.register_forward_hook(lambda _, inputs, output: calls.append((top.base_layer(*inputs), output)))
    model.classify(encode(QUERIES[:1]), task)
    model.encoder(encode(QUERIES[:1]))
    (u, output), (unconditioned_u, _) = calls
    assert not torch.allclose(u, unconditioned_u, atol=0.01)

    g1, b1, g2, b2 = model.conditioning[-1].maps(torch.cat([task["task_embeddings"][-1], u[0, 0]])).chunk(4)
    middle = (1 + g1.tanh()) * top.bottleneck_down["default"](u) + b1
    assert_close(output, u + (1 + g2.tanh()) * top.bottleneck_up["default"](torch.nn.functional.gelu(middle)) + b2)


def test_the_task_embedding_follows_the_labels_and_reaches_the_logits(encoder):
    model = perturb(BertForGrad2Task.from_pretrained(encoder))
    task, other = model.adapt(encode(TEXTS), TARGETS), model.adapt(encode(TEXTS), TARGETS.roll(2, 0))
    swapped = task | {"task_embeddings": other["task_embeddings"]}
    assert not torch.allclose(model.classify(encode(QUERIES), swapped), logits(model), atol=0.01)
