"""The checkpoints in the package."""

import json
from pathlib import Path
from statistics import fmean

import pytest
import torch
from huggingface_hub import ModelCard
from numpy.testing import assert_allclose
from safetensors.torch import load_file

from hf_fewshot import BertForGrad2Task, BertForTART, FewShotClassifier
from hf_fewshot.benchmark.suites import SUITES
from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.hub.shipped import DEFAULT_MODEL, shipped_folders
from hf_fewshot.trainers.recipe import read_recipe

from .test_real_encoder import ANSWERS, INBOX, LABELS, TEXTS
from .tiny import MINILM

ROOT, FOLDERS = Path(__file__).parents[1], shipped_folders()
CLASSES = dict.fromkeys(["grad2task-e5", "grad2task-minilm"], BertForGrad2Task) | dict.fromkeys(
    ["tart-e5", "tart-minilm", "tart-multilingual"], BertForTART
)
NON_COMMERCIAL = {"gnad10_de", "mrpc", "qqp", "tweet_hate", "yahoo_answers"}
each = pytest.mark.parametrize("name", CLASSES)


def test_they_are_small_and_in_half_precision():
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in FOLDERS.values()]
    assert list(FOLDERS) == list(CLASSES)
    assert max(sizes) <= 25e6
    assert sum(sizes) <= 60e6
    weights = [value for folder in FOLDERS.values() for value in load_file(folder / "model.safetensors").values()]
    assert {value.dtype for value in weights} == {torch.float16}


@each
def test_its_recipe_is_what_trained_it_and_has_no_test_task_or_non_commercial_set(name):
    final = json.loads((FOLDERS[name] / "training.json").read_text())
    for stage, run in zip(read_recipe(name), (final["started_from"], final), strict=True):
        assert stage.settings | {"use_cpu": True, "disable_tqdm": True} == run["settings"] | {"disable_tqdm": True}
        assert not set(stage.plan.tasks) & NON_COMMERCIAL.union(*(suite.tasks for suite in SUITES.values()))


@each
def test_its_card_has_the_measured_results(name):
    card = ModelCard.load(ROOT / f"model_cards/{name}.md")
    cells = json.loads((ROOT / f"benchmarks/results/unseen-names/{name}.json").read_text())["cells"]
    shown = {result.dataset_name: result.metric_value for result in card.data.eval_results}
    assert shown == pytest.approx(
        {task: fmean(cells[task]["8"]["accuracy"]["draws"][:3]) for task in SUITES["unseen"].tasks}, abs=0.06
    )


def test_a_shipped_name_is_not_hidden_by_a_folder_called_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / DEFAULT_MODEL).mkdir()
    (tmp_path / DEFAULT_MODEL / "config.json").write_text('{"model_type": "bert"}')
    with pytest.warns(UserWarning, match=f"write ./{DEFAULT_MODEL}"):
        assert Checkpoint(DEFAULT_MODEL).folder == FOLDERS[DEFAULT_MODEL]
    assert Checkpoint(f"./{DEFAULT_MODEL}").folder == Checkpoint(Path(DEFAULT_MODEL)).folder == tmp_path / DEFAULT_MODEL


@pytest.mark.download
@each
def test_it_loads_by_name_labels_the_demo_and_survives_saving(name, tmp_path):
    model = CLASSES[name].from_pretrained(name)
    assert {weights.dtype for weights in model.parameters()} == {torch.float32}
    classifier = FewShotClassifier(name).fit(TEXTS, LABELS)
    assert classifier.predict(INBOX).tolist() == ANSWERS
    classifier.save_pretrained(tmp_path)
    assert_allclose(FewShotClassifier.from_pretrained(tmp_path).predict_proba(INBOX), classifier.predict_proba(INBOX))


@pytest.mark.download
@each
def test_it_tells_sentiment_from_topic_where_the_frozen_encoder_does_not(name):
    texts = ["The pizza was wonderful.", "The bus ride was awful."]
    queries = ["The pizza was cold and stale.", "The bus ride was a delight.", "A dreadful pizza.", "A great bus."]
    ours, frozen = (
        FewShotClassifier(model).fit(texts, ["positive", "negative"]).score(queries, ["negative", "positive"] * 2)
        for model in (name, MINILM)
    )
    assert ours == 1
    assert frozen < 1
