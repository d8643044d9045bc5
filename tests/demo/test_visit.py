"""What a visitor does, without a browser."""

import gzip
import json
import threading
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_fewshot import FewShotClassifier
from hf_fewshot.demo import limits
from hf_fewshot.demo.messages import noting
from hf_fewshot.demo.sheet import Reading
from hf_fewshot.demo.view import render
from hf_fewshot.demo.visit import FORMATS, SAMPLE, Visit
from hf_fewshot.notes import notify
from hf_fewshot.tables.cells import cell_text
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.reading import read_table

from ..tiny import LABELS, QUERIES, TEXTS
from .files import read_csv, write_csv

pytestmark = pytest.mark.usefixtures("only_own_server")


def loaded(path, **reading):
    visit = Visit()
    visit.load(path, Reading(**reading))
    return visit


def error(visit):
    ((kind, text),) = visit.messages
    assert kind == "error"
    return text


@pytest.fixture
def visit(tmp_path, rows):
    return loaded(write_csv(tmp_path / "things.csv", rows))


def test_a_run_gives_what_a_fresh_classifier_does_with_the_doubtful_rows_first(visit, learn, encoder):
    expected = FewShotClassifier(encoder).fit(TEXTS, LABELS)
    confidences = expected.predict_proba(QUERIES).max(axis=1)
    visit.run(learn)
    assert visit.rows == (len(TEXTS) + confidences.argsort()).tolist()
    table = read_csv(visit.save_table("csv"))
    assert [row["prediction"] for row in table] == [*LABELS, *expected.predict(QUERIES)]
    assert [row["confidence"] for row in table[: len(TEXTS)]] == [""] * len(TEXTS)
    assert [float(row["confidence"]) for row in table[len(TEXTS) :]] == pytest.approx(confidences, abs=1e-4)


def test_a_correction_stays_in_place_and_is_an_example_at_the_next_run(visit, learn, encoder):
    visit.run(learn)
    order = visit.rows.copy()
    visit.label(9, "orchard")
    assert visit.rows == order
    assert visit.sheet.is_stale
    visit.run(learn)
    expected = FewShotClassifier(encoder).fit([*TEXTS, QUERIES[0]], [*LABELS, "orchard"]).predict_proba(QUERIES[1:])
    confidences = {row: own.confidence for row, own in visit.sheet.predictions.items()}
    assert confidences == pytest.approx(dict(enumerate(expected.max(axis=1), 10)))
    assert not visit.sheet.is_stale


def test_another_spelling_is_the_same_class_and_a_blank_takes_a_label_away(visit):
    visit.label(9, " Fruit. ")
    visit.label(8, " ")
    assert visit.sheet.classes == {"fruit": 5, "vehicle": 3, "weather": 1}
    assert visit.sheet.rest() == [8, 10, 11, 12]


@pytest.mark.parametrize("ending", FORMATS)
def test_each_format_keeps_the_other_columns_and_can_be_loaded(ending, visit, rows, learn):
    visit.run(learn)
    table = read_table(path := visit.save_table(ending), Columns())
    assert table.header == ["id", "text", "label", "prediction", "confidence"]
    assert [list(map(cell_text, row.cells[:3])) for row in table.rows()] == [list(row.values()) for row in rows]
    assert loaded(path).sheet.labels == dict(enumerate(LABELS))


