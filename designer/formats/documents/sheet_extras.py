"""What a workbook holds besides its cells: comments, pictures, charts and text boxes."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from designer.formats.documents.document import Omission
from designer.formats.documents.embedded import Embedded
from designer.formats.documents.office import (
    Element,
    Package,
    attribute,
    chart_text,
    crop_of,
    drawing_text,
    size_of,
)
from designer.formats.tables.books import explaining_damage, format_of

_PICTURE_START = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(?:JFIF|Exif)", re.DOTALL)
_DRAWN_PART = re.compile(r"(Pictures|xl/media|xl/embeddings)/.+|Object \d+/content\.xml|xl/charts/chart\d+\.xml")


def beside_the_cells(path: Path, name: str, embedded: Embedded) -> tuple[dict[str, str], list[Omission]]:
    """The text for each visible sheet, with the markers of `Embedded`. Of other formats than .xlsx, only a count."""
    with explaining_damage(name):
        if (kind := format_of(path, name)) == "xls":
            count = len(_PICTURE_START.findall(path.read_bytes()))
        else:
            with zipfile.ZipFile(path) as archive:
                if kind == "xlsx":
                    return dict(_sheets(Package(archive, name), embedded)), []
                count = sum(bool(_DRAWN_PART.fullmatch(member)) for member in archive.namelist())
    return {}, [Omission("embedded object", "save the workbook as .xlsx")] * count


def _sheets(package: Package, embedded: Embedded) -> Iterator[tuple[str, str]]:
    for book in package.members(r"xl/workbook\d*\.xml")[:1]:
        for sheet in package.parse(book).iterfind("{*}sheets/{*}sheet"):
            member = package.related(book).get(attribute(sheet, "id"))
            if member and attribute(sheet, "state") not in ("hidden", "veryHidden"):
                yield attribute(sheet, "name"), "\n".join(filter(None, _of_sheet(package, member, embedded)))


def _of_sheet(package: Package, sheet: str, embedded: Embedded) -> Iterator[str]:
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
        yield embedded.picture(package.picture(target) if target else None, name, size_of(extent), crop_of(fill))
