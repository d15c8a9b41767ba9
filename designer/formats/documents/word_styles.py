"""A Word file's styles, as far as they change what its text says."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from designer.formats.documents.office import Element, attribute, is_on, number, tag

_SHIFTED_HALF_POINTS = 4


class Look(NamedTuple):
    hidden: bool = False
    struck: bool = False
    double_struck: bool = False
    position: str = "baseline"  # or "superscript" or "subscript"
    font: str = ""
    placeholder: bool = False  # the prompt of a content control that nobody has filled in

    def changed_by(self, properties: Element | None) -> "Look":
        look = self
        for each in () if properties is None else properties:
            match tag(each):
                case "vanish":
                    look = look._replace(hidden=is_on(each))
                case "strike":
                    look = look._replace(struck=is_on(each))
                case "dstrike":
                    look = look._replace(double_struck=is_on(each))
                case "vertAlign":
                    look = look._replace(position=attribute(each))
                case "rFonts" if font := attribute(each, "ascii") or attribute(each, "asciiTheme"):
                    look = look._replace(font=font)
        return look


class Styles:
    def __init__(self, parts: Iterable[Element]) -> None:
        self._styles = {attribute(style, "styleId"): style for part in parts for style in part.iterfind("{*}style")}
        self._looks: dict[tuple[str, str], Look] = {}

    def name(self, style_id: str) -> str:
        style = self._styles.get(style_id)
        return "" if style is None else attribute(style.find("{*}name")).lower()

    def heading_level(self, style_id: str) -> int:
        heading = re.fullmatch(r"heading ([1-6])|title", self.name(style_id))
        return int(heading[1] or 1) if heading else 0

    def lineage(self, style_id: str) -> Iterator[Element]:
        """The style, then the one that it is based on, and so on."""
        seen = set()
        while style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            yield (style := self._styles[style_id])
            style_id = attribute(style.find("{*}basedOn"))

    def look(self, paragraph_style: str, properties: Element | None) -> Look:
        """How a run with these properties looks in a paragraph of that style."""
        key = paragraph_style, "" if properties is None else attribute(properties.find("{*}rStyle"))
        if key not in self._looks:
            look = Look()
            for style in reversed([*self.lineage(key[1]), *self.lineage(key[0])]):
                look = look.changed_by(style.find("{*}rPr"))
            self._looks[key] = look
        return self._looks[key].changed_by(properties)


def shifted_by_hand(run: Element) -> str:
    """Files converted from PDF make a superscript of a few small characters, moved up."""
    shift = number(run.find("{*}rPr/{*}position"))
    if abs(shift) < _SHIFTED_HALF_POINTS or run.find("{*}rPr/{*}sz") is None or len(run.findtext("{*}t") or "") > 3:
        return ""
    return "superscript" if shift > 0 else "subscript"
