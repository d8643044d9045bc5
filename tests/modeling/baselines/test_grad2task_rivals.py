"""What sets each baseline and ablation of Grad2Task's tables apart."""

import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from hf_fewshot import BertForGrad2Task, BertForProtoNet
from hf_fewshot.modeling import find_method
from hf_fewshot.modeling.baselines.same_different import SameDifferent

from ...tiny import QUERIES, TARGETS, TEXTS, encode, logits, perturb

LABELS = TARGETS.argmax(1)
SOURCES = [[encode(TEXTS[:4]), encode(TEXTS[4:7])], [encode(TEXTS[7:]), encode(QUERIES)]]
ABLATIONS = ("inputs", "inputs_and_labels", "pretrained", "hypernetwork", "other_task")
# Each fine-tuned row's settings, and what it changes in the encoder.
TUNED = {
    "bert": ({"bottleneck_size": None, "inner_rate": 1e-3}, {"adapters": False, "transformer": True, "film": False}),
    "ft-bert-bn": ({}, {"adapters": True, "transformer": False, "film": False}),
    "ft-pt": (
        {"head": "prototypes", "bottleneck_size": None, "inner_rate": 1e-3},
        {"adapters": False, "transformer": True, "film": False},
    ),
    "ft-pt-bn": ({"head": "prototypes"}, {"adapters": True, "transformer": False, "film": False}),
    "ft-pt-bn-film": ({"head": "prototypes", "film": True}, {"adapters": False, "transformer": False, "film": True}),
}


@pytest.fixture
def stage1(encoder, tmp_path):
    perturb(BertForProtoNet.from_pretrained(encoder)).save_pretrained(tmp_path / "stage1")
    return tmp_path / "stage1"


def ablation(start, name):
    model = find_method("grad2task-ablation").from_pretrained(start, ablation=name, feature_rounds=1)
    model.prepare_training(SOURCES)
    return model


def embedding(model, texts=TEXTS, targets=TARGETS, names=None):
    return model.adapt(encode(texts), targets, names and encode(names))["task_embeddings"]


@pytest.mark.parametrize(("settings", "changed"), TUNED.values(), ids=TUNED.keys())
def test_fine_tuning_fits_the_examples_and_changes_only_its_own_weights(encoder, settings, changed):
    model, still = (find_method("fine-tuning").from_pretrained(encoder, **settings, inner_epochs=n) for n in (10, 0))
    before, after = (cross_entropy(logits(each, queries=TEXTS), LABELS) for each in (still, model))
    assert after < before
    task = model.adapt(encode(TEXTS), TARGETS)
    own = {f"encoder/{name}".replace(".", "/"): weight for name, weight in model.encoder.named_parameters()}
    moved = [name for name in own if name in task and not torch.equal(task[name], own[name])]
    assert changed == {
        "adapters": any("bottleneck_" in name for name in moved),
        "transformer": any("query" in name for name in moved),
        "film": "film" in task and bool(task["film"].any()),
    }


@pytest.mark.parametrize("film", [False, True])
def test_a_protonet_that_is_tuned_for_no_steps_is_that_protonet(stage1, film):
    model = find_method("fine-tuning").from_pretrained(stage1, head="prototypes", film=film, inner_epochs=0)
    assert_close(logits(model), logits(BertForProtoNet.from_pretrained(stage1)))


def test_multi_task_training_touches_only_the_head_of_the_episode_s_task(encoder):
    model, own = find_method("multi-task").from_pretrained(encoder), torch.tensor([5, 3, 4])
    episode = {"support_inputs": encode(TEXTS), "support_targets": TARGETS, "labels": torch.tensor([0, 1, 2, 2])}
    output = model(**encode(QUERIES), **episode, source_classes=own)
    assert_close(output.logits, model.source_heads(model.encoder(encode(QUERIES)))[:, own])
    output.loss.backward()
    assert model.source_heads.weight.grad.any(1).nonzero().flatten().tolist() == [3, 4, 5]
    with pytest.raises(ValueError, match="more than 16 classes"):
        model(**encode(QUERIES), **episode, source_classes=own + 11)


def test_leopard_generates_its_softmax_layer_from_each_class_s_examples(encoder):
    model = perturb(find_method("leopard").from_pretrained(encoder, inner_epochs=0))
    outputs = model.generator(model.encoder(encode(TEXTS)))
    rows = torch.stack([outputs[label == LABELS].mean(0) for label in range(3)])
    expected = model.projection(model.encoder(encode(QUERIES))) @ rows[:, :-1].T + rows[:, -1]
    assert_close(logits(model), expected, atol=1e-4, rtol=1e-4)


