"""Estimates come from random rows alone, and those stay known through files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hf_fewshot.evaluation.sampling import random_order
from hf_fewshot.jobs.guesses import label_rows
from hf_fewshot.jobs.learner import Learner
from hf_fewshot.jobs.reading import Inputs, read_job
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.descriptions import NamedClasses
from hf_fewshot.tables.outputs import read_output

from ..classifier.test_piles import pile
from ..tiny import TEXTS
from .test_commands import run, workspace  # noqa: F401
from .test_corrections import load
from .test_piles import write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRUTH = {text: label for text, label in zip(*pile([100, 30, 20]), strict=True) if text not in TEXTS}
PILE = list(TRUTH)
ORDER = random_order(PILE).tolist()
APART = "pile.csv", "--examples", "examples.csv"


@pytest.fixture(autouse=True)
def the_pile(workspace):  # noqa: F811
    write("pile.csv", text=PILE, region=[["North", "=South"][row % 2] for row in range(len(PILE))])


def succeeds(*args):
    result = run(*args)
    assert result.exit_code == 0, result.stderr
    return result


def fill_in(name, blank=()):
    sheet = load(name)
    sheet["label"] = ["" if place in blank else TRUTH[text] for place, text in enumerate(sheet.text)]
    sheet.to_csv(name, index=False)


def check(count, *flags, name="check.csv", blank=()):
    succeeds("suggest", "pile.csv", "--random", "--count", count, "-o", name, *flags)
    fill_in(name, blank)


def job_of(texts, examples=None, samples=(), are_random=False):
    texts, examples, *samples = (name and read_output(name, Columns()) for name in (texts, examples, *samples))
    return read_job(Inputs(texts, examples, Columns(), NamedClasses([], {}), None, samples, are_random))


def test_random_rows_need_no_model_and_show_no_guess(checkpoint):
    succeeds("classify", *APART, "--model", checkpoint, "-o", "out.csv", "--top-k", 2)
    succeeds("suggest", "out.csv", *APART[1:], "--random", "-n", 12, "-o", "check.xlsx", "--model", "./nowhere")
    sheet = pd.read_excel("check.xlsx", engine="openpyxl")
    assert list(sheet) == ["text", "region", "label", "fewshot_record"]
    assert sheet.text.tolist() == [PILE[row] for row in ORDER[:12]]


def test_a_skipped_row_stays_in_the_sample_and_those_that_were_not_reached_come_again():
    check(20, blank={3, 18, 19})
    for job in (job_of("pile.csv", samples=["check.csv"]), job_of("pile.csv", "check.csv")):
        assert (job.drawn, set(job.drawn) - job.known.keys()) == (sorted(ORDER[:18]), {ORDER[3]})
    check(5, "--sample", "check.csv", name="more.csv")
    assert load("more.csv").text.tolist() == [PILE[row] for row in ORDER[18:23]]
    assert job_of("pile.csv", samples=["check.csv", "more.csv"]).drawn == sorted(ORDER[:23])


def test_rows_that_were_searched_for_are_no_sample_until_their_turn(checkpoint):
    found = [row for row, text in enumerate(PILE) if TRUTH[text] != "fruit"]
    write("pile.csv", text=PILE, label=[TRUTH[text] if row in found else "" for row, text in enumerate(PILE)])
    assert job_of("pile.csv").drawn == []
    notes = succeeds("classify", "pile.csv", "--model", checkpoint).stderr
    assert ("95%" in notes, "--random --count" in notes) == (False, True)
    check(15)
    drawn = job_of("pile.csv", samples=["check.csv"]).drawn
    assert (drawn, len(set(drawn) - set(found))) == (sorted(ORDER[: len(drawn)]), 15)


def test_the_sample_and_its_skips_are_kept_in_an_output_from_round_to_round(checkpoint):
    check(20, blank={3})
    command = "classify", *APART, "--sample", "check.csv", "--model", checkpoint, "-o", "1.csv"
    succeeds(*command)
    succeeds(*command)  # Its labels are the sample's, so nothing is lost.
    load("1.csv")[::-1].to_csv("1.csv", index=False)
    succeeds("classify", "1.csv", *APART[1:], "--model", checkpoint, "-o", "2.csv")
    job = job_of("2.csv", "examples.csv")
    assert {*job.texts.at(job.drawn)} == {PILE[row] for row in ORDER[:20]}
    assert dict(zip(job.texts.at(job.labels), job.labels.values(), strict=True)) == {
        PILE[row]: TRUTH[PILE[row]] for row in ORDER[:20] if row != ORDER[3]
    }


def test_ordinary_suggestions_add_to_the_sample_with_their_random_rows_alone(checkpoint):
    succeeds("suggest", *APART, "--count", 36, "--model", checkpoint, "-o", "next.csv")
    fill_in("next.csv", blank={3})
    drawn = job_of("pile.csv", "examples.csv", ["next.csv"]).drawn
    assert (drawn, 10 <= len(drawn) < 15) == (sorted(ORDER[: len(drawn)]), True)


def test_suggestions_that_lost_their_record_do_not_pass_for_a_random_sample(checkpoint):
    succeeds("suggest", *APART, "--count", 36, "--model", checkpoint, "-o", "next.csv")
    fill_in("next.csv", blank={3})
    load("next.csv").drop(columns="fewshot_record").to_csv("bare.csv", index=False)
    marked, bare = (job_of("pile.csv", "examples.csv", [name]).drawn for name in ("next.csv", "bare.csv"))
    assert (bare, len(bare) > 10) == (marked, True)


def test_a_sample_may_have_several_labels_and_other_spellings(checkpoint):
    check(20)
    sheet = load("check.csv")
    sheet.label = ["Fruit;boat", ";", *sheet.label[2:].str.upper()]
    sheet.to_csv("check.csv", index=False)
    flags = *APART, "--sample", "check.csv", "--label-separator", ";", "--model", checkpoint
    assert "rest on 20 random rows" in succeeds("classify", *flags, "-o", "out.csv").stderr
    written = load("out.csv").prediction[ORDER[:3]].tolist()
    assert written == ["fruit;boat", ";", TRUTH[PILE[ORDER[2]]]]
    assert "share,,boat," in succeeds("report", *flags).stdout


def test_the_user_may_say_that_the_labelled_rows_are_random():
    rows = sorted(np.random.default_rng(0).permutation(len(PILE))[:30].tolist())
    write("sheet.csv", text=PILE, label=[TRUTH[text] if row in rows else "" for row, text in enumerate(PILE)])
    write("mine.csv", text=[PILE[row].upper() for row in rows], label=[TRUTH[PILE[row]] for row in rows])
    assert job_of("sheet.csv").drawn == job_of("pile.csv", "mine.csv").drawn == []
    for job in (job_of("sheet.csv", are_random=True), job_of("pile.csv", "mine.csv", are_random=True)):
        assert job.drawn == rows
    assert job_of("pile.csv", samples=["mine.csv"]).drawn == rows


def test_classify_estimates_from_the_sample_and_its_intervals_hold_the_truth(checkpoint):
    check(60)
    notes = succeeds("classify", *APART, "--sample", "check.csv", "--model", checkpoint).stderr
    assert "rest on 60 random rows" in notes
    for label in set(TRUTH.values()):
        low, high = map(int, re.search(rf"^{label} .* (\d+) to (\d+)$", notes, re.M).groups())
        assert low <= list(TRUTH.values()).count(label) <= high < low + len(PILE) / 4


def test_adapters_that_were_tuned_on_the_sample_give_labels_and_no_estimate(encoder):
    check(20)
    result = succeeds("classify", *APART, "--sample", "check.csv", "--model", encoder, "--tune-steps", 1)
    assert (result.stdout.count("\n"), "95%" in result.stderr) == (1 + len(PILE), False)
    assert "tuned on the random rows" in result.stderr


def test_a_row_is_not_scored_by_a_fit_that_it_taught(checkpoint):
    check(30)
    sheet = load("check.csv")
    sheet.loc[0, "label"] = "odd one"
    sheet.to_csv("check.csv", index=False)
    job = job_of("pile.csv", samples=["check.csv"])
    guesses = label_rows(job, job.fit(Learner(checkpoint)))
    cell = ORDER[0], guesses.coding.classes.index("odd one")
    assert (guesses.probabilities[cell] > 0, guesses.coding.probabilities[cell]) == (True, 0)


@pytest.mark.parametrize("flags", [("--sample", "examples.csv"), ("--examples", "examples.csv", "--random-sample")])
def test_a_sample_from_elsewhere_is_refused(flags):
    result = run("classify", "pile.csv", *flags, "--model", "./nowhere")
    assert (result.exit_code, "examples.csv has texts that pile.csv lacks: 9 of 9" in result.stderr) == (2, True)


def test_a_report_has_the_figures_of_classify_by_group_as_a_table_or_a_page(checkpoint):
    check(60)
    flags = *APART, "--sample", "check.csv", "--model", checkpoint
    notes = succeeds("classify", *flags, "-o", "out.csv").stderr
    succeeds("report", *flags, "--by", "region", "-o", "figures.csv")
    figures = load("figures.csv")
    whole = figures[(figures.figure == "estimated rows") & (figures.group == "")]
    assert len(whole) == 3
    for _, it in whole.iterrows():
        assert re.search(rf"^{it['class']} .* {it.estimate} +{it.low} to {it.high}$", notes, re.M)
    assert set(figures.group) == {"", "North", "'=South"}
    assert figures[figures.figure == "accuracy"].checked.tolist() == ["60"]

    succeeds("report", "out.csv", *APART[1:], "--model", checkpoint, "--by", 2, "-o", "again.csv")
    assert load("again.csv").equals(figures)
    result = succeeds("report", *flags, "--by", "region", "-o", "report.html")
    page = Path("report.html").read_text()
    assert ("by 60 random rows" in result.stderr, "=South" in page, str(checkpoint) in page) == (True, True, False)


def test_a_report_is_by_group_also_where_several_columns_could_be_the_pair(checkpoint):
    write("sheet.csv", text=PILE[:4], sentence2="fig", hypothesis="bus", region="North", label=["a", "b", "", ""])
    result = succeeds("report", "sheet.csv", "--pair-column", "hypothesis", "--by", "region", "--model", checkpoint)
    assert "rows given the label,North,a," in result.stdout


def test_a_report_on_one_sheet_estimates_only_if_its_labels_are_random_or_complete(checkpoint):
    write("sheet.csv", text=PILE, label=[TRUTH[text] if row % 4 == 0 else "" for row, text in enumerate(PILE)])
    plain, drawn = (succeeds("report", "sheet.csv", "--model", checkpoint, *it) for it in ([], ["--random-sample"]))
    assert ("share," in plain.stdout, "--random --count" in plain.stderr) == (False, True)
    assert ("share," in drawn.stdout, "--random --count" in drawn.stderr) == (True, False)
    write("sheet.csv", text=PILE, label=TRUTH.values())
    fruit = list(TRUTH.values()).count("fruit")
    assert (
        f"estimated rows,,fruit,,{fruit},{fruit},{fruit},"
        in succeeds("report", "sheet.csv", "--model", checkpoint).stdout
    )


@pytest.mark.parametrize("name", ["report.html", "figures.xlsx"])
def test_a_report_replaces_only_what_nobody_has_worked_on(checkpoint, name):
    command = "report", *APART, "--model", checkpoint, "-o", name
    Path(name).write_text("mine")
    assert ("--overwrite" in run(*command).stderr, Path(name).read_text()) == (True, "mine")
    succeeds(*command, "--overwrite")
    succeeds(*command)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "town"], "pile.csv has no column 'town'. Its columns are 'text', 'region'."),
        (["--sample", "examples.csv"], "texts that pile.csv lacks"),
        (["--sample", "check.csv", "-o", "check.csv"], "would overwrite an input"),
        (["-o", "report.pdf"], "cannot be written"),
    ],
)
def test_a_mistake_in_a_report_shows_before_the_model_is_needed(flags, message):
    check(10)
    result = run("report", *APART, *flags, "--model", "./nowhere")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
