"""What a workbook holds besides its cells' values: hidden parts, comments, pictures, charts and text boxes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from openpyxl.utils import get_column_letter

from designer.files.documents.document import page_ranges
from designer.files.documents.embedded import Embedded
from designer.files.documents.office import (
    UNITS_IN_A_POINT,
    Element,
    Package,
    attribute,
    chart_text,
    crop_of,
    drawing_text,
    number,
)

_LAST_COLUMN = 16_384
# Patterns, because parsing every cell a second time would double the time that a large sheet takes.
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) [^>]*\bhidden="(?:1|true)"[^>]*>')
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*?r="(\w+)"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_ROW_END = re.compile(rb".*</(?:\w+:)?row>", re.DOTALL)
_LONGEST_ROW_BYTES = 2**22


@dataclass
class Extras:
    hidden: bool = False
    hidden_rows: set[int] = field(default_factory=set)  # counted from 1, as are the columns
    hidden_columns: set[int] = field(default_factory=set)
    without_result: list[str] = field(default_factory=list)
    text: str = ""  # with the markers of `Embedded`


def sheet_extras(package: Package, embedded: Embedded) -> dict[str, Extras]:
    """By the sheets' titles."""
    found = {}
    for book in package.members(r"xl/workbook\d*\.xml")[:1]:
        for sheet in package.parse(book).iterfind("{*}sheets/{*}sheet"):
            extras = found[attribute(sheet, "name")] = Extras(attribute(sheet, "state") in ("hidden", "veryHidden"))
            if not extras.hidden and (member := package.related(book).get(attribute(sheet, "id"))):
                _scan(package, member, extras)
                extras.text = "\n".join(filter(None, _beside_the_cells(package, member, embedded)))
    return found


def left_out(rows: set[int], columns: set[int]) -> str:
    """As in "rows 3–5; column C"."""
    letters = ", ".join(map(get_column_letter, sorted(columns)))
    parts = [
        rows and page_ranges(rows).replace("page", "row"),
        columns and f"column{'s' * (len(columns) > 1)} {letters}",
    ]
    return "; ".join(str(part) for part in parts if part)


def _scan(package: Package, member: str, extras: Extras) -> None:
    for rows in _whole_rows(package, member):
        for hit in _HIDDEN.finditer(rows) if b"hidden=" in rows else ():
            values = {key: int(value) for key, value in re.findall(rb' (r|min|max)="(\d{1,9})"', hit[0])}
            if hit[1] == b"row":
                extras.hidden_rows.add(values.get(b"r", 0))
            else:
                extras.hidden_columns.update(range(values.get(b"min", 1), min(values.get(b"max", 0), _LAST_COLUMN) + 1))
        if b"</f>" in rows:
            extras.without_result += [cell.decode() for cell in _NO_RESULT.findall(rows)]


def _whole_rows(package: Package, member: str) -> Iterator[bytes]:
    rest = b""
    for block in package.blocks(member):
        whole = _ROW_END.match(block)
        if whole or len(rest) > _LONGEST_ROW_BYTES:
            yield rest + block[: (end := whole.end() if whole else 0)]
            rest = block[end:]
        else:
            rest += block
    yield rest


def _beside_the_cells(package: Package, sheet: str, embedded: Embedded) -> Iterator[str]:
    for member in package.related(sheet).values():
        if re.search(r"/comments?\d*\.xml$", member):
            for comment in package.parse(member, kept=False).iter("{*}comment"):
                words = "".join(each.text or "" for each in comment.iter("{*}t"))
                yield f"Comment on {attribute(comment, 'ref')}: {' '.join(words.split())}"
        elif re.search(r"/drawing\d*\.xml$", member):
            for anchor in package.parse(member, kept=False):
                yield from _drawn(package, member, anchor, embedded)
        elif "/embeddings/" in member:
            yield embedded.omit("embedded object", name=member.rpartition("/")[2])


def _drawn(package: Package, drawing: str, anchor: Element, embedded: Embedded) -> Iterator[str]:
    related, about = package.related(drawing), anchor.find(".//{*}cNvPr")
    name = attribute(about, "descr") or attribute(about, "name")
    yield drawing_text(anchor)
    for chart in anchor.iter("{*}chart"):
        target = related.get(attribute(chart, "id"))
        text = chart_text(package.parse(target, kept=False)) if target else ""
        yield text or embedded.omit("chart", name=name, minor=True)  # its values are in the cells
    for diagram in anchor.iter("{*}relIds"):
        target = related.get(attribute(diagram, "dm"))
        yield drawing_text(package.parse(target, kept=False)) if target else embedded.omit("diagram", name=name)
    for fill in anchor.iter("{*}blipFill"):
        target, extent = related.get(attribute(fill.find("{*}blip"), "embed")), anchor.find(".//{*}ext[@cx]")
        size = number(extent, "cx") / UNITS_IN_A_POINT, number(extent, "cy") / UNITS_IN_A_POINT
        yield embedded.picture(
            package.picture(target) if target else None, name, size if all(size) else None, crop_of(fill)
        )
