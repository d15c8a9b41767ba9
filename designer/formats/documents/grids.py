"""A table with merged cells, written one row to a line with every cell in its column."""

import re
from dataclasses import dataclass

from designer.formats.documents.embedded import without_markers

_LONGEST_REPEATED = 200
WIDEST = 1_000  # columns; a span beyond this is damage


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    column: int
    span: int = 1
    continued: bool = False  # it is the lower part of the cell above


def grid_lines(rows: list[list[Cell]]) -> list[str]:
    """One line for each row. Columns that exist only to shape merged cells are left out."""
    columns = sorted({cell.column for row in rows for cell in row if cell.text.strip() or cell.span == 1})
    above: dict[int, str] = {}
    lines = []
    for number, row in enumerate(rows):
        texts = {}
        for cell in row:
            if cell.continued:
                texts[cell.column] = repeated(above.get(cell.column, ""))
                continue
            texts[cell.column] = above[cell.column] = on_one_line(cell.text)
            if number == 0 and _has_two_header_rows(rows):
                spanned = range(cell.column + 1, cell.column + cell.span)
                texts |= dict.fromkeys(spanned, repeated(above[cell.column], is_header=True))
        last = max(texts, default=-1)
        line = " | ".join(texts.get(column, "") for column in columns if column <= last)
        lines.append(line if line.strip(" |") else "")
    return lines


def on_one_line(text: str) -> str:
    """A cell's lines. 300 above 360 must not read as 300 360."""
    return " ".join(re.sub(r"(?<=\d)[ \r]*\n\s*(?=\d)", "; ", text).split())


def _has_two_header_rows(rows: list[list[Cell]]) -> bool:
    """Then a name in the first row belongs to every column under it."""
    if len(rows) < 3 or len(rows[0]) < 2 or not rows[1]:
        return False
    return not rows[0][0].text.strip() or not rows[1][0].text.strip() or sum(cell.span > 1 for cell in rows[0][1:]) > 1


def repeated(text: str, *, is_header: bool = False) -> str:
    text = without_markers(text)
    if len(text) > _LONGEST_REPEATED:
        return "(as above)"
    # An amount that stands once beside two rows must not be added up twice.
    return f"{text} (same cell as above)" if not is_header and re.fullmatch(r"\W*\d[\d\W]*", text) else text
