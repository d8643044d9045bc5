"""TART and ProtoNet on a BERT need no PyTorch, and give what PyTorch gives."""

import json
import pickle
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from fastapi.testclient import TestClient
from numpy.testing import assert_allclose
from transformers import AutoModelForSequenceClassification, pipeline

from hf_fewshot import BertForProtoNet, BertForTART, FewShotClassifier, Predictor, TARTConfig
from hf_fewshot.classifier.endpoint import EndpointHandler
from hf_fewshot.core.onnx.encoder import BertEncoder
from hf_fewshot.core.settings import ModelSettings, TaskSettings
from hf_fewshot.serve.app import Limits, create_app

from ..tiny import LABELS, QUERIES, SHIPPED_SETTINGS, TEXTS, perturb

pytestmark = pytest.mark.filterwarnings("ignore:.*were cut at max_length")

SAVED = Path(__file__).parents[1] / "saved"
TEST = [*QUERIES, "fig bus rain the van " * 9, "snow tram " * 60]
MODELS = {
    "shipped": (BertForTART, SHIPPED_SETTINGS | {"prefix": "query:", "windows": 3, "max_length": 60}),
    "references": (BertForTART, {"num_references": 3, "ridge": 0, "logit_scale": None, "pooling": "max"}),
    "pooler": (BertForProtoNet, {"pooling": "pooler", "projection_size": 8, "normalize": False}),
    "no adapters": (BertForProtoNet, {"bottleneck_size": None, "pooling": "cls", "inner_layers": [1]}),
    "unpooled": (BertForProtoNet, {"prefix": "query:", "pool_prefix": False, "whitening": 25}),
    "last layer": (BertForProtoNet, {"inner_layers": [1], "embed_inner_layers": False}),
}


@pytest.fixture
def checkpoint(encoder, tmp_path):
    method, settings = MODELS["shipped"]
    perturb(method.from_pretrained(encoder, **settings)).save_pretrained(tmp_path / "checkpoint")
    return tmp_path / "checkpoint"


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        *((name, False) for name in MODELS),
        *(pytest.param(name, True, marks=() if name == "shipped" else pytest.mark.slow) for name in MODELS),
    ],
)
def test_it_embeds_fits_and_saves_as_pytorch_does(name, pairs, encoder, tmp_path):
    method, settings = MODELS[name]
    model = perturb(method.from_pretrained(encoder, **settings))
    model.save_pretrained(tmp_path / "model")
    texts, test = ([(text, "the fog") for text in part] if pairs else part for part in (TEXTS, TEST))
    ours, theirs = (
        FewShotClassifier(it, device="cpu").fit(texts, LABELS, unlabelled=test) for it in (tmp_path / "model", model)
    )
    assert isinstance(ours.fitted_.encoder, BertEncoder)
    assert_allclose(ours.embed(test), theirs.embed(test), atol=1e-5)
    assert_allclose(ours.predict_proba(test), theirs.predict_proba(test), atol=1e-4)
    assert_allclose(pickle.loads(pickle.dumps(ours)).predict_proba(test), ours.predict_proba(test), atol=1e-5)

    ours.save_pretrained(tmp_path / "ours")
    saved = AutoModelForSequenceClassification.from_pretrained(tmp_path / "ours")
    with torch.no_grad():
        logits = saved(**saved.tokenizer(test, padding=True, truncation=True, return_tensors="pt")).logits
    assert_allclose(logits.softmax(1), theirs.predict_proba(test), atol=1e-4)
    assert saved.config.to_dict() | {"_name_or_path": ""} == ours.model_.config.to_dict() | {"_name_or_path": ""}


def test_the_graph_is_valid_onnx(checkpoint):
    session = FewShotClassifier(checkpoint, device="cpu").encoder().shared.bert.session
    model = onnx.load_from_string(session.graph)
    assert model.SerializeToString() == session.graph
    assert {it.name: tuple(it.dims) for it in model.graph.initializer if it.external_data} == {
        name: value.shape for name, value in session.weights.items()
    }


def test_the_defaults_are_those_of_the_config():
    config = TARTConfig().to_dict()
    assert ModelSettings("tart") == ModelSettings.read(config)
    assert TaskSettings() == TaskSettings.read(config)
    assert asdict(ModelSettings("tart")).keys() | asdict(TaskSettings()).keys() <= config.keys()


@pytest.mark.parametrize("folder", sorted(SAVED.glob("v*/[tp]*-*/")), ids=lambda it: f"{it.parent.name}/{it.name}")
def test_every_saved_format_opens_without_torch(folder):
    classifier = FewShotClassifier.from_pretrained(folder, base_encoder=SAVED / "encoder", device="cpu")
    expected = json.loads((folder.parent / "probabilities.json").read_text())[folder.name.partition("-")[0]]
    assert isinstance(classifier.fitted_.encoder, BertEncoder)
    assert_allclose(classifier.predict_proba(QUERIES), expected, atol=1e-4)


