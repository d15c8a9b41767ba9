"""What the cells of one column stand for. They are read together, since one cell often tells how to read another."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import product
from typing import Literal, TypeAlias, TypeVar

from designer.formats.values.amounts import is_currency, is_worded, read_amount, read_nil
from designer.formats.values.dates import read_moment, read_month_name
from designer.formats.values.meaning import AFTER_A_MONTH, DATE_ORDERS, MARKS, Key, Kind, Meaning, Style, Uncertain

T = TypeVar("T")
# How to read `1,234` or `1.234` if the rest of its column doesn't tell. `usual` is a point that nothing confirms.
Mark: TypeAlias = Literal["point", "comma", "usual", "unknown", "mixed"]

_DIGIT = re.compile(r"\d")
_PROSE = re.compile(r"(?:[^\d\s]+ ){4}")  # no date or amount has so many words before its first digit
_DOTTED = re.compile(r"\d+(?:\.\d+){2,}")
_DATE_SHAPE = re.compile(
    r"(?:[^\W\d]{2,10}\.?,? )?"  # a weekday
    r"(?:\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?\.?[ -][^\W\d]{3,}\.?[ -](?:19|20)\d\d"
    r"|[^\W\d]{3,}\.? \d\d?,? (?:19|20)\d\d|[^\W\d]{3} +\d\d?,? \d\d?:\d\d[:\d]*|\d\d?:\d\d)(?:[ T,:].{0,30})?"
)
_NUMBER_SHAPE = re.compile(
    r"(?:\W|about|approx|ca?\b){0,8}\d[\d\W]*(?:(?<=[ /])[^\W\d]{1,8}\.?|[kKM]|st|nd|rd|th)?"
    r"|(?:\d+ ?(?:d|h|hrs?|m|mins?|s|secs?)\b ?|\d+[dhm](?=\d)){1,4}"  # 1h 30m
    r"|(?:\d{4}[ -]?)?(?:W|KW|Wk|Week) ?\d\d?(?:[ /-]\d{4})?"
)
_MONTH_DOT_YEAR = re.compile(r"(?:0[1-9]|1[0-2])\.(?:19|20)\d\d")
# Spaces that don't break, ligatures, and wide or narrow letters. Normalising the rest would turn 10² into 102.
_OTHER_SHAPES = re.compile("[\u00a0\u2007\u202f\u3000\ufb00-\ufb06\uff01-\uffee]+")
_PLACEHOLDERS = frozenset({"", "n/a", "n.a", "na", "nan", "null", "none", "nil", "tbd", "tbc", "unknown"})


@dataclass(frozen=True)
class Conventions:
    """What is known of a column from outside it: from its file, or from a setting."""

    mark: Mark = "usual"
    date_order: str = ""


def same_form(text: str) -> str:
    """Equal for texts that differ only in outer spaces or Unicode form."""
    if text.isascii():
        return text.strip()
    plain = _OTHER_SHAPES.sub(lambda shapes: unicodedata.normalize("NFKC", shapes[0]), text)
    return unicodedata.normalize("NFC", plain.strip())


def is_placeholder(cell: str) -> bool:
    """Whether the text only says that there is no value."""
    return cell.strip(" .-–—?#").casefold() in _PLACEHOLDERS


def looks_like(cell: str) -> Kind:
    """For text that could not be read: DATE or NUMBER if that is what it seems meant to be."""
    if len(text := cell.strip()) > 60:
        return Kind.TEXT
    return Kind.DATE if _DATE_SHAPE.fullmatch(text) else Kind.NUMBER if _NUMBER_SHAPE.fullmatch(text) else Kind.TEXT


def as_text(cell: str) -> Meaning:
    text = cell.strip()
    return Meaning(Key(Kind.TEXT if text else Kind.EMPTY, unicodedata.normalize("NFKD", text.casefold())))


def read_cell(cell: str) -> Meaning:
    if not _DIGIT.search(text := cell.strip()):
        return ("-" in text and read_nil(text)) or as_text(text)
    if len(text) > 19 and _PROSE.match(text):
        return as_text(text)
    if text[4:5] == "-" and (moment := read_moment(text)):  # spares the commonest dates a try as numbers
        return moment
    amount = read_amount(text)
    if amount and (amount.unit in ("", "%") or is_currency(amount.unit)):
        return amount
    return read_moment(text) or amount or as_text(text)


class ColumnReading:
    """Each distinct cell is read once."""

    def __init__(self, cells: Iterable[str], conventions: Conventions) -> None:
        self.conventions = conventions
        self.meanings = _in_company({cell: read_cell(cell) for cell in dict.fromkeys(cells)})

    @cached_property
    def units(self) -> dict[str, str]:
        """Each unit among the numbers, with its first cell."""
        found: dict[str, str] = {}
        for cell, meaning in self.meanings.items():
            if meaning.unit:
                found.setdefault(meaning.unit, cell)
        return found

    def check_units(self) -> None:
        first, *others = self.units.values() or [""]
        if others:
            raise Uncertain(others[0], f"is in another unit than “{first}”. Convert them, or filter first.")
        if "m" in self.units:
            for cell, meaning in self.meanings.items():
                if meaning.key.kind == Kind.NUMBER and not meaning.unit and meaning.key.value:
                    raise Uncertain(cell, f"stands beside “{first}”, whose m may mean millions. Write them one way.")
        if "%" in self.units:
            for cell, meaning in self.meanings.items():
                if meaning.key.kind == Kind.NUMBER and not meaning.unit and may_be_a_share(meaning.key):
                    raise Uncertain(cell, f"has no % sign, unlike “{first}”, so it may be a share. Write them one way.")

    @cached_property
    def open_ways(self) -> list[tuple[str, ...]]:
        """For numbers, dates in digits and the likes of `Jan 24`: the ways of writing that the column leaves open."""
        fitting = {frozenset(meaning.ways) for meaning in self.meanings.values() if meaning.ways}

        def left_of(ways: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(way for way in ways if all(way in fit for fit in fitting if not fit.isdisjoint(ways)))

        return [self._marks(left_of(MARKS)), self._orders(left_of(DATE_ORDERS)), left_of(AFTER_A_MONTH)]

    def _marks(self, left: tuple[str, ...]) -> tuple[str, ...]:
        mark = self.conventions.mark
        if not left or mark == "mixed":
            return MARKS
        if len(left) == 1 or mark == "unknown":
            return left
        if mark == "usual":  # €1.200 is more often a thousand than a price with three decimals
            abroad = {unit for unit in self.units if is_currency(unit)} - {"USD", "GBP"}
            doubtful = any(each.unit in abroad and each.ways and "." in cell for cell, each in self.meanings.items())
            return MARKS if doubtful else ("point",)
        return (mark,)

    def _orders(self, left: tuple[str, ...]) -> tuple[str, ...]:
        if (chosen := self.conventions.date_order) and (chosen in left or not left):
            return (chosen,)
        written = [cell for cell, each in self.meanings.items() if each.ways and each.key.kind == Kind.DATE]
        if "dmy" in left and written and all("." in cell[:4] for cell in written):
            return ("dmy",)  # nobody puts the month first with full stops
        return left or DATE_ORDERS

    def only(self, cells: Iterable[str]) -> "ColumnReading":
        """Some of the cells, read as the whole column is."""
        part = ColumnReading((), self.conventions)
        part.meanings, part.open_ways = {cell: self.meanings[cell] for cell in cells}, self.open_ways
        return part

    @property
    def styles(self) -> list[Style]:
        return list(product(*self.open_ways))

    @property
    def decimal_comma(self) -> bool:
        return self.open_ways[0] == ("comma",)

    def keys_in(self, style: Style) -> dict[str, Key]:
        return {cell: meaning.key_in(style) for cell, meaning in self.meanings.items()}

    def certain(self, work: Callable[[dict[str, Key]], T]) -> T:
        """What `work` makes of the cells' keys, if that is the same however they are read. Else raises Uncertain."""
        return agreed(self.styles, self.meanings, lambda style: work(self.keys_in(style)))


