"""Read and write tables. A cell is always a string, and keeps its characters."""

from designer.formats.tables.columns import column_labels, find_column, new_column_names
from designer.formats.tables.csv_writer import TableWriter, WrittenTable, csv_chunks
from designer.formats.tables.info import TableInfo
from designer.formats.tables.reading import Doubt, EncodingGuess, Reading
from designer.formats.tables.scan import scan_table
from designer.formats.tables.table import Table
from designer.formats.tables.xlsx_writer import Sheet, write_workbook, write_xlsx
from designer.formats.values.numbers import parse_number

WORKBOOK_TYPES = ("xlsx", "xlsm", "xls", "xlsb", "ods")
TABLE_SUFFIXES = (".csv", ".tsv", *(f".{each}" for each in WORKBOOK_TYPES))

__all__ = [
    "TABLE_SUFFIXES",
    "WORKBOOK_TYPES",
    "Doubt",
    "EncodingGuess",
    "Reading",
    "Sheet",
    "Table",
    "TableInfo",
    "TableWriter",
    "WrittenTable",
    "column_labels",
    "csv_chunks",
    "find_column",
    "new_column_names",
    "parse_number",
    "scan_table",
    "write_workbook",
    "write_xlsx",
]
