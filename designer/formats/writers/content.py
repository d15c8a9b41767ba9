"""What a file is written from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeAlias

from markdown_it.rules_block.table import escapedSplit
from markdown_it.tree import SyntaxTreeNode

from designer.errors import UserError
from designer.formats import markdown
from designer.formats.charts.figures import Chart
from designer.formats.citations import Citation, citations_in, known_sources, replace_citations, without_citations
from designer.formats.tables import Sheet


@dataclass(frozen=True)
class Plain:
    """A value that must show character for character."""

    text: str


@dataclass(frozen=True)
class Showing:
    """What the preview of a written file needs to know, and can't tell from the file."""

    charts: list[Chart]
    report_sheets: int = 0  # how many a workbook has, if it is a report and so is not shown as one table

    def to_metadata(self) -> dict[str, Any]:
        known = {"charts": [chart.to_json() for chart in self.charts], "report_sheets": self.report_sheets}
        return {name: value for name, value in known.items() if value}


# Bare text is Markdown.
Content: TypeAlias = list[str | Plain | Sheet | Chart]


def passages(content: Content, *, escaped: bool = True) -> list[str | Sheet | Chart]:
    """The tables and charts, and the text between them."""
    found: list[str | Sheet | Chart] = []
    for is_text, pieces in groupby(content, lambda piece: isinstance(piece, str | Plain)):
        if not is_text:
            found += [piece for piece in pieces if isinstance(piece, Sheet | Chart)]
        elif (text := "".join(_as_markdown(pieces, escaped))).strip():
            found.append(text)
    return found


def _as_markdown(pieces: Iterable[str | Plain | Sheet | Chart], escaped: bool) -> Iterator[str]:
    fenced, line = False, ""
    for piece in pieces:
        if isinstance(piece, str):
            *ended, line = (line + piece).split("\n")
            fenced ^= sum(each.lstrip().startswith("```") for each in ended) % 2 == 1
            yield piece
        elif isinstance(piece, Plain):
            # Code shows as it is, so a backslash put there would show too.
            in_code = fenced or line.replace("\\`", "").count("`") % 2
            yield markdown.escape(piece.text) if escaped and not in_code else piece.text


def number_citations(content: Content) -> tuple[Content, list[Citation]]:
    """Two steps may each have a source [1]. In one file, a number means one document."""
    sources = known_sources(cited for piece in content if isinstance(piece, str) for cited in citations_in(piece))
    tags = {source.id: source.tag for source in sources}
    numbered: Content = [
        replace_citations(piece, lambda cited: tags[cited.id]) if isinstance(piece, str) and sources else piece
        for piece in content
    ]
    return numbered, sorted(sources, key=lambda source: source.rank)


def blocks(content: Content) -> list[SyntaxTreeNode | Sheet | Chart]:
    found: list[SyntaxTreeNode | Sheet | Chart] = []
    for passage in passages(content):
        if not isinstance(passage, str):
            found.append(passage)
        else:
            tree = SyntaxTreeNode(markdown.parse(passage))
            _refuse_lost_cells(tree, passage)
            found += tree.children
    if not any(isinstance(block, Sheet | Chart) or text_of(block).strip() for block in found):
        raise UserError("The file would be empty, because the content has no words or tables.")
    return found


def _refuse_lost_cells(tree: SyntaxTreeNode, text: str) -> None:
    """Markdown drops the cells that a row has beyond its header, which a deliverable must not."""
    lines = re.split(r"\r\n?|\n", without_citations(text))
    for row in tree.walk():
        if row.type == "tr" and row.map and row.map[0] < len(lines):
            line = lines[row.map[0]].strip().lstrip("> ")
            if any(map(str.strip, escapedSplit(line.removeprefix("|"))[len(row.children) :])):
                raise UserError(
                    f"This row has more cells than its table's {len(row.children)} columns: {line[:200]} "
                    "Write a | inside a cell as \\|."
                )


def text_of(node: SyntaxTreeNode) -> str:
    """What a reader sees of a block or a span, without its formatting."""
    match node.type:
        case "softbreak" | "hardbreak":
            return "\n"
        case "citation":
            return f"[{node.meta['citations'][0].rank}]"
        case "bullet_list" | "ordered_list":
            first = int(node.attrs.get("start", 1))
            marks = (f"{first + n}." if node.type == "ordered_list" else "•" for n in range(len(node.children)))
            return "\n".join(f"{mark} {text_of(item)}" for mark, item in zip(marks, node.children, strict=True))
    if not node.children:
        return node.content.removesuffix("\n")
    text = ("\n" if node.block and node.type != "inline" else "").join(map(text_of, node.children))
    address = str(node.attrs.get("href", ""))
    return f"{text} ({address})" if address.removeprefix("mailto:") not in ("", text) else text


def rows_of(table: SyntaxTreeNode) -> list[list[SyntaxTreeNode]]:
    """A Markdown table's cells, the header's first."""
    return [row.children for section in table.children for row in section.children]
