"""`classify --update`, on tables that were corrected, sorted and added to."""

from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

from hf_fewshot import FewShotClassifier

from ..tables.tables import contents, survey
from ..tiny import LABELS, QUERIES, TEXTS, WORDS
from .test_commands import run, workspace  # noqa: F401

TOPICS = {"fruit": WORDS[:5], "vehicle": WORDS[5:10], "weather": WORDS[10:15]}


def load(name="out.csv"):
    return pd.read_csv(name, dtype=str, keep_default_na=False, sep=None, engine="python", encoding="utf-8-sig")


def users(frame):
    """The rows that were taken as examples."""
    return dict(frame[(frame.confidence == "") & (frame.prediction != "")][["text", "prediction"]].values)


@pytest.fixture
def classify(encoder):
    def classify(frame, *flags, **dialect):
        frame.to_csv("in.csv", index=False, **dialect)
        result = run("classify", "in.csv", "-o", "out.csv", "--model", encoder, *flags)
        assert result.exit_code == 0, result.stderr
        return load(), result.stderr

    return classify


@pytest.fixture
def sheet():
    return pd.DataFrame({"text": [*TEXTS, *QUERIES, "- hail"], "label": [*LABELS, *[""] * 5]})


def other(label):
    return next(it for it in LABELS if it != label)


def test_a_survey_workbook_gets_better_each_round_and_stays_the_users_own(encoder):
    truth = {f"{word} {word} {word}": topic for topic, words in TOPICS.items() for word in words}
    first = {words[0] for words in TOPICS.values()}
    answers = [(text, topic if text.split()[0] in first else None) for text, topic in truth.items()]
    repeats = [(text.upper(), None) for text, label in answers if not label]  # never corrected
    survey(answers + repeats).save("0.xlsx")
    errors, unseen, corrected = [], [], 0
    for number, count in enumerate([2, 3, 4, 0]):
        result = run(
            "classify", f"{number}.xlsx", "-o", name := f"{number + 1}.xlsx", "--model", encoder, *["--update"][:number]
        )
        assert not number or f"Corrected rows, which are examples: {corrected}. New rows: 0." in result.stderr
        assert contents(name, 5) == contents("0.xlsx", 5)
        rows = list((book := load_workbook(name))["Answers"].iter_rows(min_row=4))
        wrong = [row for row in rows if row[5].value != truth[row[1].value.lower()]]
        errors.append(len(wrong))
        unseen.append(sum(row[1].value not in truth for row in wrong))
        for row in [row for row in wrong if row[1].value in truth][:count]:
            row[5].value, corrected = truth[row[1].value], corrected + 1
        book.save(name)
    assert (errors, unseen[-1] < unseen[0]) == (sorted(set(errors), reverse=True), True)
    assert [cell.value for cell in book["Answers"][2]][5:] == ["prediction", "confidence", "uncorrected"]


@pytest.mark.parametrize("apart", [False, True], ids=["one sheet", "examples apart"])
def test_corrections_count_after_sorting_and_adding_rows(classify, sheet, encoder, apart):
    flags = ("--examples", "examples.csv") * apart
    table, _ = classify(sheet[9 * apart :].reset_index(drop=True), *flags)
    taught, added = {}, ["lime and a van", "storm"]
    for query, new in zip(QUERIES, added, strict=False):
        row = table.text == query
        table.loc[row, "prediction"] = (label := other(table.prediction[row].item())).upper()
        taught[query] = label
        table = pd.concat([table, pd.DataFrame({"text": [new]})]).fillna("").sample(frac=1, random_state=0)
        table["confidence"] = table.confidence.str.replace(".", ",")
        table["remark"] = ""
        order = table.text.tolist()
        table, notes = classify(table, "--update", *flags, sep=";")
        assert f"examples: {len(taught)}. New rows: 1. Predictions replaced: 4." in notes
        assert (table.text.tolist(), list(table)[2:]) == (order, ["prediction", "confidence", "remark", "uncorrected"])
        assert users(table) == dict(zip(TEXTS[9 * apart :], LABELS, strict=False)) | taught
        rest = table[table.confidence != ""]
        expected = FewShotClassifier(encoder).fit([*TEXTS, *taught], [*LABELS, *taught.values()])
        probabilities = expected.predict_proba(rest.text.str.lstrip("'").tolist())
        assert rest.confidence.astype(float).tolist() == pytest.approx(probabilities.max(1), abs=1e-4)


@pytest.mark.parametrize("rounds", [0, 1])
def test_our_guesses_are_never_examples_even_with_other_examples(classify, sheet, rounds):
    table, _ = classify(sheet[9:], "--examples", "examples.csv")
    for _ in range(rounds):
        table, _ = classify(table, "--update", "--examples", "examples.csv")
    pd.DataFrame({"text": TEXTS, "label": LABELS[::-1]}).to_csv("examples.csv")
    after, notes = classify(table, "--update", "--examples", "examples.csv")
    assert (users(after), after.prediction.equals(table.prediction)) == ({}, False)
    assert ("delete its confidence" in notes) == (not rounds)
    table.loc[0, "confidence"] = ""
    assert list(users(classify(table, "--update", "--examples", "examples.csv")[0])) == QUERIES[:1]


