"""Every method as an ONNX graph."""

import csv
import gc
import json
import logging
import pickle
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from typer.testing import CliRunner

from hf_fewshot import BertForGrad2Task, BertForTART, FewShotClassifier
from hf_fewshot.cli import app
from hf_fewshot.core.onnx.session import Session

from ..tasks import write_vectors
from ..tiny import LABELS, MODEL_TYPES, QUERIES, SHIPPED_SETTINGS, TEXTS, WORDS, perturb, save_encoder

pytestmark = pytest.mark.filterwarnings("ignore:.*were cut at max_length")

EXAMPLE = Path(__file__).parents[2] / "examples/run_onnx.py"
TEST = [*QUERIES, "fig bus " * 40, ""]
PILE = [" ".join(random.Random(seed).choices(WORDS, k=12 + seed % 15)) for seed in range(40)]


def run(*args):
    return CliRunner().invoke(app, list(map(str, args)))


def assert_same_on_onnx(classifier, texts=TEST):
    expected = classifier.set_params(backend="torch").predict_proba(texts)
    classifier.set_params(backend="onnx")
    np.testing.assert_allclose(classifier.predict_proba(texts), expected, atol=1e-4)
    np.testing.assert_allclose(classifier.predict_proba(texts[:1]), expected[:1], atol=1e-4)


def assert_int8_is_close_and_the_same_in_any_batch(classifier):
    expected = classifier.set_params(backend="torch").predict_proba(PILE)
    together = classifier.set_params(backend="onnx-int8").predict_proba(PILE)
    assert 1e-6 < np.abs(together - expected).mean() < 0.03
    np.testing.assert_allclose([classifier.predict_proba([text])[0] for text in PILE[:15]], together[:15], atol=1e-5)


@pytest.fixture
def calls(monkeypatch, tmp_path):
    """Counts the traces and the texts that ONNX Runtime is given, from an empty cache."""
    counts, export, embed = Counter(), torch.onnx.export, Session.embed

    def counted_export(*args, **options):
        counts["traces"] += 1
        return export(*args, **options)

    def counted_embed(encoder, inputs, *others, **options):
        counts["texts"] += len(inputs["input_ids"])
        return embed(encoder, inputs, *others, **options)

    monkeypatch.setattr(torch.onnx, "export", counted_export)
    monkeypatch.setattr(Session, "embed", counted_embed)
    monkeypatch.setattr("hf_fewshot.modeling.inference._WORTH_A_GRAPH", 500)  # tokens, which the PILE has
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "assets")
    return counts


def test_float_scores_match_pytorchs(model):
    assert_same_on_onnx(single := FewShotClassifier(model).fit(TEXTS, LABELS))
    texts, test = ([(text, part[1]) for text in part] for part in (TEXTS, TEST))
    assert_same_on_onnx(FewShotClassifier(single.encoder()).fit(texts, LABELS), test)


@pytest.mark.parametrize("model_type", [*MODEL_TYPES, "vectors"])
def test_every_encoder_exports(tmp_path, model_type):
    if model_type == "vectors":
        model = BertForTART.from_pretrained(write_vectors(tmp_path / "words.vec"), num_references=3)
    else:
        model = BertForTART.from_pretrained(save_encoder(tmp_path, model_type), prefix="query:", **SHIPPED_SETTINGS)
    assert_same_on_onnx(classifier := FewShotClassifier(perturb(model)).fit(TEXTS, LABELS))
    if model_type != "vectors":
        assert_int8_is_close_and_the_same_in_any_batch(classifier)


def test_auto_takes_a_large_pile_to_one_kept_graph(method, encoder, calls):
    model = perturb(method.from_pretrained(encoder, seed=11, **SHIPPED_SETTINGS))
    first, second, tuned = (
        FewShotClassifier(model, device="cpu", tune_steps=steps).fit(TEXTS[start:], LABELS[start:])
        for start, steps in ((0, 0), (2, 0), (0, 2))
    )
    first.predict(QUERIES)
    assert not calls
    for classifier in (first, second, tuned):
        probabilities = classifier.predict_proba(PILE)
        np.testing.assert_allclose(probabilities, classifier.set_params(backend="torch").predict_proba(PILE), atol=1e-4)
    assert calls == {"traces": 1, "texts": 3 * len(PILE)}
    sessions = [own.fitted_.encoder.on("onnx").session for own in (first, second, tuned)]
    assert sessions[0] is sessions[1] is not sessions[2]

    assert first.set_params(backend="auto").model_ is not None  # The user can change it now.
    first.predict(PILE)
    assert calls["texts"] == 3 * len(PILE)


def test_a_kept_graph_that_is_damaged_or_wrong_is_traced_again(encoder, calls, tmp_path):
    def check(**settings):
        assert_same_on_onnx(
            FewShotClassifier(perturb(BertForTART.from_pretrained(encoder, seed=12, **settings))).fit(TEXTS, LABELS)
        )
        gc.collect()

    check(pooling="cls")
    (other,) = tmp_path.glob("assets/*/graphs/*")
    check()
    (own,) = set(other.parent.iterdir()) - {other}
    for content in (b"cut", other.read_bytes()):
        own.write_bytes(content)
        check()
    check()
    assert calls["traces"] == 4


def test_auto_stays_on_pytorch_if_the_graph_gives_other_embeddings(encoder, calls):
    model = BertForTART.from_pretrained(encoder)
    model.encoder.register_forward_hook(
        lambda _, inputs, output: output.flip(1) if inputs[0]["input_ids"].shape[1] > 8 else output
    )
    classifier = FewShotClassifier(model, device="cpu").fit(TEXTS, LABELS)
    probabilities = classifier.predict_proba(PILE)
    np.testing.assert_array_equal(probabilities, classifier.set_params(backend="torch").predict_proba(PILE))
    with pytest.raises(ValueError, match=r"does not run on ONNX Runtime.*other embeddings"):
        classifier.set_params(backend="onnx").predict(QUERIES)
    assert calls == {"traces": 1}


