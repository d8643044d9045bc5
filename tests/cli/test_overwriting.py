"""What a command replaces freely, and what only with --overwrite."""

import datetime as dt
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from hf_fewshot import FewShotClassifier
from hf_fewshot.jobs.overwriting import check_table_replaceable
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.outputs import read_output
from hf_fewshot.tables.record import with_checksums
from hf_fewshot.tables.writing import write_table

from ..tables.tables import survey, workbook
from ..tiny import LABELS, QUERIES, TEXTS
from .test_commands import CLASSIFY, MAIN, files, run, workspace  # noqa: F401
from .test_corrections import SAVED, load


def refusal(*args):
    """It comes before the model is looked for, and changes nothing."""
    before = files()
    result = run(*args, *["--model", "./nowhere"] * (args[0] not in ("predict", "export", "find")))
    assert (result.exit_code, "--overwrite" in result.stderr, files()) == (2, True, before), result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("command", "column"),
    [
        (CLASSIFY, "prediction"),
        (("predict", "saved", "inbox.csv"), "confidence"),
        (("suggest", "inbox.csv", "--count", 2), "label"),
        (("suggest", *CLASSIFY[1:]), "Team"),
        (("find", "inbox.csv", "--description", "fog"), "message"),
    ],
)
def test_an_output_is_replaced_until_someone_types_in_it(checkpoint, command, column):
    FewShotClassifier(checkpoint).fit(TEXTS, LABELS).save_pretrained("saved")
    command, model = (*command, "-o", "out.csv"), ["--model", checkpoint] * ("predict" not in command)
    assert run(*command, *model).exit_code == 0
    load()[::-1].to_csv("out.csv", index=False, sep=";")
    Path("inbox.csv").write_text("id,message\n1,fig fig\n2,van van\n3,fog fog\n")
    assert run(*command, *model).exit_code == 0
    table = load()
    table.loc[1, column] = "boat"
    table.to_csv("out.csv", index=False)
    assert "first in line 3" in refusal(*command)
    assert run(*command, *model, "--overwrite").exit_code == 0
    assert "boat" not in Path("out.csv").read_text()


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_cells_of_every_kind_come_back_as_untouched(ending):
    cells = {
        "text": ["=fig", " a\r\nb ", "größe\x01 _x0041_"],
        "number": [1.0, float("inf"), 0.1 + 0.2],
        "id": [2**60, None, 7],
        "price": [Decimal("1.50"), Decimal("2.00"), None],
        "day": [dt.date(2026, 1, 2), None, dt.date(1850, 1, 1)],
        "time": [dt.datetime(2026, 1, 2, 3, 4, 5, 678901), dt.datetime(2026, 1, 2), None],
        "span": [dt.timedelta(days=1, seconds=5), dt.timedelta(days=3), None],
        "flag": [True, False, None],
        "nested": [{"a": 1}, {"b": [2.0]}, None],
        "list": [["a", "b"], [], None],
    }
    pq.write_table(pa.table(cells), "in.parquet")
    source, path = read_output("in.parquet", Columns()), Path(f"out.{ending}")
    write_table(with_checksums(source.whole), path)
    check_table_replaceable(path, source)
    write_table(source.whole, path)
    with pytest.raises(ValueError, match="no record"):
        check_table_replaceable(path, source)


@pytest.mark.parametrize("has_header", [True, False])
def test_a_copy_of_a_workbook_is_replaced_until_a_cell_or_a_sheet_is_added(checkpoint, has_header):
    answers = [*zip(TEXTS, LABELS, strict=True), *((text, None) for text in QUERIES)]
    (survey(answers) if has_header else workbook(Answers=answers)).save("in.xlsx")
    command = ("classify", "in.xlsx", "-o", "out.xlsx")
    assert [run(*command, "--model", checkpoint).exit_code for _ in range(2)] == [0, 0]
    shutil.copy("out.xlsx", "untouched.xlsx")
    for sheet, cause in [("Answers", "was changed"), ("Notes", "has a sheet 'Notes'")]:
        book = load_workbook("untouched.xlsx")
        (book[sheet] if sheet in book else book.create_sheet(sheet))["K12"] = "call back"
        book.save("out.xlsx")
        assert cause in refusal(*command)


def test_an_untouched_output_with_corrections_is_replaced_only_from_a_table_that_has_them(checkpoint):
    run(*CLASSIFY, "--model", checkpoint, "-o", "1.csv")
    table = load("1.csv")
    table.loc[1, "prediction"] = "boat"
    table.to_csv("1.csv", index=False)
    again = ("classify", "1.csv", *CLASSIFY[2:], "--model", checkpoint, "-o", "2.csv")
    assert [run(*again).exit_code for _ in range(2)] == [0, 0]
    assert "holds corrections that inbox.csv lacks" in refusal(*CLASSIFY, "-o", "2.csv")


def test_a_saved_output_is_still_untouched():
    check_table_replaceable(SAVED / "recorded.csv", read_output(SAVED / "recorded.csv", Columns()))
    with pytest.raises(ValueError, match="holds corrections"):
        check_table_replaceable(SAVED / "recorded.csv", read_output("inbox.csv", Columns()))


def test_a_file_with_no_record_is_kept_unless_it_is_empty(checkpoint):
    shutil.copy(SAVED / "first.csv", "older.csv")
    Path("locked.xlsx").write_bytes(b"PK\x03\x04 and no workbook")
    for name in ("older.csv", "locked.xlsx"):
        assert "no record" in refusal(*CLASSIFY, "-o", name)
    Path("empty.csv").touch()
    assert run(*CLASSIFY, "-o", "empty.csv", "--model", checkpoint).exit_code == 0


def test_a_report_replaces_only_a_report(checkpoint):
    command = ("evaluate", "examples.csv", "-o", "page.html")
    Path("page.html").write_text("<p>Mine</p>")
    refusal(*command)
    assert [run(*command, "--model", checkpoint, *flags).exit_code for flags in (["--overwrite"], [])] == [0, 0]


def test_saved_examples_are_not_deleted_by_fit_or_export(checkpoint):
    fit = ("fit", "examples.csv", "-o", "saved")
    assert [run(*fit, "--model", checkpoint, "--include-examples").exit_code for _ in range(2)] == [0, 0]
    pd.DataFrame({"text": QUERIES[:2], "label": ["fruit", "vehicle"]}).to_csv("more.csv")
    FewShotClassifier(checkpoint).fit(TEXTS, LABELS).save_pretrained("other")
    assert "give --add" in refusal("fit", "more.csv", "-o", "saved", "--include-examples")
    assert "deleted: 9" in refusal(*fit)
    assert "deleted: 9" in refusal("export", "other", "-o", "saved")
    assert run("fit", "more.csv", "-o", "saved", "--add").exit_code == 0
    assert "deleted: 2" in refusal(*fit, "--include-examples")
    assert run(*fit, "--model", checkpoint, "--overwrite").exit_code == 0
    assert FewShotClassifier.from_pretrained("saved").examples_ is None


def test_a_redirection_into_an_input_is_refused():
    before = files()
    with Path("inbox.csv").open("a") as file:
        result = subprocess.run([sys.executable, "-c", MAIN, *CLASSIFY], stdout=file, stderr=subprocess.PIPE)
    assert (result.returncode, b"redirected into an input" in result.stderr, files()) == (2, True, before)
