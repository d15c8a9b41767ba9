"""Word's automatic numbers. A file stores only the rules, so the paragraphs are counted here as Word counts them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from designer.formats.documents import marks
from designer.formats.documents.list_numbers import formatted
from designer.formats.documents.office import Element, attribute, is_on, number
from designer.formats.documents.word_styles import Styles


@dataclass(frozen=True)
class _Level:
    pattern: str  # as in "%1.%2"
    form: str
    start: int
    restarts_after: int  # a paragraph at one of this many top levels starts it again
    all_decimal: bool
    style: str
    font: str


@dataclass(frozen=True)
class _List:
    family: str  # lists of one family go on counting from each other
    levels: dict[int, _Level]
    fresh: set[int]  # the levels that start again when this list first reaches them


class Numbering:
    def __init__(self, parts: Iterable[Element], styles: Styles) -> None:
        self._styles = styles
        self._lists = {attribute(each, "numId"): _list(each, families) for each, families in _definitions(parts)}
        self._counts: dict[str, dict[int, int]] = {}

    def label(self, properties: Element | None, style_id: str) -> str:
        """Counts the paragraph. Gives its number, "-" for a bullet, or nothing."""
        holders = [properties, *(style.find("{*}pPr") for style in self._styles.lineage(style_id))]
        settings = [found for each in holders if each is not None and (found := each.find("{*}numPr")) is not None]
        list_id, depth = (
            next(filter(None, (attribute(each.find("{*}" + name)) for each in settings)), "")
            for name in ("numId", "ilvl")
        )
        if list_id == "0":
            return ""
        if (listed := self._lists.get(list_id)) is None:
            return "-" if list_id or self._styles.name(style_id).startswith(("list bullet", "list number")) else ""
        of_style = (index for index, level in listed.levels.items() if style_id and level.style == style_id)
        index = int(depth) if depth.isdecimal() else next(of_style, 0)
        return self._count(listed, index) if index in listed.levels else "-"

    def _count(self, listed: _List, index: int) -> str:
        counts, level = self._counts.setdefault(listed.family, {}), listed.levels[index]
        for other, each in listed.levels.items():
            if other <= index and other in listed.fresh:
                listed.fresh.remove(other)
                counts.pop(other, None)
            if other < index:  # a level that was skipped counts as begun
                counts.setdefault(other, each.start)
            elif other > index and index < each.restarts_after:
                counts.pop(other, None)
        counts[index] = counts[index] + 1 if index in counts else level.start
        if level.form == "bullet":
            sign = marks.symbols(level.font, level.pattern) if marks.is_symbol_font(level.font) else level.pattern
            return sign if sign in ("☐", "☒", "☑", "✗") else "-"

        def written(place: re.Match[str]) -> str:
            if (shown := listed.levels.get(other := int(place[1]) - 1)) is None:
                return ""
            form = "decimal" if level.all_decimal and shown.form != "decimalZero" else shown.form
            return formatted(counts.get(other, shown.start), form)

        return re.sub(r"%([1-9])", written, level.pattern).strip()


def _definitions(parts: Iterable[Element]) -> Iterable[tuple[Element, dict[str, Element]]]:
    for part in parts:
        families = {attribute(each, "abstractNumId"): each for each in part.iterfind("{*}abstractNum")}
        by_style = {attribute(each.find("{*}styleLink")): each for each in families.values()}
        for key, family in families.items():
            if link := attribute(family.find("{*}numStyleLink")):
                families[key] = by_style.get(link, family)
        for each in part.iterfind("{*}num"):
            yield each, families


def _list(definition: Element, families: dict[str, Element]) -> _List:
    family = families.get(attribute(definition.find("{*}abstractNumId")), definition)
    levels = {number(each, "ilvl"): _level(each) for each in family.iterfind("{*}lvl")}
    fresh = set()
    for override in definition.iterfind("{*}lvlOverride"):
        index = number(override, "ilvl")
        if (level := override.find("{*}lvl")) is not None:
            levels[index] = _level(level)
        if (start := override.find("{*}startOverride")) is not None and index in levels:
            levels[index] = replace(levels[index], start=number(start))
            fresh.add(index)
    return _List(attribute(family, "abstractNumId"), levels, fresh)


def _level(level: Element) -> _Level:
    form = level.find(".//{*}numFmt")
    return _Level(
        pattern=attribute(level.find("{*}lvlText"))[:200],
        form=attribute(form, "format") or attribute(form) or "decimal",
        start=number(level.find("{*}start")),
        restarts_after=number(level.find("{*}lvlRestart"), default=number(level, "ilvl")),
        all_decimal=is_on(level.find("{*}isLgl")),
        style=attribute(level.find("{*}pStyle")),
        font=attribute(level.find("{*}rPr/{*}rFonts"), "ascii"),
    )
