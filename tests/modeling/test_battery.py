"""What every registered method must do."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification

from hf_fewshot.modeling.tokens import tokenize

from ..tiny import MODEL_TYPES, QUERIES, SHIPPED_SETTINGS, TARGETS, TEXTS, WORDS, encode, logits, perturb, save_encoder

CLOSE = {"atol": 1e-4, "rtol": 1e-4}
QUERY_LABELS = torch.tensor([0, 1, 2, 2])

sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
tasks = st.lists(st.lists(sentences, min_size=1, max_size=5), min_size=2, max_size=6)
shared_model = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)


def episode_loss(model):
    return model(**encode(QUERIES), labels=QUERY_LABELS, support_inputs=encode(TEXTS), support_targets=TARGETS).loss


def gradients(model):
    model.zero_grad()
    torch.manual_seed(0)
    episode_loss(model).backward()
    return {name: weight.grad.clone() for name, weight in model.named_parameters() if weight.grad is not None}


def bound(model):
    return model.bind(model.adapt(encode(TEXTS), TARGETS))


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


def test_many_examples_are_gone_through_in_parts_with_the_same_result(model, monkeypatch):
    expected = logits(model)
    monkeypatch.setattr("hf_fewshot.modeling.prototypes._PART_SIZE", 2)
    assert_close(logits(model), expected, atol=2e-3, rtol=2e-3)


def test_renaming_the_classes_only_moves_the_columns(model):
    assert_close(logits(model, targets=TARGETS[:, [2, 0, 1]]), logits(model)[:, [2, 0, 1]], **CLOSE)


def test_one_example_a_class_is_recognised(model):
    texts = ["apple pear", "bus", "rain and snow"]
    assert logits(model, texts, torch.eye(3), texts).argmax(1).tolist() == [0, 1, 2]


def test_classes_with_the_same_examples_tie(model):
    assert_close(logits(model, ["fig", "fig"], torch.eye(2)).softmax(1), torch.full((4, 2), 0.5), atol=0.01, rtol=0)


def test_pairs_depend_on_the_second_text(model):
    pairs = [("apple", "pear plum"), ("apple", "bus tram")]
    assert logits(model, pairs, torch.eye(2), pairs).argmax(1).tolist() == [0, 1]


def test_a_text_of_two_classes_counts_for_both(method, encoder):
    model = method.from_pretrained(encoder)
    twice = logits(model, [*TEXTS, TEXTS[0]], torch.cat([TARGETS, torch.eye(3)[1:2]]))
    targets = TARGETS.clone()
    targets[0, 1] = 1
    assert_close(logits(model, targets=targets), twice, **CLOSE)


def test_a_class_may_have_only_a_name(model):
    names = ["fig", "bus", "the fog and rain"]
    task = model.adapt(encode(TEXTS[:7]), TARGETS[:7], class_inputs=encode(names))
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
    assert_close(episode_loss(model), torch.nn.functional.cross_entropy(logits(model), QUERY_LABELS))
    with pytest.raises(ValueError, match="no task"):
        model(**encode(QUERIES))


@pytest.mark.parametrize("settings", [{"projection_size": 8}, SHIPPED_SETTINGS])
def test_exactly_the_intended_parameters_train(method, encoder, tmp_path, settings):
    base = ("bottleneck_", "LayerNorm", "projection", "log_scale", "layer_weights", "rule")
    intended = {"protonet": base, "tart": (*base, "log_ridge"), "grad2task": ("task_network", "conditioning")}
    fresh = perturb(method.from_pretrained(encoder, **settings))
    fresh.save_pretrained(tmp_path / "full")
    fresh.save_pretrained(tmp_path / "small", include_encoder=False)
    small = method.from_pretrained(tmp_path / "small", base_encoder=encoder)
    for model in (fresh, small, method.from_pretrained(tmp_path / "full"), perturb(method(fresh.config))):
        weights = dict(model.named_parameters())
        expected = {name for name in weights if any(part in name for part in intended[model.config.model_type])}
        assert {name for name, weight in weights.items() if weight.requires_grad} == expected
        assert {name for name, gradient in gradients(model.train()).items() if gradient.any()} == expected


def test_a_fresh_model_learns_from_episodes(method, encoder):
    model = method.from_pretrained(encoder)
    optimizer, before = torch.optim.Adam(model.parameters(), lr=1e-2), episode_loss(model).item()
    for _ in range(15):
        gradients(model)
        optimizer.step()
    assert episode_loss(model).item() < before / 2


def test_activation_checkpointing_gives_the_same_gradients(model):
    expected, runs = gradients(model.train()), []
    model.encoder.adapters[0].register_forward_hook(lambda *_: runs.append(1))
    gradients(model)
    plain_runs = len(runs)
    model.activation_checkpointing_enable()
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
    assert any("word_embeddings" in key for key in load_file(tmp_path / "model.safetensors")) == include_encoder

    loaded = method.from_pretrained(tmp_path, base_encoder=None if include_encoder else encoder)
    assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert_close(loaded(**tokenize(loaded.tokenizer, QUERIES, 32)[0]).logits, logits(model))


def test_copies_work_alone(model):
    expected = logits(model)
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    perturb(model)
    assert all(torch.equal(logits(copied), expected) for copied in copies)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-4), (torch.float16, 0.02), (torch.bfloat16, 0.1)])
def test_other_dtypes(method, model, tmp_path, dtype, tolerance):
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
        assert head.task["scale"].grad != 0
    head.save_pretrained(tmp_path / "head")
    assert torch.equal(method.from_pretrained(tmp_path / "head")(**encode(QUERIES)).logits, output.logits)
    for loader in (method, AutoModelForSequenceClassification):
        with pytest.raises(ValueError, match="fitted to 5 classes"):
            loader.from_pretrained(tmp_path / "head", num_labels=2)
    with pytest.raises(ValueError, match="two or more classes"):
        method.from_pretrained(tmp_path / "unbound", num_labels=1)


def test_a_bound_model_returns_a_tuple_on_request_and_cuts_an_overlong_input_or_names_it(model):
    assert torch.equal(bound(model)(**encode(QUERIES), return_dict=False)[0], model(**encode(QUERIES)).logits)
    assert_close(model(**encode(["fig " * 40])).logits, logits(model, queries=["fig " * 40]))
    model.tokenizer = None
    with pytest.raises(ValueError, match="truncation=True"):
        model(**encode(["fig " * 40]))
