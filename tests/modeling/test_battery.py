"""What every registered method and baseline must do."""

import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification

from hf_fewshot.modeling import METHODS, find_method
from hf_fewshot.modeling.encoder.tokens import tokenize
from hf_fewshot.modeling.registry import BASELINES

from ..repeats import repeats
from ..tiny import (
    MODEL_TYPES,
    QUERIES,
    SHIPPED_SETTINGS,
    TARGETS,
    TEXTS,
    WORDS,
    enable_checkpointing,
    encode,
    logits,
    perturb,
    save_encoder,
)

CLOSE = {"atol": 1e-4, "rtol": 1e-4}  # Texts in other batches round differently, and by how much depends on the CPU.
QUERY_LABELS = torch.tensor([0, 1, 2, 2])

sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
tasks = st.lists(st.lists(sentences, min_size=1, max_size=5), min_size=2, max_size=6)
shared_model = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)

ADAPTERS = ("bottleneck_", "LayerNorm", "projection", "log_scale", "layer_weights", "rule")
WHOLE = ("backbone.embeddings", "backbone.encoder")
STAGE_2 = ("task_network", "conditioning")
QUICK = {"inner_epochs": 3, "inner_rate": 0.02}
# Each method's name, settings to try it with, and patterns for the names of the parameters that an episode trains.
CASES = {
    "protonet": ("protonet", {}, ADAPTERS),
    "protonet, shipped": ("protonet", SHIPPED_SETTINGS, ADAPTERS),
    "protonet, whole": ("protonet", {"bottleneck_size": None, "projection_size": 8}, (*WHOLE, *ADAPTERS)),
    "grad2task": ("grad2task", {}, STAGE_2),
    "grad2task, shipped": ("grad2task", SHIPPED_SETTINGS, STAGE_2),
    "tart": ("tart", {}, (*ADAPTERS, "log_ridge")),
    "tart, shipped": ("tart", SHIPPED_SETTINGS, (*ADAPTERS, "log_ridge")),
    "contrastnet": ("contrastnet", {"temperature": 0.1}, WHOLE),
    "ds-fsl": ("ds-fsl", {}, ("reader", "head")),
    "fine-tuning": ("fine-tuning", QUICK | {"head": "prototypes"}, ADAPTERS),
    "inputs": ("grad2task-ablation", {"ablation": "inputs_and_labels"}, STAGE_2),
    "hypernetwork": ("grad2task-ablation", {"ablation": "hypernetwork", "feature_rounds": 1}, STAGE_2),
    "hatt": ("hatt", {}, ("reader", "keys", "convolutions", "^output")),
    "induction": ("induction", {"relation_slices": 40}, ("reader", "transform", "tensor", "^output")),
    "lea": (
        "lea",
        {"aspects": 6, "chosen_aspects": 3, "inner_steps": 5},
        ("reader", "compress", "rel", "gate", "head"),
    ),
    "leo": ("leo", {"code_rate": 0.05}, ("compress", "relation", "decoder", "rates")),
    "leopard": ("leopard", {"inner_epochs": 1, "mlp_sizes": [16, 16]}, (*WHOLE, "projection", "generator", "rates")),
    "maml": ("maml", {}, ("head",)),
    "mlada": ("mlada", {}, ("reader", "head", "discriminator")),
    "multi-task": ("multi-task", QUICK | {"logit_scale": None}, (*ADAPTERS, "source_heads")),
    "proto": ("proto", {}, ("reader", "mlp")),
}
QUICK_CASES = ("protonet, shipped", "protonet, whole", "grad2task", "tart", "tart, shipped")


@pytest.fixture(params=repeats(CASES, QUICK_CASES))
def case(request):
    return request.param


@pytest.fixture
def method(case):
    return find_method(case[0])


@pytest.fixture
def model(method, case, encoder):
    return perturb(method.from_pretrained(encoder, **case[1]))


def episode_loss(model, **training):
    support = {"support_inputs": encode(TEXTS), "support_targets": TARGETS}
    return model(**encode(QUERIES), labels=QUERY_LABELS, **support, **training).loss


def gradients(model, **training):
    model.zero_grad()
    torch.manual_seed(0)
    episode_loss(model, **training).backward()
    return {name: weight.grad.clone() for name, weight in model.named_parameters() if weight.grad is not None}