def may_be_a_share(key: Key) -> bool:
    return isinstance(key.value, Decimal) and 0 < abs(key.value) < 1


def agreed(styles: list[Style], meanings: Mapping[str, Meaning], work: Callable[[Style], T]) -> T:
    """What `work` gives in every one of the styles. Raises Uncertain, naming a cell, if they don't agree."""
    open_cells = {cell: meaning for cell, meaning in meanings.items() if meaning.ways and len(meaning.ways) > 1}
    distinct: dict[tuple[Key, ...], Style] = {}
    for style in styles:
        distinct.setdefault(tuple(meaning.key_in(style) for meaning in open_cells.values()), style)
    first, *others = distinct.values()
    result = work(first)
    for other in others:
        if work(other) != result:
            cell = next(cell for cell, each in open_cells.items() if each.key_in(first) != each.key_in(other))
            raise two_ways(cell, open_cells[cell])
    return result


def two_ways(cell: str, meaning: Meaning) -> Uncertain:
    ways = meaning.ways or {}
    if "point" in ways:
        both = f"could be {ways['point'].value:f} or {ways['comma'].value:f}"
        return Uncertain(cell, f"{both}. Set the step's decimal mark, and write numbers one way.", "decimal_mark")
    if "year" in ways:
        return Uncertain(cell, "could end in a day or in a year. Write the year in full.")
    fix = "Set the date order of the file or the step, or write dates as 2024-03-31."
    return Uncertain(cell, f"could have the day or the month first. {fix}", "date_order")


