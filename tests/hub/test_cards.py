"""The cards of classifiers and training runs."""

import re
from html.parser import HTMLParser

import pytest
from huggingface_hub import ModelCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from transformers import pipeline

from hf_fewshot import FewShotClassifier
from hf_fewshot.hub.card import render_card

from ..tiny import LABELS, QUERIES, TEXTS
from ..trainers.test_trainer import trainer

HOSTILE = [
    'say "no": yes',
    "a | b",
    "<script>alert(1)</script>",
    "[x](http://x.test) **b** `c` &amp;",
    "{{ 7*7 }}",
    "---",
]


class Page(HTMLParser):
    """A card as a reader gets it: its tags, and the text of its tables' cells."""

    def __init__(self, card):
        super().__init__()
        self.tags, self.cells, self.in_cell = set(), [], False
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(card.text))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "td":
            self.in_cell = True
            self.cells.append("")

    def handle_endtag(self, tag):
        self.in_cell &= tag != "td"

    def handle_data(self, data):
        if self.in_cell:
            self.cells[-1] += data


def run_snippet(card):
    printed = []
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {"print": printed.append})
    return printed[0][0]


@pytest.fixture
def from_hub(hub, method, encoder, tmp_path, monkeypatch):
    """Each method on an encoder whose card gives its licence."""
    monkeypatch.chdir(tmp_path)
    hub.add("acme/encoder", encoder)
    hub.repos["acme/encoder"].files()["README.md"] = b"---\nlicense: mit\ndatasets: [acme/web]\n---\n"
    return method.from_pretrained("acme/encoder")


def test_a_classifiers_card_has_its_metadata_and_what_was_measured(from_hub):
    from_hub.card_data["datasets"] = ["acme/tickets"]
    classifier, test = FewShotClassifier(from_hub).fit(TEXTS, LABELS), ["fruit", "vehicle", "weather", "fruit"]
    classifier.save_pretrained("triage", eval_dataset=list(zip(QUERIES, test, strict=True)))
    card = ModelCard.load("triage/README.md")
    assert (
        card.data.to_dict().items()
        >= {
            "library_name": "hf-fewshot",
            "pipeline_tag": "text-classification",
            "base_model": "acme/encoder",
            "license": "mit",
            "datasets": ["acme/tickets"],
        }.items()
    )
    accuracy = card.data.to_dict()["model-index"][0]["results"][0]["metrics"][0]
    assert (accuracy["type"], accuracy["value"]) == ("accuracy", classifier.score(QUERIES, test))

    FewShotClassifier.from_pretrained("triage").fit(TEXTS[2:], LABELS[2:]).save_pretrained("triage")
    data = ModelCard.load("triage/README.md").data
    assert (data.eval_results, data.license, data.datasets) == (None, "mit", ["acme/tickets"])


@pytest.mark.parametrize("pairs", [False, True])
def test_a_classifiers_snippet_runs_from_a_folder_and_from_the_hub(hub, from_hub, pairs):
    classifier = FewShotClassifier(from_hub).fit([(text, "the") for text in TEXTS] if pairs else TEXTS, LABELS)
    classifier.save_pretrained("it's saved")
    classifier.push_to_hub("pushed")
    classifier.push_to_hub("branched", revision="v1")
    on_branch = ModelCard(hub.repos["me/branched"].files("v1")["README.md"].decode())
    for card in (ModelCard.load("it's saved/README.md"), ModelCard.load("me/pushed"), on_branch):
        assert run_snippet(card)["label"] in LABELS


def test_the_card_of_several_labels_names_the_threshold_that_the_classifier_applies(from_hub):
    classifier = FewShotClassifier(from_hub).fit(TEXTS, [[label] for label in LABELS])
    classifier.save_pretrained("triage")
    threshold = re.search(r"score above `(.*)`", ModelCard.load("triage/README.md").text)[1]
    classify = pipeline("text-classification", "triage", top_k=None)
    above = float(eval(threshold, {"classify": classify}))
    chosen = [sorted(item["label"] for item in row if item["score"] > above) for row in classify(QUERIES)]
    assert (chosen, above) == (classifier.predict(QUERIES).tolist(), pytest.approx(classifier.fitted_.head.threshold))


def test_a_runs_card_has_its_settings_and_only_results_of_its_own_weights(from_hub):
    run = trainer(from_hub, "meta")
    run.evaluate()
    run.train()
    run.save_model()
    assert ModelCard.load("meta/README.md").data.eval_results is None

    metrics = run.evaluate()
    run.create_model_card(dataset_tags="acme/tasks", language="en")
    card = ModelCard.load("meta/README.md")
    assert (card.data.datasets, card.data.language, card.data.license) == (["acme/tasks"], "en", "mit")
    results = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert results == pytest.approx({name: metrics[f"eval_{name}"] for name in ("loss", "accuracy", "f1")}, abs=1e-4)
    assert {"| steps | 3 |", "| shots | 1 to 3 |", "| tasks | three, pairs |"} <= set(card.text.splitlines())
    assert run_snippet(card) in ("billing", "bug")


def test_saving_replaces_our_card_also_with_windows_line_endings_and_keeps_an_edited_one(classifier, tmp_path):
    card = tmp_path / "README.md"
    classifier.save_pretrained(tmp_path)
    card.write_bytes(card.read_bytes().replace(b"\n", b"\r\n"))
    classifier.fit(TEXTS, [label.upper() for label in LABELS]).save_pretrained(tmp_path)
    assert "| FRUIT |" in card.read_text()

    card.write_text(edited := card.read_text().replace("## Use", "## How to use it"))
    classifier.fit(TEXTS, LABELS).save_pretrained(tmp_path)
    run = trainer(classifier.model_, tmp_path)
    run.save_model()
    run.create_model_card()
    assert card.read_text() == edited


@example(HOSTILE)
@given(st.lists(st.text("a1 \"':|<>/&;#*_`[]()\\~$@!{}-", min_size=1).map(str.strip).filter(bool), min_size=2))
def test_labels_stay_text(labels):
    config = {"model_type": "tart", "max_length": 8, "task_shapes": {"prototypes": []}}
    plain, card = (
        ModelCard(render_card(config | {"id2label": dict(enumerate(names))}, "triage", {})) for names in ("ab", labels)
    )
    assert Page(card).cells[1::2] == labels
    assert (Page(card).tags, card.data.to_dict()) == (Page(plain).tags, plain.data.to_dict())


def test_hostile_labels_survive_a_push(hub, classifier):
    labels = [*HOSTILE, "two\nlines", "---\nlicense: none\n---", "plain"]
    classifier.fit(TEXTS, labels).push_to_hub("triage")
    assert Page(ModelCard.load("me/triage")).cells[1::2] == [label.replace("\n", " ") for label in sorted(labels)]
    assert FewShotClassifier.from_pretrained("me/triage").classes_.tolist() == sorted(labels)
