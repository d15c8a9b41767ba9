"""Choose a table's header, name its columns, and say where that was a guess."""

import re
from collections.abc import Sequence
from dataclasses import replace

from designer.errors import UserError
from designer.formats.tables.books.book import Merged
from designer.formats.tables.info import TableInfo
from designer.formats.tables.layout import (
    Cells,
    contrasts,
    extent,
    filled,
    find_header,
    is_units_row,
    is_value,
    is_year,
    looks_like_header,
    margin,
)
from designer.formats.tables.reading import Doubt, Option
from designer.wording import clipped, counted

_ROWS_SEARCHED, _ROWS_COMPARED, _MOST_HEADER_ROWS = 30, 20, 4
_NO_VALUE = re.compile(r"\W*(n/?a|n\.a|nan|null|none|nil|unknown|missing|pending|tb[acd]|free)?\W*", re.IGNORECASE)


def empty_file(name: str) -> UserError:
    return UserError(f"{name} is empty. A table needs at least a header row that names its columns.")


def with_header(
    info: TableInfo, records: Sequence[Cells], name: str, chosen: int | None, merged: Sequence[Merged] = ()
) -> TableInfo:
    """`records` are the file's first. `info.skip` comes in as the number of them that are known to be no table."""
    records = [[] if at < info.skip else cells for at, cells in enumerate(records)]
    if chosen and not (0 < chosen <= len(records) and filled(records[chosen - 1])):
        raise UserError(f"{name} has nothing in row {chosen:,}. Set header_row to the row that names the columns.")
    if not any(map(filled, records)):
        raise empty_file(name)
    if chosen == 0:
        return replace(info, header=[""] * max(map(extent, records)), header_row=0)
    top, rivals = (chosen - 1, []) if chosen else _guess(records)
    first, last = _header_rows(records, top, merged, may_start_above=not chosen)
    names = _names(records, first, last, merged)
    rivals = [at for at in rivals if not first <= at <= last]
    if not chosen and first < last and _names_every_column(records[last], names):
        is_dense = filled(records[first]) > 0.6 * filled(records[last])
        if is_dense and not any(span.top == first + 1 for span in merged):
            # It may as well be a header with a name missing, over a first row of words.
            last, rivals = first, [*rivals, last]
        first, names = last, _names(records, last, last, merged)
    below = _filled_from(records, last + 1)
    notes = []
    if above := records[info.skip : first]:
        notes.append(f"Passed over {counted(len(above), 'row')} above the header{_quoted(above)}.")
    if first < last:
        notes.append(f"Joined the names in rows {first + 1} to {last + 1}.")
    elif len(below) > 1 and is_units_row(records[last + 1], below[1:]):
        last += 1
        notes.append(f"Passed over a row of units below the header{_quoted([records[last]])}.")
    doubts = [] if chosen else _doubts(records, first, below, rivals, one_row=first == last)
    return replace(
        info, header=names, header_row=first + 1, skip=last + 1, notes=info.notes + notes, doubts=info.doubts + doubts
    )


def _filled_from(records: Sequence[Cells], start: int) -> list[Cells]:
    return [cells for cells in records[start : start + 3 * _ROWS_COMPARED] if filled(cells)][:_ROWS_COMPARED]


def _cell(cells: Cells, column: int) -> str:
    return cells[column].strip() if column < len(cells) else ""


def _column(rows: Sequence[Cells], column: int) -> list[str]:
    return [cell for row in rows if (cell := _cell(row, column))]


def _guess(records: Sequence[Cells]) -> tuple[int, list[int]]:
    """The likeliest header's index, and the others that could be."""
    top = find_header(records)
    cells, below = records[top], _filled_from(records, top + 1)
    rivals = [at for at in range(top) if _could_be_header(records[at], cells, below)]
    later = next((at for at in range(top + 1, top + _ROWS_SEARCHED) if _starts_a_table(records, top, at)), None)
    if later is None:
        return top, rivals
    has_no_rows = not any(map(filled, records[top + 1 : later])) and later > top + 1
    if has_no_rows or filled(cells) < filled(records[later]) or not looks_like_header(cells, below):
        is_a_note = has_no_rows and any(map(is_value, cells))  # such as the date on which a report was made
        return later, rivals if is_a_note else [*rivals, top]
    return top, [*rivals, later]


