"""Every method through the real client and a loopback Hub."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import ModelCard, upload_file
from transformers import Trainer, TrainingArguments
from typer.testing import CliRunner

from hf_fewshot import FewShotClassifier
from hf_fewshot.cli import app
from hf_fewshot.hub.shipped import shipped_folders
from hf_fewshot.modeling import METHODS

from ..tiny import LABELS, QUERIES, TEXTS, logits, perturb
from ..trainers.test_trainer import EVERY_STEP, TASKS, trainer
from .server import DROP, TOKEN

FILES = {
    "README.md",
    "config.json",
    "model.safetensors",
    "modeling_fewshot.py",
    "tokenizer.json",
    "tokenizer_config.json",
}
ENDPOINT_FILES = {"handler.py", "requirements.txt", "hf_fewshot-0-py3-none-any.whl"}  # of a fitted classifier

# It does not import hf_fewshot before the Auto classes have loaded every checkpoint.
PULL = """
import json, sys
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

queries, results = json.loads(sys.argv[1]), {}
for name in sys.argv[2:]:
    inputs = AutoTokenizer.from_pretrained(name, trust_remote_code=True)(queries, padding=True, return_tensors="pt")
    config = AutoConfig.from_pretrained(name, trust_remote_code=True)
    autos = AutoModel, AutoModelForSequenceClassification
    models = [auto.from_pretrained(name, trust_remote_code=True) for auto in autos]
    results[name] = [model(**inputs).logits.softmax(1).tolist() for model in models]
    rows = pipeline("text-classification", name, trust_remote_code=True)(queries, top_k=None)
    scores = [{item["label"]: item["score"] for item in row} for row in rows]
    results[name].append([[row[label] for label in config.id2label.values()] for row in scores])

from hf_fewshot import FewShotClassifier
for name, probabilities in results.items():
    probabilities.append(FewShotClassifier.from_pretrained(name).predict_proba(queries).tolist())
