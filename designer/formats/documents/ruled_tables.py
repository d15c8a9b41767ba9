"""Tables drawn with lines. The lines say where a cell ends, however closely the words stand."""

import re
from bisect import bisect_right
from itertools import groupby, pairwise

from designer.formats.documents.aligned_tables import AMOUNT, Continuity, is_header
from designer.formats.documents.boxes import Area, Box, around, lines_of, touching_groups

_REACH = 2.5  # points by which lines may miss each other and still meet
_MOST_RULES = 600  # after joining; more is a drawing
_MOST_HEADER_LINES = 5
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_LEADER = re.compile(r" ?(?:\. ?){4,}$| \.{2,}$")

Row = dict[int, list[Box]]  # the words of each column that has any


def with_ruled_tables(words: list[Box], rules: list[Area], continuity: Continuity) -> list[Box]:
    """The words, with those of each table replaced by one box that holds its rows."""
    across = _joined([rule for rule in rules if rule.size[0] > rule.size[1]])
    down = [rule.turned(3) for rule in _joined([rule.turned(1) for rule in rules if rule.size[0] <= rule.size[1]])]
    if len(across) + len(down) > _MOST_RULES:
        return words
    for group in sorted(touching_groups([*across, *down], _REACH), key=lambda group: around(group).top):
        area = around(group)
        walls = [rule for rule in group if rule.size[0] <= rule.size[1]]
        floors = [rule for rule in group if rule.size[0] > rule.size[1]]
        inside = [word for word in words if area.holds(word) and not word.is_block]
        if walls and len(floors) > 1 and (text := _table(inside, area, walls, floors, continuity)):
            table, taken = Box.block(text, area), set(inside)
            words = [table if word is inside[0] else word for word in words if word is inside[0] or word not in taken]
    return words


def _joined(rules: list[Area]) -> list[Area]:
    """Level lines, of which programs draw a piece for each cell."""
    joined: list[Area] = []
    for _, level in groupby(sorted(rules, key=lambda rule: (round(rule.top), rule.left)), lambda rule: round(rule.top)):
        for index, rule in enumerate(level):
            if index and rule.left <= joined[-1].right + _REACH:
                joined[-1] = around([joined[-1], rule])
            else:
                joined.append(rule)
    return joined


def _distinct(places: list[float]) -> list[float]:
    ordered = sorted(places)
    return ordered[:1] + [place for before, place in pairwise(ordered) if place - before > _REACH * 1.5]


def _table(words: list[Box], area: Area, walls: list[Area], floors: list[Area], continuity: Continuity) -> str:
    """Nothing if these lines are only a frame, or those of a form or of columns of prose."""
    edges = _distinct([area.left, area.right, *(wall.left for wall in walls)])
    levels = _distinct([floor.top for floor in floors if floor.size[0] > area.size[0] * 0.4])
    bands = [
        [_by_column(line, edges, walls) for line in lines_of(list(band))]
        for _, band in groupby(
            sorted(words, key=lambda word: word.middle), lambda word: bisect_right(levels, word.middle)
        )
    ]
    lines = [line for band in bands for line in band]
    if len(lines) < 2 or any(map(_is_prose, bands)) or any(_hides_columns(band) for band in bands):
        return ""
    under_title = all(len(line) == 1 for line in bands[0])
    headers = [band for band in bands[: min(1 + under_title, len(bands) - 1)] if _is_header_band(band)]
    for line in (line for band in headers for line in band[:-1] if len(line) > 1):
        _spread(line, edges, walls)
    if headers and len(bands) > len(headers) + 1 and _is_header_band(bands[len(headers)]) and len(headers[-1][-1]) > 1:
        _spread(headers[-1][-1], edges, walls)  # a second row of names follows
    by_band = [[_merged(band)] if any(band is each for each in headers) else _rows(band) for band in bands]
    rows = [row for band in by_band for row in band]
    if sum(len(row) > 1 for row in rows) < max(2, len(rows) / 2):
        return ""
    columns = list(pairwise(edges))
    if len(rows) == len(bands):
        _repeat_merged_cells(rows, columns, floors)
    used = sorted({column for row in rows for column in row})
    cells = [[_text(row.get(column, [])) for column in used] for row in rows]
    goes_on = continuity.is_open and not is_header(cells[0]) and len(columns) == len(continuity.columns)
    if goes_on and all(abs(one[0] - other[0]) < _REACH for one, other in zip(columns, continuity.columns, strict=True)):
        cells = [[_text(row.get(column, [])) for column in range(len(columns))] for row in rows]
        continuity.record(columns, cells[0], goes_on=True)
    else:
        header = max(rows[:3], key=len)
        continuity.record(columns, [_text(header.get(column, [])) for column in range(len(columns))], goes_on=False)
    return "\n".join(" | ".join(row) if any(row[1:]) else row[0] for row in cells)


