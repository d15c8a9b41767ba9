"""What a person decides about how a table is read, and what the reader had to guess where they didn't.

`scan_table(path, name, reading)` checks a file, and `stored_tables.open_table(file, reading)` opens a stored one.
A setting that doesn't fit the file is a UserError that says what would. What was found is in the table's `info`:

- `doubts`: guesses that can change a result. Giving a doubt's `setting` any of its `options` settles it.
- `sheets`: the names of a workbook's visible sheets, and `sheet`, the one that was read.
- `header_row`: the row that names the columns, counted from 1.
- `encoding_guess`: None unless the encoding was guessed. It is a notice, and no doubt.
- `date_order`: the reading's, for whoever reads the cells as dates. Tables made from this one inherit it.
- `stored_types`: the columns of a workbook that hold real numbers, dates or times. Dates are written as in ISO 8601.
  Numbers have a decimal point and all their digits, and keep a currency or a percent sign: `$80.125`, `25.6%`.

`stored_tables.read_as(file, reading)` gives a stored file that is read that way wherever it is opened.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, TypeAlias

ALL_SHEETS = "*"

DateOrder: TypeAlias = Literal["", "dmy", "mdy"]
KeepOrSkip: TypeAlias = Literal["", "keep", "skip"]
DoubtCode: TypeAlias = Literal[
    "other_sheets",
    "no_header",
    "header_candidates",
    "uncalculated",
    "code_fence",
    "total_row",
    "unlabelled_total",
    "hidden",
    "merged_numbers",
    "date_order",
    "mixed_encodings",
]


@dataclass(frozen=True)
class Reading:
    """An empty setting leaves the choice to the reader. One that this kind of file has no use for is ignored."""

    sheet: str = ""  # a name, or ALL_SHEETS
    header_row: int | None = None  # counted from 1, or 0 for none
    encoding: str = ""
    date_order: DateOrder = ""
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # the needed name, to the file's name
    total_row: KeepOrSkip = ""
    hidden: KeepOrSkip = ""  # a sheet's hidden rows and columns
    merged_numbers: KeepOrSkip = ""  # the repeats of a number that is merged over several rows

    def to_json(self) -> dict[str, Any]:
        """Only the settings that are made."""
        return {name: value for name, value in asdict(self).items() if value or value == 0}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)


@dataclass(frozen=True)
class Option:
    value: str  # as it is typed after `--input NAME.SETTING=`
    label: str


@dataclass(frozen=True)
class Doubt:
    """`saw` and `chose` are sentences that don't name the file. With no `setting`, only mending the file settles it."""

    code: DoubtCode
    saw: str
    chose: str
    setting: Literal["", "sheet", "header_row", "encoding", "total_row", "hidden", "merged_numbers", "date_order"] = ""
    options: tuple[Option, ...] = ()  # the first is what was chosen

    @property
    def message(self) -> str:
        return f"{self.saw} {self.chose}"

    @property
    def only_matters_to_sums(self) -> bool:
        return self.code == "total_row"

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        options = tuple(Option(**option) for option in stored["options"])
        return cls(**{**stored, "options": options})


@dataclass(frozen=True)
class EncodingGuess:
    encoding: str
    sample: str  # a word of the file that another encoding would spell differently
    garbled: bool = False  # the sample looks like UTF-8 that was read as something else

    @property
    def message(self) -> str:
        return f"It isn't UTF-8, and was read as {self.encoding}, which gives “{self.sample}”."


# For a control to offer. Any other name that Python knows works too.
ENCODINGS = (
    Option("utf-8", "Unicode (UTF-8)"),
    Option("utf-16", "Unicode (UTF-16)"),
    Option("cp1252", "Western European (cp1252)"),
    Option("mac-roman", "Western European, old Mac (mac-roman)"),
    Option("cp850", "Western European, DOS (cp850)"),
    Option("cp1250", "Central European (cp1250)"),
    Option("cp1257", "Baltic (cp1257)"),
    Option("cp1251", "Cyrillic (cp1251)"),
    Option("koi8-r", "Cyrillic (koi8-r)"),
    Option("cp1253", "Greek (cp1253)"),
    Option("cp1254", "Turkish (cp1254)"),
    Option("cp1255", "Hebrew (cp1255)"),
    Option("cp1256", "Arabic (cp1256)"),
    Option("cp874", "Thai (cp874)"),
    Option("gb18030", "Simplified Chinese (GBK, gb18030)"),
    Option("cp950", "Traditional Chinese (Big5, cp950)"),
    Option("cp932", "Japanese (Shift-JIS, cp932)"),
    Option("cp949", "Korean (cp949)"),
)
