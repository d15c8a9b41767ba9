"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal


def _pattern(point: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{grouping} '’])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{point}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{point}](?P<fraction>\d+))?(?P<exponent>[eE][+-]?\d{{1,3}})?"
    )


_NUMBER = {False: _pattern(".", ","), True: _pattern(",", ".")}
_LONGEST = 400


def parse_number(text: str, decimal_comma: bool = False) -> Decimal | None:
    """The exact value of `-1,234.5`, or of `-1.234,5` with `decimal_comma`. None for anything that isn't a number."""
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    if not text.isascii():
        if any(unicodedata.category(character) == "No" for character in text):
            return None  # normalising would turn 10² into 102
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # the two ways in which ledgers write a negative
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not (match := _NUMBER[decimal_comma].fullmatch(text)):
        return None
    whole = match["whole"].replace(match["mark"], "") if match["mark"] else match["whole"]
    return Decimal(f"{match['sign']}{whole or 0}.{match['fraction'] or ''}{match['exponent'] or ''}")


def uses_decimal_comma(cells: Iterable[str]) -> bool | None:
    """What most of the cells that can be read only one way say. None if they say nothing, like `1,234`."""
    lead = 0
    for cell in cells:
        if "," in cell or "." in cell:
            lead += (parse_number(cell, True) is not None) - (parse_number(cell, False) is not None)
    return lead > 0 if lead else None