def test_every_face_gives_the_same_scores(checkpoint, tmp_path):
    classifier = FewShotClassifier(checkpoint, backend="onnx").fit(TEXTS, LABELS)
    classifier.save_pretrained(folder := tmp_path / "saved")
    with TestClient(create_app({"only": classifier.labeller()}, Limits(10**6, 100, 100))) as client:
        served = client.post("/predict", json={"inputs": [[text] for text in TEST]}).json()
    few_shot = pipeline("few-shot-classification", str(checkpoint))(
        TEST, examples=list(zip(TEXTS, LABELS, strict=True))
    )
    answers = [
        served,
        EndpointHandler(str(folder))({"inputs": TEST}),
        pipeline("text-classification", str(folder), top_k=None)(TEST),
        [[{"label": it, "score": p} for it, p in zip(row["labels"], row["scores"], strict=True)] for row in few_shot],
    ]
    faces = [
        FewShotClassifier.from_pretrained(folder).predict_proba(TEST),
        FewShotClassifier.from_pretrained(folder, backend="torch").predict_proba(TEST),
        Predictor.from_pretrained(folder).predict_proba(TEST),
        *([[it["score"] for it in sorted(row, key=lambda it: it["label"])] for row in rows] for rows in answers),
    ]
    assert_allclose(faces, [classifier.predict_proba(TEST)] * len(faces), atol=1e-4)


@pytest.mark.download
@pytest.mark.parametrize("name", ["tart-e5", "tart-minilm", pytest.param("tart-multilingual", marks=pytest.mark.slow)])
def test_a_shipped_model_reads_texts_as_transformers_does(name):
    texts = ["Ça coûte 5 € 😀 中文 [SEP]\tplease", "I was charged twice. " * 150]
    ours, theirs = (FewShotClassifier(name, device="cpu", backend=it).embedder() for it in ("auto", "torch"))
    assert isinstance(ours.encoder, BertEncoder)
    for part in (texts, [(texts[0], "A second text")]):
        assert_allclose(ours.embed(part), theirs.embed(part), atol=1e-5)


@pytest.mark.download
def test_the_pipeline_reads_a_long_text_as_the_default_classifier_does():
    examples = [("I was charged twice", "billing"), ("The app crashes", "bug")]
    text = "I was charged twice. " * 110 + "The app crashes. " * 40
    result = pipeline("few-shot-classification")(text, examples=examples)
    expected = FewShotClassifier().fit(*zip(*examples, strict=True)).predict_proba([text])[0]
    assert_allclose(result["scores"], np.sort(expected)[::-1], atol=1e-4)


_WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "peft", "onnx"]))

import uvicorn
from typer.testing import CliRunner
from hf_fewshot.cli import app

uvicorn.Server.run = lambda *args: None
options = ["--model", "checkpoint", "--device", "cpu"]
for command in [
    ["classify", "pile.txt", "--examples", "examples.csv", "--explain", *options],
    ["fit", "examples.csv", "-o", "saved", "--include-examples", *options],
    ["fit", "examples.csv", "-o", "saved", "--add", *options[2:]],
    ["predict", "saved", "pile.txt", *options[2:]],
    ["suggest", "pile.txt", "--examples", "examples.csv", *options],
    ["suggest", "pile.txt", *options],
    ["find", "pile.txt", "--description", "fig", *options],
    ["serve", "saved", "--port", "0", *options[2:]],
]:
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
assert "sklearn" not in sys.modules

del sys.modules["torch"]  # SciPy takes an entry for the module.
import hf_fewshot.demo.server
from hf_fewshot import FewShotClassifier, evaluate
from hf_fewshot.classifier.endpoint import EndpointHandler

evaluate(FewShotClassifier.from_pretrained("saved", device="cpu"))
assert len(EndpointHandler("saved")({"inputs": "fig"})[0]) == 3
assert "torch" not in sys.modules
"""


def test_the_commands_the_page_and_the_endpoint_import_no_torch(checkpoint, tmp_path):
    (tmp_path / "pile.txt").write_text("\n".join(QUERIES))
    (tmp_path / "examples.csv").write_text(
        "\n".join(map(",".join, [("text", "label"), *zip(TEXTS, LABELS, strict=True)]))
    )
    subprocess.run([sys.executable, "-c", _WITHOUT_TORCH], cwd=tmp_path, check=True)
