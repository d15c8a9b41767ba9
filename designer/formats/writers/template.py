"""Filling a Word template. docxtpl joins the runs that Word splits a tag into, and repeats rows and paragraphs."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from docx.opc.constants import CONTENT_TYPE
from docx.opc.exceptions import OpcError
from docxtpl import DocxTemplate
from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from lxml import etree
from markupsafe import Markup, escape

from designer import heavy
from designer.errors import UserError
from designer.formats.documents.office import Package
from designer.formats.values import same_form
from designer.formats.writers.content import Content
from designer.formats.writers.template_body import add_content, marker
from designer.formats.writers.template_tags import Tags
from designer.formats.writers.word import LINE_END, NOT_IN_XML

_SMALL_XML = 200_000  # bytes, for which docxtpl's patterns are always quick
_MOST_BYTES, _MOST_XML, _MOST_REPEATS = 50 * 2**20, 30_000_000, 100_000
_NO = ("", "false", "no", "0")
Row = Mapping[int, str]


@dataclass(frozen=True)
class WordTemplate:
    name: str
    content: bytes
    tags: Tags
    code: dict[str, str]  # for the XML of each part


@dataclass
class Rows:
    """Those of a table that a loop goes through, each by the positions of its places."""

    rows: Sequence[Row]
    _groups: dict[int, dict[str, list[Row]]] = field(default_factory=dict)

    def having(self, place: int, value: str) -> Sequence[Row]:
        """An empty cell matches nothing, or a row without a key would collect the lines of all others like it."""
        if place not in self._groups:
            groups = defaultdict(list)
            for row in self.rows:
                groups[same_form(row[place])].append(row)
            self._groups[place] = groups
        return self._groups[place].get(value, []) if value else []


def check_size(size: int, name: str) -> None:
    if size > _MOST_BYTES:
        raise UserError(f"The template {name} is over {_MOST_BYTES // 2**20} MB. Compress its pictures in Word.")


def read_template(content: bytes, name: str) -> WordTemplate:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(entry.file_size for entry in archive.infolist()), name)
            Package(archive, name).check_whole(r".*\.xml")
            parts = (entry for entry in archive.infolist() if re.match(r"word/(document|header|foot)", entry.filename))
            small = sum(entry.file_size for entry in parts) < _SMALL_XML
    except (zipfile.BadZipFile, zlib.error, RuntimeError):
        raise _no_word_file(name) from None
    return heavy.call(_read, content, name, what=f"Reading the template {name}", small=small)


def _no_word_file(name: str) -> UserError:
    return UserError(f"The template {name} is not a Word file that can be read. Save it as .docx, with no password.")


def _read(content: bytes, name: str) -> WordTemplate:
    template = WordTemplate(name, content, Tags(), {})
    reader = DocxTemplate(io.BytesIO(template.content))
    try:
        reader.init_docx()
        _refuse_places_in_endnotes(reader)
        for xml in dict.fromkeys(_parts(reader)):
            joined = reader.patch_xml(xml)
            template.code[xml] = template.tags.translated(joined)
            _compiled(template.code[xml])
            if _words(joined) != _words(xml):
                raise UserError(
                    "A tag with tr or p takes its whole row or paragraph away. Give it one with nothing else in it."
                )
    except UserError as error:
        raise UserError(f"In the template {name}: {error}") from None
    except TemplateError:
        raise UserError(f"In the template {name}: a tag is not closed, or an else comes twice.") from None
    except (KeyError, ValueError, OpcError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error):
        raise _no_word_file(name) from None
    return template


def _refuse_places_in_endnotes(reader: Any) -> None:
    for part in reader.docx.part.package.parts:
        if part.content_type == CONTENT_TYPE.WML_ENDNOTES and re.search(
            r"\{[{%]", reader.patch_xml(part.blob.decode())
        ):
            raise UserError("An endnote has a place, and endnotes can't be filled. Make it a footnote.")


def _parts(reader: Any) -> Iterable[str]:
    yield reader.get_xml()
    for kind in (reader.HEADER_URI, reader.FOOTER_URI):
        yield from (reader.get_part_xml(part) for _, part in reader.get_headers_footers(kind))
    parts = reader.docx.part.package.parts
    yield from (part.blob.decode() for part in parts if part.content_type == CONTENT_TYPE.WML_FOOTNOTES)


def _words(xml: str) -> str:
    """Its text, with a brace for each place."""
    text = re.sub("<[^>]*>", "", re.sub(r"\{%[^{}<]*%\}|(?<=\{)\{[^{}<]*\}\}", "", xml))
    return "".join(re.sub(r"\{%[^{}]*%\}|\{#[^{}]*#\}|(?<=\{)\{[^{}]*\}\}", "", text).split())


@lru_cache(maxsize=16)
def _compiled(code: str) -> Template:
    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, autoescape=True)
    return environment.from_string(code)


def fill_template(
    path: Path,
    template: WordTemplate,
    values: Mapping[int, str | Content],
    tables: Sequence[Rows] = (),
    ending: Content | None = None,
) -> None:
    """`values` go by the positions of the template's places. `ending` goes after its last paragraph."""
    filler = _Filler(template)
    filler.render({"values": values, "literals": template.tags.literals} | filler.functions(tables))
    add_content(filler.docx, filler.blocks, ending or [])
    filler.save(str(path))


