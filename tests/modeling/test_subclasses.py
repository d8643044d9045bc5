"""A checkpoint that a user's subclass saved opens as that class, or not at all."""

import gc
import json

import numpy as np
import pytest
import torch
from huggingface_hub.dataclasses import strict
from numpy.testing import assert_allclose
from peft import LoraConfig
from transformers import AutoModel, AutoModelForSequenceClassification, pipeline
from typer.testing import CliRunner

from hf_fewshot import BertForTART, FewShotClassifier, Predictor
from hf_fewshot.cli import app
from hf_fewshot.modeling import FewShotConfig, FewShotModel

from ..repeats import method_fixture
from ..tiny import LABELS, QUERIES, SHIPPED_SETTINGS, TEXTS, encode, perturb

method = method_fixture("tart")


def contrary(method, name="Contrary", module=__name__):
    """A subclass that prefers the class which its parent likes least."""

    def class_scores(self, embeddings, task):
        return -method.class_scores(self, embeddings, task)

    return type(name, (method,), {"class_scores": class_scores, "__module__": module})


@pytest.fixture(autouse=True)
def _forget_earlier_subclasses():
    gc.collect()


def save(method, encoder, folder, **options):
    classifier = FewShotClassifier(perturb(method.from_pretrained(encoder)), **options).fit(TEXTS, LABELS)
    classifier.save_pretrained(folder)
    return classifier.predict_proba(QUERIES)


def as_in_another_program(folder):
    """There, no class has the name that the checkpoint gives."""
    config = json.loads((folder / "config.json").read_text())
    assert config["architectures"] == ["Contrary"]
    (folder / "config.json").write_text(json.dumps(config | {"architectures": ["Absent"]}))


def pipeline_scores(folder):
    rows = pipeline("text-classification", str(folder), top_k=None)(QUERIES)
    return [[each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in rows]


def test_every_loader_gives_the_subclass_where_it_is_defined(method, encoder, tmp_path):
    own = contrary(method)
    expected = save(own, encoder, tmp_path)
    assert not np.allclose(expected, save(method, encoder, tmp_path / "stock"), atol=0.01)
    assert_allclose(FewShotClassifier.from_pretrained(tmp_path).predict_proba(QUERIES), expected, atol=1e-5)
    assert_allclose(pipeline_scores(tmp_path), expected, atol=1e-5)
    for loader in (own, method, AutoModel, AutoModelForSequenceClassification):
        assert type(loader.from_pretrained(tmp_path)) is own
    assert type(FewShotClassifier(tmp_path).fit(TEXTS, LABELS).model_) is own
    assert type(FewShotClassifier.from_pretrained(tmp_path / "stock").model_) is method


def test_every_loader_refuses_it_elsewhere(method, encoder, tmp_path):
    save(contrary(method), encoder, tmp_path)
    as_in_another_program(tmp_path)
    loaders = [
        FewShotClassifier.from_pretrained,
        lambda folder: FewShotClassifier(folder).fit(TEXTS, LABELS),
        method.from_pretrained,
        contrary(method, "Sibling").from_pretrained,
        AutoModel.from_pretrained,
        AutoModelForSequenceClassification.from_pretrained,
        pipeline_scores,
        lambda folder: pipeline("few-shot-classification", str(folder)),
    ]
    for load in loaders:
        with pytest.raises(ValueError, match="saved by the class 'Absent'"):
            load(tmp_path)


def test_the_commands_refuse_it_and_its_export_needs_no_class(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts.csv").write_text("text\napple\n")
    save(contrary(BertForTART), encoder, tmp_path / "saved")
    expected = save(contrary(BertForTART), encoder, tmp_path / "exported", backend="onnx")
    for name in ("saved", "exported"):
        as_in_another_program(tmp_path / name)
    for command in ("predict saved texts.csv", "export saved", "serve saved --port 0"):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code != 0
        assert "saved by the class 'Absent'" in " ".join(result.stderr.split())
    assert_allclose(Predictor.from_pretrained("exported").predict_proba(QUERIES), expected, atol=1e-4)


def test_a_subclass_with_the_name_of_its_parent_does_not_pass_for_it(encoder, tmp_path):
    namesake = contrary(BertForTART, "BertForTART")
    save(namesake, encoder, tmp_path)
    assert type(FewShotClassifier.from_pretrained(tmp_path).model_) is namesake


def test_the_latest_definition_counts_and_two_modules_are_ambiguous(encoder, tmp_path):
    first, again = contrary(BertForTART, "Twice"), contrary(BertForTART, "Twice")
    save(first, encoder, tmp_path)
    assert type(BertForTART.from_pretrained(tmp_path)) is again
    other = contrary(BertForTART, "Twice", "other")
    with pytest.raises(ValueError, match=r"test_subclasses\.Twice or other\.Twice"):
        BertForTART.from_pretrained(tmp_path)
    assert type(other.from_pretrained(tmp_path)) is other


def test_its_lora_does_not_name_a_stock_classifier_as_its_base(encoder, tmp_path):
    save(BertForTART, encoder, tmp_path / "stock")
    model = contrary(BertForTART).from_pretrained(tmp_path / "stock")
    model.add_adapter(LoraConfig())
    model.save_pretrained(tmp_path / "tuned")
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path / "tuned")
    assert_allclose(
        loaded(**encode(QUERIES)).logits.detach(), model.eval()(**encode(QUERIES)).logits.detach(), atol=1e-4
    )


def test_a_head_of_ones_own_runs_on_a_trained_tart(encoder, tmp_path):
    @strict
    class NearestConfig(FewShotConfig):
        model_type = "nearest"

    class Nearest(FewShotModel):
        config_class = NearestConfig
        embeds_without_task = True

        def fit_parameters(self, statistics):
            examples, labels = statistics.examples()
            return {"prototypes": statistics.prototypes, "examples": examples, "labels": labels}

        def class_scores(self, embeddings, task):
            distances = torch.cdist(embeddings, task["examples"])[:, None]
            return -distances.where(task["labels"].T > 0.5, torch.inf).amin(2)

    class Unwhitened(BertForTART):
        def fit_parameters(self, statistics):
            return super().fit_parameters(statistics._replace(residuals=None))

    perturb(BertForTART.from_pretrained(encoder, **SHIPPED_SETTINGS, weigh_layers=False)).save_pretrained(tmp_path)
    models = tmp_path, Nearest.from_pretrained(tmp_path), Unwhitened.from_pretrained(tmp_path)
    stock, nearest, varied = (FewShotClassifier(it, label_names=False, class_prior="equal") for it in models)
    distances = np.linalg.norm(stock.embed(QUERIES)[:, None] - stock.embed(TEXTS), axis=2)
    assert_allclose(nearest.embed(QUERIES), stock.embed(QUERIES), atol=1e-5)
    assert nearest.fit(TEXTS, LABELS).predict(QUERIES).tolist() == [LABELS[row] for row in distances.argmin(1)]

    plain = FewShotClassifier(
        BertForTART.from_pretrained(tmp_path, whitening=0), label_names=False, class_prior="equal"
    )
    scores = [it.fit(TEXTS, LABELS).predict_proba(QUERIES) for it in (varied, plain, stock)]
    assert_allclose(scores[0], scores[1], atol=1e-4)
    assert not np.allclose(scores[0], scores[2], atol=1e-3)
