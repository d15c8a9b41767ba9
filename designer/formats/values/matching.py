"""Which cells are the same key, within one column or across two."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import product

from designer.formats.values.amounts import is_worded
from designer.formats.values.columns import ColumnReading, Conventions, agreed, same_form, two_ways
from designer.formats.values.meaning import Kind, Meaning, Style

# A date has a separator, a month's name or a Q beside its digits.
_MAY_BE_A_DATE = re.compile(r"\d[./:-] ?\d+[./:-]|\d[/:-]\d|\d.*[^\W\d]{3}|[^\W\d]{3}.*\d|\d[年년]|[qQ]\d")
_CODE = re.compile(r"[+-]?0\d.*|\+.*|.*\d[eE].*|.*\d-")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STRUCK_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PART_OF_A_NUMBER = re.compile(r"((?<=\d)[.,/:](?=\d)|^-(?=\d))")
_DECIMAL = re.compile(r"\d+\.\d+")


def same_keys(cells: Iterable[str], conventions: Conventions) -> dict[str, str]:
    """For each cell, the first that is the same key: the same text, or the same date or time. Empty gives ""."""
    texts = {cell: same_form(cell) for cell in dict.fromkeys(cells)}
    dates = ColumnReading((text for text in texts.values() if _may_be_a_date(text)), conventions)

    def firsts(style: Style) -> dict[str, str]:
        seen: dict[Hashable, str] = {}
        return {text: seen.setdefault(_moment(text, each, style), text) for text, each in dates.meanings.items()}

    same = agreed(dates.styles, dates.meanings, firsts)
    return {cell: same.get(text, text) for cell, text in texts.items()}


def paired_keys(first: ColumnReading, second: ColumnReading) -> tuple[dict[str, str], dict[str, str]]:
    """A key for each cell of two columns, equal where the cells are the same text, date, time or number."""
    # Where one column leaves a way of writing open, it is taken to be written like the other.
    choices = [
        [(way, way) for way in ours if way in theirs] or list(product(ours, theirs))
        for ours, theirs in zip(first.open_ways, second.open_ways, strict=True)
    ]
    versions = _has_versions(first) or _has_versions(second)
    columns = (first, second)
    open_cells = [
        (side, cell, each)
        for side, column in enumerate(columns)
        for cell, each in column.meanings.items()
        if each.ways and len(each.ways) > 1
    ]
    results = {}
    for choice in product(*choices):
        styles = list(zip(*choice, strict=True))
        read_as = tuple(each.key_in(styles[side]) for side, _, each in open_cells)
        if read_as not in results:
            seen: dict[Hashable, str] = {"": ""}
            results[read_as] = [
                {
                    cell: seen.setdefault(_identity(cell, each, style, versions), str(len(seen)))
                    for cell, each in column.meanings.items()
                }
                for column, style in zip(columns, styles, strict=True)
            ]
    (read_as, keys), *others = results.items()
    for other_read_as, other_keys in others:
        if other_keys != keys:
            at = next(at for at, key in enumerate(read_as) if key != other_read_as[at])
            raise two_ways(*open_cells[at][1:])
    return keys[0], keys[1]


def near_key(cell: str) -> str:
    """Equal for cells that differ only in case, inner spaces or closing punctuation."""
    return " ".join(same_form(cell).casefold().split()).rstrip(" .,;:!")


def unaccented(text: str) -> str:
    """In small letters too."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_STRUCK_LETTERS)


def loose_key(cell: str) -> str:
    """Equal for cells that differ only in case, accents, punctuation and spacing. 1.5 still isn't 15, nor C++ C."""
    parts = _PART_OF_A_NUMBER.split(unaccented(cell.strip()))
    parts[::2] = ("".join(each for each in part if unicodedata.category(each)[0] not in "PZC") for part in parts[::2])
    return "".join(parts) or cell.strip()


def nearly_same(keys: Iterable[str]) -> tuple[str, str] | None:
    """Two keys that are not the same, though a person would take them to be."""
    firsts: dict[str, str] = {}
    for key in dict.fromkeys(keys):
        if (near := near_key(key)) and same_form(first := firsts.setdefault(near, key)) != same_form(key):
            return first, key
    return None


def _may_be_a_date(text: str) -> bool:
    return len(text) <= 60 and _MAY_BE_A_DATE.search(text) is not None


def _moment(text: str, meaning: Meaning, style: Style) -> Hashable:
    key = meaning.key_in(style)
    is_moment = key.kind in (Kind.DATE, Kind.TIME)
    return (key, "" if meaning.span == "day" else meaning.span) if is_moment else text


def _identity(cell: str, meaning: Meaning, style: Style, versions: bool) -> Hashable:
    text = same_form(cell)
    if (
        meaning.key.kind != Kind.NUMBER
        or is_worded(meaning)
        or _CODE.fullmatch(text)
        or (versions and _DECIMAL.fullmatch(text))
    ):
        return _moment(text, meaning, style)
    return meaning.key_in(style), meaning.unit


def _has_versions(column: ColumnReading) -> bool:
    """Whether the column tells 3.1 from 3.10."""
    texts = {cell.strip(): each.key for cell, each in column.meanings.items() if _DECIMAL.fullmatch(cell.strip())}
    return any(count > 1 for count in Counter(texts.values()).values())
