import csv
import io
import json
import random
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from hf_fewshot import FewShotClassifier
from hf_fewshot.cli import app
from hf_fewshot.cli.output import put_out
from hf_fewshot.jobs.guesses import Guesses
from hf_fewshot.tables.table import Column, Row, gather
from hf_fewshot.tables.writing import Style

from ..tables.tables import workbook
from ..tiny import LABELS, QUERIES, TEXTS, WORDS

CLASSIFY = ("classify", "inbox.csv", "--examples", "examples.csv")
MAIN = "from hf_fewshot.cli import app; app()"
COMMAND = typer.main.get_command(app)


def run(*args):
    with mock.patch("typer.testing._get_command", return_value=COMMAND):  # Building it is a third of a small run.
        return CliRunner().invoke(app, list(map(str, args)))


def rows(text, **dialect):
    """Without their records."""
    read = csv.DictReader(io.StringIO(text), **dialect)
    return [{name: cell for name, cell in row.items() if not name.endswith("fewshot_record")} for row in read]


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # A full disk would leave a module's cut short.
    Path("examples.csv").write_text("text,label\n" + "".join(f"{t},{k}\n" for t, k in zip(TEXTS, LABELS, strict=True)))
    Path("inbox.csv").write_text("id,message\n000,\n" + "".join(f"00{i},{t}\n" for i, t in enumerate(QUERIES, 1)))


def test_classify_keeps_every_row_and_column_and_agrees_with_python(encoder):
    result = run(*CLASSIFY, "--model", encoder)
    classifier = FewShotClassifier(encoder).fit(TEXTS, LABELS)
    blank, *labelled = rows(result.stdout)
    assert blank == {"id": "000", "message": "", "prediction": "", "confidence": ""}
    assert [(row["id"], row["message"]) for row in labelled] == [(f"00{i}", t) for i, t in enumerate(QUERIES, 1)]
    assert [row["prediction"] for row in labelled] == classifier.predict(QUERIES).tolist()
    confidences = [float(row["confidence"]) for row in labelled]
    assert confidences == pytest.approx(classifier.predict_proba(QUERIES).max(1), abs=1e-4)
    assert all(note in result.stderr for note in ("text column 'message'", "Learning", "9/9", "Labelling", "4/4"))
    assert re.search(r"4/4 \[.*[\d.]+(/s|s/)", result.stderr)


def test_fit_then_predict_equals_classify_in_every_format(model):
    model.save_pretrained("model")
    expected = rows(run(*CLASSIFY, "--model", "model").stdout)
    assert run("fit", "examples.csv", "-o", "saved/triage", "--model", "model").exit_code == 0
    for name in ("out.csv", "out.tsv", "out.jsonl", "out.xlsx", "out.parquet"):
        Path(name).write_text("an earlier result")
        assert run("predict", "saved/triage", "inbox.csv", "-o", name, "--overwrite").stdout == ""
    assert len(expected) == 5
    assert rows(Path("out.csv").read_text()) == rows(Path("out.tsv").read_text(), delimiter="\t") == expected
    records = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    for record, row in zip(records[1:], expected[1:], strict=True):
        assert record == row | {"confidence": float(row["confidence"]), "fewshot_record": record["fewshot_record"]}
    for frame in (pd.read_excel("out.xlsx", dtype={"id": str}), pd.read_parquet("out.parquet")):
        assert frame.to_dict("records")[1:] == records[1:]


def test_pairs_and_json_labels_keep_their_type(checkpoint):
    Path("pairs.jsonl").write_text('{"a": "fig", "b": "pear", "y": 10}\n{"a": "fig", "b": "bus", "y": 3}\n')
    flags = ("--text-column", "a", "--pair-column", "b")
    run("fit", "pairs.jsonl", "-o", "saved", "--model", checkpoint, "--label-column", "y", "--include-examples", *flags)
    run("predict", "saved", "pairs.jsonl", "-o", "out.jsonl", *flags)
    assert [json.loads(line)["prediction"] for line in Path("out.jsonl").read_text().splitlines()] == [10, 3]
    assert FewShotClassifier.from_pretrained("saved").examples_ == [(("fig", "pear"), 10), (("fig", "bus"), 3)]
    assert "fitted on pairs" in run("predict", "saved", "inbox.csv").stderr


