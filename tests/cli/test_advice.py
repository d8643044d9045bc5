"""What an error advises works when it is followed."""

import shlex
from pathlib import Path

import datasets
import pytest

from ..tables.tables import CASES, workbook
from ..tiny import LABELS, TEXTS
from .test_commands import rows, run, workspace  # noqa: F401

EXAMPLES = list(zip(TEXTS, LABELS, strict=True))
FILES = {
    "bare.csv": "fig,fruit\nbus,vehicle\n",
    "words.csv": "one,two\nfig,pear\nbus,tram\n",
    "verdicts.csv": "text,verdict,mood\nfig,a,x\nbus,b,y\n",
    "pairs.csv": "text,sentence2,hypothesis,label\nfig,pear,plum,a\nbus,tram,car,b\n",
    "titles.csv": "text,topic\n" + "".join(f"fig {number},t{number}\n" for number in range(30)),
    "signs.csv": "text,label\nfig,a\npear,a\nbus,b\ntram,b\nfog,-1\n",
    "questions.csv": "text,topic,mood\nfig,a,x\npear,a,y\nbus,b,x\ntram,b,y\n",
    "long.csv": f"text,note\nfig,{'a' * 40_000}\n",
}


@pytest.fixture(autouse=True)
def inputs(workspace, monkeypatch):  # noqa: F811
    for name, content in FILES.items():
        Path(name).write_text(content)
    workbook(One=[["text", "label"], *EXAMPLES], Two=[["text", "label"], *EXAMPLES]).save("book.xlsx")
    split = datasets.Dataset.from_dict({"text": TEXTS, "label": LABELS})
    monkeypatch.setattr(datasets, "load_dataset", lambda name: {"one": split, "two": split})


@pytest.mark.parametrize(
    ("command", "advice", "value"),
    [
        ("classify book.xlsx --examples examples.csv", "--sheet", "1"),
        ("classify inbox.csv --examples book.xlsx", "--examples-sheet", "1"),
        ("find inbox.csv --examples book.xlsx", "--examples-sheet", "1"),
        ("evaluate examples.csv --test book.xlsx", "--test-sheet", "1"),
        ("classify acme/tickets --examples examples.csv", "--split", "one"),
        ("classify inbox.csv --examples acme/tickets", "--examples-split", "one"),
        ("find inbox.csv --examples acme/tickets", "--examples-split", "one"),
        ("evaluate examples.csv --test acme/tickets", "--test-split", "one"),
        ("classify bare.csv --examples examples.csv --text-column 1", "--header", ""),
        ("classify bare.csv --examples examples.csv --text-column 1", "--no-header", ""),
        ("classify words.csv --header --examples examples.csv", "--text-column", "two"),
        ("classify {}/jira_repeated_columns.csv --label-column 3", "--text-column", "1"),
        ("fit pairs.csv -o saved", "--pair-column", "hypothesis"),
        ("classify inbox.csv --examples verdicts.csv", "--label-column", "mood"),
        ("classify inbox.csv --examples titles.csv", "--label-column", "topic"),
        ("classify {}/zendesk_tickets.json", "--label-column", "tags"),
        ("suggest {}/zendesk_tickets.json", "--label-column", "tags"),
        ("classify inbox.csv --examples {}/multi_hot_lists.jsonl", "--label-separator ';'", ""),
        ("fit questions.csv -o saved --label-column topic --label-column mood", "--label-separator ';'", ""),
        ("classify inbox.csv --examples signs.csv", "--missing-label=-1", ""),
        ("fit signs.csv -o saved", "--missing-label=''", ""),
        ("evaluate signs.csv", "--missing-label=-1", ""),
        ("suggest inbox.csv --examples signs.csv", "--missing-label=''", ""),
        ("classify long.csv --examples examples.csv -o out.xlsx", "--cut-long-cells", ""),
        ("classify examples.csv", "--examples", "examples.csv"),
        ("classify examples.csv --examples-header-row 1", "--examples", "examples.csv"),
        ("find inbox.csv", "--description", "fig"),
        ("fit -o saved", "--class", "fig --class bus"),
    ],
)
def test_the_flag_that_an_error_offers_works(checkpoint, command, advice, value):
    args = [*(word.format(CASES) for word in command.split()), "--model", checkpoint]
    stopped = run(*args)
    assert (stopped.exit_code, f" {advice}" in stopped.stderr.splitlines()[-1]) == (2, True), stopped.stderr
    result = run(*args, *shlex.split(f"{advice} {value}"))
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(
    "command", ["find inbox.csv --description fig --negatives", "fit examples.csv -o saved --unlabelled"]
)
def test_no_flag_is_offered_for_a_file_that_has_none(checkpoint, command):
    assert run(*command.split(), "book.xlsx", "--model", checkpoint).stderr.endswith("that you mean on its own.\n")


def test_the_flags_that_notes_offer_work(checkpoint):
    survey = ["--examples", CASES / "qualtrics_three_header_rows.csv", "--label-column", "5", "--model", checkpoint]
    assert " --examples-header-rows" in run("classify", "inbox.csv", *survey).stderr
    assert " --examples-header-rows" not in run("classify", "inbox.csv", *survey, "--examples-header-rows", 3).stderr

    labels = [0, 1, 2, *[-1] * 6]
    workbook(Data=[["text", "label"], *zip(TEXTS, labels, strict=True)]).save("codes.xlsx")
    command = ["classify", "inbox.csv", "--examples", "codes.xlsx", "--top-k", 4, "--model", checkpoint]
    assert "is read as no label: 6. If it is a class, give --missing-label=''" in run(*command).stderr
    assert "-1" in rows(run(*command, "--missing-label=").stdout)[1].values()
