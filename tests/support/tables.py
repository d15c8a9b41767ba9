import io
from pathlib import Path

import openpyxl

from designer.formats.tables import Reading, Table, scan_table

CASES = Path(__file__).parents[1] / "designer/files/tables/cases"


def open_path(path, name="data.csv", **reading):
    return Table(path, name, scan_table(path, name, Reading(**reading)))


def cells_of(table):
    """The header and the rows."""
    rows = list(table.rows())
    assert len(rows) == table.info.rows
    return [table.info.header, *rows]


def workbook(prepare=None, **sheets):
    """An .xlsx file's bytes. A cell is a value, or a value and its number format. `prepare` gets the first sheet."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(number, column, value)
                written.number_format = number_format or written.number_format
    if prepare:
        prepare(book.worksheets[0])
    book.save(stream)
    return stream.getvalue()


def merging(*ranges):
    return lambda sheet: [sheet.merge_cells(each) for each in ranges]
