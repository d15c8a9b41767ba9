"""Write Excel workbooks. A cell gets a type only where Excel then shows the same value, and is never a formula.

A cell that came from a workbook goes back with the value, number format and link that it had there.
"""

import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from designer.errors import UserError
from designer.formats.tables.cell_formats import REGIONAL_FORMATS
from designer.formats.tables.stored_cells import StoredCell, shown
from designer.formats.values.numbers import parse_number

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL, _MAX_DIGITS = 1_048_576, 16_384, 32_767, 15
_MAX_LINKS, _MAX_ADDRESS = 65_530, 2079
_WEB_ADDRESS = re.compile(r"(?:https?|ftps?)://|mailto:")
_BOOLEAN_FORMAT = '"TRUE";"TRUE";"FALSE"'  # LibreOffice would show 1 and 0
_SAMPLE_ROWS, _WIDEST = 500, 60
_PORTRAIT_WIDTH, _WIDEST_SHRUNK = 90, 260  # in characters
# Heights are kept in memory, so further down the spreadsheet is left to fit rows itself.
_FITTED_ROWS, _LINE_POINTS, _MOST_LINES = 20_000, 15, 12
_TEXT_TYPES = {"text", "choice", "multi_choice", "quote", "lookup"}
_ISO_DATE = re.compile(r"(19|[2-9]\d)\d\d-\d\d-\d\d", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?P<grouped>,\d{3})+)(?P<fraction>\.\d+)?", re.ASCII)
_VERSION = re.compile(r"\d{1,2}\.(?:0|[1-9]\d?)", re.ASCII)
_VERSION_HEADER = re.compile(r"version|release|firmware|section|clause|(?<![a-z])(?:v|ver|rev)(?![a-z])", re.IGNORECASE)
_AMOUNT_HEADER = re.compile(r"amount|price|total|cost|balance|[$€£]", re.IGNORECASE)
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Sheet:
    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[str]]
    types: Mapping[str, str] = field(default_factory=dict)
    decimal_comma: bool = False
    source: str = ""  # the id of the file that it was read from, by which a chart finds it


def write_xlsx(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    types: Mapping[str, str] = {},
    decimal_comma: bool = False,
) -> None:
    write_workbook(path, [Sheet("Table", header, rows, types, decimal_comma)])


def write_workbook(path: Path, sheets: Iterable[Sheet]) -> None:
    with new_workbook(path) as book:
        for sheet in sheets:
            fill_sheet(book.add_sheet(sheet.name), measure(sheet), book.style)


class Book:
    def __init__(self, file: Any) -> None:
        self.file = file
        self.style = cache(lambda **properties: file.add_format({"valign": "top"} | properties))
        self._taken = {"history"}  # Excel keeps this name for itself

    def add_sheet(self, name: str) -> Any:
        """The name is made valid and distinct. Rows must be written from the top down."""
        return self.file.add_worksheet(_sheet_name(name, self._taken))


@contextmanager
def new_workbook(path: Path) -> Iterator[Book]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as scratch:
        file = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            yield Book(file)
            file.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError behind it, such as a full disk
        finally:
            for page in file.worksheets():
                page.row_data_fh.close()


def _sheet_name(wanted: str, taken: set[str]) -> str:
    clean = re.sub(r"[\[\]:*?/\\\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", wanted)
    base = _shortened(clean, 31).strip(" '") or "Table"
    name, number = base, 1
    while name.lower() in taken:
        number += 1
        name = f"{_shortened(base, 24)} ({number})"
    taken.add(name.lower())
    return name


def _shortened(name: str, length: int) -> str:
    """Excel counts an emoji as two characters."""
    return name.encode("utf-16-le")[: 2 * length].decode("utf-16-le", errors="ignore")


