"""The one reading of numbers, dates and times. What can't be read with certainty raises Uncertain."""

from designer.formats.values.columns import ColumnReading, Conventions, Mark, is_placeholder, read_cell, same_form
from designer.formats.values.meaning import Key, Kind, Uncertain
from designer.formats.values.numbers import parse_number, uses_decimal_comma

__all__ = [
    "ColumnReading",
    "Conventions",
    "Key",
    "Kind",
    "Mark",
    "Uncertain",
    "is_placeholder",
    "parse_number",
    "read_cell",
    "same_form",
    "uses_decimal_comma",
]
