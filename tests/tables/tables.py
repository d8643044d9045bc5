"""What a table holds, and workbooks to read."""

from openpyxl import Workbook

from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.extraction import Fields, extract_examples

FOUND = Columns()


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
