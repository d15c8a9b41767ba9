"""Find the header among a table's first records."""

import re
from collections import Counter
from collections.abc import Sequence

_VALUE = re.compile(r"[\W_]*\d[\d\W_TZeE]*")  # a number, a date or a time
_YEAR = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}")
_MOST_TITLE_ROWS = 30


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def extent(cells: Sequence[str]) -> int:
    """The width without empty cells at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def looks_like_header(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Names are short, aren't values (a year may head a later column), and don't come again further down."""
    names = {column: cell.strip() for column, cell in enumerate(cells) if cell.strip()}
    for column, name in names.items():
        if len(name) > 200 or (_VALUE.fullmatch(name) and not (column and _YEAR.fullmatch(name))):
            return False
    repeats = sum(any(row[column : column + 1] == [cells[column]] for row in below[:20]) for column in names)
    return bool(names) and (not repeats or cells in below)


def find_header(records: Sequence[Sequence[str]]) -> int:
    """The index of the header: the first record with text, unless that and the next few are titles."""
    used = [index for index, cells in enumerate(records) if filled(cells)]
    if not used:
        return 0
    widths = Counter(extent(records[index]) for index in used)
    width = max(widths, key=lambda candidate: (widths[candidate] * min(candidate, 3), candidate))
    if width == 1 and extent(records[used[0]]) == 1:
        return _header_of_one_column(records, used)
    for position, index in enumerate(used[:_MOST_TITLE_ROWS]):
        if not _may_be_title(records[index], width, gap_below=_gap_follows(used, position)):
            below = [records[later] for later in used[position + 1 :]]
            above = [records[earlier] for earlier in used[:position]]
            return index if not above or _beats(records[index], above, below, index > position) else used[0]
    return used[0]


def _gap_follows(used: list[int], position: int) -> bool:
    """Whether an empty row ends the block of a few lines that this one is in, with an unbroken table after it."""
    return any(used[at + 1] > used[at] + 1 for at in range(position, min(len(used) - 1, position + 8)))


def _may_be_title(cells: Sequence[str], width: int, *, gap_below: bool) -> bool:
    if not cells[0].strip():
        return filled(cells) == 1 and width > 2 and extent(cells) < width
    if filled(cells) == 1 or (cells[0].startswith("#") and extent(cells) < width):
        return True
    labelled = cells[0].rstrip().endswith(":") and extent(cells) == 2
    prose = all(cell.startswith(" ") for cell in cells[1 : extent(cells)]) and " " in cells[0]
    return labelled or (extent(cells) < width and (gap_below or prose or extent(cells) == 2))


def _beats(cells: Sequence[str], above: list[Sequence[str]], below: list[Sequence[str]], gap: bool) -> bool:
    """Whether this is a better header than the first line, which may just have unnamed columns or too few."""
    first = above[0]
    if len(first) == 1:
        return True
    if not looks_like_header(cells, below):
        return False
    if gap or (filled(first) == 1 and " " in first[0].strip()) or (filled(first) == 1 and filled(cells) > 2):
        return True
    return _contrasts(cells, below)


def _contrasts(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether some column has digits in every row, and none in its name."""
    for column, name in enumerate(cells):
        values = [row[column] for row in below[:20] if column < len(row) and row[column].strip()]
        if name.strip() and values and not re.search(r"\d", name) and all(re.search(r"\d", text) for text in values):
            return True
    return False


def _header_of_one_column(records: Sequence[Sequence[str]], used: list[int]) -> int:
    """Only an empty row sets a title apart here, and only if the line after it is more like a name."""
    for position in range(1, min(len(used) - 1, 5)):
        if used[position] > used[position - 1] + 1:
            title, name = records[used[0]][0].split(), records[used[position]][0].split()
            below = [records[later] for later in used[position + 1 :]]
            unbroken = used[position + 1] == used[position] + 1
            shorter = len(name) < len(title) and len(name) <= 2 and name[-1][-1].isalnum()
            return (
                used[position]
                if unbroken and shorter and looks_like_header(records[used[position]], below)
                else used[0]
            )
    return used[0]
