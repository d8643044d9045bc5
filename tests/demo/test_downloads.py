import io
import json
import zipfile
from itertools import zip_longest

import openpyxl
import pyarrow.parquet as pq
import pytest

from hf_fewshot import FewShotClassifier
from hf_fewshot.tables.cells import cell_text
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.reading import read_table

from ..tables.tables import CASES, workbook
from ..tasks import rows as made_up
from ..tiny import LABELS, QUERIES, TEXTS
from .client import Refused
from .files import as_csv, as_xlsx, read_csv

PHONE = "+44 7700 900000"


@pytest.mark.parametrize("include_examples", [False, True])
def test_the_table_and_the_classifier_agree_with_the_page(include_examples, things, tmp_path):
    things.label(11, "orchard")
    table = read_csv(things.download("table", ending="csv"))
    zipfile.ZipFile(io.BytesIO(things.download("classifier", examples=include_examples))).extractall(tmp_path)
    shown, saved = things.view()["rows"][10:], FewShotClassifier.from_pretrained(tmp_path / "classifier")
    assert [(row["prediction"], row["confidence"]) for row in table[:10]] == [(it, "") for it in [*LABELS, "orchard"]]
    assert [row["prediction"] for row in table[10:]] == [row["likeliest"][0] for row in shown]
    assert [row["prediction"] for row in table[10:]] == saved.predict(QUERIES[1:]).tolist()
    for confidences in ([row["confidence"] for row in shown], saved.predict_proba(QUERIES[1:]).max(1)):
        assert [float(row["confidence"]) for row in table[10:]] == pytest.approx(confidences, abs=1e-4)
    content = b"".join(file.read_bytes() for file in (tmp_path / "classifier").iterdir())
    assert (TEXTS[1].encode() in content) == include_examples


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("ending", ["csv", "xlsx", "tsv", "jsonl", "parquet"])
def test_a_download_loaded_again_has_the_labels_and_no_guess(ending, things, guest, rows, tmp_path):
    things.label(11, "=1+1")
    things.label(2, "")
    things.edit("rename", old="vehicle", label="transport")
    (path := tmp_path / f"again.{ending}").write_bytes(things.download("table", ending=ending))
    assert things.about == {"name": f"things-labelled.{ending}", "notes": []}
    table = read_table(path, Columns())
    assert table.header == ["id", "text", "label", "prediction", "confidence", "fewshot_record"]
    own = ["", *["fruit"] * 3, *["transport"] * 3, *["weather"] * 2, *[""] * 4]
    expected = [[row["id"], row["text"], label] for row, label in zip(rows, own, strict=True)]
    assert [list(map(cell_text, row.cells[:3])) for row in table.rows()] == expected

    view = guest.load(path.name, path.read_bytes()).view()
    assert list(guest.labels().values()) == list(things.labels().values())
    assert [(it["name"], it["key"]) for it in view["classes"]] == [
        (it["name"], it["key"]) for it in things.view()["classes"]
    ]
    assert (view["formats"][0], view["question"]) == (ending, None)
    again = read_csv(guest.download("table", ending="csv"))
    assert [row["prediction"] for row in again] == [
        it["prediction"] for it in read_csv(things.download("table", ending="csv"))
    ]
    assert list(again[0]) == table.header


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_download_loaded_again_has_the_codebook_and_so_the_same_guesses(ending, things, guest):
    def state(client):
        view = client.view("ready")
        classes = [(it["name"], it["key"], it["description"]) for it in view["classes"]]
        return classes, [row["confidence"] for row in view["rows"]]

    things.edit("rename", old="fruit", description='=fig, "pear"\n&plum=100%25 größe')
    things.edit("add", label="sea", description="a ship")
    things.edit("add", label="snow")
    guest.load(f"again.{ending}", things.download("table", ending=ending))
    assert state(guest) == state(things)

    guest.edit("rename", old="sea", description="", sheet=guest.view()["sheet"])
    guest.edit("delete", old="snow", sheet=guest.view()["sheet"])
    assert state(things.load(f"third.{ending}", guest.download("table", ending=ending))) == state(guest)


