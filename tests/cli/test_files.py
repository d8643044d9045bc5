"""What the commands say of their files, and the ways in which they can write them."""

import json
import multiprocessing
import os
import resource
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from openpyxl import load_workbook

from hf_fewshot import FewShotClassifier
from hf_fewshot.classifier.base import BaseClassifier

from ..tables.tables import CASES
from ..tiny import LABELS, TEXTS
from .test_commands import CLASSIFY, files, rows, run, workspace  # noqa: F401


@pytest.mark.parametrize(
    "command",
    [CLASSIFY, ("suggest", *CLASSIFY[1:]), ("fit", "examples.csv", "-o", "saved"), ("evaluate", "examples.csv")],
)
def test_the_classes_are_shown_before_the_model_is_needed(command):
    *_, classes, error = run(*command, "--model", "./nowhere").stderr.splitlines()
    assert (
        classes == "Examples by class: " + ", ".join(f"{it} ({LABELS.count(it)})" for it in dict.fromkeys(LABELS)) + "."
    )
    assert "not a folder" in error


def test_named_classes_leave_a_full_category_column_alone(checkpoint):
    Path("shop.csv").write_text("text,category\npear,food\nsnow,other\n")
    result = run("classify", "shop.csv", "--class", "pear", "--class", "snow", "--model", checkpoint)
    assert [(row["category"], row["prediction"]) for row in rows(result.stdout)] == [
        ("food", "pear"),
        ("other", "snow"),
    ]


def test_csv_keeps_the_inputs_mark_and_separator(checkpoint):
    Path("inbox.csv").write_text("id;text\n1;café, fig\n", "utf-8-sig")
    assert run(*CLASSIFY, "--model", checkpoint).stdout.startswith("\ufeffid;text;prediction;confidence")


@pytest.mark.parametrize("private", ["inbox.csv", "examples.csv"])
def test_nothing_is_more_readable_than_any_input(checkpoint, private):
    Path(private).chmod(0o600)
    run(*CLASSIFY, "--model", checkpoint, "-o", "out.xlsx")
    run("fit", "examples.csv", "--unlabelled", "inbox.csv", "--include-examples", "--model", checkpoint, "-o", "saved")
    assert {path.stat().st_mode & 0o077 for path in (Path("out.xlsx"), Path("saved"), *Path("saved").iterdir())} == {0}
    Path(private).chmod(0o644)
    run("predict", "saved", "inbox.csv", "--explain", "-o", "explained.csv")
    assert Path("explained.csv").stat().st_mode & 0o077 == 0


def test_json_has_null_for_what_is_not_a_number(checkpoint):
    pq.write_table(pa.table({"text": ["fig"], "a": [float("nan")], "b": [[float("inf"), 1.5]]}), "in.parquet")
    run("classify", "in.parquet", *CLASSIFY[2:], "--model", checkpoint, "-o", "out.jsonl")
    row = json.loads(Path("out.jsonl").read_text())
    assert (row["a"], row["b"]) == (None, [None, 1.5])


def test_a_flag_cuts_what_excel_cannot_hold(checkpoint):
    pd.DataFrame({"text": ["fig " * 9000, "bus"]}).to_csv("inbox.csv", index=False)
    args = (*CLASSIFY, "--model", checkpoint, "-o", "out.xlsx")
    assert run(*args).stderr.endswith("give --cut-long-cells.\n")
    assert "cut to what Excel holds: 1, the first at inbox.csv, line 2" in run(*args, "--cut-long-cells").stderr
    assert [len(cell.value) for cell in load_workbook("out.xlsx").active["A"]] == [4, 32_767, 3]


@pytest.mark.parametrize(("lines", "place"), [(1, "out.csv: File too large"), (200, "rows of inbox.csv are kept")])
def test_a_full_disk_is_named(encoder, lines, place):
    Path("inbox.csv").write_text("text\n" + "".join(f"{line} {'fig ' * 25_000}\n" for line in range(lines)))
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
    try:
        result = run(*CLASSIFY, "--model", encoder, "-o", "out.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (result.exit_code, place in result.stderr.splitlines()[-1]) == (2, True)


def test_too_little_memory_for_torch_is_one_message(checkpoint, monkeypatch):
    monkeypatch.setattr(BaseClassifier, "fit", lambda *_, **__: torch.empty(2**60, dtype=torch.uint8))
    result = run(*CLASSIFY, "--model", checkpoint)
    assert (result.exit_code, "Error: there is not enough memory" in result.stderr) == (2, True)


@pytest.mark.parametrize("lines", [0, 1, 7])
def test_adding_to_examples_that_were_cut_short_writes_nothing(checkpoint, lines):
    run("fit", "examples.csv", "-o", "saved", "--model", checkpoint, "--include-examples")
    (path := Path("saved/fewshot_examples.jsonl")).write_text("".join(path.read_text().splitlines(True)[:lines]))
    before = files()
    result = run("fit", "examples.csv", "-o", "saved", "--add")
    assert (result.exit_code, "fewshot_examples.jsonl is damaged" in result.stderr, files()) == (2, True, before)


def test_a_class_with_no_example_is_no_damage_in_an_older_classifier(checkpoint):
    run("fit", "examples.csv", "-o", "saved", "--model", checkpoint, "--include-examples", "--class", "ship")
    config = json.loads(Path("saved/config.json").read_text())
    Path("saved/config.json").write_text(json.dumps(config | {"example_lines": None}))
    assert run("fit", "examples.csv", "-o", "saved", "--add").exit_code == 0


def test_additions_at_the_same_time_are_all_kept(encoder):
    def add(word):
        Path(f"{word}.csv").write_text(f"text,label\n{word},fruit\n")
        os._exit(run("fit", f"{word}.csv", "-o", "saved", "--add").exit_code)

    run("fit", "examples.csv", "-o", "saved", "--model", encoder, "--include-examples")
    before = set(files())
    processes = [multiprocessing.get_context("fork").Process(target=add, args=[it]) for it in ("fig", "lime", "plum")]
    for step in ("start", "join"):
        for process in processes:
            getattr(process, step)()
    added = FewShotClassifier.from_pretrained("saved").examples_[len(TEXTS) :]
    assert (sorted(text for text, _ in added), set(Path("saved").iterdir()) <= before) == (
        ["fig", "lime", "plum"],
        True,
    )


def test_evaluate_says_that_no_test_label_is_a_class(checkpoint):
    test = CASES / "test_labels_all_minus_one.jsonl"
    result = run(
        "evaluate", CASES / "examples_numbered.jsonl", "--test", test, "--missing-label=", "--model", checkpoint
    )
    assert (result.exit_code, result.stdout, "No test label is a known class" in result.stderr) == (2, "", True)