def able_to_compare(model, texts):
    """Some baselines have no distance built in, and must learn one."""
    if model.config.model_type in ("induction", "lea", "leo", "leopard"):
        optimizer, inputs, count = torch.optim.Adam(model.parameters(), lr=3e-3), encode(texts[::-1]), len(texts)
        for _ in range(60):
            optimizer.zero_grad()
            support = {"support_inputs": inputs, "support_targets": torch.eye(count)}
            model(**inputs, labels=torch.arange(count), **support).loss.backward()
            optimizer.step()
    return model


def bound(model):
    return model.bind(model.adapt(encode(TEXTS), TARGETS))


def test_every_method_has_a_case():
    assert {name for name, *_ in CASES.values()} == {*METHODS, *BASELINES}


@pytest.mark.parametrize("method", repeats(METHODS, ["grad2task"]))
@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_each_backbone_equals_automodel_ignores_padding_and_survives_saving(method, model_type, tmp_path):
    folder = save_encoder(tmp_path / "encoder", model_type)
    model, inputs = method.from_pretrained(folder, **SHIPPED_SETTINGS), encode(TEXTS, return_token_type_ids=False)
    expected = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
    assert_close(model.encoder.backbone(**inputs).last_hidden_state, expected)

    together = logits(perturb(model))
    assert_close(torch.cat([logits(model, queries=[query]) for query in QUERIES]), together, **CLOSE)
    assert logits(model, queries=["apple " * 100]).isfinite().all()
    model.save_pretrained(tmp_path / "saved")
    assert torch.equal(logits(method.from_pretrained(tmp_path / "saved")), together)


def test_a_model_built_from_its_config_ignores_padding(method, model):
    built = method(bound(model).config).eval()
    built.load_state_dict(model.state_dict())
    assert_close(built(**encode(QUERIES, padding="max_length", max_length=20)).logits, logits(model), **CLOSE)


def test_padding_of_the_support_set_changes_nothing(model):
    task = model.adapt(encode(TEXTS, padding="max_length", max_length=30), TARGETS)
    assert_close(task, model.adapt(encode(TEXTS), TARGETS), atol=0, rtol=0)


@shared_model
@given(classes=tasks, random=st.randoms())
def test_any_task_works_in_any_order(model, classes, random):
    examples = [(text, label) for label, texts in enumerate(classes) for text in texts]

    def run(examples):
        return logits(model, [text for text, _ in examples], torch.eye(len(classes))[[label for _, label in examples]])

    result = run(examples)
    assert result.shape == (len(QUERIES), len(classes))
    assert result.isfinite().all()
    assert torch.equal(run(random.sample(examples, len(examples))), result)


def test_many_classes_are_gone_through_in_parts_with_the_same_result(model, monkeypatch):
    expected = logits(model)
    monkeypatch.setattr("hf_fewshot.core.heads.membership._BLOCK", 2)
    assert_close(logits(model), expected, atol=2e-3, rtol=2e-3)


def test_renaming_the_classes_only_moves_the_columns(model):
    assert_close(logits(model, targets=TARGETS[:, [2, 0, 1]]), logits(model)[:, [2, 0, 1]], **CLOSE)


def test_one_example_a_class_is_recognised(model):
    texts = ["apple pear", "bus", "rain and snow"]
    assert logits(able_to_compare(model, texts), texts, torch.eye(3), texts).argmax(1).tolist() == [0, 1, 2]


def test_classes_with_the_same_examples_tie(model):
    assert_close(logits(model, ["fig", "fig"], torch.eye(2)).softmax(1), torch.full((4, 2), 0.5), atol=0.01, rtol=0)


def test_pairs_depend_on_the_second_text(model):
    pairs = [("apple", "pear plum"), ("apple", "bus tram")]
    assert logits(able_to_compare(model, pairs), pairs, torch.eye(2), pairs).argmax(1).tolist() == [0, 1]


def test_a_text_of_two_classes_counts_for_both(method, case, encoder):
    model = method.from_pretrained(encoder, **case[1])
    twice = logits(model, [*TEXTS, TEXTS[0]], torch.cat([TARGETS, torch.eye(3)[1:2]]))
    targets = TARGETS.clone()
    targets[0, 1] = 1
    assert_close(logits(model, targets=targets), twice, atol=1e-3, rtol=1e-3)