@pytest.mark.usefixtures("no_guesses")
@pytest.mark.parametrize(("size", "kept"), [(9, 20), (2, 5)])
def test_long_descriptions_fit_a_workbook_or_a_note_says_that_they_do_not(size, kept, owner, guest):
    long = "\N{PEAR}" * 2000
    owner.load("lines.txt", "\n".join(TEXTS[:size]).encode())
    owner.load_codebook(as_csv([{"label": f"class {number}", "description": long} for number in range(20)]))
    content = owner.download("table", ending="xlsx", guesses=False)
    assert any("Download the codebook too" in note for note in owner.about["notes"]) == (kept < 20)
    records = [row[-1] for row in openpyxl.load_workbook(io.BytesIO(content)).active.values]
    assert max(len(record.encode("utf-16")) // 2 for record in records) < 32_767
    assert [it["description"] for it in guest.load("again.xlsx", content).view()["classes"]].count(long) == kept


@pytest.mark.usefixtures("no_guesses")
def test_a_damaged_codebook_in_a_download_loses_no_label(things, guest):
    table = read_csv(things.download("table", ending="csv", guesses=False))
    for row, damage in zip(table, ['{"sea": "a sh', "[1]", '{"sea": 1, " ": "fog"}', '{" ": "fog"}'], strict=False):
        row["fewshot_record"] += f"&classes={damage}"
    assert guest.load("again.csv", as_csv(table)).classes() == things.classes()


def test_a_correction_in_a_spreadsheet_is_a_label(things):
    first = read_csv(things.download("table", ending="csv"))
    first[9] |= {"prediction": "orchard"}
    second = read_csv(things.load("first.csv", as_csv(first)).download("table", ending="csv"))
    second[10]["prediction"] = "boat"
    assert list(things.load("second.csv", as_csv(second)).labels().values()) == [*LABELS, "orchard", "boat"]


def test_a_change_in_the_label_column_of_a_download_counts(things):
    table = read_csv(things.download("table", ending="csv"))
    table[0]["label"], table[1]["label"], table[9]["label"] = "", "boat", "fruit"
    assert things.load("changed.csv", as_csv(table)).labels() == dict(enumerate(["boat", *LABELS[2:], "fruit"], 3))


def test_another_tools_predictions_are_neither_labels_nor_overwritten(owner, rows):
    rows = [row | {"prediction": "spam", "confidence": "0.9" if row["label"] else ""} for row in rows]
    view = owner.load("theirs.csv", as_csv(rows)).view()
    assert (view["labelled"], view["unscored"]) == (9, 4)
    owner.ask("settings", vouched=False)
    assert (owner.view()["labelled"], owner.view()["unscored"]) == (9, 0)
    table = read_csv(owner.download("table", ending="csv"))
    assert [{name: row[name] for name in rows[0]} for row in table] == rows
    assert [row["prediction_2"] for row in table[:9]] == LABELS


def test_an_older_download_has_its_labels_once_it_is_said_to_be_one(owner):
    owner.load("download.csv", (CASES.with_name("saved") / "download.csv").read_bytes())
    assert owner.view()["unscored"] == 10
    owner.ask("settings", vouched=True)
    assert list(owner.labels().values()) == [*LABELS, "orchard"]
    assert "prediction_2" not in read_csv(owner.download("table", ending="csv"))[0]


def test_a_download_has_the_labels_of_every_sheet(owner):
    book = workbook(One=[["text"], *zip(TEXTS)], Two=[["message", "comment"], *zip(TEXTS, TEXTS, strict=True)])
    owner.load("book.xlsx", as_xlsx(book)).ask("read", sheet="Two", text=["comment"])
    owner.label(3, "boat", sheet="Two")
    owner.ask("read", sheet="One")
    owner.label(2, "fruit", sheet="One")
    owner.download("table", ending="csv", guesses=False)
    assert "not your labels in “Two”" in owner.about["notes"][-1]
    owner.load("again.xlsx", owner.download("table", ending="xlsx", guesses=False))
    for reading, labels in [({"sheet": "One"}, {2: "fruit"}), ({"sheet": "Two", "text": ["comment"]}, {3: "boat"})]:
        owner.ask("read", **reading)
        assert owner.labels() == labels


def test_a_workbook_comes_back_whole(owner, rows):
    book = openpyxl.Workbook()
    for cells in [["Report"], [], ["phone", "text", "label"], *([PHONE, row["text"], row["label"]] for row in rows)]:
        book.active.append(cells)
    book.active["A1"].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("Totals")["A1"] = "=COUNTA(Sheet!B:B)"
    view = owner.load("book.xlsx", as_xlsx(book)).label(13, "=1+1", sheet="Sheet", places=[13])
    assert (view["formats"][0], view["rows"][0]["number"]) == ("xlsx", 13)
    copy = openpyxl.load_workbook(io.BytesIO(owner.download("table", ending="xlsx")))
    assert (copy["Totals"]["A1"].value, copy["Sheet"]["A1"].font.bold) == ("=COUNTA(Sheet!B:B)", True)
    assert [(cell.value, cell.data_type) for cell in copy["Sheet"][13][::3]] == [(PHONE, "s"), ("=1+1", "s")]


@pytest.mark.parametrize(("delimiter", "written"), [(",", ","), (";", ";"), ("\t", ",")])
def test_csv_opens_in_excel_and_only_there_a_formula_gets_an_apostrophe(delimiter, written, owner):
    owner.load("phones.csv", f"phone,text,label\n{PHONE},größe,a\n1,fig,b\n".replace(",", delimiter).encode())
    content = owner.download("table", ending="csv")
    assert content.startswith(b"\xef\xbb\xbf")
    assert list(read_csv(content, delimiter=written)[0].values())[:2] == [f"'{PHONE}", "größe"]
    assert openpyxl.load_workbook(io.BytesIO(owner.download("table", ending="xlsx"))).active["A2"].value == PHONE


def test_labels_keep_their_type_until_a_word_joins_them(owner):
    records = [{"text": text, "label": label} for text, label in zip(TEXTS, [1, 2, None, None], strict=False)]
    owner.load("coded.json", json.dumps(records).encode())
    for label, expected in [("2", [1, 2, 2]), ("two", ["1", "2", "two"])]:
        owner.label(3, label)
        *given, guess = pq.read_table(io.BytesIO(owner.download("table", ending="parquet")))["prediction"].to_pylist()
        assert given == expected
        assert guess in expected


def test_pairs_and_rows_with_no_text(owner, rows):
    rows = [row | {"text_pair": "the query"} for row in rows]
    rows[10]["text"] = ""
    view = owner.load("pairs.csv", as_csv(rows)).view("ready")
    assert view["rows"][0]["texts"] == [TEXTS[0], "the query"]
    assert "no prediction: 1." in view["notes"][0]
    assert len(owner.find(search="plum", by="meaning")) == 12
    table = read_csv(owner.download("table", ending="csv"))
    assert [bool(row["prediction"]) for row in table[9:]] == [True, False, True, True]


def test_a_download_with_no_guesses_must_be_asked_for(owner):
    owner.load("lines.txt", "\n".join(TEXTS).encode()).label(1, "fruit")
    for path, body in [("table", {"ending": "csv"}), ("classifier", {})]:
        with pytest.raises(Refused, match="at least two classes"):
            owner.download(path, **body)
    table = read_csv(owner.download("table", ending="csv", guesses=False))
    assert [row["prediction"] for row in table] == ["fruit", *[""] * 8]


def test_a_workbooks_label_column_follows_a_merge(owner):
    book = workbook(Sheet=[["text", "label"], *zip(TEXTS, LABELS, strict=True)])
    owner.load("book.xlsx", as_xlsx(book)).edit("merge", old="weather", label="fruit", sheet="Sheet")
    copy = openpyxl.load_workbook(io.BytesIO(owner.download("table", ending="xlsx")))
    assert [cell.value for cell in copy.active["B"]] == ["label", *LABELS[:7], "fruit", "fruit"]


@pytest.mark.parametrize("cell", [list, "|".join], ids=["lists", "joined"])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_several_labels_a_row_come_back(cell, ending, owner, guest):
    labels = [["fruit", "sweet"], ["fruit"], ["sweet"], ["fruit", "sweet"], ["van"], ["van", "sweet"], ["van"]]
    records = [{"text": text, "label": own and cell(own)} for text, own in zip_longest(TEXTS, labels)]
    assert owner.load("several.json", json.dumps(records).encode()).view()["several"]
    owner.edit("rename", old="sweet", label="ripe")
    owner.label(2, ["fruit", "van"])
    owner.label(3, [])
    with pytest.raises(Refused, match="Give it one first"):
        owner.ask("settings", several=False)
    with pytest.raises(Refused, match="stands between"):
        owner.label(8, "a;b")
    guest.load(f"again.{ending}", owner.download("table", ending=ending))
    expected = ["fruit;ripe", "fruit;van", "", "fruit;ripe", "van", "van;ripe", "van"]
    assert list(guest.labels().values()) == list(owner.labels().values()) == expected
    assert [name for name, _ in guest.classes()] == ["fruit", "ripe", "van"]


def test_the_report_counts_several_labels_by_a_column(owner):
    rows = [
        row | {"label": f"{row['label']};all", "region": ["<North>", "South"][at % 2]}
        for at, row in enumerate(made_up(2, 6))
    ]
    owner.load("pile.csv", as_csv([*rows, {"text": "fig", "label": "all"}])).ask("settings", several=True)
    report = owner.download("report", by="region").decode()
    assert [(own["name"], own["share"]["low"]) for own in owner.view()["classes"]] == [
        ("all", 1),
        ("apple", 6 / 13),
        ("pear", 6 / 13),
    ]
    assert ("&lt;North&gt;" in report, "46%" in report) == (True, True)
    with pytest.raises(Refused, match="no column 'town'"):
        owner.download("report", by="town")
