"""Word's automatic numbers. A file stores only the rules, so the paragraphs are counted here as Word counts them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from string import ascii_lowercase

from designer.formats.documents import marks
from designer.formats.documents.office import Element, attribute, is_on, number
from designer.formats.documents.word_styles import Styles

_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_SMALL = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINAL_ENDINGS = {"one": "first", "two": "second", "ree": "ird", "ve": "fth", "ht": "hth", "ine": "inth", "y": "ieth"}
_ALPHABETS = {"Letter": ascii_lowercase, "russian": "абвгдежзиклмнопрстуфхцчшщыэюя"}
_COUNTED_IN_CHINESE = ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCountingThousand")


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


def formatted(count: int, form: str) -> str:
    """In one of Word's number formats. Any other is written in digits."""
    if form in ("none", "bullet"):
        return ""
    if padded := re.match(r"0+1(?=,)", "01," if form == "decimalZero" else form):
        return str(count).zfill(len(padded[0]))
    if not 0 < count < 4_000:
        return str(count)
    cased = str.upper if "upper" in form.lower() else str.lower
    if form.endswith("Roman"):
        return cased(_roman(count))
    if alphabet := next((letters for name, letters in _ALPHABETS.items() if name in form), ""):
        repeats, place = divmod(count - 1, len(alphabet))
        return cased(alphabet[place] * (repeats + 1))  # after z comes aa, then bb
    if form == "ordinal":
        return f"{count}{'th' if count % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(count % 10, 'th')}"
    if form in ("cardinalText", "ordinalText") and count < 100:
        return (_in_words(count) if form == "cardinalText" else _ordinal(_in_words(count))).capitalize()
    if form.startswith("decimalEnclosedCircle") and count <= 20:
        return chr(ord("①") + count - 1)
    if form in _COUNTED_IN_CHINESE and count < 100:
        tens, ones = (" 一二三四五六七八九"[digit].strip() for digit in divmod(count, 10))
        return f"{tens.replace('一', '')}十{ones}" if tens else ones
    return str(count)


def _roman(count: int) -> str:
    written = ""
    for value, letters in _ROMAN.items():
        times, count = divmod(count, value)
        written += letters * times
    return written


def _in_words(count: int) -> str:
    if count < 20:
        return str(_SMALL[count])
    return _TENS[count // 10 - 2] + (f"-{_SMALL[count % 10]}" if count % 10 else "")


def _ordinal(words: str) -> str:
    for ending, ordinal in _ORDINAL_ENDINGS.items():
        if words.endswith(ending):
            return words.removesuffix(ending) + ordinal
    return f"{words}th"
