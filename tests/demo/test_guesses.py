"""The guesses, the estimates, and finding rows."""

import threading
from collections import Counter

import numpy as np
import pytest

from hf_fewshot import BertForGrad2Task, FewShotClassifier
from hf_fewshot.core.embedding import Embedder
from hf_fewshot.demo.routes import SAMPLE
from hf_fewshot.demo.server import load_learner, serving
from hf_fewshot.jobs.learner import Learner

from ..tasks import rows as made_up
from ..tiny import LABELS, QUERIES, TEXTS, perturb
from .client import Client, Refused
from .files import as_csv, read_csv


@pytest.fixture
def embedded(monkeypatch):
    """The number of texts in each run of an embedder. A run waits while `gate` is clear."""

    class Runs(list):
        gate = threading.Event()

    def counted(original):
        def run(own, inputs, *more, **options):
            runs.append(len(inputs["input_ids"]))
            assert runs.gate.wait(60)
            return original(own, inputs, *more, **options)

        return run

    (runs := Runs()).gate.set()
    monkeypatch.setattr(Embedder, "encode", counted(Embedder.encode))
    yield runs
    runs.gate.set()


def guesses(client):
    rows = [row for row in client.view("ready")["rows"] if not row["label"]]
    return [row["likeliest"][0] for row in rows], [row["confidence"] for row in rows]


def expected(classifier, texts):
    return classifier.predict(texts).tolist(), pytest.approx(classifier.predict_proba(texts).max(1), abs=1e-4)


def test_each_label_gives_what_a_fresh_classifier_does(things, encoder):
    fresh = FewShotClassifier(encoder).fit(TEXTS, LABELS)
    assert guesses(things) == expected(fresh, QUERIES)
    things.label(11, "orchard")
    fresh.partial_fit(QUERIES[:1], ["orchard"])
    assert guesses(things) == expected(fresh, QUERIES[1:])

    things.ask("settings", class_prior="examples")
    fresh.set_params(class_prior="examples").fit([*TEXTS, QUERIES[0]], [*LABELS, "orchard"])
    assert guesses(things) == expected(fresh, QUERIES[1:])


def test_figures_come_from_the_random_rows_alone_also_after_a_download(owner, guest):
    def figures(client):
        view = client.view("ready")
        return view["figures"], [own["share"] for own in view["classes"]]

    truth = dict(enumerate(made_up(3, 20), 2))
    owner.load("pile.csv", as_csv([{"text": row["text"]} for row in truth.values()]))
    order = owner.find(order="random")
    assert order != sorted(order) == list(truth)
    for place in order[-12:]:  # as if they had been found by search
        owner.label(place, truth[place]["label"])
    view = owner.view("ready")
    assert (view["figures"]["checked"], view["figures"]["accuracy"], figures(owner)[1]) == (0, None, [None] * 3)
    given = Counter((row["label"] or row["guess"])[0] for row in view["rows"])
    assert {own["id"]: own["rows"] for own in view["classes"]} == given

    for place in order[1:13]:
        owner.label(place, truth[place]["label"], shown=[order[0], place])
    found, shares = figures(owner)
    assert (found["checked"], found["skipped"], owner.find(order="random")[:2]) == (12, 1, [order[0], order[13]])
    assert all(own["low"] < 1 / 3 < own["high"] for own in shares)
    assert figures(guest.load("again.csv", owner.download("table", ending="csv"))) == (found, shares)


def test_a_large_pile_counts_as_evidence_and_its_doubtful_rows_come_first_among_random_ones(owner, rows, encoder):
    pile = [text for text in dict.fromkeys(row["text"] for row in made_up(12, 12)) if text not in TEXTS]
    owner.load("pile.csv", as_csv(rows[:9] + [{"text": text} for text in pile]))
    fresh = FewShotClassifier(encoder).fit(TEXTS, LABELS, unlabelled=TEXTS + pile)
    assert guesses(owner) == expected(fresh, pile)
    found = owner.ask("rows")
    random, others = ([it for it in found["places"][:20] if (it in found["random"]) == own] for own in (True, False))
    assert others == [it for it in 11 + fresh.suggest(pile, len(pile)) if it not in found["random"]][: len(others)]
    assert len(random) > 5
    assert random == owner.find(order="random")[: len(random)]
    scores = FewShotClassifier(encoder).find(TEXTS + pile, TEXTS[7:], TEXTS[:7])
    assert np.diff(scores[np.array(owner.find(more="weather")) - 2]).max() < 1e-4