@dataclass(frozen=True)
class Measured:
    """A table, with what its first rows say of each column."""

    sheet: Sheet
    sample: list[Sequence[str]]
    rest: Iterator[Sequence[str]]
    typed: list[bool]
    widths: list[int]

    def numbers(self, column: int) -> list[object]:
        """The values that the first rows will have in the workbook."""

        def value(cell: str) -> object:
            if isinstance(cell, StoredCell):
                return cell.value
            typed = self.typed[column] and _typed(cell, self.sheet.decimal_comma)
            return typed[0] if typed else cell or None

        return [value(row[column]) for row in self.sample]


def measure(sheet: Sheet) -> Measured:
    if len(sheet.header) > _MAX_COLUMNS:
        raise _too_big(f"The table has more than {_MAX_COLUMNS:,} columns")
    rows = iter(sheet.rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    typed, widths = [], []
    for column, name in enumerate(sheet.header):
        cells = [row[column] for row in sample if column < len(row) and row[column]]
        typed.append(_holds_values(name, cells, sheet.types.get(name), sheet.decimal_comma))
        # The header leaves room for its filter button.
        widths.append(min(_WIDEST, max(8, _width(name) + 5, *(_width(shown(cell)) + 3 for cell in cells))))
    return Measured(sheet, sample, rows, typed, widths)


def fill_sheet(page: Any, table: Measured, style: Callable[..., Any]) -> None:
    """With one table, whose header stays in view and has filters."""
    for column, width in enumerate(table.widths):
        page.set_column(column, column, width)
    page.freeze_panes(1, 0)
    page.repeat_rows(0)
    set_up_printing(page, sum(table.widths))
    last = write_table(page, table, style)
    if table.widths:
        page.autofilter(0, 0, last, len(table.widths) - 1)


def write_table(page: Any, table: Measured, style: Callable[..., Any], top: int = 0) -> int:
    """Gives the number of its last row."""
    sheet, typed = table.sheet, table.typed
    text, wrapped = style(num_format="@"), style(text_wrap=True)
    for column, name in enumerate(sheet.header):
        holds_values = typed[column] and any(column < len(row) and row[column] for row in table.sample)
        side = {"align": "right", "indent": 2} if holds_values else {}
        write_text(page, top, column, name, style(bold=True, bg_color="#EEF1F5", bottom=1, text_wrap=True, **side))
    number = top
    for number, row in enumerate(chain(table.sample, table.rest), top + 1):
        if number >= _MAX_ROWS:
            raise _too_big(f"The table has more than {_MAX_ROWS - 1 - top:,} rows")
        if number <= _FITTED_ROWS and (lines := max(map(_lines, row), default=1)) > 1:
            page.set_row(number, _LINE_POINTS * min(lines, _MOST_LINES))
        for column, cell in enumerate(row):
            if not cell:
                continue
            if isinstance(cell, StoredCell):
                _write_original(page, number, column, cell, style)
            elif column < len(typed) and typed[column] and (value := _typed(cell, sheet.decimal_comma)):
                page.write(number, column, value[0], style(num_format=value[1], align="right", indent=2))
            else:
                write_text(page, number, column, cell, wrapped if len(cell) > _WIDEST / 2 or "\n" in cell else text)
    return number


def set_up_printing(page: Any, width: int) -> None:
    """A row stays on one sheet of paper, unless the print would be too small to read."""
    page.set_paper(9)  # A4, as Word files are
    if width > _PORTRAIT_WIDTH:
        page.set_landscape()
    if width <= _WIDEST_SHRUNK:
        page.fit_to_pages(1, 0)


def _write_original(page: Any, row: int, column: int, cell: StoredCell, style: Callable[..., Any]) -> None:
    look: dict[str, Any] = {"num_format": REGIONAL_FORMATS.get(cell.number_format, cell.number_format)}
    if cell.link and not cell.link.startswith("#") and page.hlink_count < _MAX_LINKS and len(cell.link) < _MAX_ADDRESS:
        address = cell.link if _WEB_ADDRESS.match(cell.link) else "external:" + cell.link.removeprefix("file:///")
        page.write_url(row, column, address)  # the cell itself is written over below
        look |= {"font_color": "#0563C1", "underline": 1}
    if cell.kind == "text":
        write_text(page, row, column, cell, style(**look))
        return
    if cell.kind == "boolean":
        look["num_format"] = _BOOLEAN_FORMAT
    elif cell.kind != "number" and cell.number_format == "General":
        look["num_format"] = {"date": "yyyy-mm-dd" + " hh:mm:ss" * (":" in cell)}.get(cell.kind, "[h]:mm:ss")
    page.write(row, column, cell.value, style(align="right", indent=2, **look))


def write_text(page: Any, row: int, column: int, cell: str, style: Any) -> None:
    if row >= _MAX_ROWS:
        raise _too_big(f"The sheet has more than {_MAX_ROWS:,} rows")
    if len(cell) > _MAX_CELL:
        raise _too_big(f"Row {row:,}, column {column + 1} has more than {_MAX_CELL:,} characters")
    cell = cell.encode(errors="replace").decode()
    if cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would copy such a string into the sheet as raw XML. In pieces, it is escaped.
        page.write_rich_string(row, column, cell[0], cell[1], cell[2:], style)
    else:
        page.write_string(row, column, cell, style)


def _too_big(problem: str) -> UserError:
    return UserError(f"{problem}, which is more than Excel can hold. Use CSV for this table.")


def _width(cell: str) -> int:
    longest = max(cell[:500].split("\n"), key=len)[:_WIDEST]
    return round(1.1 * sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in longest))