@pytest.mark.parametrize("rounds", [0, 1])
@pytest.mark.parametrize("column", ["label", "prediction"])
def test_an_example_is_corrected_in_either_column_and_stays_so(classify, sheet, rounds, column):
    table, _ = classify(sheet)
    for _ in range(rounds):
        table, _ = classify(table, "--update")
    table.loc[0, column], table.loc[9, "prediction"], table.loc[10, "label"] = "ship", "boat", "ship"
    for _ in range(2):
        table, _ = classify(table, "--update")
        assert users(table) == dict(zip([*TEXTS, *QUERIES], ["ship", *LABELS[1:], "boat", "ship"], strict=False))


def test_a_row_left_for_review_counts_even_if_the_guess_is_typed(classify, sheet):
    table, _ = classify(sheet, "--min-confidence", 1, "--top-k", 1)
    row = table.index[table.review != ""][0]
    table.loc[row, "prediction"] = table.guess[row]
    after, _ = classify(table, "--update")
    assert list(users(after)) == [*TEXTS, table.text[row]]
    assert (list(after), set(after.review) | set(after.top1_label)) == ([*table, "uncorrected"], {""})


def test_several_labels_are_corrected_in_any_order(classify, sheet):
    table, _ = classify(sheet, "--label-separator", "|")
    table.loc[9, "prediction"] = "ship | Fruit"
    table.loc[10, "prediction"] = "|".join(table.prediction[10].split("|")[::-1])
    after, _ = classify(table, "--update", "--label-separator", "|")
    assert list(users(after).items())[9:] == [(QUERIES[0], "ship|fruit")]


def test_without_the_flag_a_note_names_it_and_with_it_mistakes_are_refused(classify, sheet, encoder):
    table, notes = classify(sheet)
    again, later = classify(table)
    assert ("--update" in notes, "--update" in later, "prediction_2" in again) == (False, True, True)
    for frame, message in [
        (sheet, "leave out --update"),
        (table.assign(confidence=""), "'confidence' of in.csv is empty"),
        (table.drop(columns="label"), "the same --examples"),
    ]:
        frame.to_csv("in.csv", index=False)
        result = run("classify", "in.csv", "--update", "-o", "next.csv", "--model", encoder)
        assert (result.exit_code, message in result.stderr, Path("next.csv").exists()) == (2, True, False)


def test_corrections_are_the_first_examples_of_named_classes(classify):
    flags = ("--class", "snow", "--class", "pear")
    table, _ = classify(pd.DataFrame({"id": [1, 2, 3], "text": ["snow", "pear", "fog"]}), *flags)
    table.loc[0, "prediction"] = "pear"
    assert users(classify(table, "--update", *flags)[0]) == {"snow": "pear"}


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("top", "flags"),
    [("text,label\nWhat?,Which?\n", ["--header-rows", 2]), ("Survey\n2026\ntext,label\n", ["--header-row", 3])],
)
def test_the_first_runs_header_flags_lose_no_row_when_they_are_given_again(encoder, sheet, top, flags, ending):
    Path("in.csv").write_text(top + sheet.to_csv(index=False, header=False))
    assert run("classify", "in.csv", "-o", f"first.{ending}", "--model", encoder, *flags).exit_code == 0
    result = run("classify", f"first.{ending}", "--update", "-o", "out.csv", "--model", encoder, *flags)
    assert "Corrected rows, which are examples: 0. New rows: 0. Predictions replaced: 5." in result.stderr
    assert load().text.tolist()[:-1] == [*TEXTS, *QUERIES]


def test_a_stated_second_header_row_of_a_workbook_stays_one_when_it_is_read_back(encoder):
    survey([*zip(TEXTS, LABELS, strict=True), (QUERIES[0], None)]).save("0.xlsx")
    assert run("classify", "0.xlsx", "-o", "1.xlsx", "--model", encoder, "--header-rows", 2).exit_code == 0
    result = run("classify", "1.xlsx", "--update", "-o", "2.xlsx", "--model", encoder, "--header-rows", 2)
    assert "New rows: 0. Predictions replaced: 1." in result.stderr


def test_a_surveys_row_of_answer_types_is_no_class(encoder):
    rows = [f"{114000 + number},{text},{label}" for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))]
    top = ["Respondent ID,What went wrong?,Team", ",Open-Ended Response,Response"]
    Path("in.csv").write_text("\n".join([*top, *rows, "114099,fig and a bus,"]))
    result = run("classify", "in.csv", "--model", encoder)
    assert "Examples by class: fruit (4), vehicle (3), weather (2)." in result.stderr
