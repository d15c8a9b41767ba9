"""What is in the files that a run delivers."""

import io

import docx
import openpyxl


def word_paragraphs(content):
    return [paragraph.text for paragraph in docx.Document(io.BytesIO(content)).paragraphs if paragraph.text]


def word_table(content):
    [table] = docx.Document(io.BytesIO(content)).tables
    return [[cell.text for cell in row.cells] for row in table.rows]


def excel_rows(content):
    return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).active.values]
