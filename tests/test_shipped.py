"""The checkpoints in the package."""

import hashlib
import json
import re
from pathlib import Path
from statistics import fmean

import pytest
import torch
from huggingface_hub import ModelCard
from numpy.testing import assert_allclose
from safetensors.torch import load_file
from transformers import AutoTokenizer, pipeline

from benchmarks.render import cards
from benchmarks.render.comparisons import TRAINING
from hf_fewshot import BertForGrad2Task, BertForTART, FewShotClassifier
from hf_fewshot.benchmark.suites import SUITES
from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.hub.shipped import DEFAULT_MODEL, shipped_folders
from hf_fewshot.hub.upload import upload
from hf_fewshot.trainers.recipe import read_recipe

from .test_real_encoder import ANSWERS, INBOX, LABELS, TEXTS
from .tiny import MINILM

ROOT, FOLDERS = Path(__file__).parents[1], shipped_folders()
CLASSES = dict.fromkeys(["grad2task-e5", "grad2task-minilm"], BertForGrad2Task) | dict.fromkeys(
    ["tart-e5", "tart-e5-base", "tart-minilm", "tart-multilingual"], BertForTART
)
BERT_TOKENS, MULTILINGUAL_TOKENS = "a77f0ed418c7", "02bca0cff78f"  # by the tokenizers that training saved
each = pytest.mark.parametrize("name", CLASSES)
each_loaded = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * name.endswith("base")) for name in CLASSES]
)


def test_they_are_small_and_in_half_precision():
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in FOLDERS.values()]
    assert list(FOLDERS) == list(CLASSES)
    assert max(sizes) <= 15e6
    assert sum(sizes) <= 25e6
    assert not [file for folder in FOLDERS.values() for file in folder.glob("tokenizer*")]
    weights = [value for folder in FOLDERS.values() for value in load_file(folder / "model.safetensors").values()]
    assert {value.dtype for value in weights} == {torch.float16}


def runs(name):
    final = json.loads((FOLDERS[name] / "training.json").read_text())
    return final["started_from"], final


@each
def test_its_recipe_names_only_sets_whose_recorded_terms_allow_it_and_no_test_task(name):
    test_tasks = {task for suite in SUITES.values() for task in suite.tasks}
    allowed = TRAINING["sets"].keys() - TRAINING["barred"].keys() - test_tasks
    for stage in read_recipe(name):
        merged = [task.partition(":")[0] for task in stage.plan.merged_tasks]
        assert {*stage.plan.tasks, *merged}.union(*stage.plan.derived_tasks.values()) <= allowed


def test_the_barred_sets_are_those_with_terms_against_commercial_use():
    against = re.compile("-NC|non-commercial|academic|research")
    assert {task for task, (*_, terms) in TRAINING["sets"].items() if against.search(terms)} == set(TRAINING["barred"])


@each
def test_its_recipe_is_what_trained_it(name):
    for stage, run in zip(read_recipe(name), runs(name), strict=True):
        incidental = {"use_cpu": True, "disable_tqdm": True}
        assert stage.settings | incidental == run["settings"] | incidental


@each
def test_its_card_is_up_to_date(name):
    assert (FOLDERS[name] / "README.md").read_text("utf-8") == cards.card(FOLDERS[name])


@each
def test_its_card_has_the_measured_results(name):
    card = ModelCard.load(ROOT / f"model_cards/{name}.md")
    cells = json.loads((ROOT / f"benchmarks/results/peers/{name}.json").read_text())["cells"]
    assert card.data.license == "apache-2.0"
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
@each_loaded
def test_it_loads_by_name_labels_the_demo_and_survives_saving(name, tmp_path):
    model = CLASSES[name].from_pretrained(name)
    assert {weights.dtype for weights in model.parameters()} == {torch.float32}
    classifier = FewShotClassifier(name).fit(TEXTS, LABELS)
    assert classifier.predict(INBOX).tolist() == ANSWERS
    classifier.save_pretrained(tmp_path)
    assert (
        ModelCard.load(tmp_path / "README.md").data.license == ModelCard.load(FOLDERS[name] / "README.md").data.license
    )
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    assert_allclose(loaded.predict_proba(INBOX), classifier.predict_proba(INBOX), rtol=1e-5)


@pytest.mark.download
@each_loaded
def test_it_tells_sentiment_from_topic_where_the_frozen_encoder_does_not(name):
    texts = ["The pizza was wonderful.", "The bus ride was awful."]
    queries = ["The pizza was cold and stale.", "The bus ride was a delight.", "A dreadful pizza.", "A great bus."]
    ours, frozen = (
        FewShotClassifier(model).fit(texts, ["positive", "negative"]).score(queries, ["negative", "positive"] * 2)
        for model in (name, MINILM)
    )
    assert ours == 1
    assert frozen < 1


def tokens_digest(tokenizer):
    texts = [
        "I was charged TWICE, wasn't I?",
        "Größe İstanbul ǅ ﬁn e\u0301té",
        "Счёт пришёл дважды",
        "تم خصم المبلغ مرتين",
        "我被扣了两次款。",
        "二重に請求されました",
        "두 번 청구되었습니다",
        "मुझसे दो बार शुल्क लिया",
        "ถูกเรียกเก็บเงินสองครั้ง",
        "👩\u200d👧 😀 \uff21\uff22 ½",
        "",
        "  a  b\t\n\u200b\x00",
        "[CLS] <s> <mask> [MASK]",
        "word " * 100,
    ]
    cut = {"truncation": True, "max_length": 48, "padding": True}
    batches = [dict(tokenizer(texts)), dict(tokenizer(texts, texts[::-1], **cut))]
    return hashlib.sha256(json.dumps(batches, sort_keys=True).encode()).hexdigest()[:12]


@pytest.mark.download
@each_loaded
def test_its_encoder_gives_the_tokens_that_it_was_trained_on_also_offline_and_once_saved(name, tmp_path):
    expected = MULTILINGUAL_TOKENS if name == "tart-multilingual" else BERT_TOKENS
    Checkpoint(*map(Checkpoint(name).config.get, ("base_encoder", "base_revision"))).fetch_weights()
    model = CLASSES[name].from_pretrained(name, local_files_only=True)
    model.save_pretrained(tmp_path, include_encoder=False)
    assert tokens_digest(model.tokenizer) == tokens_digest(AutoTokenizer.from_pretrained(tmp_path)) == expected


@pytest.mark.download
def test_a_published_copy_has_the_tokenizer(hub_with_minilm):
    upload(FOLDERS["tart-minilm"], "me/copy")
    assert tokens_digest(AutoTokenizer.from_pretrained("me/copy")) == BERT_TOKENS
    result = pipeline("few-shot-classification", "me/copy")(INBOX, examples=list(zip(TEXTS, LABELS, strict=True)))
    assert [row["labels"][0] for row in result] == ANSWERS
