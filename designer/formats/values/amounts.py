"""Numbers with what stands around them: a currency, a percent sign or a measure."""

import re
import unicodedata
from decimal import Decimal

from designer.formats.values.locales import currency_of
from designer.formats.values.meaning import Key, Kind, Meaning
from designer.formats.values.numbers import parse_number

_WORD = r"[^\d\s()+−.,<>~=-][^\d\s()+−,-]{0,11}"
_AMOUNT = re.compile(
    rf"(?P<open>[(+−-]?) ?(?P<before>{_WORD})? ?(?P<number>[(+−-]? ?[.,]?\d(?:[\d.,'’ ]*\d)?\)?)(?:[.,][-–])?"
    rf" ?(?:(?P<scale>k|K|m|M|mn|bn|B|million|billion)\b)? ?(?P<after>{_WORD})?(?P<close>[)-]?)"
)
_ONE_OR_TWO_DECIMALS = re.compile(r"-?[0-9]{1,18}\.[0-9]{1,2}")
_SCALES = {"k": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_MEASURE_WORDS = (
    "mg g kg t lb oz mm cm m km in ft mi ml l ms s sec min minute h hr hour day week month year "
    "kb mb gb tb w kw kwh °c °f"
)
_MEASURES = frozenset(_MEASURE_WORDS.split())


def is_currency(unit: str) -> bool:
    return unit not in ("", "%") and currency_of(unit) == unit


def is_worded(meaning: Meaning) -> bool:
    """Whether its unit is just some word, so that it may as well be a name: `12A`, `5 apples`."""
    return meaning.unit.isalpha() and meaning.unit not in _MEASURES and not is_currency(meaning.unit)


def read_amount(text: str) -> Meaning | None:
    if len(text) < 19 and text.isascii() and text.isdigit():
        return Meaning(Key(Kind.NUMBER, Decimal(text)))
    if _ONE_OR_TWO_DECIMALS.fullmatch(text):  # the commonest amounts, which can be read only one way
        key = Key(Kind.NUMBER, Decimal(text))
        return Meaning(key, {"point": key})
    if plain := _number(text):
        return plain
    if len(text) > 60 or (not text.isascii() and "No" in map(unicodedata.category, text)):
        return None
    text = re.sub("^–", "-", unicodedata.normalize("NFKC", text).strip("\u200e\u200f"))
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    before, scale, after = match["before"], match["scale"], match["after"]
    units = {"%" if word == "%" else currency_of(word) for word in (before, after) if word}
    digits = match["open"] + match["number"].replace(" ", "", not match["number"][0].isdigit()) + match["close"]
    if len(units) == 1 and (unit := units.pop()):
        return _number(digits, unit, _SCALES[scale.lower()] if scale else 0)
    if not units and not before and not after and scale not in ("m", "B"):  # those may be metres or bytes
        return _number(digits, "", _SCALES[scale.lower()] if scale else 0)
    if before or bool(scale) == bool(after) or not (word := (scale or after).lower()).lstrip("°").isalpha():
        return None
    return _number(digits, word.removesuffix("s") if len(word) > 2 else word)


def read_nil(text: str) -> Meaning | None:
    """The accounting format writes zero as a dash beside the currency: `$ -`."""
    unit = currency_of(text.replace("-", "", 1).strip()) if len(text) < 20 and not text[0].isalpha() else None
    return Meaning(Key(Kind.NUMBER, Decimal()), unit=unit) if unit else None


def _number(digits: str, unit: str = "", power: int = 0) -> Meaning | None:
    marked = "," in digits or "." in digits
    ways = {
        way: Key(Kind.NUMBER, Decimal(f"{number.scaleb(power):f}") if power else number)
        for way in (("point", "comma") if marked else ("point",))
        if (number := parse_number(digits, way == "comma")) is not None
    }
    return Meaning(next(iter(ways.values())), ways if marked else None, unit) if ways else None
