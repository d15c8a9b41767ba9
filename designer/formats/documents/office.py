"""What Word, PowerPoint and Excel files share: XML parts in a zip file, and the charts and diagrams in them."""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import cast

from lxml import etree

from designer import limits
from designer.formats.documents.embedded import Crop, Size

Element = etree._Element
UNITS_IN_A_POINT = 12_700
_BLOCK_BYTES = 2**16


def tag(element: Element) -> str:
    return _local(element.tag) if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str = "val") -> str:
    """By its local name, since strict and transitional files use different namespaces."""
    for key, value in () if element is None else element.items():
        if _local(key) == name:
            return str(value)
    return ""


def number(element: Element | None, name: str = "val", default: int = 0) -> int:
    written = attribute(element, name)
    return int(written) if re.fullmatch(r"-?\d{1,12}", written) else default


def is_on(element: Element | None) -> bool:
    return element is not None and attribute(element) not in ("0", "false", "off")


@lru_cache(maxsize=4_096)
def _local(name: str) -> str:
    return name.rpartition("}")[2]


class Package:
    """Parsed XML takes many times the memory of its text, so what is held at once is counted against a limit."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.archive, self.name = archive, name
        self._members = set(archive.namelist())
        self._held = 0
        self._relations: dict[str, dict[str, str]] = {}

    def members(self, pattern: str) -> list[str]:
        return sorted(member for member in self._members if re.fullmatch(pattern, member))

    def parse(self, member: str, *, kept: bool = True) -> Element:
        """`kept` is False for a part that the caller lets go of straight away."""
        parser, nodes = etree.XMLParser(resolve_entities=False, no_network=True), 0
        for block in self.blocks(member):
            nodes += _nodes(block)
            limits.MARKUP_NODES.check(self._held + nodes, self.name)
            parser.feed(block)
        self._held += nodes * kept
        return parser.close()

    def check_whole(self, pattern: str) -> None:
        """For parts that a library is going to parse, all at once."""
        for member in self.members(pattern):
            for block in self.blocks(member):
                self._held += _nodes(block)
                limits.MARKUP_NODES.check(self._held, self.name)

    def stream(self, member: str, tags: tuple[str, ...], *, unless_inside: tuple[str, ...] = ()) -> Iterator[Element]:
        """Each of these elements as it ends. It is emptied once the caller has had it."""
        wanted, outer = (["{*}" + each for each in names] for names in (tags, unless_inside))
        parser, nodes = etree.XMLPullParser(("end",), tag=wanted, resolve_entities=False, no_network=True), 0
        for block in self.blocks(member):
            nodes += _nodes(block)
            limits.MARKUP_NODES.check(self._held + nodes, self.name)
            parser.feed(block)
            for _, element in cast("Iterable[tuple[str, Element]]", parser.read_events()):
                if not outer or next(element.iterancestors(*outer), None) is None:
                    yield element
                    element.clear()
                    while (parent := element.getparent()) is not None and parent[0] is not element:
                        parent.remove(parent[0])
                    nodes = 0
        parser.close()

    def blocks(self, member: str) -> Iterator[bytes]:
        with self.archive.open(member) as stream:
            while block := stream.read(_BLOCK_BYTES):
                yield block

    def related(self, member: str) -> dict[str, str]:
        """The members that a part refers to, by id. Links to anything outside the file are left out."""
        if member not in self._relations:
            folder, base = posixpath.split(member)
            listing = f"{folder}/_rels/{base}.rels"
            targets = {
                attribute(each, "Id"): posixpath.normpath(posixpath.join(folder, attribute(each, "Target"))).lstrip("/")
                for each in (self.parse(listing, kept=False) if listing in self._members else ())
            }
            self._relations[member] = {key: target for key, target in targets.items() if target in self._members}
        return self._relations[member]

    def picture(self, member: str) -> bytes:
        limits.PICTURE_BYTES.check(self.archive.getinfo(member).file_size, f"A picture in {self.name}")
        return self.archive.read(member)


def _nodes(block: bytes) -> int:
    return block.count(b"<") + block.count(b'="')


def size_of(extent: Element | None) -> Size | None:
    """A picture's size in points, or None if either side is not stated."""
    size = number(extent, "cx") / UNITS_IN_A_POINT, number(extent, "cy") / UNITS_IN_A_POINT
    return size if all(size) else None


def crop_of(picture_fill: Element | None) -> Crop | None:
    cut = None if picture_fill is None else picture_fill.find("{*}srcRect")
    if cut is None:
        return None
    left, top, right, bottom = (number(cut, side) / 100_000 for side in "ltrb")
    return left, top, right, bottom


def chart_text(chart: Element) -> str:
    """Its titles and values, or nothing if it holds no values. The XML is alike for every classic kind of chart."""
    lines = []
    for series in chart.iterfind(".//{*}ser"):
        labels, values = (_points(series, *names) for names in (("cat", "xVal"), ("val", "yVal")))
        points = ", ".join(f"{labels.get(index, '')} {value}".strip() for index, value in values.items())
        name = " ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v"))
        lines += [f"{name or 'Series'}: {points}"] if points else []
    titles = " ".join(each.text or "" for each in chart.iterfind(".//{*}title//{*}t"))
    return "\n".join([titles, *lines]).strip() if lines else ""


def _points(series: Element, *names: str) -> dict[str, str]:
    points = (point for name in names for point in series.iterfind(f"{{*}}{name}//{{*}}pt"))
    return {attribute(point, "idx"): point.findtext("{*}v") or "" for point in points}


def drawing_text(drawing: Element) -> str:
    """The paragraphs of a diagram or of some shapes."""
    paragraphs = ("".join(run.text or "" for run in each.iter("{*}t")) for each in drawing.iter("{*}p"))
    return "\n".join(filter(None, paragraphs))