def test_a_grad2task_that_ignores_the_task_runs_too(encoder):
    model = perturb(BertForGrad2Task.from_pretrained(encoder, task_embedding="zero"))
    assert_same_on_onnx(FewShotClassifier(model).fit(TEXTS, LABELS, unlabelled=PILE))


def test_a_long_text_is_read_in_the_same_windows(method, encoder):
    model = perturb(method.from_pretrained(encoder, windows=3, max_length=26, prefix="query:", **SHIPPED_SETTINGS))
    assert_same_on_onnx(classifier := FewShotClassifier(model).fit(TEXTS, LABELS), TEST + PILE[:20])
    assert_int8_is_close_and_the_same_in_any_batch(classifier)


def test_the_graph_follows_the_model_also_through_a_pickle(classifier, monkeypatch):
    assert_same_on_onnx(classifier)
    monkeypatch.delattr(torch.onnx, "export")
    classifier.model_.config.id2label = dict(enumerate(["weather", "fruit", "vehicle"]))
    assert_same_on_onnx(classifier)
    perturb(classifier.model_)
    assert_same_on_onnx(classifier)
    with torch.no_grad():
        classifier.model_.encoder.adapters[0].base_layer.weight.neg_()  # It is frozen.
    assert_same_on_onnx(classifier)
    assert_same_on_onnx(pickle.loads(pickle.dumps(classifier)))


def test_int8_is_close_and_leaves_the_callers_state_alone(classifier, capfd, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    expected, random_state = classifier.predict_proba(QUERIES), torch.get_rng_state()
    error = np.abs(classifier.set_params(backend="onnx-int8").predict_proba(QUERIES) - expected).mean()
    assert 1e-6 < error < 0.05
    assert (logging.getLogger().handlers, tuple(capfd.readouterr())) == ([], ("", ""))
    assert torch.equal(torch.get_rng_state(), random_state)


def test_an_export_runs_without_torch_and_is_used_until_the_next_save(classifier, tmp_path, monkeypatch):
    classifier.fit(TEXTS, [{"fruit": 10, "vehicle": 9, "weather": 2}[label] for label in LABELS])
    classifier.save_pretrained(folder := tmp_path / "triage", include_examples=True)
    assert run("export", folder).exit_code == run("export", folder, "-o", tmp_path / "small", "--int8").exit_code == 0
    assert (folder / "fewshot_examples.jsonl").exists()

    alone = "import runpy, sys; sys.modules.update(torch=None, hf_fewshot=None); del sys.argv[0];"
    alone += "runpy.run_path(sys.argv[0], run_name='__main__')"
    output = subprocess.check_output([sys.executable, "-c", alone, EXAMPLE, folder, *TEST])
    results = list(map(json.loads, output.splitlines()))
    assert [row["label"] for row in results] == classifier.predict(TEST).tolist()
    assert [row["score"] for row in results] == pytest.approx(classifier.predict_proba(TEST).max(1), abs=1e-4)

    (tmp_path / "texts.txt").write_text("\n".join(QUERIES))
    with monkeypatch.context() as patch:
        patch.delattr(torch.onnx, "export")
        assert_same_on_onnx(FewShotClassifier.from_pretrained(folder, backend="onnx"))
        exact, rounded = (
            run("predict", path, tmp_path / "texts.txt", "--backend", "onnx") for path in (folder, tmp_path / "small")
        )
    assert (exact.exit_code, rounded.exit_code, exact.stdout != rounded.stdout) == (0, 0, True)

    classifier.save_pretrained(folder)
    assert not {"model.onnx", "labels.json", "head.onnx"} & {file.name for file in folder.iterdir()}


def test_a_graph_is_pushed_with_its_classifier(hub, classifier, monkeypatch):
    classifier.set_params(backend="onnx").push_to_hub("triage")
    monkeypatch.delattr(torch.onnx, "export")
    assert_same_on_onnx(FewShotClassifier.from_pretrained("me/triage", backend="onnx"))


def test_a_graph_that_is_damaged_or_names_another_file_is_refused(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FewShotClassifier(encoder, backend="onnx").fit(TEXTS, LABELS).save_pretrained("triage")
    onnx.save(onnx.load("triage/model.onnx"), "split.onnx", save_as_external_data=True, location="secret")
    for content in (Path("split.onnx").read_bytes(), b"cut"):
        Path("triage/model.onnx").write_bytes(content)
        with pytest.raises(OSError, match="Export it again"):
            FewShotClassifier.from_pretrained("triage", backend="onnx").predict(QUERIES)


@pytest.mark.download
def test_the_default_model_gives_its_scores_on_both_graphs():
    examples, inbox = (
        list(csv.DictReader((EXAMPLE.parent / name).read_text("utf-8").splitlines()))
        for name in ("examples.csv", "inbox.csv")
    )
    classifier = FewShotClassifier(device="cpu").fit(*([row[key] for row in examples] for key in ("text", "label")))
    assert_same_on_onnx(classifier, texts := [row["message"] for row in inbox])
    expected = classifier.predict_proba(texts)
    together = classifier.set_params(backend="onnx-int8").predict_proba(texts)
    assert 1e-5 < np.abs(together - expected).mean() < 0.01
    np.testing.assert_allclose([classifier.predict_proba([text])[0] for text in texts], together, atol=1e-5)


def test_a_wrong_backend_is_named(encoder):
    with pytest.raises(ValueError, match="backend must be one of"):
        FewShotClassifier(encoder, backend="tensorrt").fit(TEXTS, LABELS)
