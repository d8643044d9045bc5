"""Priors, the summary, `find`, the first batch and several label columns, on the command line."""

import re
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hf_fewshot import FewShotClassifier

from ..classifier.test_piles import embedded, pile  # noqa: F401
from ..tiny import LABELS, QUERIES, TEXTS
from .test_commands import CLASSIFY, rows, run, workspace  # noqa: F401
from .test_corrections import load

PILE = list(dict.fromkeys(pile([100, 30, 20])[0]))


def write(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def confidences(result):
    assert result.exit_code == 0, result.stderr
    return [float(row["confidence"]) for row in rows(result.stdout)]


@pytest.mark.parametrize(
    ("flags", "prior"),
    [
        (["examples"], "examples"),
        (["Fruit=70%, vehicle=20", "--class-prior", "weather=10"], {"fruit": 7, "vehicle": 2, "weather": 1}),
    ],
)
def test_classify_and_fit_take_a_prior_and_the_pile_as_python_does(checkpoint, flags, prior):
    write("inbox.csv", text=PILE)
    expected = FewShotClassifier(checkpoint, class_prior=prior).fit(TEXTS, LABELS, unlabelled=PILE).predict_proba(PILE)
    options = "--model", checkpoint, "--class-prior", *flags
    assert_allclose(confidences(run(*CLASSIFY, *options)), expected.max(1), atol=1e-4)
    assert run("fit", "examples.csv", "-o", "saved", "--unlabelled", "inbox.csv", *options).exit_code == 0
    assert_allclose(confidences(run("predict", "saved", "inbox.csv")), expected.max(1), atol=1e-4)
    plain = FewShotClassifier(checkpoint, class_prior=prior).fit(TEXTS, LABELS).predict_proba(PILE)
    assert_allclose(confidences(run(*CLASSIFY, *options, "--no-unlabelled")), plain.max(1), atol=1e-4)


def test_an_error_on_priors_names_the_flag(checkpoint):
    result = run(*CLASSIFY, "--model", checkpoint, "--class-prior", "sample")
    assert (result.exit_code, "--class-prior must be examples, equal, or shares" in result.stderr) == (2, True)


def test_the_summary_counts_the_examples_and_the_labels_for_the_whole_sheet(checkpoint):
    write("sheet.csv", text=TEXTS + PILE, label=LABELS + [""] * len(PILE))
    result = run("classify", "sheet.csv", "--model", checkpoint)
    fitted = FewShotClassifier(checkpoint).fit(TEXTS, LABELS, unlabelled=TEXTS + PILE)
    for label in set(LABELS):
        given, predicted = LABELS.count(label), (fitted.predict(PILE) == label).sum()
        assert re.search(rf"^{label} +{given} +{given + predicted}$", result.stderr, re.M)
    assert ("rows with this label" in result.stderr, "95%" in result.stderr) == (True, False)
    doubtful = (fitted.predict_proba(PILE).max(1) < 0.6).sum()
    assert result.stderr.endswith(f"confidence below 0.6: {doubtful} of {len(PILE)}.\n")


def test_find_gives_every_row_with_its_score_the_best_first(checkpoint):
    write("pile.csv", id=range(len(PILE) + 1), text=["", *PILE])
    write("wanted.csv", message=QUERIES[2:])
    Path("unwanted.txt").write_text("bus tram\n")
    command = "find", "pile.csv", "--model", checkpoint
    *ranked, blank = rows(run(*command, "--examples", "wanted.csv", "--negatives", "unwanted.txt").stdout)
    scores = FewShotClassifier(checkpoint).find(PILE, QUERIES[2:], ["bus tram"])
    assert blank == {"id": "0", "text": "", "score": ""}
    assert [int(row["id"]) - 1 for row in ranked] == (-scores).argsort(kind="stable").tolist()
    assert_allclose([float(row["score"]) for row in ranked], sorted(scores, reverse=True), atol=1e-4)
    best = FewShotClassifier(checkpoint).find(PILE, description="fog").argmax()
    assert rows(run(*command, "--description", "fog").stdout)[0]["text"] == PILE[best]
    assert "Say what to look for" in run(*command).stderr
    assert "has different labels" in run(*command, "--examples", "examples.csv").stderr


@pytest.mark.parametrize("more", [{}, {"label": ""}, {"category": "mail"}])
def test_a_first_batch_can_be_labelled_and_used_as_examples(checkpoint, more):
    write("pile.csv", Answer=PILE, **more)
    assert run("suggest", "pile.csv", "--count", 6, "--model", checkpoint, "-o", "out.csv").exit_code == 0
    batch, groups = load(), FewShotClassifier(checkpoint).groups(PILE, 6)
    expected = [[PILE[it.position], str(it.size), "/".join(it.words), ""] for it in groups]
    assert batch[["Answer", "group_size", "group_words", "label"]].to_numpy().tolist() == expected
    batch.assign(label=["a", "b"] * 3).to_csv("out.csv", index=False)
    assert len(confidences(run("classify", "pile.csv", "--examples", "out.csv", "--model", checkpoint))) == len(PILE)


def test_two_label_columns_are_two_runs_with_one_encoding(encoder, embedded):  # noqa: F811
    blanks, moods = [""] * len(PILE), ["", *(["glad", "sad"] * 4)]
    write("sheet.csv", text=TEXTS + PILE, Topic=LABELS + blanks, mood=moods + blanks)
    command = "classify", "sheet.csv", "--model", encoder, "--backend", "torch", "--no-label-names", "--top-k", 1
    result = run(*command, *(both := ("--label-column", "topic", "--label-column", "mood")))
    assert sum(embedded) == len({*TEXTS, *PILE})
    for name in ("Topic", "mood"):
        alone = pd.DataFrame(rows(run(*command, "--label-column", name).stdout)).iloc[:, 3:].add_prefix(f"{name}_")
        together = pd.DataFrame(rows(result.stdout))[alone.columns]
        assert together.iloc[:, 0].equals(alone.iloc[:, 0])
        assert_allclose(*(pd.to_numeric(it.iloc[:, 1]) for it in (together, alone)), atol=2e-4)
        assert re.search(f"^{name} +examples", result.stderr, re.M)
    assert "one label column at a time" in run(*command, *both, "--class", "sad").stderr
    assert "only `classify` takes several" in run("fit", "sheet.csv", "-o", "saved", *both).stderr


def test_columns_with_the_same_classes_are_one_question_unless_the_flag_says_otherwise(checkpoint):
    write("examples.csv", text=TEXTS, food=LABELS, service=LABELS[::-1])
    command = *CLASSIFY, "--model", checkpoint, "--label-column", "food", "--label-column", "service"
    joined = run(*command)
    assert ("prediction" in rows(joined.stdout)[0], "give --separate-labels" in joined.stderr) == (True, True)
    assert {"food_prediction", "service_confidence"} <= rows(run(*command, "--separate-labels").stdout)[0].keys()
