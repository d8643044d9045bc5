"""A workbook comes back as it was, with our columns."""

import io
import re
import zipfile
from dataclasses import replace

import pytest
from openpyxl import load_workbook
from openpyxl.worksheet.table import Table as ExcelTable

from hf_fewshot.notes import listening
from hf_fewshot.tables.reading import read_table
from hf_fewshot.tables.table import Column, with_columns
from hf_fewshot.tables.writing import Style, announce, write_table

from .tables import CASES, FOUND, contents, edited, saved, survey, workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [["id", "text"], [1, "It is late"], [2, "It is broken"]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def copy(read, tmp_path):
    def copy(content, answer=("x", 0.5), name="out.xlsx"):
        new = [Column("prediction"), Column("confidence")]
        write_table(with_columns(read(content, "in.xlsx"), new, lambda rows: [answer] * len(rows)), tmp_path / name)
        return tmp_path / name

    return copy


def values(path):
    return list(map(list, load_workbook(path).worksheets[0].values))


def hidden_columns(sheet):
    return [(it.min, it.max) for it in sheet.column_dimensions.values() if it.hidden]


def told(table, path):
    with listening((notes := []).append):
        announce(table, path, Style())
    return " ".join(map(str, notes))


def test_all_that_was_there_stays(copy):
    content = saved(survey([(f"It is number {n}", "xy"[n % 2]) for n in range(6)]).save)
    content = edited(content, b"<f>A4*2</f><v />", b"<f>A4*2</f><v>2</v>")
    path = copy(content)
    assert contents(path, 5) == contents(io.BytesIO(content), 5)
    sheet = load_workbook(path, data_only=True)["Answers"]
    assert [[cell.value for cell in row] for row in sheet["E1:G4"]] == [
        [None] * 3,
        ["Twice", "prediction", "confidence"],
        ["Double the number", "prediction", "confidence"],
        [2, "x", 0.5],
    ]
    assert (sheet["F2"].font.bold, sheet.auto_filter.ref) == (True, "A3:G9")
    before, after = zipfile.ZipFile(io.BytesIO(content)), zipfile.ZipFile(path)
    assert before.namelist() == after.namelist()
    assert {part for part in before.namelist() if before.read(part) != after.read(part)} == {SHEET, "xl/workbook.xml"}


@pytest.mark.parametrize("label", ["=1+1", " <b>&", "a\x01_x000D_\r", 7, True, "007"])
def test_a_label_stays_what_it_is(copy, label):
    path = copy(saved(workbook(Data=ROWS).save), (label, None))
    assert next(read_table(path, FOUND).rows()).cells[2:] == [label, None]
    assert load_workbook(path).active["C2"].data_type != "f"


def test_an_excel_table_grows_and_hidden_columns_do_not_hide_ours(copy):
    book = workbook(Data=ROWS)
    book.active.add_table(ExcelTable(displayName="Tickets", ref="A1:B3"))
    book.active.column_dimensions.group("C", "XFD", hidden=True)
    sheet = load_workbook(copy(saved(book.save))).active
    table = sheet.tables["Tickets"]
    assert (table.ref, table.autoFilter.ref) == ("A1:D3", "A1:D3")
    assert table.column_names == ["id", "text", "prediction", "confidence"]
    assert hidden_columns(sheet) == [(5, 16384)]


@pytest.mark.parametrize("name", ["in.xlsx", "in.csv"])
def test_an_added_column_may_be_hidden(read, tmp_path, name):
    book = workbook(Data=ROWS)
    book.active.auto_filter.ref = "A1:B3"
    table = read(saved(book.save) if name == "in.xlsx" else "id,text\n1,It is late\n", name)
    table = with_columns(table, [Column("prediction"), Column("record", hidden=True)], lambda rows: ["xy"] * len(rows))
    write_table(table, tmp_path / "out.xlsx")
    sheet = load_workbook(tmp_path / "out.xlsx").active
    assert (hidden_columns(sheet), sheet["D2"].value) == ([(4, 4)], "y")
    assert sheet.auto_filter.ref == ("A1:D3" if name == "in.xlsx" else None)


def test_a_formula_that_shows_nothing_is_not_overwritten(copy):
    content = saved(workbook(Data=[*ROWS, [3, "It is gone", '=""']]).save)
    content = edited(content, b'<c r="C4"><f>""</f><v />', b'<c r="C4" t="str"><f>""</f><v></v>')
    assert values(copy(content))[3] == [3, "It is gone", '=""', "x", 0.5]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    ],
    ids=["no numbers", "prefixes"],
)
def test_sheets_as_other_programs_write_them(copy, change):
    xml = zipfile.ZipFile(io.BytesIO(content := saved(workbook(Data=ROWS).save))).read(SHEET)
    expected = [[*ROWS[0], "prediction", "confidence"], *([*row, "x", 0.5] for row in ROWS[1:])]
    assert values(copy(edited(content, xml, change(xml)))) == expected