def test_formulas_stay_text(visit):
    visit.label(9, "=1+1")
    assert read_csv(visit.save_table("csv"))[9]["prediction"] == "'=1+1"
    cell = openpyxl.load_workbook(visit.save_table("xlsx")).active["D11"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_labels_keep_their_type_until_a_word_joins_them(tmp_path, learn):
    (path := tmp_path / "coded.json").write_text(
        json.dumps([{"text": text, "label": label} for text, label in zip(TEXTS, [1, 2, None, None], strict=False)])
    )
    visit = loaded(path)
    for label, expected in [("2", [1, 2, 2]), ("two", ["1", "2", "two"])]:
        visit.label(2, label)
        visit.run(learn)
        *given, predicted = pq.read_table(visit.save_table("parquet"))["prediction"].to_pylist()
        assert given == expected
        assert predicted in expected


def test_pairs_and_rows_with_no_text(tmp_path, rows, learn):
    rows = [row | {"text_pair": "the query"} for row in rows]
    rows[10]["text"] = ""
    visit = loaded(write_csv(tmp_path / "pairs.csv", rows))
    visit.run(learn)
    assert "the query" in render(visit)
    assert [bool(row["prediction"]) for row in read_csv(visit.save_table("csv"))[9:]] == [True, False, True, True]


@pytest.mark.parametrize("include_examples", [False, True])
def test_the_classifier_has_the_latest_labels_and_their_texts_only_if_asked(include_examples, visit, learn, tmp_path):
    visit.label(9, "orchard")
    zipfile.ZipFile(visit.save_classifier(learn, include_examples)).extractall(tmp_path)
    saved = FewShotClassifier.from_pretrained(tmp_path / "classifier")
    expected = learn([*TEXTS, QUERIES[0]], [*LABELS, "orchard"])
    np.testing.assert_allclose(saved.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-6)
    content = b"".join(file.read_bytes() for file in (tmp_path / "classifier").iterdir())
    assert (TEXTS[1].encode() in content) == include_examples


def workbook(path):
    book = openpyxl.Workbook()
    for _ in range(101):
        book.active.append(["apple"])
    book.save(path)


def many_columns(path):
    write_csv(path, [{"text": "apple pear", **{f"c{number}": number for number in range(limits.COLUMNS)}}])


BAD_FILES = {
    "empty.csv": (b"", "empty.csv is empty"),
    "broken.csv": (b'text,label\n"apple,fruit\n', "broken.csv, line 2"),
    "paper.pdf": (b"%PDF-1.7", "paper.pdf is a PDF file"),
    "damaged.xlsx": (b"PK\x03\x04 and no more", "damaged.xlsx is damaged"),
    "damaged.gz": (b"\x1f\x8b and no more", "damaged.gz is damaged"),
    "damaged.parquet": (b"PAR1\x15 and no more", "damaged.parquet is damaged"),
    "large.txt": (b"a" * (5 * 10**6 + 1), "more than 5 MB"),
    "packed.gz": (gzip.compress(b"a" * (20 * 10**6 + 1), 1), "more than 20 MB when unpacked"),
    "rows.txt": (b"apple\n" * 51, "more than 50 rows"),
    "lines.txt": (b"apple\r" * 101, "more than 100 lines"),
    "items.json": (json.dumps({"data": ["apple"] * 101}).encode(), "more than 100 lines or items"),
    "lines.xlsx": (workbook, "more than 100 lines"),
    "rows.parquet": (lambda path: pq.write_table(pa.table({"text": ["a"] * 51}), path), "more than 50 rows"),
    "repeats.parquet": (lambda path: pq.write_table(pa.table({"text": ["a" * 10**6] * 21}), path), "when unpacked"),
    "columns.csv": (many_columns, "more than 200 columns"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gives_a_message_and_loses_no_work(name, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 50)
    monkeypatch.setattr(limits, "LINES", 100)
    content, expected = BAD_FILES[name]
    content(tmp_path / name) if callable(content) else (tmp_path / name).write_bytes(content)
    visit.label(9, "orchard")
    visit.load(tmp_path / name, Reading())
    assert error(visit).startswith(name)
    assert expected in error(visit)
    assert visit.sheet.labels == dict(enumerate([*LABELS, "orchard"]))


def test_bad_labels_are_refused(visit, monkeypatch):
    monkeypatch.setattr(limits, "CLASSES", 3)
    for row, label, expected in [(9, "x" * 101, "100 characters"), (9, "fourth", "3 classes"), (13, "fruit", "row")]:
        visit.label(row, label)
        assert expected in error(visit)
    assert visit.sheet.labels == dict(enumerate(LABELS))


def test_steps_taken_too_early_say_what_comes_first(tmp_path, learn):
    visit = Visit()
    assert visit.save_table("csv") is None
    assert error(visit) == "Load a file first."
    (path := tmp_path / "lines.txt").write_text("\n".join(TEXTS))
    visit.load(path, Reading())
    visit.label(0, "fruit")
    visit.run(learn)
    assert "at least two classes" in error(visit)


@pytest.mark.parametrize("name", ["-", "~", "owner/name"])
def test_a_file_is_read_as_a_file_whatever_its_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(TEXTS))
    assert list(loaded(Path(name)).sheet.texts.values()) == TEXTS


def test_a_doubt_is_settled_by_the_reading_options_and_reading_again_keeps_labels(tmp_path):
    rows = [{"message": text, "comment": f"{text} and the rain", "label": "old"} for text in TEXTS]
    visit = loaded(write_csv(tmp_path / "two.csv", rows))
    assert error(visit).endswith("Choose one with “Text column” under Reading options.")
    visit.read(Reading(Columns(("message",))))
    visit.label(1, "fruit")
    assert visit.sheet.classes == {"old": 8, "fruit": 1}
    visit.read(Reading(Columns(("message",)), with_labels=False))
    assert visit.sheet.labels == {1: "fruit"}


def test_pages_cover_every_row_of_the_sample_once():
    visit, seen = loaded(SAMPLE), []
    for _ in range(visit.pages):
        seen += visit.shown
        visit.turn(1)
    assert seen == list(range(8, 40))
    assert visit.shown == [38, 39]
    assert visit.sheet.classes == {"room": 2, "food": 2, "staff": 2, "location": 2}


def test_long_and_broken_texts_can_be_shown(tmp_path):
    (path := tmp_path / "odd.json").write_text(json.dumps(["apple " * 10_000, "pear \ud83d plum"]))
    html = render(loaded(path)).encode()
    assert b"pear ? plum" in html
    assert len(html) < 5_000


def test_a_visitor_gets_no_note_from_another_thread():
    other = threading.Thread(target=notify, args=["any", "theirs"])
    with noting(messages := []):
        with pytest.warns(UserWarning, match="theirs"):
            other.start(), other.join()
        notify("any", "ours")
    assert messages == [("note", "ours")]