def _could_be_header(cells: Cells, header: Cells, below: Sequence[Cells]) -> bool:
    """Of a line that was taken for a title."""
    is_label = _cell(cells, margin(cells)).endswith(":") or _cell(cells, 0).startswith("#")
    is_sentence = all(cell.startswith(" ") for cell in cells[1:] if cell)
    wide = filled(cells) > max(1, filled(header) / 2)
    return wide and not is_label and not is_sentence and looks_like_header(cells, below)


def _starts_a_table(records: Sequence[Cells], top: int, at: int) -> bool:
    """Whether this row is all names, over values, and either set apart or the first to have values under it."""
    if at >= len(records) or filled(cells := records[at]) < max(2, filled(records[top])):
        return False
    below = _filled_from(records, at + 1)
    if len(below) < 2 or not looks_like_header(cells, below) or any(_NO_VALUE.fullmatch(c) for c in cells if c.strip()):
        return False
    valued = [column for column in range(extent(cells)) if _has_values(below, column) and _cell(below[0], column)]
    if not valued or not all(_cell(cells, column) for column in valued) or not contrasts(cells, below):
        return False
    if not filled(records[at - 1]):
        return cells != records[top]
    return not any(all(is_value(_cell(row, column)) for column in valued) for row in records[top:at])


def _has_values(rows: Sequence[Cells], column: int) -> bool:
    cells = _column(rows, column)
    return sum(map(is_value, cells)) > 0.7 * len(cells)


def _header_rows(
    records: Sequence[Cells], top: int, merged: Sequence[Merged], *, may_start_above: bool
) -> tuple[int, int]:
    first = last = top
    highest = max(0, top - _MOST_HEADER_ROWS) if may_start_above else top
    while first > highest and _is_heading_over(records, first - 1, merged):
        first -= 1
    while last - first < _MOST_HEADER_ROWS and _is_heading_over(records, last, merged):
        last += 1
    return first, last


def _spans(upper: Cells, lower: Cells, row: int, merged: Sequence[Merged]) -> list[range]:
    """The columns under each heading that has several. A CSV file leaves the rest of a heading empty, or repeats it."""
    if across := [span for span in merged if span.top == row + 1 and span.left < span.right]:
        return [range(span.left, span.right + 1) for span in across if _cell(upper, span.left)]
    spans: list[range] = []
    for column in range(extent(lower)):
        name = _cell(upper, column)
        if spans and spans[-1].stop == column and _cell(lower, column) and name in ("", _cell(upper, spans[-1].start)):
            spans[-1] = range(spans[-1].start, column + 1)
        elif name and _cell(lower, column):
            spans.append(range(column, column + 1))
    return [span for span in spans if len(span) > 1]


def _is_heading_over(records: Sequence[Cells], at: int, merged: Sequence[Merged]) -> bool:
    """Whether this row groups the names in the next, as `2023` does `Units` and `Revenue`."""
    if at + 1 >= len(records):
        return False
    upper, lower, below = records[at], records[at + 1], _filled_from(records, at + 2)
    spanned = [column for span in _spans(upper, lower, at, merged) for column in span if _cell(lower, column)]
    is_title = filled(upper) == 1 and len(spanned) >= max(map(filled, [lower, *below]))
    if len(spanned) < 2 or is_title:
        return False
    if any(span.top <= at + 1 < span.bottom and span.left not in spanned for span in merged):
        return True  # a name beside the headings is merged over both rows
    names = [_cell(lower, column) for column in spanned]
    if any(is_value(name) and not is_year(name) for name in lower):
        return False
    if any(_NO_VALUE.fullmatch(name) or name in _column(below, at) for at, name in zip(spanned, names, strict=True)):
        return False
    over_values = [
        _has_values(below, column) and not (is_year(name) and all(map(is_year, _column(below, column))))
        for column, name in zip(spanned, names, strict=True)
    ]
    is_merged = any(span.top == at + 1 and span.left < span.right for span in merged)
    beside = [column for column in range(extent(upper)) if _cell(upper, column) and column not in spanned]
    has_corner = bool(beside) and not any(_cell(lower, column) for column in beside)
    repeats = len(set(names)) < len(names)
    return all(over_values) or (is_merged and (any(over_values) or has_corner)) or (has_corner and repeats)