def test_max_length_and_formula_flags(checkpoint):
    Path("inbox.csv").write_text("text\n=" + "fig " * 20)
    result = run(*CLASSIFY, "--model", checkpoint, "--max-length", 12)
    assert result.stderr.count("were cut") == result.stderr.count("1 of 1 texts were cut at max_length, 12") == 1
    assert rows(result.stdout)[0]["text"].startswith("'=fig")
    assert rows(run(*CLASSIFY, "--model", checkpoint, "--no-escape-formulas").stdout)[0]["text"].startswith("=fig")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("classify", "nowhere.csv", "--examples", "examples.csv"), "nowhere.csv: No such file"),
        (("classify", "examples.csv", "--examples", "inbox.csv"), "--label-column"),
        ((*CLASSIFY, "-o", "inbox.csv"), "would overwrite an input"),
        ((*CLASSIFY, "-o", "link.csv"), "would overwrite an input"),
        ((*CLASSIFY, "-o", "out.doc"), "ends in .csv"),
        ((*CLASSIFY, "-o", "nowhere/out.csv"), "no folder nowhere"),
        ((*CLASSIFY, "-o", "encoder"), "is a folder"),
        ((*CLASSIFY, "--model", "./nowhere"), "not a folder"),
        ((*CLASSIFY, "--model", "encoder", "--max-length", 999), "from 8 to 34"),
        ((*CLASSIFY, "--sheet", "2"), "has no sheet"),
        (("classify", "-", "--examples", "-"), "only once"),
        (("classify", "examples.csv"), "has a label already"),
        (("classify", "inbox.csv"), "Without --examples"),
        (("fit", "examples.csv", "-o", "examples.csv"), "is a file"),
        (("fit", "examples.csv", "-o", "encoder", "--model", "encoder"), "not part of an hf-fewshot model"),
        (("fit", "saved/fewshot_examples.jsonl", "-o", "saved"), "would overwrite the examples"),
        (("predict", "encoder", "inbox.csv"), "hf-fewshot fit"),
    ],
)
def test_a_mistake_is_one_message_and_damages_nothing(encoder, args, message):
    Path("encoder").symlink_to(encoder)
    Path("link.csv").symlink_to("examples.csv")
    before = files()
    result = run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    assert message in result.stderr.splitlines()[-1]
    assert files() == before


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet", "saved"])
def test_a_full_disk_damages_nothing(encoder, output):
    args = (*(CLASSIFY if "." in output else ("fit", "examples.csv")), "-o", output)
    Path("inbox.csv").write_text("text\n" + "".join(f"fig {number**3}\n" for number in range(800)))
    assert run(*args, "--model", encoder).exit_code == 0
    before = files()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
    try:
        result = run(*args, "--model", encoder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert result.exit_code == 2
    assert "File too large" in result.stderr
    assert files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_between_two_chunks_damages_nothing(checkpoint, monkeypatch, number):
    def interrupted(self, row):
        if row == 2050:
            assert next(Path().glob(".*/out.csv")).stat().st_size > 2048
            signal.raise_signal(number)
        return real(self, row)

    Path("inbox.csv").write_text("text\n" + "fig\n" * 2100)
    Path("out.csv").write_text("an earlier result")
    before, real = files(), Guesses.answer
    monkeypatch.setattr(Guesses, "answer", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    result = run(*CLASSIFY, "--model", checkpoint, "-o", "out.csv", "--overwrite")
    signal.signal(signal.SIGINT, usual)
    assert (result.exit_code, files()) == (128 + number, before)


def test_a_pipe_in_and_a_closed_pipe_out_end_quietly(checkpoint):
    Path("lines").write_text("fig and a pear\n" * 3000)
    command = [sys.executable, "-c", MAIN, "classify", "-", "--examples", "examples.csv", "--model", checkpoint]
    with Path("lines").open() as lines:
        process = subprocess.Popen(command, stdin=lines, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with process:
        assert process.stdout.readline() == "text,prediction,confidence,fewshot_record\n"
        process.stdout.close()
        notes = process.stderr.read()
    assert "Learning" in notes
    assert not any(word in notes for word in ("Error", "Exception", "Traceback"))


def test_one_sheet_learns_from_its_labelled_rows_and_fills_in_the_others(checkpoint):
    given = [*([text, None] for text in QUERIES), [None, None, "a note"], *map(list, zip(TEXTS, LABELS, strict=True))]
    workbook(Tickets=[["Tickets"], ["Message", "Team"], *given]).save("sheet.xlsx")
    result = run("classify", "sheet.xlsx", "--model", checkpoint)
    output = rows(result.stdout)
    expected = FewShotClassifier(checkpoint).fit(TEXTS, LABELS).predict(QUERIES).tolist()
    assert [row["prediction"] for row in output] == [*expected, "", *LABELS]
    assert [row["Team"] for row in output] == [""] * 5 + LABELS
    assert [bool(row["confidence"]) for row in output] == [True] * 4 + [False] * 10
    assert "label column 'Team'" in result.stderr


def test_two_sheets_of_one_workbook_and_joined_columns(checkpoint):
    inbox = [["subject", "body"], *(["the", text] for text in QUERIES)]
    workbook(Inbox=inbox, Done=[["text", "label"], *zip(TEXTS, LABELS, strict=True)]).save("book.xlsx")
    flags = "--sheet inbox --examples-sheet done --text-column subject --text-column body"
    output = rows(run("classify", "book.xlsx", "--model", checkpoint, *flags.split()).stdout)
    expected = FewShotClassifier(checkpoint).fit(TEXTS, LABELS).predict_proba([f"the {text}" for text in QUERIES])
    assert [float(row["confidence"]) for row in output] == pytest.approx(expected.max(1), abs=1e-4)


@pytest.mark.slow
def test_a_messy_export_of_100_000_rows_gives_the_labels_of_its_clean_twin(checkpoint):
    words = random.Random(0).choices
    table = [[f"{row:06}", words([" ", "\n", "; ", ', "café" '])[0].join(words(WORDS, k=2))] for row in range(100_000)]
    with Path("clean.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *table])
    with Path("messy.csv").open("w", encoding="cp1252", newline="") as file:
        spaced = (line for row in table for line in [row, *[["", ""], []] * row[0].endswith("00")])
        csv.writer(file, delimiter=";").writerows([["Export für März"], [], ["id", "text"], *spaced])
    clean, messy = (run("classify", name, *CLASSIFY[2:], "--model", checkpoint) for name in ("clean.csv", "messy.csv"))
    output = rows(messy.stdout, delimiter=";")
    assert ([[row["id"], row["text"]] for row in output] == table, output == rows(clean.stdout)) == (True, True)
    assert {row["prediction"] for row in output} == set(LABELS)


def test_a_huge_text_is_labelled_by_its_start_and_comes_out_whole(checkpoint):
    huge = "bus, tram " * 500_000
    Path("inbox.csv").write_text(f'id,text\n1,"{huge}"\n2,"{huge[:500]}"\n')
    first, second = rows(run(*CLASSIFY, "--model", checkpoint).stdout)
    assert (first["text"] == huge, first["confidence"]) == (True, second["confidence"])


def test_help_and_mistakes_in_files_need_no_torch():
    mistakes = ["predict nowhere inbox.csv", "export .", "train no.yaml", "fit inbox.csv -o saved"]
    code = """if True:
        import sys
        sys.modules["torch"] = None
        from hf_fewshot.cli import app
        from typer.testing import CliRunner
        for command in sys.argv[1:]:
            result = CliRunner().invoke(app, command)
            print(result.exit_code, "torch" in result.stderr)"""
    commands = ["--help", *mistakes, " ".join([*CLASSIFY, "--model", "./no"])]
    result = subprocess.run([sys.executable, "-c", code, *commands], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["0 False", *["2 False"] * 5], result.stderr


def test_a_terminal_gets_a_table_in_which_text_stays_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    table = gather("", [Column("[b]text")], [Row(1, ["[red]a\x1b]0;title\x07 :smile:"])])
    put_out(table, None, Style())
    shown = capsys.readouterr().out
    assert "[b]text" in shown
    assert "[red]a\ufffd]0;title\ufffd :smile:" in shown


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        (["--no-label-names"], {"label_names": False}),
        (["--tune-steps", 3], {"tune_steps": 3}),
        (["--descriptions", "classes.csv"], {"descriptions": {"fruit": "apple and fig", "weather": "fog"}}),
    ],
)
def test_the_flags_for_learning_are_pythons_parameters(encoder, flags, parameters):
    Path("classes.csv").write_text("\ufeffCategory;Description\r\nFRUIT ;apple and fig\r\nvehicle;\r\nweather;fog\r\n")
    plain, expected = (
        FewShotClassifier(encoder, **given).fit(TEXTS, LABELS).predict_proba(QUERIES).max(1)
        for given in ({}, parameters)
    )
    assert plain != pytest.approx(expected, abs=1e-4)
    assert run("fit", "examples.csv", "-o", "saved", "--model", encoder, *flags).exit_code == 0
    for result in (run(*CLASSIFY, "--model", encoder, *flags), run("predict", "saved", "inbox.csv")):
        assert [float(row["confidence"]) for row in rows(result.stdout)[1:]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,text\nfruit,fig\n", "one called 'description'"),
        ("label,description\nfruit,a\nFruit,b\n", "line 3"),
        ("label,description\nfruit,\n", "no descriptions"),
    ],
)
def test_a_faulty_file_of_descriptions_is_named(checkpoint, content, message):
    Path("classes.csv").write_text(content)
    result = run(*CLASSIFY, "--model", checkpoint, "--descriptions", "classes.csv")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("command", ["classify", "suggest", "report", "fit", "predict", "evaluate", "find"])
def test_help_has_a_few_options_first_and_all_the_rest_under_headings(command):
    shown = run(command, "--help").stdout
    first = shown.partition("\nOptions:\n")[2].partition("\n\n")[0]
    assert 3 < len(re.findall(r"^  -", first, re.M)) <= 10
    assert ("--output" in first, "--encoding" in first, "\nReading files:\n" in shown) == (True, False, True)
    options = [it for it in COMMAND.commands[command].params if it.param_type_name == "option"]
    assert len(re.findall(r"^  -", shown, re.M)) == len(options) + 1


def test_help_says_in_full_what_each_command_does():
    listed = " ".join(run("--help").stdout.partition("Commands:")[2].split())
    assert "With no labels yet, a varied first batch." in listed
    assert "..." not in listed


def test_the_commands_and_the_page_import_nothing_heavy():
    code = "import sys, hf_fewshot.cli, hf_fewshot.demo.server; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert not {"torch", "transformers", "sklearn", "scipy"} & set(loaded)