class _Filler(DocxTemplate):
    def __init__(self, template: WordTemplate) -> None:
        super().__init__(io.BytesIO(template.content))
        self.template, self.repeats = template, 0
        self.blocks: list[Content] = []

    def functions(self, tables: Sequence[Rows]) -> dict[str, Any]:
        def text(value: object) -> str:
            return same_form(str(value).lower() if isinstance(value, bool) else str(value))

        def rows(table: int, place: int | None = None, value: object = "") -> Sequence[Row]:
            found = tables[table].rows if place is None else tables[table].having(place, text(value))
            self.repeats += len(found)
            if self.repeats > _MOST_REPEATS:
                raise self._too_long()
            return found

        return {"show": self._show, "text": text, "rows": rows, "holds": lambda value: text(value).lower() not in _NO}

    def _show(self, value: Content | object) -> Markup:
        if not isinstance(value, list):
            shown = NOT_IN_XML.sub("\ufffd", LINE_END.sub("\n", str(value)))
            return Markup(str(escape(shown)).replace("_", "&#95;"))  # docxtpl would turn {_{ into {{
        if self.current_rendering_part is not self.docx.part:
            raise UserError(
                f"A header, footer or footnote of {self.template.name} has a place for a table or for formatted "
                "text. Move that place into the body."
            )
        self.blocks.append(value)
        return Markup(marker(len(self.blocks) - 1))

    def _too_long(self) -> UserError:
        return UserError(
            f"The loops of {self.template.name} would make too long a Word file. Use .xlsx, or filter the rows first."
        )

    def patch_xml(self, xml: str) -> str:
        # Footnotes come again for each section, by when they are filled.
        return self.template.code.get(xml) or xml.replace("{", "&#123;")

    def render_xml_part(self, code: str, part: Any, context: dict[str, Any], _: object = None) -> str:
        self.current_rendering_part, filled = part, io.StringIO()
        for piece in _compiled(code).generate(context):
            if filled.write(piece) and filled.tell() > _MOST_XML:
                raise self._too_long()
        xml: str = self.resolve_listing(filled.getvalue().replace("{_{", "{{").replace("}_}", "}}"))
        try:
            etree.fromstring(xml.encode())  # docxtpl would drop what it can't parse
        except etree.XMLSyntaxError:
            raise UserError(
                f"In the template {self.template.name}: a loop or a condition starts and ends in different parts of "
                "a table. Write it with tr, in rows of its own."
            ) from None
        return xml

    def render_properties(self, *_: object) -> None:
        """They stay as they are: docxtpl would run them as Jinja."""
