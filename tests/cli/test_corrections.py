"""Tables that we wrote, after they were corrected, sorted and added to."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

from hf_fewshot import FewShotClassifier
from hf_fewshot.classifier.base import BaseClassifier

from ..tables.tables import CASES, contents, survey, workbook
from ..tiny import LABELS, QUERIES, TEXTS, WORDS
from .test_commands import run, workspace  # noqa: F401

SAVED = CASES.with_name("saved")  # `recorded.csv` has the record, and the others are from before it
GIVEN = dict(zip(TEXTS, LABELS, strict=True))
APART = ("--examples", "examples.csv")
TOPICS = {"fruit": WORDS[:5], "vehicle": WORDS[5:10], "weather": WORDS[10:15]}


def load(name="out.csv"):
    return pd.read_csv(name, dtype=str, keep_default_na=False, sep=None, engine="python", encoding="utf-8-sig")


def users(frame):
    """The rows that were taken as examples."""
    return dict(frame[(frame.confidence == "") & (frame.prediction != "")][["text", "prediction"]].values)


@pytest.fixture
def classify(checkpoint):
    def classify(frame, *flags, **dialect):
        frame.to_csv("in.csv", index=False, **dialect)
        result = run("classify", "in.csv", "-o", "out.csv", "--overwrite", "--model", checkpoint, *flags)
        assert result.exit_code == 0, result.stderr
        return load(), result.stderr

    return classify


@pytest.fixture
def sheet():
    return pd.DataFrame({"text": [*TEXTS, *QUERIES, "- hail"], "label": [*LABELS, *[""] * 5]})


@pytest.fixture
def learned(monkeypatch):
    """Gives the examples of the last fit."""
    fits, fit = [], FewShotClassifier.fit

    def watched(self, texts, labels, *more, **options):
        assert len(set(texts)) == len(texts)
        fits.append(dict(zip(texts, labels, strict=True)))
        return fit(self, texts, labels, *more, **options)

    monkeypatch.setattr(BaseClassifier, "fit", watched)
    return lambda: fits[-1]


@pytest.fixture
def refused(checkpoint):
    def refused(frame, *flags):
        frame.to_csv("in.csv", index=False)
        result = run("classify", "in.csv", "-o", "next.csv", "--model", checkpoint, *flags)
        assert (result.exit_code, Path("next.csv").exists(), "Learning" in result.stderr) == (2, False, False)
        return result.stderr

    return refused


def other(label):
    return next(it for it in LABELS if it != label)


def test_a_survey_workbook_gets_better_each_round_and_stays_the_users_own(checkpoint):
    truth = {f"{word} {word} {word}": topic for topic, words in TOPICS.items() for word in words}
    first = {words[0] for words in TOPICS.values()}
    answers = [(text, topic if text.split()[0] in first else None) for text, topic in truth.items()]
    repeats = [(text.upper(), None) for text, label in answers if not label]  # never corrected
    survey(answers + repeats).save("0.xlsx")
    errors, unseen, corrected = [], [], 0
    for number, count in enumerate([2, 3, 4, 0]):
        name = f"{number + 1}.xlsx"
        result = run("classify", f"{number}.xlsx", "-o", name, "--model", checkpoint)
        assert not number or f"Corrected rows: {corrected}. New rows: 0." in result.stderr
        assert contents(name, 5) == contents("0.xlsx", 5)
        rows = list((book := load_workbook(name))["Answers"].iter_rows(min_row=4))
        wrong = [row for row in rows if row[5].value != truth[row[1].value.lower()]]
        errors.append(len(wrong))
        unseen.append(sum(row[1].value not in truth for row in wrong))
        for row in [row for row in wrong if row[1].value in truth][:count]:
            row[5].value, corrected = truth[row[1].value], corrected + 1
        book.save(name)
    assert (errors, unseen[-1] < unseen[0]) == (sorted(set(errors), reverse=True), True)
    assert [cell.value for cell in book["Answers"][2]][5:] == ["prediction", "confidence", "fewshot_record"]
    assert [book["Answers"].column_dimensions[letter].hidden for letter in "FGH"] == [False, False, True]


@pytest.mark.parametrize("apart", [False, True], ids=["one sheet", "examples apart"])
def test_corrections_count_after_sorting_and_adding_rows(classify, sheet, checkpoint, apart):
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
        table, notes = classify(table, *flags, sep=";")
        assert f"Corrected rows: {len(taught)}. New rows: 1. Earlier guesses: 4." in notes
        assert (table.text.tolist(), list(table)[2:]) == (
            order,
            ["prediction", "confidence", "fewshot_record", "remark"],
        )
        assert users(table) == dict(zip(TEXTS[9 * apart :], LABELS, strict=False)) | taught
        rest = table[table.confidence != ""]
        expected = FewShotClassifier(checkpoint).fit([*TEXTS, *taught], [*LABELS, *taught.values()])
        probabilities = expected.predict_proba(rest.text.str.lstrip("'").tolist())
        assert rest.confidence.astype(float).tolist() == pytest.approx(probabilities.max(1), abs=1e-4)


@pytest.mark.parametrize("change", ["one more example", "deleted rows", "rounded", "no confidences", "renamed class"])
def test_corrections_count_and_guesses_do_not_whatever_else_has_changed(classify, sheet, learned, change):
    table, _ = classify(sheet[9:].drop(columns="label"), *APART)
    table.loc[0, "prediction"] = label = other(table.prediction[0])
    examples = dict(GIVEN)
    if change == "one more example":
        examples["van and van"] = "vehicle"
    elif change == "deleted rows":
        table = table[:2]
    elif change == "rounded":
        table["confidence"] = table.confidence.astype(float).round(1)
    elif change == "no confidences":
        table["confidence"] = ""
    else:
        examples = {text: own if own == label else f"new {own}" for text, own in examples.items()}
    pd.Series(examples, name="label").rename_axis("text").to_csv("examples.csv")
    classify(table, *APART)
    assert learned() == examples | {QUERIES[0]: label}


def test_a_deleted_confidence_confirms_and_a_cleared_prediction_takes_that_back(classify, sheet, learned):
    table, _ = classify(sheet[9:], *APART)
    table.loc[0, "confidence"] = ""
    confirmed, _ = classify(table, *APART)
    assert learned() == GIVEN | {QUERIES[0]: table.prediction[0]}
    classify(confirmed.assign(prediction=""), *APART)
    assert learned() == GIVEN


def test_a_correction_wins_over_an_example_with_its_text(classify, sheet, learned):
    table, _ = classify(sheet.drop(columns="label"), *APART)
    table.loc[0, "prediction"] = "ship"
    classify(table, *APART)
    assert learned() == GIVEN | {TEXTS[0]: "ship"}


@pytest.mark.parametrize(
    ("names", "saved"),
    [
        (["01", "02", "03"], ["1", "2", "3"]),
        (["1.10", "1.1", "2.50"], ["1.1", "1.1", "2.5"]),
        (["1-5", "6-10", "10%"], ["05. Jan", "6/10/2026", "0,1"]),
        (["true", "false", "MARCH 1"], ["WAHR", "FALSCH", "1-Mar"]),
    ],
)
def test_labels_that_a_spreadsheet_has_respelled_are_no_corrections(classify, sheet, learned, names, saved):
    examples = {text: names[list(TOPICS).index(label)] for text, label in GIVEN.items()}
    pd.Series(examples, name="label").rename_axis("text").to_csv("examples.csv")
    table, _ = classify(sheet.assign(text=sheet.text + " :").drop(columns="label"), *APART)
    row = table.index[table.prediction != names[2]][0]
    table.loc[row, "prediction"] = names[2]
    classify(table.replace(dict(zip(names, saved, strict=True))), *APART)
    assert learned() == examples | {table.text[row]: names[2]}


def test_guesses_that_follow_a_renamed_class_are_no_corrections(classify, refused, learned):
    table, _ = classify(pd.DataFrame({"text": [f"snow {number}" for number in range(12)]}), *APART)
    (old,) = set(table.prediction)
    renamed = table.assign(prediction="new")
    assert f"all 12 guesses {old!r} have become 'new'" in refused(renamed, *APART)
    Path("examples.csv").write_text(Path("examples.csv").read_text().replace(old, "new"))
    classify(renamed, *APART)
    assert list(learned()) == TEXTS


def test_even_two_guesses_that_all_got_an_unknown_name_are_a_question(classify, refused, learned):
    table, _ = classify(pd.DataFrame({"text": ["snow 1", "snow 2"]}), *APART)
    assert "all 2 guesses" in refused(table.assign(prediction="new"), *APART)
    classify(table.assign(prediction="new", confidence=["", table.confidence[1]]).head(1), *APART)
    assert learned() == GIVEN | {"snow 1": "new"}


@pytest.mark.parametrize("new", ["new", "vehicle"])
def test_a_class_that_is_renamed_or_merged_in_the_visible_cells_keeps_its_examples_in_the_column(
    classify, sheet, learned, new
):
    table, _ = classify(pd.concat([sheet, pd.DataFrame({"text": [f"{TEXTS[0]} {TEXTS[2]}"], "label": [""]})]))
    assert "fruit" in set(table.prediction[len(TEXTS) :])
    table, _ = classify(table.replace("fruit", new))
    assert learned() == {text: new if label == "fruit" else label for text, label in GIVEN.items()}
    table.loc[0, "label"] = ""
    classify(table)
    assert list(learned()) == TEXTS[1:]


@pytest.mark.parametrize("column", ["label", "prediction"])
def test_an_example_is_corrected_in_either_column_and_stays_so(classify, sheet, column):
    table, _ = classify(sheet)
    table.loc[0, column], table.loc[9, "prediction"], table.loc[10, "label"] = "ship", "boat", "ship"
    for _ in range(2):
        table, _ = classify(table, "--update")
        assert users(table) == dict(zip([*TEXTS, *QUERIES], ["ship", *LABELS[1:], "boat", "ship"], strict=False))


def test_a_cleared_label_teaches_no_more_and_a_later_one_does(classify, sheet, learned):
    table, _ = classify(sheet.rename(columns={"label": "Team"}))
    table.loc[0, "Team"] = ""
    table, _ = classify(table.assign(remark=["late", "late", *[""] * 12]))
    assert list(learned()) == TEXTS[1:]
    table.loc[0, "Team"] = "vehicle"
    classify(table)
    assert learned() == GIVEN | {TEXTS[0]: "vehicle"}


def test_beside_examples_only_what_is_typed_into_the_label_column_later_counts(classify, sheet, learned):
    table, _ = classify(sheet[9:].assign(label="fruit"), *APART)
    table.loc[2, "label"] = "weather"
    classify(classify(table, *APART)[0], *APART)
    assert learned() == GIVEN | {QUERIES[2]: "weather"}


def test_what_is_typed_in_a_row_that_was_left_for_review_is_never_erased(classify, refused, sheet, learned):
    table, _ = classify(sheet, "--min-confidence", 1, "--top-k", 1)
    table.loc[9, "prediction"], table.loc[10, "guess"] = table.guess[9], "boat"
    table.loc[11, "review"], table.loc[12, "review"] = "Weather", "ask the shop"
    after = table
    for flags in (("--min-confidence", 1), ()):
        after, _ = classify(after, *flags)
        assert learned() == GIVEN | dict(zip(QUERIES, [table.guess[9], "boat", "weather"], strict=False))
        assert (list(after), after.review[12]) == (list(table), "ask the shop")
    assert set(after.guess) | set(after.top1_label) == {""}
    table.loc[10, "prediction"] = "fruit"
    assert "line 12: both 'fruit' and 'boat' were typed" in refused(table)


def test_a_label_in_a_row_with_no_text_waits_for_one(classify, sheet, learned):
    table, _ = classify(sheet)
    table.loc[9, ["text", "prediction"]] = "", "boat"
    table, _ = classify(table)
    assert learned() == GIVEN
    table.loc[9, "text"] = "ship ship"
    classify(table)
    assert learned() == GIVEN | {"ship ship": "boat"}


@pytest.mark.parametrize(
    "command",
    [
        ("fit", "in.csv", "-o", "saved"),
        ("evaluate", "in.csv"),
        ("suggest", "in.csv"),
        ("classify", "inbox.csv", "--examples", "in.csv"),
    ],
)
def test_every_command_that_learns_takes_the_corrections_and_no_guess(classify, sheet, checkpoint, learned, command):
    table, _ = classify(sheet)
    table.loc[0, "prediction"], table.loc[9, "prediction"] = "boat", "boat"
    table.to_csv("in.csv", index=False)
    assert run(*command, "--model", checkpoint).exit_code == 0
    assert learned() == GIVEN | {TEXTS[0]: "boat", QUERIES[0]: "boat"}


def test_predictions_are_examples_if_their_column_is_named(classify, sheet, checkpoint, learned):
    table, _ = classify(sheet.drop(columns="label"), *APART)
    assert "--label-column prediction" in run("fit", "out.csv", "-o", "saved").stderr
    assert run("fit", "out.csv", "-o", "saved", "--model", checkpoint, "--label-column", "prediction").exit_code == 0
    assert list(learned().values()) == table.prediction.tolist()
    table.loc[0, "prediction"] = ""
    classify(table, "--label-column", "prediction")
    assert list(learned().values()) == table.prediction.tolist()[1:]


@pytest.mark.parametrize("command", [("predict", "saved"), ("find", "--description", "fog")])
def test_corrections_last_through_other_commands(classify, sheet, checkpoint, learned, command):
    table, _ = classify(sheet)
    table.loc[9, "prediction"] = "boat"
    table.to_csv("in.csv", index=False)
    run("fit", "examples.csv", "-o", "saved", "--model", checkpoint)
    Path("through.csv").write_text(run(*command, "in.csv", *["--model", checkpoint] * ("find" in command)).stdout)
    after, _ = classify(load("through.csv"))
    assert (learned(), "prediction_2" in after) == (GIVEN | {QUERIES[0]: "boat"}, False)


def test_each_of_several_questions_has_its_own_corrections(classify, sheet):
    flags = ("--label-column", "label", "--label-column", "mood", "--header-rows", 1)
    table, _ = classify(sheet.assign(mood=["glad", "sad"] * 4 + [""] * 6), *flags)
    table.loc[9, "label_prediction"], table.loc[10, "mood_prediction"] = "boat", "cross"
    after, _ = classify(table, *flags)
    assert list(after) == list(table)
    assert after.label_prediction[after.label_confidence == ""].tolist() == [*LABELS, "boat"]
    assert after.mood_prediction[after.mood_confidence == ""].tolist() == [*["glad", "sad"] * 4, "cross"]


def test_another_label_column_is_another_question(classify, sheet, learned):
    table, _ = classify(sheet.assign(mood=["glad", "sad"] * 4 + [""] * 6))
    after, _ = classify(table, "--label-column", "mood")
    assert (after.prediction.equals(table.prediction), set(after.prediction_2)) == (True, {"glad", "sad"})


def test_a_mark_of_a_later_version_is_carried_along(classify, sheet):
    table, _ = classify(sheet)
    after, _ = classify(table.assign(fewshot_record=table.fewshot_record + "&later=1"))
    assert after.fewshot_record.str.endswith("&later=1").all()


def test_a_sheet_with_no_header_whose_first_row_looks_like_one(checkpoint, learned):
    workbook(Sheet=[["query", "other"], *GIVEN.items(), *([text] for text in QUERIES)]).save("0.xlsx")
    flags = ("--model", checkpoint, "--top-k", 1)
    run("classify", "0.xlsx", "-o", "1.xlsx", *flags, "--no-header", "--text-column", 1, "--label-column", 2)
    book = load_workbook("1.xlsx")
    book.active["C11"] = "boat"
    book.save("1.xlsx")
    assert run("classify", "1.xlsx", "-o", "2.xlsx", *flags).exit_code == 0
    assert learned() == {"query": "other"} | GIVEN | {QUERIES[0]: "boat"}
    assert load_workbook("2.xlsx").active.max_column == book.active.max_column
    book.active.insert_cols(5)
    book.save("1.xlsx")
    assert "not where they were written" in run("classify", "1.xlsx", *flags).stderr


def test_another_tools_predictions_are_neither_learned_nor_overwritten(classify, sheet, learned):
    theirs = sheet.assign(prediction=["spam", "fruit"] * 7, confidence=["", *["0.9"] * 13])
    table, _ = classify(theirs)
    table.loc[9, "prediction_2"], table.loc[10, "prediction"] = "boat", "boat"
    after, _ = classify(table)
    assert learned() == GIVEN | {QUERIES[0]: "boat"}
    assert (list(after), after.iloc[:, 2:4].equals(table.iloc[:, 2:4])) == (list(table), True)


@pytest.mark.parametrize("name", ["updated.csv", "updated.xlsx", "review.csv", "recorded.csv"])
def test_a_saved_table_with_either_record_keeps_its_corrections(checkpoint, learned, name):
    frame = pd.read_excel(SAVED / name, engine="openpyxl") if name.endswith("xlsx") else load(SAVED / name)
    frame.loc[10, "prediction"] = "boat"
    frame.to_csv("in.csv", index=False)
    earlier = GIVEN | {TEXTS[0]: "ship", QUERIES[0]: "orchard"}
    for source, more in [(SAVED / name, {}), ("in.csv", {QUERIES[1]: "boat"})]:
        for given, written in [(source, f"1{name}"), (f"1{name}", f"2{name}")]:
            assert run("classify", given, "-o", written, "--overwrite", "--model", checkpoint).exit_code == 0
            assert learned() == earlier | more


@pytest.mark.parametrize("name", ["first.csv", "first.xlsx", "download.csv"])
def test_an_older_table_with_no_record_says_how_to_mark_its_corrections(classify, checkpoint, learned, name):
    shutil.copy(SAVED / name, name)
    for flags in ((), ("--update",)):
        result = run("classify", name, "--model", checkpoint, *flags)
        assert (result.exit_code, "add an empty column 'uncorrected'" in result.stderr) == (2, True)
    frame = pd.read_excel(name, engine="openpyxl") if name.endswith("xlsx") else load(name)
    frame.loc[9, "prediction"], frame.loc[9, "confidence"] = "orchard", None
    table, _ = classify(frame.assign(uncorrected=""))
    assert learned() == GIVEN | {QUERIES[0]: "orchard"}
    table.loc[0, "label"] = ""
    classify(table)
    assert list(learned()) == [*TEXTS[1:], QUERIES[0]]


def test_several_labels_are_corrected_in_any_order(classify, sheet):
    table, _ = classify(sheet, "--label-separator", "|")
    table.loc[9, "prediction"] = "ship | Fruit"
    table.loc[10, "prediction"] = "|".join(table.prediction[10].split("|")[::-1])
    after, _ = classify(table, "--update", "--label-separator", "|")
    assert list(users(after).items())[9:] == [(QUERIES[0], "ship|fruit")]


def test_what_cannot_be_told_is_refused(classify, refused, sheet):
    table, _ = classify(sheet[9:].drop(columns="label"), *APART)
    pasted = pd.concat([table, pd.DataFrame({"text": ["van"], "prediction": "fruit", "confidence": 0.5})])
    assert "leave out --update" in refused(sheet, "--update")
    assert "the same --examples" in refused(table)
    assert "line 7: there is no record" in refused(pasted, *APART)
    assert "line 2: there is no record" in refused(table.assign(fewshot_record=""), *APART)
    assert "call it 'prediction' again" in refused(table.rename(columns={"prediction": "Team"}), *APART)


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
def test_the_first_runs_header_flags_lose_no_row_when_they_are_given_again(checkpoint, sheet, top, flags, ending):
    Path("in.csv").write_text(top + sheet.to_csv(index=False, header=False))
    assert run("classify", "in.csv", "-o", f"first.{ending}", "--model", checkpoint, *flags).exit_code == 0
    result = run("classify", f"first.{ending}", "--update", "-o", "out.csv", "--model", checkpoint, *flags)
    assert "Corrected rows: 0. New rows: 0. Earlier guesses: 5." in result.stderr
    assert load().text.tolist()[:-1] == [*TEXTS, *QUERIES]


def test_a_stated_second_header_row_of_a_workbook_stays_one_when_it_is_read_back(checkpoint):
    survey([*zip(TEXTS, LABELS, strict=True), (QUERIES[0], None)]).save("0.xlsx")
    assert run("classify", "0.xlsx", "-o", "1.xlsx", "--model", checkpoint, "--header-rows", 2).exit_code == 0
    result = run("classify", "1.xlsx", "--update", "-o", "2.xlsx", "--model", checkpoint, "--header-rows", 2)
    assert "New rows: 0. Earlier guesses: 1." in result.stderr
    assert "Examples by class: fruit (4), vehicle (3), weather (2)." in result.stderr


def test_a_surveys_row_of_answer_types_is_no_class(checkpoint):
    rows = [f"{114000 + number},{text},{label}" for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True))]
    top = ["Respondent ID,What went wrong?,Team", ",Open-Ended Response,Response"]
    Path("in.csv").write_text("\n".join([*top, *rows, "114099,fig and a bus,"]))
    result = run("classify", "in.csv", "--model", checkpoint)
    assert "Examples by class: fruit (4), vehicle (3), weather (2)." in result.stderr
