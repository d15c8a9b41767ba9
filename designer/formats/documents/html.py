"""HTML: the text that a reader would see. markdownify writes it; what it would lose or misplace is set right here."""

import base64
import binascii
import re
from pathlib import Path, PurePosixPath
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from designer import limits
from designer.errors import UserError
from designer.formats.documents import marks
from designer.formats.documents.document import Document
from designer.formats.documents.embedded import Embedded, Size
from designer.formats.documents.grids import WIDEST, Cell, grid_lines
from designer.formats.documents.list_numbers import formatted
from designer.formats.documents.plain import read_text

_WITHOUT_TEXT = ["script", "style", "template", "datalist"]
# Emphasis and links' addresses would only stand in the way of a quote.
_AS_PLAIN_TEXT = ["a", "b", "strong", "i", "em", "code", "kbd", "samp", "hr"]
_OBJECTS = {"iframe": "frame", "object": "embedded object", "embed": "embedded object", "video": "recording"}
_OBJECTS |= {"audio": "recording", "canvas": "drawing"}
_STYLED_AS = {
    "s": r"text-decoration[^;]*line-through",
    "sup": r"vertical-align: *super",
    "sub": r"vertical-align: *sub",
}
_HIDDEN = re.compile(r"display: *none|visibility: *hidden", re.IGNORECASE)
_LIST_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_NODES_A_TAG = 3  # Beautiful Soup's tree is that much heavier than lxml's
_DEEPEST = 100
_POINTS_A_PIXEL = 0.75


def read(path: Path, name: str) -> Document:
    embedded = Embedded()
    return embedded.unpaged("html", html_text(read_text(path, name), name, embedded))


def html_text(html: str, name: str, embedded: Embedded, *, in_mail: bool = False) -> str:
    limits.MARKUP_NODES.check((html.count("<") - html.count("</")) * _NODES_A_TAG, name)
    soup = BeautifulSoup(f"<html>{html}".replace("\0", ""), "lxml")
    _simplify(soup, embedded)
    try:
        return re.sub(r"\n(?:[ \xa0]*\n)+", "\n\n", _Converter(embedded, in_mail).convert_soup(soup)).strip()
    except RecursionError:
        raise UserError(f"{name} is nested too deeply to be read. Print it to a PDF, and use that.") from None


def _simplify(soup: BeautifulSoup, embedded: Embedded) -> None:
    waiting: list[tuple[Tag, int]] = [(soup, 0)]
    while waiting:
        element, depth = waiting.pop()
        style = str(element.get("style", "")).lower()
        if element.name in _WITHOUT_TEXT:
            element.decompose()
        elif element.has_attr("hidden") or _HIDDEN.search(style):
            element.replace_with(embedded.omit("hidden passage", minor=True) if element.get_text(strip=True) else "")
        else:
            waiting += [(child, depth + 1) for child in element.children if isinstance(child, Tag)]
            for name, pattern in _STYLED_AS.items() if style else ():
                if re.search(pattern, style):
                    element["data-shown-as"] = name
            # Old pages never close their tags, and markdownify calls itself once for each level.
            if depth > _DEEPEST and element.name in ("font", "span", "div", "center", "u", *_AS_PLAIN_TEXT):
                element.insert_before(*[soup.new_tag("br")] * (element.name == "div"), "")
                element.unwrap()


def _whole_number(element: Tag, name: str) -> int:
    written = re.match(r"\d{1,6}(?![\d%])", str(element.get(name, "")))
    written = written or re.search(rf"(?<![-\w]){name}: *(\d{{1,6}})(?:\.\d+)?px", str(element.get("style", "")))
    return int(written[written.lastindex or 0]) if written else 0


def _size(element: Tag) -> Size | None:
    width, height = (_whole_number(element, side) * _POINTS_A_PIXEL for side in ("width", "height"))
    return (width or height, height or width) if width or height else None


