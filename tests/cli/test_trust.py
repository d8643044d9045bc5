"""The commands and flags that say how far to trust the labels."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hf_fewshot import BertForProtoNet, FewShotClassifier, evaluate
from hf_fewshot.evaluation.sampling import random_order

from ..tiny import LABELS, QUERIES, TEXTS
from .test_commands import CLASSIFY, rows, run, workspace  # noqa: F401


def test_doubtful_and_unknown_rows_are_left_for_review(checkpoint):
    classifier = FewShotClassifier(checkpoint).fit(TEXTS, LABELS)
    confidence, novelty = classifier.predict_proba(QUERIES).max(1), classifier.novelty(QUERIES)
    limits = {"min_confidence": np.sort(confidence)[-2:].mean(), "max_novelty": np.sort(novelty)[-2:].mean()}
    result = run(*CLASSIFY, "--model", checkpoint, *(f"--{key.replace('_', '-')}={it}" for key, it in limits.items()))
    _, *table = rows(result.stdout)
    assert [row["prediction"] or None for row in table] == classifier.predict(QUERIES, **limits).tolist()
    assert [row["prediction"] + row["guess"] for row in table] == classifier.predict(QUERIES).tolist()
    assert [row["review"] == "unknown" for row in table] == (novelty == novelty.max()).tolist()
    assert [float(row["novelty"]) for row in table] == pytest.approx(novelty, abs=1e-4)
    assert f"left for review: {sum(bool(row['review']) for row in table)}." in result.stderr


def test_top_k_and_explain_agree_with_python_and_keep_their_types(checkpoint):
    numbers = [len(label) * 10 + ord(label[0]) for label in LABELS]
    classifier = FewShotClassifier(checkpoint).fit(TEXTS, numbers)
    classifier.save_pretrained("saved", include_examples=True)
    assert run("predict", "saved", "inbox.csv", "--top-k", 9, "--explain", "-o", "out.parquet").exit_code == 0
    table = pd.read_parquet("out.parquet")[1:]
    for (_, row), explanation in zip(table.iterrows(), classifier.explain(QUERIES), strict=True):
        assert (row.top1_label, row.top2_label, row.runner_up) == (explanation.label, *[explanation.runner_up] * 2)
        assert row.top1_probability + row.top2_probability + row.top3_probability == pytest.approx(1, abs=1e-3)
        assert (row.nearest3_text, row.nearest3_label) == explanation.nearest[2][:2]
    assert "top4_label" not in table


def test_evaluate_prints_and_writes_the_report(checkpoint):
    classifier = FewShotClassifier(checkpoint).fit(TEXTS, LABELS)
    result = run("evaluate", "examples.csv", "--model", checkpoint, "-o", "report.html")
    assert result.stdout.startswith(evaluate(classifier).summary)
    assert "Learning curve" in Path("report.html").read_text()

    classifier.save_pretrained("saved")
    Path("test.csv").write_text("text,label\nfig pear,FRUIT\nfog,\x1b[31m[bold]new\n")
    result = run("evaluate", "saved", "--test", "test.csv")
    assert result.stdout.startswith(evaluate(classifier, ["fig pear", "fog"], ["fruit", "new"]).summary)
    assert ("[bold]new" in result.stdout, "\x1b" in result.stdout, "FRUIT" in result.stdout) == (True, False, False)


def test_suggest_gives_whole_rows_with_random_ones_among_the_doubtful(checkpoint):
    drawn, doubtful = random_order(QUERIES)[0], FewShotClassifier(checkpoint).fit(TEXTS, LABELS).suggest(QUERIES)
    picks = drawn, *doubtful[doubtful != drawn][:2]
    result = run("suggest", "inbox.csv", "--examples", "examples.csv", "--model", checkpoint, "-n", 3)
    assert rows(result.stdout) == [{"id": f"00{row + 1}", "message": QUERIES[row], "label": ""} for row in picks]


def test_fit_adds_examples_and_classes(checkpoint):
    run("fit", "examples.csv", "-o", "saved", "--model", checkpoint, "--include-examples")
    Path("more.csv").write_text("text,label\nlime fig,Fruit\n")
    assert run("fit", "more.csv", "-o", "saved", "--add").exit_code == 0
    assert run("fit", "-o", "saved", "--add", "--class", "ship").exit_code == 0
    expected = (
        FewShotClassifier(checkpoint).fit([*TEXTS, "lime fig"], [*LABELS, "fruit"], ["ship"]).predict_proba(QUERIES)
    )
    np.testing.assert_allclose(FewShotClassifier.from_pretrained("saved").predict_proba(QUERIES), expected, atol=1e-6)


def test_classify_takes_names_alone(checkpoint):
    result = run("classify", "inbox.csv", "--model", checkpoint, "--class", "snow", "--class", "pear plum")
    labels = [row["prediction"] for row in rows(result.stdout)]
    assert (labels[1], labels[3]) == ("pear plum", "snow")


def test_a_separator_gives_several_labels(checkpoint):
    cells = [*LABELS, "Vehicle | fruit", "|"]
    pd.DataFrame({"text": [*TEXTS, "fig bus", "the", *QUERIES], "label": cells + [""] * 4}).to_csv(
        "sheet.csv", index=False
    )
    lists = [*([label] for label in LABELS), ["fruit", "vehicle"], []]
    pd.DataFrame({"text": [*TEXTS, "fig bus", "the"], "label": lists}).to_parquet("lists.parquet")
    expected = [
        "|".join(own) or "|"
        for own in FewShotClassifier(checkpoint).fit([*TEXTS, "fig bus", "the"], lists).predict(QUERIES)
    ]
    options = ("--model", checkpoint, "--label-separator", "|")
    table = rows(run("classify", "sheet.csv", *options).stdout)
    assert [row["prediction"] for row in table[9:]] == ["vehicle|fruit", "|", *expected]
    table = rows(run("classify", "inbox.csv", "--examples", "lists.parquet", *options).stdout)
    assert [row["prediction"] for row in table[1:]] == expected


def test_an_encoder_that_once_gave_several_labels_needs_no_separator(encoder):
    model = BertForProtoNet.from_pretrained(encoder)
    model.config.encoder_config.problem_type = "multi_label_classification"
    FewShotClassifier(model).fit(TEXTS, LABELS).save_pretrained("saved", include_encoder=True)
    assert "multi_label" in Path("saved/config.json").read_text()
    assert run("evaluate", "saved", "--test", "examples.csv").exit_code == 0


@pytest.fixture(scope="module")
def classifiers(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifiers")
    FewShotClassifier(checkpoint).fit(TEXTS, LABELS).save_pretrained(folder / "saved")
    numbered = FewShotClassifier(checkpoint).fit(["fig", "bus"], [[1], [2]])
    numbered.save_pretrained(folder / "numbered", include_examples=True)
    return folder


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit -o new", "--class"),
        ("fit examples.csv -o new --add", "must be there"),
        ("fit examples.csv -o saved --add", "--include-examples"),
        ("predict saved inbox.csv --explain", "--include-examples"),
        ("predict saved inbox.csv --min-confidence 80", "min-confidence"),
        ("fit examples.csv -o numbered --add", "--label-separator"),
        ("evaluate numbered --test examples.csv", "--label-separator"),
        ("fit -o numbered --add --class fog", "differ in type"),
        ("evaluate saved --test examples.csv --label-separator ;", "one label a text"),
        ("fit -o new --class fog --class FOG", "Only one class"),
        ("evaluate saved", "--include-examples"),
        ("evaluate saved --no-label-names", "fitted already"),
        ("evaluate examples.csv -o report.csv", "ends in .html"),
        ("fit examples.csv -o new --label-separator=", "must not be empty"),
    ],
)
def test_a_mistake_is_one_message(classifiers, command, message):
    shutil.copytree(classifiers, ".", dirs_exist_ok=True)
    result = run(*command.split())
    assert (result.exit_code, message in result.stderr, result.stdout) == (2, True, "")