def test_a_failure_is_shown_and_labelling_goes_on(things, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    things.view("ready")
    with monkeypatch.context() as patch:
        patch.setattr("hf_fewshot.jobs.job.Job.fit", fail)
        things.label(11, "fruit")
        assert things.view("failed")["progress"]["problem"] == "No guesses: the memory is full."
        with pytest.raises(Refused, match="not up to date"):
            things.ask("table", ending="csv")
    things.ask("settings", paused=False)
    assert things.view("ready")["labelled"] == 10


def test_a_file_in_which_every_row_has_a_label_counts_them(owner, rows):
    view = owner.load("done.csv", as_csv([*rows[:9], rows[9] | {"label": "fruit"}])).view("ready")
    assert [set(own["share"].values()) for own in view["classes"]] == [{0.5}, {0.3}, {0.2}]


@pytest.mark.filterwarnings("ignore:Tuning is left out")
@pytest.mark.parametrize("settings", [{}, {"tune_steps": 2}], ids=["grad2task", "tuned"])
def test_a_model_that_adapts_its_encoder_embeds_again(settings, encoder, rows, port):
    def learn(texts, labels):
        return FewShotClassifier(model, **settings).fit(texts, labels)

    model = encoder if settings else perturb(BertForGrad2Task.from_pretrained(encoder))
    with serving(Learner(model, **settings), "127.0.0.1", port) as page:
        client = Client(page.local_url, "a" * 32).load("things.csv", as_csv(rows))
        client.label(11, "fruit")
        assert guesses(client) == expected(learn([*TEXTS, QUERIES[0]], [*LABELS, "fruit"]), QUERIES[1:])


def test_no_text_is_embedded_twice_after_a_label_or_a_restart(learn, rows, port, tmp_path, embedded):
    runs = []
    for place in (11, 12):
        with serving(learn, "127.0.0.1", port, folder=tmp_path) as page:
            client = Client(page.local_url, "a" * 32).load("things.csv", as_csv(rows))
            client.view("ready")
            runs.append(sum(embedded))
            client.label(place, "fruit")
            client.view("ready")
            runs.append(sum(embedded) - runs[-1])
            embedded.clear()
    first, after_label, restart, _ = runs
    assert (len(rows) <= first < 2 * len(rows), restart) == (True, 0)
    assert after_label == 0


def test_reading_can_be_cancelled_and_labelling_goes_on(owner, embedded):
    rows = [{"text": f"{row['text']} {'the ' * (number % 20)}"} for number, row in enumerate(made_up(10, 60))]
    embedded.gate.clear()
    owner.load("many.csv", as_csv(rows)).ask("settings", paused=True)
    embedded.gate.set()
    progress = owner.view("paused")["progress"]
    assert progress["done"] < progress["total"] == 600
    owner.label(2, "apple")
    owner.label(62, "pear")
    assert len(owner.find(search="PEAR")) == 60
    with pytest.raises(Refused, match="by words"):
        owner.find(like=2)
    with pytest.raises(Refused, match="not up to date"):
        owner.ask("table", ending="csv")
    assert sum(bool(row["prediction"]) for row in read_csv(owner.download("table", ending="csv", guesses=False))) == 2
    owner.ask("settings", paused=False)
    assert all(row["prediction"] for row in read_csv(owner.download("table", ending="csv")))


def test_filters(things):
    rows = [row for row in things.view("ready")["rows"] if not row["label"]]
    middle = float(np.median([row["confidence"] for row in rows]))
    assert things.find(search="Plum  FIG", order="file") == [3, 5]
    assert things.find(search="plum", show="unlabelled") == [11]
    assert things.find(label="vehicle", show="labelled") == [6, 7, 8]
    for label in set(LABELS):
        guessed = [row["place"] for row in rows if row["likeliest"][0] == label]
        assert things.find(label=label, show="unlabelled", order="file") == guessed
    doubtful = [row["place"] for row in sorted(rows, key=lambda row: row["confidence"])]
    assert (things.find(below=middle), things.find(least=middle, order="confident")) == (doubtful[:2], doubtful[:1:-1])


def test_a_wrong_label_is_shown_for_checking(owner):
    rows = [
        {"text": f"{it} {it} {it} {it} {end}", "label": it} for it in ("fig", "bus") for end in ("a", "the", "and", ":")
    ]
    owner.load("wrong.csv", as_csv([{"text": "snow", "label": ""}, *rows, {"text": "fig fig fig fig", "label": "bus"}]))
    assert owner.view("ready")["rows"][-1]["looksLike"] == ["fig"]
    assert owner.find(show="suspects") == [11]


def test_with_no_labels_a_varied_batch_comes_first(owner):
    rows = [{"text": row["text"]} for row in made_up(4, 40)]
    view = owner.load("pile.csv", as_csv(rows)).view("ready")
    groups = {row["place"]: row["group"] for row in view["rows"] if row["group"]}
    assert (view["basis"], sum(group["size"] for group in groups.values())) == ("varied", 160)
    assert set(owner.find()[:25]) == groups.keys()
    assert {(place - 2) // 40 for place in groups} == {0, 1, 2, 3}


def test_row_numbers_are_the_spreadsheets(owner):
    rows = owner.load("lines.csv", b'text\n"apple\npear"\n\nbus\n').view()["rows"]
    assert [(row["place"], row["number"]) for row in rows] == [(2, 2), (5, 4)]
    assert owner.ask("place", number=4) == 5
    with pytest.raises(Refused, match="no row 3"):
        owner.ask("place", number=3)


@pytest.mark.download
def test_the_sample_with_the_default_model(port):
    with serving(load_learner(None), "127.0.0.1", port) as page:
        client = Client(page.local_url, "a" * 32).load("sample.csv", SAMPLE.read_bytes())
        rows = {row["place"]: row for row in client.view("ready")["rows"]}
        assert [rows[place]["likeliest"][0] for place in (11, 13, 15, 25)] == ["food", "location", "room", "food"]
        assert "wine list" in rows[client.find(search="alcoholic drinks", by="meaning")[0]]["texts"][0]
        food = {4, 5, 11, 16, 21, 25, 29, 33, 37}
        assert len(food & set(client.find(more="food", show="unlabelled")[:7])) >= 5
        assert client.find(like=25)[0] == 25
        assert client.find(like=25)[1] in food