class _Converter(MarkdownConverter):
    def __init__(self, embedded: Embedded, in_mail: bool) -> None:
        super().__init__(
            heading_style="atx",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            wrap=True,
            wrap_width=None,
        )
        self.embedded, self.in_mail = embedded, in_mail
        self.cells: dict[int, str] = {}

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        if node.name in _OBJECTS:
            return self.embedded.omit(_OBJECTS[node.name], name=_file_name(node))
        # A cell keeps its lines, since pages and e-mails are laid out with tables. A table of data joins them.
        text: str = super().process_tag(node, (parent_tags or set()) - {"_inline"})  # type: ignore[misc]
        shown_as = str(node.get("data-shown-as", node.name))
        mark = {"sup": marks.raised, "sub": marks.lowered, **dict.fromkeys(("s", "strike", "del"), marks.struck)}
        text = mark[shown_as](text) if shown_as in mark else text
        if node.name in ("td", "th") and "table" in (parent_tags or ()):
            self.cells[id(node)] = text
            return ""
        return text

    def should_convert_tag(self, tag: str) -> bool:
        return tag not in (*_AS_PLAIN_TEXT, "sup", "sub", "s", "del", "td", "th", "tr")

    def convert_title(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"

    convert_header = convert_footer = convert_nav = convert_aside = convert_main = convert_title
    convert_figure = convert_summary = convert_address = convert_center = convert_legend = convert_title

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text}\n\n"

    def convert_br(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n{text}"

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        item: str = super().convert_li(el, text, parent_tags)  # type: ignore[misc]
        if el.parent and el.parent.name == "ol" and (form := _list_form(el.parent)):
            item = re.sub(r"^\d+", lambda count: formatted(int(count[0]), form), item)
        return f"\n\n{item}" if el.find("p", recursive=False) else item

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """markdownify's own tables ignore `rowspan`, which puts every cell after it under the wrong header."""
        rows: list[list[Cell]] = []
        reaching: dict[int, tuple[int, int]] = {}  # by column: the last row, and the span, of a cell from above
        for number, row in enumerate(each for each in el.find_all("tr") if each.find_parent("table") is el):
            cells = [Cell("", column, span, True) for column, (last, span) in reaching.items() if last >= number]
            taken, column = {each.column: each.span for each in cells}, 0
            for cell in (each for each in row.find_all(["td", "th"]) if id(each) in self.cells):
                while column in taken:
                    column += taken[column]
                span = min(_whole_number(cell, "colspan") or 1, WIDEST)
                cells.append(Cell(self.cells.pop(id(cell)), column, span))
                reaching[column] = number + _whole_number(cell, "rowspan") - 1, span
                column += span
            rows.append(sorted(cells, key=lambda each: each.column))
        is_layout = el.find("table") or el.get("role") == "presentation" or all(len(row) < 2 for row in rows)
        lines = [_laid_out(row) for row in rows] if is_layout else grid_lines(rows)
        lines += [self.cells.pop(id(stray)) for stray in el.find_all(["td", "th"]) if id(stray) in self.cells]
        return f"\n\n{text.strip()}\n\n" + "\n".join(filter(None, lines)) + "\n\n"

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        kind = str(el.get("type", "")).lower()
        if kind in ("checkbox", "radio"):
            return marks.TICKED if el.has_attr("checked") else marks.UNTICKED
        return "" if kind in ("hidden", "password") else str(el.get("value", ""))

    def convert_select(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        chosen = el.select("option[selected]") or el.select("option", limit=1)
        return ", ".join(option.get_text(strip=True) for option in chosen)

    def convert_svg(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        labels = " ".join(each.get_text(strip=True) for each in el.find_all("text"))
        return labels + self.embedded.omit("drawing", minor=not labels)

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        source, description, size = str(el.get("src", "")), str(el.get("alt", "")), _size(el)
        if source.startswith("cid:"):  # it is read with the e-mail's attachments
            return description
        content = _data(source)
        if content is None and not size and (self.in_mail or parent_tags & {"a", "header", "nav", "footer"}):
            return description + self.embedded.omit("small picture", name=_file_name(el), minor=True)
        return description + self.embedded.picture(content, _file_name(el) or description, size)


def _list_form(element: Tag) -> str:
    """As Word names it. Empty for plain numbers."""
    if styled := re.search(r"(lower|upper)-(alpha|latin|roman)", str(element.get("style", ""))):
        return styled[1] + ("Roman" if styled[2] == "roman" else "Letter")
    return _LIST_FORMS.get(str(element.get("type", "")), "")


def _laid_out(row: list[Cell]) -> str:
    texts = [cell.text.strip() for cell in row if cell.text.strip()]
    return ("\n\n" if any("\n" in text for text in texts) else " | ").join(texts)


def _file_name(element: Any) -> str:
    source = str(element.get("src") or element.get("data") or "")
    return "" if source.startswith("data:") else PurePosixPath(re.split(r"[?#]", source)[0]).name


def _data(source: str) -> bytes | None:
    try:
        return base64.b64decode(source.partition(",")[2]) if source.startswith("data:") else None
    except (binascii.Error, ValueError):
        return b""