def test_leopard_adapts_each_upper_layer_at_its_own_learned_rate(encoder):
    model = find_method("leopard").from_pretrained(encoder, inner_epochs=1, inner_batch_size=9, inner_rate=0.01)
    names = [f"encoder.backbone.encoder.layer.{layer}.output.dense.weight" for layer in range(2)]

    def steps():
        task = model.adapt(encode(TEXTS), TARGETS)
        return [task.get(name.replace(".", "/"), own := model.get_parameter(name)) - own for name in names]

    lower, upper = steps()
    model.rates.data[1] *= 3
    assert_close(steps(), [lower, 3 * upper], atol=1e-6, rtol=0)
    assert torch.autograd.grad(upper.square().sum(), model.rates)[0].nonzero().tolist() == [[1]]
    model.config.shared_layers = 1
    assert [bool(step.any()) for step in steps()] == [False, True]


@pytest.mark.parametrize("name", ABLATIONS)
def test_every_ablation_starts_as_stage_1(stage1, name):
    assert_close(logits(ablation(stage1, name)), logits(BertForProtoNet.from_pretrained(stage1)))


@pytest.mark.parametrize(
    ("name", "reads"),
    [
        ("inputs", {"texts"}),
        ("inputs_and_labels", {"texts", "names"}),
        ("pretrained", {"texts", "labels"}),
        ("hypernetwork", {"texts", "labels"}),
        ("other_task", set()),
    ],
)
def test_what_each_task_embedding_reads(stage1, name, reads):
    model, names = ablation(stage1, name), ["fig", "van", "fog"]
    others = {
        "texts": embedding(model, [f"{text} hail" for text in TEXTS], names=names),
        "labels": embedding(model, targets=TARGETS.roll(1, 0), names=names),
        "names": embedding(model, names=["the", "a", "and"]),
    }
    own = embedding(model, names=names)
    changed = {part for part, other in others.items() if not torch.allclose(other, own, atol=1e-5)}
    assert changed - ({"names"} if "labels" in reads else set()) == reads  # Gradients pass through named prototypes.


def test_the_other_task_control_keeps_the_trained_conditioning(stage1, tmp_path):
    trained = perturb(BertForGrad2Task.from_pretrained(stage1, feature_rounds=1))
    trained.save_pretrained(tmp_path / "stage2")
    other = embedding(trained, TEXTS[:7], TARGETS[:7, :2])
    support, queries = (trained.embed(encode(texts), {"task_embeddings": other}) for texts in (TEXTS, QUERIES))
    assert_close(
        logits(ablation(tmp_path / "stage2", "other_task")), trained.classify_embedded(support, TARGETS, queries)
    )


def test_the_hypernetwork_changes_the_adapters_weights(stage1):
    model, plain = perturb(ablation(stage1, "hypernetwork"), 0.01), BertForProtoNet.from_pretrained(stage1)
    plain.encoder.load_state_dict(model.encoder.state_dict())
    plain.log_scale.data = model.log_scale.data
    matrices = [weight for name, weight in plain.named_parameters() if "bottleneck_" in name and weight.ndim == 2]
    with torch.no_grad():
        for down, up, network, own in zip(*[iter(matrices)] * 2, model.conditioning, embedding(model), strict=True):
            down += network.changes[0].matmul(own).T
            up += network.changes[1].matmul(own)
    assert_close(logits(model), logits(plain), atol=1e-3, rtol=1e-4)


def test_the_pretrained_task_embedding_is_frozen_and_needs_two_tasks(stage1):
    model = ablation(stage1, "pretrained")
    assert all(name.startswith("conditioning") for name, weight in model.named_parameters() if weight.requires_grad)
    with pytest.raises(ValueError, match="two training tasks"):
        model.prepare_training(SOURCES[:1])


def test_same_different_learns_which_features_tell_tasks_apart():
    torch.manual_seed(0)
    tasks, centers = torch.arange(200) % 4, torch.nn.functional.pad(2 * torch.eye(4), (0, 6))
    training, test = centers[tasks] + torch.randn(2, 200, 10) * torch.tensor([0.3] * 4 + [2] * 6)
    model = SameDifferent(10, 8)

    def auc():
        return roc_auc_score(
            (tasks[:100, None] == tasks[100:]).flatten(), (model(test[:100]) @ model(test[100:]).T).flatten()
        )

    before = auc()
    model.fit(training, tasks)
    assert before < 0.7 < 0.8 < auc()