def test_a_class_may_have_only_a_name(model):
    names = ["fig", "bus", "the fog and rain"]
    task = able_to_compare(model, names).adapt(encode(TEXTS[:7]), TARGETS[:7], class_inputs=encode(names))
    assert model.classify(encode(QUERIES), task).isfinite().all(0).tolist() == [True] * 3
    task = model.adapt({key: value[:0] for key, value in encode(TEXTS).items()}, TARGETS[:0], encode(names))
    assert model.classify(encode(names), task).argmax(1).tolist() == [0, 1, 2]


def test_a_name_that_is_all_padding_is_no_name(model):
    names = encode(["fig", "bus", "rain"])
    hidden = names | {"attention_mask": torch.zeros_like(names["attention_mask"])}
    without = model.adapt(encode(TEXTS), TARGETS)
    assert_close(model.adapt(encode(TEXTS), TARGETS, hidden), without)
    assert not torch.allclose(model.adapt(encode(TEXTS), TARGETS, names)["prototypes"], without["prototypes"])


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (TARGETS.argmax(1), "shape"),
        (TARGETS[1:], "9 texts"),
        (TARGETS * 2, "only 0 and 1"),
        (TARGETS[:, :1], "two classes"),
        (torch.nn.functional.pad(TARGETS, (0, 1)), r"\[3\] have no example"),
    ],
)
def test_bad_targets_are_named(model, targets, message):
    with pytest.raises(ValueError, match=message):
        model.adapt(encode(TEXTS), targets)


def test_adapt_leaves_no_trace(model):
    weights, random_state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    model.adapt(encode(TEXTS), TARGETS)
    assert_close(model.state_dict(), weights, atol=0, rtol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert all(weight.grad is None for weight in model.parameters())


def test_adapt_works_in_inference_mode(model):
    with torch.inference_mode():
        inside = logits(model)
    assert torch.equal(inside, logits(model))


def test_threads_keep_their_tasks_apart(model):
    jobs = [(TEXTS, TARGETS), (TEXTS[::-1], TARGETS), (TEXTS[:7], TARGETS[:7, :2])] * 4
    expected = [logits(model, *job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(lambda job: logits(model, *job), jobs)), expected)


def test_forward_on_an_episode_is_adapt_classify_and_the_loss(model):
    expected = torch.nn.functional.cross_entropy(logits(model), QUERY_LABELS)
    if model.config.model_type == "induction":
        expected = (logits(model).sigmoid() - torch.eye(3)[QUERY_LABELS]).square().sum() / len(QUERIES)
    assert_close(episode_loss(model), expected, **CLOSE)
    with pytest.raises(ValueError, match="no task"):
        model(**encode(QUERIES))


def test_exactly_the_intended_parameters_train(method, case, model, encoder, tmp_path):
    model.save_pretrained(tmp_path / "full")
    model.save_pretrained(tmp_path / "small", include_encoder=False)
    small = method.from_pretrained(tmp_path / "small", base_encoder=encoder)
    expected = {name for name, _ in model.named_parameters() if re.search("|".join(case[2]), name)}
    for same in (model, small, method.from_pretrained(tmp_path / "full"), perturb(method(model.config))):
        assert {name for name, weight in same.named_parameters() if weight.requires_grad} == expected
    model.prepare_training([[encode(TEXTS[:4]), encode(TEXTS[4:7]), encode(TEXTS[7:]), encode(QUERIES)]])
    trained = gradients(model.train(), source_classes=torch.arange(3))
    assert {name for name, gradient in trained.items() if gradient.any()} == expected


def test_a_fresh_model_learns_from_episodes(method, case, encoder):
    model = method.from_pretrained(encoder, **case[1])
    optimizer, source = torch.optim.Adam(model.parameters(), lr=1e-2), {"source_classes": torch.arange(3)}
    before = episode_loss(model, **source).item()
    for _ in range(40):
        gradients(model, **source)
        optimizer.step()
        if episode_loss(model, **source).item() < before / 2:
            return
    pytest.fail("The loss did not halve.")


def test_activation_checkpointing_gives_the_same_gradients(model):
    expected, runs = gradients(model.train()), []
    model.encoder.backbone.encoder.layer[0].attention.register_forward_hook(lambda *_: runs.append(1))
    gradients(model)
    plain_runs = len(runs)
    enable_checkpointing(model)
    assert_close(gradients(model), expected)
    assert len(runs) > 2 * plain_runs


def test_training_under_autocast(model):
    expected = episode_loss(model)
    with torch.autocast("cpu", torch.bfloat16):
        loss = episode_loss(model)
    loss.backward()
    assert loss.dtype == torch.float32
    assert_close(loss, expected, atol=0.1, rtol=0.1)


@pytest.mark.parametrize("include_encoder", [True, False])
def test_saving_and_loading_keep_weights_task_and_tokenizer(method, model, encoder, tmp_path, include_encoder):
    bound(model).save_pretrained(tmp_path, include_encoder=include_encoder)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors", ".md", ".py"}
    assert any("pooler" in key for key in load_file(tmp_path / "model.safetensors")) == include_encoder

    loaded = method.from_pretrained(tmp_path, base_encoder=None if include_encoder else encoder)
    assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert_close(loaded(**tokenize(loaded.tokenizer, QUERIES, 32)[0]).logits, logits(model), **CLOSE)


def test_copies_work_alone(model):
    expected = logits(model)
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    perturb(model)
    assert all(torch.equal(logits(copied), expected) for copied in copies)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-4), (torch.float16, 0.02), (torch.bfloat16, 0.1)])
