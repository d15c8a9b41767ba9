"""Tables without lines. Their columns are found from how the cells line up, so an empty cell keeps its place."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from designer.formats.documents.boxes import Box, are_aligned, are_cells, gap_between

AMOUNT = re.compile(r"[^\w\s]{0,3} ?\d[\d\W]*(?: ?(?:CR|DR|[A-Z]{3}))?")
_YEAR = re.compile(r"(19|20)\d\d")
_MOST_HEADER_LINES = 5
_WIDEST_GAP = 3  # line heights between two rows
_LINES_BETWEEN_ROWS = 6  # such as the rest of a long description

Line = list[Box]
Column = tuple[float, float]


@dataclass
class Continuity:
    """The last table so far. One that goes on over the page without its header takes its columns from here."""

    columns: list[Column] = field(default_factory=list)
    header: str = ""
    page: int = 0  # on which that table was last seen
    current_page: int = 0
    heading: str = ""  # for the current page, if a table runs on to it

    def turn_page(self) -> None:
        self.current_page, self.heading = self.current_page + 1, ""

    @property
    def is_open(self) -> bool:
        return bool(self.header) and self.page == self.current_page - 1

    def record(self, columns: list[Column], first_row: list[str], *, goes_on: bool) -> None:
        if goes_on:
            self.heading = self.header
        else:
            self.columns, self.header = columns, " | ".join(first_row) if is_header(first_row) else ""
        self.page = self.current_page


def is_header(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and not any(AMOUNT.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in filled)


def aligned_rows(lines: list[Line], continuity: Continuity) -> dict[int, str]:
    """The lines that are rows of a table, by index, written with a cell for every column.

    A header of several lines is written at its first, and the others are empty.
    """
    tables, waiting = [], [range(len(lines))]
    counts = [len(line) if _cells(line) >= 3 else 0 for line in lines]
    while waiting:
        if (part := waiting.pop()) and counts[fullest := max(part, key=counts.__getitem__)]:
            columns = [(box.left, box.right) for box in lines[fullest]]
            below = _extend(lines, columns, range(fullest, part.stop))
            above = _extend(lines, columns, range(fullest, part.start - 1, -1), upward=True)
            waiting += [range(part.start, above), range(below + 1, part.stop)]
            tables.append((above, below, columns))
    written: dict[int, str] = {}
    for first, last, columns in sorted(tables):
        rows = {index: line for index in range(first, last + 1) if _is_row(line := lines[index], columns)}
        goes_on = continuity.is_open and not is_header([box.text for box in lines[first]])
        goes_on = goes_on and all(_fits(line, continuity.columns) for line in rows.values() if len(line) > 1)
        if len(rows) > 1 or goes_on:
            columns = continuity.columns if goes_on else _with_headers_joined(columns, list(rows.values()))
            cells = {index: _placed(line, columns) for index, line in rows.items()}
            if header := [] if goes_on else _wrapped_header(rows, columns):
                names = [" ".join(filter(None, parts)) for parts in zip(*map(cells.get, header), strict=True)]
                cells |= {index: [] if index > header[0] else names for index in header}
            continuity.record(
                columns, max(list(cells.values())[:3], key=lambda row: sum(map(bool, row))), goes_on=goes_on
            )
            written |= {index: " | ".join(row) for index, row in cells.items()}
    return written


def _cells(line: Line) -> int:
    return 1 + sum(are_cells(before, box) for before, box in pairwise(line))


def _under(box: Box, columns: list[Column]) -> list[int]:
    return [index for index, (left, right) in enumerate(columns) if box.left < right and left < box.right]


def _is_row(line: Line, columns: list[Column]) -> bool:
    """False for a heading or a sentence between the rows."""
    if _cells(line) > 1:
        return not _share_a_column(line, columns)
    places = [_under(box, columns) for box in line]
    return all(len(place) == 1 for place in places) and places[-1] != [0]


def _share_a_column(line: Line, columns: list[Column]) -> bool:
    """Whether two amounts or names that stand apart would become one cell. A currency sign may."""
    return any(
        are_cells(before, box)
        and len(before.text.strip("$€£¥"))
        and _under(before, columns) == _under(box, columns) != []
        for before, box in pairwise(line)
    )


def _names_columns(line: Line) -> bool:
    return len(line) > 2 and not any(re.search(r"\d", box.text) for box in line)


def _names_years(line: Line) -> bool:
    return len(line) > 1 and all(_YEAR.fullmatch(box.text) for box in line)


def _wrapped_header(rows: dict[int, Line], columns: list[Column]) -> list[int]:
    """The first lines of a table of amounts, if together they name its columns."""
    header = list(takewhile(lambda index: not any(AMOUNT.fullmatch(box.text) for box in rows[index]), rows))
    if not 1 < len(header) <= min(_MOST_HEADER_LINES, len(rows) - 1) or header[-1] - header[0] >= len(header):
        return []
    lines = [rows[index] for index in header]
    if not all(_fits(line, columns) and len(_placed(line, columns)) == len(columns) for line in lines):
        return []
    boxes = [box for line in lines for box in line]
    stacks = [[box for box in boxes if _under(box, columns) == [place]] for place in range(len(columns))]
    gaps = [gap_between(*pair) for pair in pairwise([*lines, list(rows.values())[len(header)]])]
    # Lines that each have a label, and stand as far apart as the rows below, are rows.
    is_one_row = len(stacks[0]) < 2 or max(gaps[:-1]) < gaps[-1] - 1
    is_close = max(gaps[:-1]) < boxes[0].height * 0.6
    return header if is_one_row and is_close and all(are_aligned(*p) for each in stacks for p in pairwise(each)) else []


def _fits(line: Line, columns: list[Column]) -> bool:
    places = [tuple(_under(box, columns)) for box in line]
    return all(len(place) == 1 for place in places) and len(set(places)) >= _cells(line)


def _extend(lines: list[Line], columns: list[Column], indexes: range, *, upward: bool = False) -> int:
    """Follows the table from its fullest row, widening and adding columns. Gives the index of the farthest row."""
    farthest = indexes[0]
    for before, index in pairwise(indexes):
        line = lines[index]
        gap = gap_between(lines[min(before, index)], lines[max(before, index)])
        if gap > line[0].height * _WIDEST_GAP or abs(index - farthest) > _LINES_BETWEEN_ROWS or line[0].is_block:
            break
        top = lines[farthest]
        above_header = upward and _cells(top) >= len(columns) and is_header([box.text for box in top])
        if above_header and (not _fits(line, columns) or gap > line[0].height):
            break  # nothing of a table stands above its header, but more of the header
        places = [_under(box, columns) for box in line]
        if _cells(line) == 1 and not (len(line) > 1 and _fits(line, columns)):
            if before == farthest and len(places[0]) == 1 and AMOUNT.fullmatch(line[0].text) and not upward:
                farthest = index  # a total
            continue
        is_apart = before != farthest or gap > line[0].height * 1.5
        if is_apart and _names_columns(top if upward else line) and (upward or not _names_columns(top)):
            break  # a header after a break begins another table
        if is_apart and _names_years(top if upward else line):
            break
        spanning = sum(len(place) > 1 for place in places)
        if spanning > max(1, len(line) / 3) or not any(places) or _share_a_column(line, columns):
            break
        for box in line:
            if not (place := _under(box, columns)):
                columns[:] = sorted([*columns, (box.left, box.right)])
            elif len(place) == 1:
                left, right = columns[place[0]]
                columns[place[0]] = min(left, box.left), max(right, box.right)
        farthest = index
    return farthest


def _with_headers_joined(columns: list[Column], rows: list[Line]) -> list[Column]:
    """A header set to the left of its amounts, which are set to the right, has made a column of its own."""
    if not is_header([box.text for box in rows[0]]):
        return columns
    named, used = (
        {place[0] for line in part for box in line if (place := _under(box, columns))} for part in (rows[:1], rows[1:])
    )
    joined, nameless = dict(enumerate(columns)), used - named - {0}  # the rows' labels often have no header
    for index in sorted(named - used):
        if (other := next((each for each in (index + 1, index - 1) if each in nameless), None)) is not None:
            nameless.remove(other)
            edges = (*joined[index], *joined.pop(other))
            joined[index] = min(edges), max(edges)
    return sorted(joined.values())


def _placed(line: Line, columns: list[Column]) -> list[str]:
    cells = [""] * len(columns)
    for before, box in zip([None, *line], line, strict=False):
        nearest = min(
            range(len(columns)), key=lambda index: max(columns[index][0] - box.right, box.left - columns[index][1])
        )
        place = _under(box, columns) or [nearest]
        index = nearest if AMOUNT.fullmatch(box.text) else next((each for each in place if not cells[each]), place[0])
        if before and are_cells(before, box) and AMOUNT.fullmatch(box.text) and AMOUNT.fullmatch(cells[index]):
            return [each.text for each in line]  # these are not its columns, and 300 beside 360 is not 300 360
        cells[index] = f"{cells[index]} {box.text}".strip()
    return cells