def _names(records: Sequence[Cells], first: int, last: int, merged: Sequence[Merged]) -> list[str]:
    rows = [list(map(str, records[at])) for at in range(first, last + 1)]
    width = max(map(len, rows))
    for at, row in enumerate(rows, first):
        row += [""] * (width - len(row))
        for span in _spans(records[at], records[at + 1], at, merged) if at < last else ():
            row[span.start : span.stop] = [row[span.start]] * (min(span.stop, width) - span.start)
    for block in merged:
        if block.top <= first < block.bottom and block.left < width and not rows[0][block.left]:
            rows[0][block.left] = _cell(records[block.top - 1], block.left)
    if first == last:
        return rows[0]
    return [" ".join(dict.fromkeys(filter(None, map(str.strip, parts)))) for parts in zip(*rows, strict=True)]


def _names_every_column(cells: Cells, joined: list[str]) -> bool:
    """Then headings add nothing, and the names are left as they are typed."""
    return len({cell.strip().casefold() for cell in cells if cell.strip()}) == filled(joined)


def _doubts(
    records: Sequence[Cells], top: int, below: Sequence[Cells], rivals: list[int], *, one_row: bool
) -> list[Doubt]:
    def option(at: int) -> Option:
        return Option(str(at + 1), f"Row {at + 1}: {_summary(records[at])}")

    if one_row and _looks_like_data(records[top], below):
        saw = f"Row {top + 1} looks like data, not like the names of columns: “{_summary(records[top])}”."
        options = (option(top), *map(option, rivals), Option("0", "There is no header: every row is data"))
        return [
            Doubt("no_header", saw, "It was taken as the header, and is not among the rows.", "header_row", options)
        ]
    if rivals:
        rows = " or ".join(f"row {at + 1} (“{_summary(records[at])}”)" for at in sorted([top, *rivals[:3]]))
        options = tuple(map(option, [top, *rivals]))
        return [
            Doubt(
                "header_candidates", f"The header could be {rows}.", f"Row {top + 1} was taken.", "header_row", options
            )
        ]
    return []


def _looks_like_data(cells: Cells, below: Sequence[Cells]) -> bool:
    if cells in below or (below and contrasts(cells, below)):
        return False
    columns = [(name, _column(below, at)) for at in range(len(cells)) if (name := _cell(cells, at))]
    # Names such as 2023, 2024 or 1, 2, 3 count up from left to right.
    numbers = [int(name) for name, _ in columns if name.isdecimal() and len(name) < 5]
    counts_up = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return any(_is_like(name, values) for name, values in columns if not (counts_up and name.isdecimal()))


def _is_like(name: str, values: list[str]) -> bool:
    if is_year(name):
        return bool(values) and all(map(is_year, values))
    if is_value(name):
        return sum(map(is_value, values)) >= len(values) / 2
    if "@" in name and values:
        return all("@" in value for value in values)
    is_sentence = len(name.split()) > 3 and name[-1] not in "?:)" and "_" not in name
    if is_sentence and values and sum(len(value.split()) > 3 for value in values) > len(values) / 2:
        return True
    return re.sub(r"\d+", "0", name) in {re.sub(r"\d+", "0", value) for value in values}


def _summary(cells: Cells) -> str:
    return clipped(", ".join(" ".join(cell.split()) for cell in cells if cell.strip()), 60)


def _quoted(records: Sequence[Cells]) -> str:
    text = " / ".join(" ".join(" ".join(cells).split()) for cells in records if filled(cells))
    return f": “{clipped(text, 200)}”" if text else ", with no text"
