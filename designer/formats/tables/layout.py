"""Find the header among a table's first records. When in doubt, a line is kept: the first one is the header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

Cells: TypeAlias = Sequence[str]

_VALUE = re.compile(r"[\W_]*\d[\d\W_TZeE]*")  # a number, a date or a time
_YEAR = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}")
_COMMENT = re.compile(r"# .*:")
_MOST_TITLE_ROWS, _ROWS_COMPARED = 30, 20


def filled(cells: Cells) -> int:
    return sum(1 for cell in cells if cell.strip())


def extent(cells: Cells) -> int:
    """The width without empty cells at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def margin(cells: Cells) -> int:
    """How many empty cells come first."""
    return next((column for column, cell in enumerate(cells) if cell.strip()), len(cells))


def is_value(cell: str) -> bool:
    return len(cell) < 60 and _VALUE.fullmatch(cell.strip()) is not None


def is_year(cell: str) -> bool:
    """Or a month or a day in it. Any of them may head a column."""
    return _YEAR.fullmatch(cell.strip()) is not None


def looks_like_header(cells: Cells, below: Sequence[Cells]) -> bool:
    """Names are short, aren't values (a year may head a later column), and don't come again further down."""
    names = {column: cell for column, cell in enumerate(cells) if cell.strip()}
    if any(len(name) > 200 or (is_value(name) and not (at and is_year(name))) for at, name in names.items()):
        return False
    return bool(names) and (cells in below or not any(name in _column(below, at) for at, name in names.items()))


def contrasts(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether some column has digits in every row, and none in its name."""
    for column, name in enumerate(cells):
        values = _column(below, column)
        if name.strip() and values and not _has_digit(name) and all(map(_has_digit, values)):
            return True
    return False


def is_units_row(cells: Cells, below: Sequence[Cells]) -> bool:
    """A second header line, such as `,,EUR,%`: no key of its own, and only short words above columns of numbers."""
    if len(below) < 2 or not filled(cells) or cells[0].strip() or any(margin(row) for row in below[:_ROWS_COMPARED]):
        return False
    for column, unit in enumerate(cells):
        values = _column(below, column)
        above_numbers = sum(map(is_value, values)) > 0.7 * len(values) and unit not in values
        if unit.strip() and (len(unit) > 20 or _has_digit(unit) or not above_numbers):
            return False
    return True


def find_header(records: Sequence[Cells]) -> int:
    """The index of the header: the first record with text, unless that and the next few are titles."""
    used = [index for index, cells in enumerate(records) if filled(cells)]
    if not used:
        return 0
    left = min(margin(records[index]) for index in used)
    lines = [records[index][left:] for index in used]
    gaps = [later > index + 1 for index, later in zip(used, [*used[1:], 0], strict=True)]  # an empty row follows
    widths = Counter(map(extent, lines))
    width = max(widths, key=lambda candidate: (widths[candidate] * min(candidate, 3), candidate))
    if width == 1 and extent(lines[0]) == 1:
        return used[_top_of_one_column(lines, gaps)]
    tops = range(min(len(lines), _MOST_TITLE_ROWS))
    top = next((at for at in tops if not _may_be_title(lines[at], width, set_apart=any(gaps[at : at + 8]))), 0)
    if top and not _beats_first_line(lines, top, set_apart=any(gaps[:top])):
        top = 0
    return used[top + _is_grouping_row(lines[top], lines[top + 1 :])]


def _column(rows: Sequence[Cells], column: int) -> list[str]:
    return [row[column] for row in rows[:_ROWS_COMPARED] if column < len(row) and row[column].strip()]


def _has_digit(text: str) -> bool:
    return re.search(r"\d", text) is not None


def _may_be_title(cells: Cells, width: int, *, set_apart: bool) -> bool:
    narrow = extent(cells) < width
    if not cells[0].strip():
        return filled(cells) == 1 and narrow
    if filled(cells) == 1 or (extent(cells) == 2 and (narrow or cells[0].rstrip().endswith(":"))):
        return True
    if " " in cells[0] and all(cell.startswith(" ") for cell in cells[1 : extent(cells)]):
        return narrow or set_apart  # a title with commas in it
    return narrow and (set_apart or cells[0].startswith("#"))


def _beats_first_line(lines: Sequence[Cells], top: int, *, set_apart: bool) -> bool:
    """The first line may be a header after all, which leaves columns unnamed or has too few."""
    first, cells, below = lines[0], lines[top], lines[top + 1 :]
    if len(first) == 1:
        return True
    if not looks_like_header(cells, below):
        return False
    lone_title = filled(first) == 1 and (" " in "".join(first).strip() or filled(cells) > 2)
    return set_apart or lone_title or contrasts(cells, below)


def _is_grouping_row(cells: Cells, below: Sequence[Cells]) -> bool:
    """Headings that span several columns, like `Customer,,Order,,`, above the real names."""
    if len(below) < 2 or not filled(cells) <= extent(below[0]) * 0.6 or filled(below[0]) < extent(below[0]):
        return False
    return looks_like_header(below[0], below[1:]) and contrasts(below[0], below[1:])


def _top_of_one_column(lines: Sequence[Cells], gaps: list[bool]) -> int:
    """Only `#` or an empty row sets a title apart here, and only if the line after it is more like a name."""
    texts = ["".join(cells).strip() for cells in lines[:_MOST_TITLE_ROWS]]
    if _COMMENT.match(texts[0]):
        return next((at for at, text in enumerate(texts) if not text.startswith("#")), 0)
    top = next((at + 1 for at in range(min(4, len(lines) - 2)) if gaps[at]), 0)
    name, below = texts[top], texts[top + 1 :]
    shorter = len(name.split()) < min(3, len(texts[0].split())) and name[-1].isalnum()
    if not top or not shorter or gaps[top] or len(below) < 2 or not looks_like_header(lines[top], lines[top + 1 :]):
        return 0
    unlike_the_cells = sum(map(len, below)) > 1.5 * len(name) * len(below) or contrasts(lines[top], lines[top + 1 :])
    return top if unlike_the_cells else 0
