"""What a table holds, and workbooks to read."""

import io
import zipfile
from pathlib import Path

from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.extraction import Fields, extract_examples

FOUND = Columns()
CASES = Path(__file__).with_name("cases")


def examples(table, columns=FOUND):
    return extract_examples(table, columns)


def texts(table, columns=FOUND):
    return list(map(Fields(table, columns, labelled=False).text, table.rows()))


def cells(table):
    return [table.header, *(row.cells for row in table.rows())]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def edited(content, old, new, part="xl/worksheets/sheet1.xml"):
    """A workbook with a change in the XML of one part."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        assert old in source.read(part)
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new) if name == part else source.read(name))
    return file.getvalue()


def survey(answers):
    """A formatted workbook of texts and their labels, with a title, two header rows and a summary sheet."""
    top = [["Survey of March"], ["ID", "Q1", "Q2", "Score", "Twice"]]
    top.append(["Respondent", "What went wrong?", "Which area?", "How bad was it?", "Double the number"])
    rows = [[n, text, label, n % 5 / 4, f"=A{n + 3}*2"] for n, (text, label) in enumerate(answers, 1)]
    classes, end = sorted({label for _, label in answers if label}), len(answers) + 3
    counts = [[label, f"=COUNTIF(Answers!F:F,A{row})"] for row, label in enumerate(classes, 2)]
    book = workbook(Answers=top + rows, Summary=[["class", "count"], *counts])
    sheet = book["Answers"]
    sheet.merge_cells("A1:E1")
    for cell in sheet[2] + sheet[3]:
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="DDEEFF")
    for cell in sheet["D"][3:]:
        cell.number_format = "0%"
    sheet.column_dimensions["B"].width, sheet.freeze_panes, sheet.auto_filter.ref = 60, "B4", f"A3:E{end}"
    sheet["B4"].comment, sheet["A5"].hyperlink = Comment("Call back", "Ann"), "https://example.com/2"
    sheet.add_data_validation(DataValidation("list", f"Summary!$A$2:$A${len(classes) + 1}", sqref=f"C4:C{end}"))
    sheet.conditional_formatting.add(f"D4:D{end}", CellIsRule("greaterThan", ["0.5"], font=Font(color="FF0000")))
    book.defined_names["scores"] = DefinedName("scores", attr_text=f"Answers!$D$4:$D${end}")
    (chart := BarChart()).add_data(Reference(book["Summary"], 2, 2, 2, len(classes) + 1))
    book["Summary"].add_chart(chart, "D2")
    return book


def contents(file, width):
    """What a user would see of a workbook in its first `width` columns."""

    def seen(cell):
        style = (cell.number_format, cell.font.bold, cell.fill.fgColor.rgb)
        return cell.value, style, cell.comment and cell.comment.text, cell.hyperlink and cell.hyperlink.target

    book = load_workbook(file)
    return {name: it.attr_text for name, it in book.defined_names.items()}, [
        (
            [sheet.title, sheet.freeze_panes, str(sheet.merged_cells), (sheet.auto_filter.ref or "").partition(":")[0]],
            [list(map(seen, row)) for row in sheet.iter_rows(max_col=width)],
            [it.width for it in sheet.column_dimensions.values() if it.min <= width],
            [(str(it.sqref), it.formula1) for it in sheet.data_validations.dataValidation],
            [str(it.sqref) for it in sheet.conditional_formatting],
        )
        for sheet in book
    ]
