"""The order of a column's cells."""

import re
from typing import Any, NamedTuple

from designer.formats.values.columns import ColumnReading, as_text, is_placeholder, looks_like
from designer.formats.values.meaning import Key, Kind, Uncertain


class Ranking(NamedTuple):
    places: dict[str, int]  # equal cells share a place
    unread: str = ""  # a cell that had no certain place, if there is one


def rank(column: ColumnReading, *, descending: bool = False) -> Ranking:
    """Numbers come before dates, times and text, and empty cells last, in either direction."""
    column.check_units()
    kinds = {meaning.key.kind: cell for cell, meaning in column.meanings.items() if meaning.key.kind < Kind.TEXT}
    texts = [cell for cell, each in column.meanings.items() if each.key.kind == Kind.TEXT and not is_placeholder(cell)]
    shapes = [looks_like(cell) for cell in texts]
    if not kinds and shapes.count(Kind.DATE) * 2 > len(shapes):
        cell = texts[shapes.index(Kind.DATE)]
        raise Uncertain(cell, "looks like a date or a time, but can't be read as one. Write it as 2024-03-31 14:30.")
    places = column.certain(lambda keys: _places(keys, descending))
    if not kinds and shapes.count(Kind.NUMBER) * 2 > len(shapes):
        by_digits = _places({cell: _by_its_digits(each.key) for cell, each in column.meanings.items()}, descending)
        is_plain = by_digits == places and not _digits_may_mislead(texts)
        return Ranking(by_digits, "" if is_plain else texts[shapes.index(Kind.NUMBER)])
    if len(kinds) > 1:
        return Ranking(places, kinds[max(kinds)])
    # A few numbers among names are only names.
    mostly_values = kinds and len(texts) * 2 <= len(column.meanings)
    unread = (cell for cell, shape in zip(texts, shapes, strict=True) if mostly_values or shape in kinds)
    return Ranking(places, next(unread, ""))


def rank_as_text(cells: list[str], *, descending: bool = False) -> Ranking:
    return Ranking(_places({cell: as_text(cell).key for cell in dict.fromkeys(cells)}, descending))


def _places(keys: dict[str, Key] | dict[str, tuple[Kind, Any]], descending: bool) -> dict[str, int]:
    ordered = sorted(set(keys.values()), reverse=descending)
    ordered.sort(key=lambda key: key[0])
    places = {key: place for place, key in enumerate(ordered)}
    return {cell: places[key] for cell, key in keys.items()}


def _digits_may_mislead(texts: list[str]) -> bool:
    """They do in `1,000 CR` and `900 CR`, or in `1 Mio.` and `900 Tsd.`. Codes of one shape are safe."""
    shapes = {re.sub(r"\d", "0", text.strip()) for text in texts}
    words = {re.sub(r"[\W\d]", "", shape) for shape in shapes}
    return len(words) > 1 or (len(shapes) > 1 and any(re.search(r"0[.,]000\b", shape) for shape in shapes))


def _by_its_digits(key: Key) -> tuple[Kind, Any]:
    """Puts 5-10 before 10-20, and 1.9.2 before 1.10.0."""
    parts = re.split(r"(\d{1,400})", str(key.value))
    return key.kind, tuple(int(part) if at % 2 else part for at, part in enumerate(parts))
