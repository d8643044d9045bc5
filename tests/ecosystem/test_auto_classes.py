"""Every method through transformers' Auto classes, with its loading options."""

import json
import shutil
import warnings

import pytest
import torch
import transformers
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from hf_fewshot import FewShotClassifier

from ..hub.server import TOKEN
from ..repeats import alike_for_all
from ..tiny import LABELS, QUERIES, TEXTS, encode, perturb, save_encoder

load = AutoModelForSequenceClassification.from_pretrained


def outputs(model):
    return model(**encode(QUERIES)).logits


@pytest.fixture
def small(hub, method, encoder, tmp_path):
    """A classifier that is saved without its encoder, which is private."""
    hub.add("me/encoder", encoder, private=True)
    classifier = FewShotClassifier(perturb(method.from_pretrained("me/encoder")), device="cpu").fit(TEXTS, LABELS)
    classifier.save_pretrained(tmp_path / "small")
    shutil.rmtree(hub.cache)
    return classifier.model_


@pytest.mark.parametrize("trust", [None, True])
def test_the_auto_classes_load_quietly(classifier, method, tmp_path, capfd, caplog, trust):
    classifier.save_pretrained(tmp_path)
    capfd.readouterr()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        config = AutoConfig.from_pretrained(tmp_path, trust_remote_code=trust)
        inputs = AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=trust)(
            QUERIES, padding=True, return_tensors="pt"
        )
        models = [
            auto.from_pretrained(tmp_path, trust_remote_code=trust)
            for auto in (AutoModel, AutoModelForSequenceClassification)
        ]
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert (type(config), config.id2label) == (method.config_class, dict(enumerate(classifier.classes_)))
    for model in models:
        assert type(model) is method
        assert torch.equal(model(**inputs).logits, outputs(classifier.model_))

    models[0].save_pretrained(tmp_path / "again")
    assert [file.name for file in (tmp_path / "again").glob("*.py")] == ["modeling_fewshot.py"]


@alike_for_all
def test_the_hub_options_reach_the_checkpoint_and_its_encoder(hub, small, tmp_path, monkeypatch):
    commit = hub.add("me/models", tmp_path / "small", private=True, under="v1/")
    for name in ("me/models", "me/encoder"):  # Both have changed since.
        hub.add(name, save_encoder(tmp_path / "other", seed=1))
    monkeypatch.delenv("HF_TOKEN")
    where = {"revision": commit, "subfolder": "v1", "cache_dir": tmp_path / "cache"}
    with pytest.raises(OSError, match=r"token|login"):
        load("me/models", **where)
    with pytest.raises(OSError, match="cache"):
        type(small).from_pretrained("me/models", **where, local_files_only=True)

    assert torch.equal(outputs(load("me/models", **where, token=TOKEN)), outputs(small))
    assert {path.name for path in where["cache_dir"].glob("models--*")} == {"models--me--models", "models--me--encoder"}
    assert not any(hub.cache.rglob("*.safetensors"))

    hub.requests.clear()
    # The Auto classes of the oldest transformers that we allow ask the Hub for an adapter in any case.
    offline = type(small).from_pretrained if transformers.__version__.startswith("5.9.") else load
    assert torch.equal(outputs(offline("me/models", **where, local_files_only=True)), outputs(small))
    assert FewShotClassifier.from_pretrained("me/models", **where, local_files_only=True).classes_[0] == "fruit"
    assert not hub.requests


@pytest.mark.parametrize("device_map", ["cpu", "auto", {"": "cpu"}])
@alike_for_all
def test_dtype_and_device_map_reach_the_encoder(small, tmp_path, device_map):
    model = load(tmp_path / "small", dtype=torch.float64, device_map=device_map)
    device = "cuda" if device_map == "auto" and torch.cuda.is_available() else "cpu"
    assert {(weight.dtype, weight.device.type) for weight in model.parameters()} == {(torch.float64, device)}
    assert_close(outputs(model).float().cpu(), outputs(small), atol=1e-3, rtol=1e-3)


@alike_for_all
def test_an_encoder_that_is_missing_or_another_is_an_error(hub, small, tmp_path):
    with pytest.raises(OSError, match="is not the base encoder"):
        load(tmp_path / "small", base_encoder=save_encoder(tmp_path / "same shape", seed=1))
    with pytest.raises(OSError, match="do not fit"):
        load(tmp_path / "small", base_encoder=save_encoder(tmp_path / "distilled", "distilbert"))
    del hub.repos["me/encoder"]
    with pytest.raises(OSError, match=r"lacks the files of .me/encoder"):
        load(tmp_path / "small")


def newer(folder):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99, "pooling": "a new kind"}))


def truncated(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (newer, "format_version 99.*Upgrade"),
        (truncated, "damaged or incomplete"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no weights"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer.json is missing"),
    ],
)
@alike_for_all
def test_a_newer_truncated_or_missing_checkpoint_says_so(classifier, tmp_path, damage, message):
    classifier.save_pretrained(tmp_path)
    damage(tmp_path)
    with pytest.raises(OSError, match=message):
        load(tmp_path)
