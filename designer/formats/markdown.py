"""Markdown as pages and written files both read it. Raw HTML is text, and an image loads nothing."""

import html
import re
import uuid
from collections.abc import Sequence
from functools import cache
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from designer.formats.citations import Citation, citations_in, replace_citations

_SCHEMES = {"http", "https", "mailto"}
_WRITTEN_CITATION = re.compile(r'<citation id="[^"<>]*" name="[^"<>]*">\[\d+\]</citation>')
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]|]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~|<(?=\S)|&(?=#?\w+;)|(?<!\S)#(?!\w)")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=>|[-+=]+(?: |$)))")


def parse(text: str) -> list[Token]:
    """A citation becomes a `citation` token, with the Citation in its `meta["citations"]`."""
    return _parser().parse(replace_citations(text, _unbreakable_tag))


def to_html(text: str) -> str:
    parser = _parser()
    text = text.encode(errors="replace").decode()  # JSON can carry half of an emoji, and UTF-8 can't
    return nh3.clean(
        parser.renderer.render(parse(text), parser.options, {}),
        attributes={"a": {"href", "title", "data-document"}, "ol": {"start"}, "span": {"title"}},
        allowed_classes={"a": {"citation"}, "span": {"citation"}, "th": {"number"}, "td": {"number"}},
        url_schemes=_SCHEMES,
    )


def escape(value: str) -> str:
    """Markdown that shows `value` character for character, wherever in a line or a table cell it is put."""
    lines = (_BLOCK_START.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line.strip())) for line in value.splitlines())
    return "<br>".join(lines)


def _unbreakable_tag(cited: Citation) -> str:
    """A file's name must not end the table cell or the line in which it is cited."""
    return re.sub(r"[|`\r\n]", lambda hit: f"&#{ord(hit[0])};", cited.tag)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": 100}).enable(
        ["table", "strikethrough"]
    )
    parser.validateLink = lambda url: url.partition(":")[0].lower() in _SCHEMES  # type: ignore[method-assign]
    parser.inline.ruler.before("autolink", "known_tags", _read_known_tag)
    parser.add_render_rule("citation", _render_citation)
    parser.add_render_rule("image", _render_image)
    for cell in ("th_open", "td_open"):
        parser.add_render_rule(cell, _render_cell)
    return parser


def _read_known_tag(state: StateInline, silent: bool) -> bool:
    """Citations, and <br>, which is the only way to break a line in a table cell."""
    for pattern, kind in ((_WRITTEN_CITATION, "citation"), (_LINE_BREAK, "hardbreak")):
        if hit := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                state.push(kind, "", 0).meta = {"citations": citations_in(hit[0])}
            state.pos = hit.end()
            return True
    return False


def _render_citation(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    [cited] = tokens[index].meta["citations"]
    return citation_html(cited)


def citation_html(cited: Citation) -> str:
    shared = f'class="citation" title="{html.escape(cited.name)}">[{cited.rank}]'
    try:
        document = uuid.UUID(cited.id)
    except ValueError:
        return f"<span {shared}</span>"
    return f'<a href="/documents/{document}/cited" data-document="{document}" {shared}</a>'


def _render_image(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    image = tokens[index]
    return f'<a href="{html.escape(str(image.attrs["src"]))}">{html.escape(image.content or "Image")}</a>'


def _render_cell(_: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """Pages allow no style attribute."""
    cell = tokens[index]
    return f'<{cell.tag} class="number">' if cell.attrs.get("style") == "text-align:right" else f"<{cell.tag}>"