def _lines(cell: str) -> int:
    return sum(1 + len(line) // _WIDEST for line in cell.split("\n"))


def _holds_values(name: str, cells: list[str], declared: str | None, decimal_comma: bool) -> bool:
    """Codes such as `05` and `12` stay text together, and so does the odd number in a column of prose."""
    if sum(isinstance(cell, StoredCell) and cell.kind != "text" for cell in cells) > len(cells) / 2:
        return True
    if declared:
        return declared not in _TEXT_TYPES
    if _are_versions(name, [cell.translate(_SWAP_MARKS) for cell in cells] if decimal_comma else cells):
        return False
    others = [cell for cell in cells if not _typed(cell, decimal_comma)]
    return len(others) <= len(cells) / 2 and not any(cell.isdecimal() for cell in others)


def _are_versions(name: str, cells: list[str]) -> bool:
    """3.9 beside 3.10, or 3.10 alone. Unless the header says so, 10.50, 4.0 and 3.10 beside 7 or 3.90 are amounts."""
    numbers = [cell for cell in cells if _PLAIN_NUMBER.fullmatch(cell)]
    dotted = [cell for cell in numbers if "." in cell]
    if not all(map(_VERSION.fullmatch, dotted)) or _AMOUNT_HEADER.search(name):
        return False
    if _VERSION_HEADER.search(name):
        return any(cell.endswith("0") for cell in dotted)
    lengths = {len(cell.partition(".")[2]) for cell in dotted}
    return dotted == numbers and any(cell.endswith(".10") for cell in dotted) and (len(dotted) == 1 or len(lengths) > 1)


def _typed(cell: str, decimal_comma: bool) -> tuple[float | date | bool, str] | None:
    """The value, and the number format that shows it as it was written."""
    if cell in ("true", "false", "TRUE", "FALSE"):
        return cell.lower() == "true", _BOOLEAN_FORMAT
    if _ISO_DATE.fullmatch(cell):
        try:
            # Excel's calendar is wrong before March 1900.
            return (date.fromisoformat(cell), "yyyy-mm-dd") if cell >= "1900-03" else None
        except ValueError:
            return None
    match = _PLAIN_NUMBER.fullmatch(cell.translate(_SWAP_MARKS) if decimal_comma else cell)
    if not match or sum(map(str.isdigit, cell)) > _MAX_DIGITS:
        return None
    value = parse_number(cell, decimal_comma)
    if value is None or (value.is_zero() and value.is_signed()):
        return None
    decimals = "." + "0" * (len(match["fraction"]) - 1) if match["fraction"] else ""
    return float(value), ("#,##0" if match["grouped"] else "0") + decimals
