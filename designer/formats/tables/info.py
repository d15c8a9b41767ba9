from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, TypeAlias

from designer.formats.tables.reading import DateOrder, Doubt, EncodingGuess

# A line or row number, and the cells found there.
Record: TypeAlias = tuple[int, list[str]]


@dataclass(frozen=True)
class TableInfo:
    """All that one pass over a file found out, so that reading it again guesses nothing."""

    header: list[str]
    rows: int
    kind: Literal["csv", "xlsx", "jsonl"] = "csv"  # "xlsx" is any workbook
    delimiter: str = ","
    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\r\n"
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)  # of the columns that a step made, by label
    doubts: list[Doubt] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    header_row: int = 1
    encoding_guess: EncodingGuess | None = None
    date_order: DateOrder = ""
    stored_types: dict[str, str] = field(default_factory=dict)  # "number", "date" or "time", by label

    skip: int = 1  # records above the first row, the header included
    regular: bool = False  # plain CSV in which every later record is a row of the header's width
    whole_lines: bool = False  # one column, in which the delimiter is ordinary text
    spaced: bool = False  # a space follows every delimiter
    partly_utf8: bool = False  # only in older stored layouts: `encoding` is for the lines that aren't valid UTF-8
    sheet: str = ""
    margin: int = 0  # empty columns to the left of a sheet's table
    end: int | None = None  # records up to the last row, if text follows the table
    left_out: list[int] = field(default_factory=list)  # the numbers of total rows
    total_labels: list[str] = field(default_factory=list)  # of total rows that nobody chose to keep or skip
    picked: list[int] = field(default_factory=list)  # each column's place in the sheet, unless they follow `margin`
    skip_hidden: bool = False
    merged_numbers_once: bool = False
    parts: "list[TableInfo]" = field(default_factory=list)  # one for each sheet, when several are read

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        guess = stored.get("encoding_guess")
        typed: dict[str, Any] = {
            "doubts": [Doubt.from_json(doubt) for doubt in stored.get("doubts", ())],
            "encoding_guess": guess and EncodingGuess(**guess),
            "parts": [cls.from_json(part) for part in stored.get("parts", ())],
        }
        return cls(**{**stored, **typed})