def test_what_follows_the_rows_stays_and_no_row_declares_a_namespace(copy):
    anchor = b'<controls><control xmlns:xdr="urn:drawing"><xdr:row>7</xdr:row></control></controls></worksheet>'
    xml = zipfile.ZipFile(copy(edited(saved(workbook(Data=ROWS).save), b"</worksheet>", anchor))).read(SHEET)
    assert (xml.endswith(anchor), xml.count(b"xmlns"), xml.count(b"<row ")) == (True, 2, 3)


def test_a_workbook_cannot_take_in_another_file(copy, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("salaries")
    entity = f'<!DOCTYPE worksheet [<!ENTITY other SYSTEM "{secret.as_uri()}">]><worksheet'
    content = edited(saved(workbook(Data=ROWS).save), b"<worksheet", entity.encode())
    with pytest.raises(ValueError, match="damaged"):
        copy(edited(content, b"</worksheet>", b"<extLst>&other;</extLst></worksheet>"))


def test_entities_cannot_blow_up_a_workbook(copy):
    entities = "".join(f'<!ENTITY e{depth + 1} "{f"&e{depth};" * 10}">' for depth in range(6))
    doctype = f'<!DOCTYPE worksheet [<!ENTITY e0 "ten times ">{entities}]><worksheet'
    content = edited(saved(workbook(Data=ROWS).save), b"<worksheet", doctype.encode())
    with pytest.raises(ValueError, match="amplification"):
        copy(edited(content, b"</worksheet>", b"<extLst>&e6;</extLst></worksheet>"))


def test_a_strict_workbook_stays_strict(copy):
    path = copy((CASES / "strict.xlsx").read_bytes())
    assert b"purl.oclc.org" in zipfile.ZipFile(path).read(SHEET)
    assert next(read_table(path, FOUND).rows()).cells == ["I was charged twice", "x", 0.5]


def test_what_cannot_be_kept_is_told_before_the_work(read, copy, tmp_path):
    out = tmp_path / "out.xlsx"
    content = saved(workbook(Data=ROWS).save)
    assert told(read(content, "a.xlsx"), out) == ""
    assert "save it as .xlsx first" in told(read_table(CASES / "survey.ods", FOUND), out)

    with zipfile.ZipFile(signed := io.BytesIO(content), "a") as archive:
        archive.writestr("_xmlsignatures/sig1.xml", "<Signature/>")
    assert "signature" in told(read(signed.getvalue(), "a.xlsx"), out)

    kinds = b"openxmlformats-officedocument.spreadsheetml.sheet.main", b"ms-excel.sheet.macroEnabled.main"
    macros = edited(content, *kinds, part="[Content_Types].xml")
    assert "ends in .xlsm" in told(read(macros, "a.xlsm"), out)
    assert load_workbook(copy(macros, name="out.xlsm")).sheetnames == ["Data"]
    with pytest.raises(ValueError, match="not a workbook with macros"):
        told(read(content, "a.xlsx"), tmp_path / "out.xlsm")


@pytest.mark.parametrize("has_filter", [True, False])
def test_new_columns_sort_with_their_rows_although_a_note_lies_between(copy, has_filter):
    content = (CASES / "filter_note.xlsx").read_bytes()
    if not has_filter:
        content = saved(workbook(Inbox=load_workbook(io.BytesIO(content)).active.values).save)
    sheet = load_workbook(copy(content)).active
    assert (sheet.auto_filter.ref, sheet["F2"].value, sheet["G1"].value) == ("A1:H13", "checked by Ann", "prediction")


def test_an_excel_table_that_would_be_sorted_without_the_new_columns_is_refused_before_the_work(read, tmp_path):
    book = workbook(Data=ROWS)
    book.active.add_table(ExcelTable(displayName="Tickets", ref="A1:B3"))
    book.active["D2"] = "a note"
    with pytest.raises(ValueError, match=r"'Tickets' would be sorted without .* column D is in use beside it"):
        told(read(saved(book.save), "a.xlsx"), tmp_path / "out.xlsx")


def test_a_totals_row_stays_and_gets_no_label(copy):
    sheet = load_workbook(copy((CASES / "totals.xlsx").read_bytes())).active
    assert list(sheet.values)[-1] == ("Total", None, "=SUBTOTAL(103,C2:C13)", None, None)
    assert (sheet["D13"].value, [table.ref for table in sheet.tables.values()]) == ("x", ["A1:E14"])


def test_what_is_hidden_stays_hidden_in_a_new_workbook_with_its_rows_in_another_order(tmp_path):
    table = read_table(CASES / "hidden.xlsx", FOUND)
    rows = list(table.rows())[::-1]
    write_table(replace(table, workbook=None, chunks=lambda: iter([rows])), tmp_path / "out.xlsx")
    sheet = load_workbook(tmp_path / "out.xlsx").active
    hidden = [sheet.cell(number, 1).value for number, row in sheet.row_dimensions.items() if row.hidden]
    assert (hidden_columns(sheet), hidden) == ([(4, 4)], ["002"])