print(json.dumps(results))
"""


def publish(*arguments):
    return CliRunner().invoke(app, ["publish", *map(str, arguments)])


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def has_text(files, texts):
    return any(text.encode() in content for content in files.values() for text in texts)


@pytest.fixture(scope="module")
def original(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "triage"
    FewShotClassifier(encoder).fit(TEXTS, LABELS).save_pretrained(folder, include_examples=True)
    return folder


@pytest.fixture
def saved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "triage")


@pytest.mark.slow
def test_what_is_pushed_gives_the_same_probabilities_in_a_new_process_with_an_empty_cache(hub, encoder):
    hub.add("acme/encoder", encoder)
    expected = {}
    for name, method in METHODS.items():
        classifier = FewShotClassifier(perturb(method.from_pretrained("acme/encoder"))).fit(TEXTS, LABELS)
        classifier.push_to_hub(f"{name}-small", private=True)
        classifier.model_.push_to_hub(f"{name}-full")
        expected |= dict.fromkeys([f"me/{name}-small", f"me/{name}-full"], classifier.predict_proba(QUERIES))
    shutil.rmtree(hub.cache)

    pulled = subprocess.run(
        [sys.executable, "-c", PULL, json.dumps(QUERIES), *expected], capture_output=True, text=True
    )
    assert pulled.returncode == 0, pulled.stderr
    for name, results in json.loads(pulled.stdout).items():
        np.testing.assert_allclose(results, [expected.pop(name)] * 4, atol=1e-4)
    assert not expected


@pytest.mark.parametrize("pusher", ["classifier", "model", "trainer"])
def test_a_push_is_one_commit_with_no_pickle_or_text_and_obeys_its_options(hub, classifier, tmp_path, pusher):
    options = {"private": True, "revision": "v2"}
    model = classifier.model if pusher == "trainer" else classifier.model_
    if pusher == "trainer":
        run = trainer(model, tmp_path / "triage", **EVERY_STEP)
        run.train()
        run.push_to_hub(**options)
    else:
        (classifier if pusher == "classifier" else model).push_to_hub("triage", **options)

    repo = hub.repos["me/triage"]
    assert (repo.private, repo.files(), len(repo.commits)) == (True, {}, 2)
    assert set(repo.files("v2")) == FILES | (set() if pusher == "trainer" else ENDPOINT_FILES)
    assert not has_text(repo.files("v2"), [*TEXTS, *TASKS["three"]["text"], str(tmp_path), TOKEN])
    assert "checkpoint = 'me/triage'" in repo.files("v2")["README.md"].decode()
    pulled = type(model).from_pretrained("me/triage", revision="v2")
    np.testing.assert_array_equal(logits(pulled), logits(model.cpu().eval()))


def test_examples_go_up_only_on_request_and_leave_with_the_next_push(hub, classifier):
    classifier.push_to_hub("triage", include_examples=True)
    assert FewShotClassifier.from_pretrained("me/triage").examples_ == list(zip(TEXTS, LABELS, strict=True))
    classifier.push_to_hub("triage")
    assert not has_text(hub.repos["me/triage"].files(), TEXTS)


def test_save_pretrained_pushes_on_request(hub, classifier, tmp_path):
    classifier.model_.save_pretrained(tmp_path / "triage", push_to_hub=True, private=True)
    assert hub.repos["me/triage"].private
    assert set(hub.repos["me/triage"].files()) == FILES | ENDPOINT_FILES


def test_a_push_replaces_our_card_and_keeps_an_edited_one_and_other_files(hub, classifier):
    classifier.push_to_hub("triage")
    classifier.fit(TEXTS, [label.upper() for label in LABELS]).push_to_hub("triage")
    repo = hub.repos["me/triage"]
    assert b"| FRUIT |" in repo.files()["README.md"]

    edited = repo.files()["README.md"].replace(b"## Limits", b"Ask the help desk.\n\n## Limits")
    for name, content in {"README.md": edited, "notes.txt": b"mine"}.items():
        upload_file(path_or_fileobj=content, path_in_repo=name, repo_id="me/triage")
    with pytest.warns(UserWarning, match="was edited, so it is kept"):
        classifier.fit(TEXTS, LABELS).push_to_hub("triage")
    assert (repo.files()["README.md"], repo.files()["notes.txt"]) == (edited, b"mine")
    assert FewShotClassifier.from_pretrained("me/triage").classes_[0] == "fruit"


def test_a_licence_that_was_chosen_on_the_hub_joins_the_card(hub, saved, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/README.md").write_text("---\nlicense: mit\n---\n")
    hub.add("me/triage", tmp_path / "new")
    publish(saved, "--to", "triage")
    card = ModelCard(hub.repos["me/triage"].files()["README.md"].decode())
    assert (card.data.license, "| fruit |" in card.text) == ("mit", True)
    for labels in (["a", "b"], ["c", "d"]):
        FewShotClassifier(saved).fit(TEXTS[:2], labels).push_to_hub("triage", tags="mine")
        card = ModelCard(hub.repos["me/triage"].files()["README.md"].decode())
        assert (card.data.license, card.data.tags[-1], f"| {labels[0]} |" in card.text) == ("mit", "mine", True)


def test_publish_sends_our_card_in_place_of_the_stock_trainers_empty_form(hub, saved):
    model = FewShotClassifier.from_pretrained(saved).model_
    Trainer(model, TrainingArguments(saved)).create_model_card()
    publish(saved, "--to", "triage")
    assert ModelCard.load("me/triage").data.library_name == "hf-fewshot"
    assert ModelCard.load(saved / "README.md").data.library_name == "transformers"


def test_a_private_push_never_goes_to_a_public_repository(hub, saved):
    publish(saved, "--to", "triage")
    result = publish(saved, "--to", "triage", "--private", "--include-examples")
    assert (result.exit_code, len(hub.repos["me/triage"].commits)) == (2, 2)
    assert "it exists, and is public" in " ".join(result.stderr.split())


def test_a_training_run_pushes_as_it_saves_and_outlives_a_failed_push(hub, model, tmp_path):
    run = trainer(model, tmp_path / "run", **EVERY_STEP, push_to_hub=True, hub_model_id="me/meta", hub_token=TOKEN)
    run.train()
    assert [set(files) for files in hub.repos["me/meta"].commits.values()] == [set(), FILES, FILES, FILES]
    assert not has_text(contents(tmp_path / "run/checkpoint-3"), [TOKEN])

    hub.faults["/commit/"] = 503
    with pytest.warns(UserWarning, match="Training goes on"):
        assert run.train().global_step == 3
    with pytest.raises(ValueError, match="hub_strategy"):
        trainer(model, tmp_path, push_to_hub=True, hub_strategy="checkpoint")


@pytest.mark.parametrize(
    "step", ["/create", "/tree/", "/validate-yaml", "/preupload/", "/batch", "/storage/", "/commit/"]
)
@pytest.mark.parametrize(
    ("fault", "message"),
    [(403, "refuses it"), (429, "rate limit"), (500, "has a fault"), (DROP, "connection to the Hub failed")],
)
def test_a_fault_at_any_step_is_explained_and_changes_nothing(hub, saved, step, fault, message):
    before, hub.faults[step] = contents(saved), fault
    result = publish(saved, "--to", "triage")
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())
    assert contents(saved) == before
    assert not any(repo.files() for repo in hub.repos.values())


@pytest.mark.parametrize(
    ("token", "repo", "message"),
    [
        ("", "triage", "there is no token"),
        ("hf_old", "triage", "not accept the token"),
        (TOKEN, "acme/x", "refuses it"),
    ],
)
def test_a_missing_or_wrong_token_is_explained(hub, classifier, monkeypatch, token, repo, message):
    monkeypatch.setenv("HF_TOKEN", token)
    for pusher in (classifier, classifier.model_):
        with pytest.raises(OSError, match=message):
            pusher.push_to_hub(repo)
    assert not hub.repos


def test_publish_takes_a_folder_and_leaves_its_examples_and_other_files_behind(hub, saved):
    (saved / "training_args.bin").write_bytes(b"pickle")
    (saved / "README.md").write_text("My own card.\n")
    assert publish(saved, "--to", "me/triage", "--revision", "beta").stdout.startswith(f"{hub.url}/me/triage/commit/")
    files = {name: data for name, data in hub.repos["me/triage"].files("beta").items() if name not in ENDPOINT_FILES}
    assert files == {name: (saved / name).read_bytes() for name in FILES}


@pytest.mark.parametrize("name", shipped_folders())
def test_publish_takes_a_shipped_name_and_a_dry_run_sends_nothing(hub, name, encoder, monkeypatch):
    config = json.loads((shipped_folders()[name] / "config.json").read_text())
    hub.add(config["base_encoder"], encoder, commit=config["base_revision"])  # for its tokenizer
    with monkeypatch.context() as patch:
        patch.delenv("HF_TOKEN")
        listed = dict(
            line.split()[::-1] for line in publish(name, "--to", f"me/{name}", "--dry-run").stdout.splitlines()
        )
    assert list(hub.repos) == [config["base_encoder"]]
    assert publish(name, "--to", name).exit_code == 0
    files = hub.repos[f"me/{name}"].files()
    assert {path: f"{len(content):,}" for path, content in files.items()} == listed
    assert set(files) == FILES | {"training.json"}
    assert f"checkpoint = 'me/{name}'" in files["README.md"].decode()


@pytest.mark.parametrize(
    ("damage", "repo", "message"),
    [
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "triage", "damaged"),
        (
            lambda folder: (folder / "config.json").write_text('{"model_type": "bert"}'),
            "triage",
            "not one of hf-fewshot",
        ),
        (lambda folder: (folder / "tokenizer.json").unlink(), "triage", "no tokenizer"),
        (shutil.rmtree, "triage", "not a shipped model"),
        (lambda folder: None, "a/b/c", "Repo id"),
    ],
)
def test_publish_refuses_what_could_not_be_loaded_before_it_sends_anything(hub, saved, damage, repo, message):
    damage(saved)
    result = publish(saved, "--to", repo)
    assert (result.exit_code, hub.requests) == (2, [])
    assert message in " ".join(result.stderr.split())