def test_other_dtypes(method, model, tmp_path, dtype, tolerance):
    tolerance = max(tolerance, 0.01 * model.trains_on_examples)  # Its steps magnify rounding.
    expected = bound(model)(**encode(QUERIES)).logits.softmax(1)
    model.save_pretrained(tmp_path / "float32")
    model.to(dtype).save_pretrained(tmp_path / "cast")
    assert {value.dtype for value in model.task.values()} == {dtype}
    loaded = method.from_pretrained(tmp_path / "float32", dtype=dtype), method.from_pretrained(tmp_path / "cast")
    for cast in (model, *loaded):
        assert {weight.dtype for weight in cast.parameters()} == {dtype}
        for result in (cast(**encode(QUERIES)).logits, logits(cast)):
            assert_close(result.softmax(1).float(), expected, atol=tolerance, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_same_result(model):
    expected = logits(model)
    bound(model).cuda()
    assert_close(model(**encode(QUERIES)).logits.cpu(), expected, atol=1e-2, rtol=1e-2)
    assert_close(logits(model).cpu(), expected, atol=1e-2, rtol=1e-2)
    assert all(gradient.isfinite().all() for gradient in gradients(model).values())


def test_binding_again_forgets_the_old_class_names(model):
    bound(model).config.id2label = {0: "fruit", 1: "vehicle", 2: "weather"}
    assert bound(model).config.id2label == {0: "LABEL_0", 1: "LABEL_1", 2: "LABEL_2"}


def test_num_labels_gives_a_fresh_trainable_task(method, model, tmp_path):
    model.save_pretrained(tmp_path / "unbound")
    for loader in (method, AutoModelForSequenceClassification):
        head = loader.from_pretrained(tmp_path / "unbound", num_labels=5)
        output = head(**encode(QUERIES), labels=QUERY_LABELS)
        output.loss.backward()
        assert output.logits.shape == (4, 5)
        assert any(part.grad is not None and part.grad.any() for part in head.task.values())
    head.save_pretrained(tmp_path / "head")
    assert torch.equal(method.from_pretrained(tmp_path / "head")(**encode(QUERIES)).logits, output.logits)
    for loader in (method, AutoModelForSequenceClassification):
        with pytest.raises(ValueError, match="fitted to 5 classes"):
            loader.from_pretrained(tmp_path / "head", num_labels=2)
    with pytest.raises(ValueError, match="two or more classes"):
        method.from_pretrained(tmp_path / "unbound", num_labels=1)


def test_a_bound_model_returns_a_tuple_on_request_and_cuts_an_overlong_input_or_names_it(model):
    assert torch.equal(bound(model)(**encode(QUERIES), return_dict=False)[0], model(**encode(QUERIES)).logits)
    assert_close(model(**encode(["fig " * 40])).logits, logits(model, queries=["fig " * 40]), **CLOSE)
    model.tokenizer = None
    with pytest.raises(ValueError, match="truncation=True"):
        model(**encode(["fig " * 40]))
