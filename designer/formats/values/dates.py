"""Dates and times as people and exports write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Literal

from designer.formats.values.locales import is_weekday, month_number
from designer.formats.values.meaning import Key, Kind, Meaning

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_TIME = (
    r"(?P<hour>\d{1,4})(?:(?::|h|\.(?=\d\d ?[ap]))(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d{1,9})?))?|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|uhr)?"
)
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<east>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
_TIME_ALONE = re.compile(rf"(?P<minus>-?){_TIME}")
_DATE_AND_TIME = re.compile(rf"(?P<date>.+?)(?:,? (?:at |um |à |- )?|t){_TIME}{_ZONE}")
_IN_DIGITS = re.compile(r"(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_MONTH_IN_DIGITS = re.compile(r"(?P<y>(?:19|20)\d\d)[/-](?P<m>\d\d?)|(?P<m2>\d\d?)[/-](?P<y2>(?:19|20)\d\d)")
_QUARTER = re.compile(r"q(?P<q>[1-4])[ /-]?(?P<y>\d{4}|'?\d\d)|(?P<y2>\d{4})[ /-]?q(?P<q2>[1-4])")
_IN_CHINESE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_YEAR_LAST = re.compile(r"([a-z]{3} [a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})")  # as in Unix's `date`
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|er|o)\b")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_SPELLED = re.compile(r"[\w\s.,/'’-]+")
_FILLERS = frozenset({"of", "the", "de", "del", "den", "le", "г", "r", "р"})
_LEAP_YEAR = 4  # stands in where no year is given
_LAST_SHORT_YEAR = 49  # 49 is 2049, and 50 is 1950


def read_moment(cell: str) -> Meaning | None:
    if len(cell) > 60:
        return None
    if _ISO.fullmatch(cell):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(cell)
            moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            return Meaning(Key(Kind.DATE, moment), span="day" if len(cell) == 10 else "")
    text = " ".join(unicodedata.normalize("NFKC", cell).lower().split())
    text = _YEAR_LAST.sub(r"\1 \3 \2", text)
    with suppress(ValueError, OverflowError):
        if match := _TIME_ALONE.fullmatch(text):
            return Meaning(Key(Kind.TIME, _seconds(match) * (-1 if match["minus"] else 1)))
        if (match := _DATE_AND_TIME.fullmatch(text)) and (day := _read_date(match["date"])) and day.span == "day":
            return _at_time(day, match)
        return _read_date(text)
    return None


def read_month_name(cell: str) -> Meaning | None:
    month = month_number(cell) if 2 < len(cell) < 14 and cell.rstrip(".").isalpha() else None
    return Meaning(Key(Kind.YEARLESS, datetime(_LEAP_YEAR, month, 1)), span="month") if month else None


def _seconds(match: re.Match[str]) -> Decimal:
    hour = int(match["hour"])
    if match["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (match["half"] == "p")
    return hour * 3600 + int(match["minute"] or 0) * 60 + Decimal((match["second"] or "0").replace(",", "."))


def _at_time(day: Meaning, match: re.Match[str]) -> Meaning | None:
    if int(match["hour"]) > 24:
        return None
    zone = int(match["zone_hours"] or 0) * 3600 + int(match["zone_minutes"] or 0) * 60
    later = timedelta(seconds=float(_seconds(match)) + (zone if match["east"] == "-" else -zone))

    def moved(key: Key) -> Key:
        assert isinstance(key.value, datetime)
        return Key(key.kind, key.value + later)

    return Meaning(moved(day.key), day.ways and {way: moved(key) for way, key in day.ways.items()})


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) <= _LAST_SHORT_YEAR else 1900)


def _date(year: str, month: int | str, day: str = "1", span: Literal["day", "month", "quarter"] = "day") -> Meaning:
    return Meaning(Key(Kind.DATE, datetime(_year(year), int(month), int(day))), span=span)


def _read_date(text: str) -> Meaning | None:
    """Raises ValueError for a day that no calendar has."""
    if match := _IN_DIGITS.fullmatch(text):
        return _in_digits(*match.groups())
    if match := _MONTH_IN_DIGITS.fullmatch(text):
        return _date(match["y"] or match["y2"], match["m"] or match["m2"], span="month")
    if match := _QUARTER.fullmatch(text):
        return _date((match["y"] or match["y2"]).lstrip("'"), int(match["q"] or match["q2"]) * 3 - 2, span="quarter")
    if match := _IN_CHINESE.fullmatch(text):
        return _date(match[1], match[2], match[3])
    return _spelled(text) if _SPELLED.fullmatch(text) else None


def _in_digits(first: str, mark: str, second: str, third: str) -> Meaning | None:
    if len(first) == 4:
        return _date(first, second, third)
    orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
    if mark == "-" and len(first + second + third) == 6:
        orders["ymd"] = (first, second, third)
    ways = {}
    for order, parts in orders.items():
        with suppress(ValueError):
            ways[order] = _date(*parts).key
    return Meaning(next(iter(ways.values())), ways, span="day") if ways else None


def _spelled(text: str) -> Meaning | None:
    tokens = [token for token in _TOKEN.findall(_ORDINAL.sub("", text)) if token not in _FILLERS]
    numbers, words = [token for token in tokens if token.isdigit()], [token for token in tokens if token.isalpha()]
    if len(numbers) == 3 and len(words) == 1 and words[0] == tokens[0] and is_weekday(words[0]):
        return _read_date(text.removeprefix(words[0]).lstrip("., "))
    if not 0 < len(numbers) < 3 or not 0 < len(words) < 3 or len(words[-1]) < 3:
        return None
    if not (month := month_number(words[-1])) or (words[1:] and not is_weekday(words[0])):
        return None
    if len(numbers) == 2:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return _date(year, month, day)
    [number] = numbers
    if len(number) == 4 or "'" in text or "’" in text:
        return _date(number, month, span="month")
    ways = {}
    with suppress(ValueError):
        ways["day"] = Key(Kind.YEARLESS, datetime(_LEAP_YEAR, month, int(number)))
    if tokens[-1] == number and len(number) == 2 and not words[1:] and not _ORDINAL.search(text):
        as_month = _date(number, month, span="month")
        if "-" in text or not ways:  # Jan-24 is how Excel writes a month
            return as_month
        ways["year"] = as_month.key
    return Meaning(ways["day"], ways, span="day") if ways else None
