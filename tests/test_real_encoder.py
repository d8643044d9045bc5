"""The main paths on all-MiniLM-L6-v2."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn.functional import normalize
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from hf_fewshot import FewShotClassifier
from hf_fewshot.modeling.encoder.tokens import tokenize

from .repeats import method_fixture
from .tiny import MINILM

pytestmark = pytest.mark.download
method = method_fixture("tart", "grad2task")

EXAMPLES = Path(__file__).parents[1] / "examples"


def column(filename, name):
    with (EXAMPLES / filename).open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


TEXTS, LABELS, INBOX = column("examples.csv", "text"), column("examples.csv", "label"), column("inbox.csv", "message")
ANSWERS = [
    *("billing", "account access", "delivery", "bug report", "feature request", "billing"),
    *("account access", "delivery", "bug report", "feature request", "billing", "delivery"),
]


def python(code, *args, **environment):
    command = [sys.executable, "-c", code, *args]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def fitted(method):
    return FewShotClassifier(method.from_pretrained(MINILM), device="cpu").fit(TEXTS, LABELS)


def test_an_untrained_model_has_the_sentence_encoders_own_embeddings(fitted):
    encoder, tokenizer, model = AutoModel.from_pretrained(MINILM), AutoTokenizer.from_pretrained(MINILM), fitted.model_
    means = [encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1) for text in INBOX]
    embeddings = model.encoder(tokenize(model.tokenizer, INBOX, 256)[0], model.adapter_routes(model.task))
    assert_close(embeddings, normalize(torch.cat(means)))
    assert model.config.max_length == 256


def test_the_demo_inbox_is_labelled_right_and_surely(fitted):
    assert fitted.predict(INBOX).tolist() == ANSWERS
    assert fitted.predict_proba(INBOX).max(1).mean() > 0.7


def test_a_large_class_does_not_swallow_a_small_one(fitted):
    topics = ["invoice", "refund", "payment", "subscription", "card charge", "price", "receipt", "discount"]
    forms = ["Question about my {}.", "The {} is wrong.", "Where is my {}?", "Please fix the {}.", "Explain this {}."]
    billing = [form.format(topic) for form in forms for topic in topics]
    classifier = FewShotClassifier(fitted.model, class_prior="equal").fit(
        billing + TEXTS[10:12], ["billing"] * 40 + ["bug report"] * 2
    )
    assert classifier.predict(TEXTS[12:15] + TEXTS[:2]).tolist() == ["bug report"] * 3 + ["billing"] * 2


@pytest.mark.slow
def test_a_small_save_names_its_encoder_and_loads_offline_in_a_new_process(fitted, tmp_path):
    fitted.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    assert (config["base_encoder"], len(config["base_revision"]), config["includes_encoder"]) == (MINILM, 40, False)
    assert b"word_embeddings" not in (tmp_path / "model.safetensors").read_bytes()
    code = (
        "import sys; from hf_fewshot import FewShotClassifier as C;"
        "print(C.from_pretrained(sys.argv[1], device='cpu').predict_proba(sys.argv[2:]).tolist())"
    )
    result = python(code, tmp_path, *INBOX, HF_HUB_OFFLINE="1")
    assert result.stderr == ""
    assert_allclose(json.loads(result.stdout), fitted.predict_proba(INBOX), atol=1e-6)


def test_with_no_cache_and_no_network_a_full_save_loads_and_a_small_one_says_what_to_download(tmp_path):
    classifier = FewShotClassifier("tart-minilm").fit(TEXTS, LABELS)
    classifier.save_pretrained(tmp_path / "small")
    classifier.save_pretrained(tmp_path / "full", include_encoder=True)

    def predict(name):
        command = ("from hf_fewshot.cli import app; app()", "predict", tmp_path / name, EXAMPLES / "inbox.csv")
        return python(*command, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "cache"))

    assert [row["prediction"] for row in csv.DictReader(predict("full").stdout.splitlines())] == ANSWERS
    refused = predict("small")
    assert refused.returncode == 2
    assert f"hf download {MINILM} --revision {classifier.model_.config.base_revision}" in refused.stderr


@pytest.mark.parametrize("backend", ["torch", "onnx"])
@pytest.mark.slow
def test_workers_of_datasets_map_label_as_one_process_does(backend):
    code = (
        "from datasets import Dataset; from hf_fewshot import FewShotClassifier;"
        f"classifier = FewShotClassifier(device='cpu', backend='{backend}').fit({TEXTS}, {LABELS});"
        "classifier.predict(['so that its threads have started']);"
        "label = lambda batch: {'label': classifier.predict(batch['text'])};"
        f"print(list(Dataset.from_dict({{'text': {INBOX}}}).map(label, batched=True, num_proc=2)['label']))"
    )
    assert python(code).stdout.strip() == str(ANSWERS)