def _repeat_merged_cells(rows: list[Row], columns: list[tuple[float, float]], floors: list[Area]) -> None:
    """A name with no line between it and the empty cells above or below belongs to their rows too."""
    middles = [max(row.values(), key=len)[0].middle for row in rows]
    for column, (left, right) in enumerate(columns):
        levels = sorted(floor.top for floor in floors if floor.left < (left + right) / 2 < floor.right)
        cells = [bisect_right(levels, middle) for middle in middles]
        for _, indexes in groupby(range(len(rows)), cells.__getitem__):
            merged = [rows[index] for index in indexes]
            filled = [row[column] for row in merged if column in row]
            if len(filled) == 1 and not AMOUNT.fullmatch(_text(filled[0])):
                for row in merged:
                    row[column] = filled[0]


def _by_column(line: list[Box], edges: list[float], walls: list[Area]) -> Row:
    """A cell that spans columns has no wall inside it, and belongs to the first of them."""
    standing = [wall.left for wall in walls if wall.top <= line[0].middle <= wall.bottom]
    row: Row = {}
    for word in line:
        start = max(
            (left for left in standing if left <= (word.left + min(word.right, word.left + 10)) / 2), default=edges[0]
        )
        row.setdefault(min(max(bisect_right(edges, start + _REACH) - 1, 0), len(edges) - 2), []).append(word)
    return row


def _text(words: list[Box]) -> str:
    return _LEADER.sub("", " ".join(word.text for word in words))


def _is_prose(band: list[Row]) -> bool:
    running_on = sum(words[0].text[0].islower() and len(words) > 3 for line in band for words in line.values())
    return running_on > 24


def _hides_columns(band: list[Row]) -> bool:
    """Whether several columns stand between two lines, so that only their alignment tells them apart."""
    wide = (
        any(word.left - before.right > word.height * 2.5 and len(before.text) > 1 for before, word in pairwise(words))
        for line in band
        for words in line.values()
    )
    return sum(wide) > 1


def _is_header_band(band: list[Row]) -> bool:
    cells = [_text(words) for line in band for words in line.values()]
    return len(band) <= _MOST_HEADER_LINES and not any(
        re.search(r"\d", cell) and not _YEAR.search(cell) for cell in cells
    )


def _spread(line: Row, edges: list[float], walls: list[Area]) -> None:
    """A name over several columns belongs to each of them."""
    for column, words in list(line.items()):
        standing = [wall.left for wall in walls if wall.top <= words[0].middle <= wall.bottom]
        end = min((left for left in standing if left > edges[column] + _REACH), default=edges[-1])
        line |= {other: words for other in range(column + 1, len(edges) - 1) if edges[other] < end - _REACH * 2}


def _rows(band: list[Row]) -> list[Row]:
    """The lines between two level rules are one row with wrapped cells, or several rows that have no rules."""
    starts = sum(_starts_row(line, _merged(band[max(0, index - 3) : index])) for index, line in enumerate(band))
    if not starts:
        return [_merged(band)]
    rows = [band[0]]
    for line in band[1:]:
        if not _starts_row(line, rows[-1]) and _runs_on(line, rows[-1]):
            rows[-1] = _merged([rows[-1], line])
        else:
            rows.append(line)
    return rows


def _merged(lines: list[Row]) -> Row:
    row: Row = {}
    for line in lines:
        for column, words in line.items():
            row.setdefault(column, []).extend(words)
    return row


def _starts_row(line: Row, above: Row) -> bool:
    shared = [column for column in line if column in above]
    if any(AMOUNT.fullmatch(_text(line[column])) and AMOUNT.fullmatch(_text(above[column])) for column in shared):
        return True
    return len(shared) > 1 and min(above) in shared and not any(line[column][0].text[0].islower() for column in shared)


def _runs_on(line: Row, above: Row) -> bool:
    if any(column not in above for column in line):
        return False
    column = min(line)
    first = line[column][0]
    return column > min(above) or first.text[0].islower() or first.left > above[column][0].left + 2