def _in_company(meanings: dict[str, Meaning]) -> dict[str, Meaning]:
    """Some cells are what they seem only among their like: `May` among months, `PEN 12` among amounts."""
    texts = [cell for cell, each in meanings.items() if each.key.kind == Kind.TEXT and not is_placeholder(cell)]
    if len(texts) > 1 and all(read_month_name(cell.strip()) for cell in texts):
        return meanings | {cell: month for cell in texts if (month := read_month_name(cell.strip()))}
    filled = (cell for cell in meanings if not is_placeholder(cell))
    if all(_MONTH_DOT_YEAR.fullmatch(cell.strip()) for cell in filled):
        return meanings | {cell: month for cell in meanings if (month := read_moment(cell.strip().replace(".", "/")))}
    worded = {cell: word for cell, each in meanings.items() if (word := _word_of(cell, each))}
    units = set(worded.values())
    unknown = any(is_worded(meanings[cell]) for cell in worded)
    plain = [cell for cell, unit in worded.items() if len(texts) >= len(worded) or (unknown and len(units) > 1)]
    if unknown and not plain and len(worded) + len(texts) < sum(not is_placeholder(cell) for cell in meanings):
        plain = list(worded)  # 12a among house numbers
    if any(_DOTTED.fullmatch(cell.strip()) and looks_like(cell) != Kind.DATE for cell in texts):  # versions
        plain += [cell for cell in meanings if _DOTTED.fullmatch(cell.strip())]
    return meanings | {cell: as_text(cell) for cell in plain} if plain else meanings


def _word_of(cell: str, meaning: Meaning) -> str:
    """The unit of a number that is written with letters, or the last letter of a scale, as in `12K`."""
    if meaning.key.kind != Kind.NUMBER or meaning.unit == "%":
        return ""
    if meaning.unit:
        return meaning.unit if meaning.unit.isalpha() and re.search(r"[^\W\d]", cell) else ""
    return last if (last := cell.rstrip()[-1]).isalpha() else ""
