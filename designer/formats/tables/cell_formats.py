"""A workbook's values as text. A number format may add zeros and signs, and never takes digits or a year away."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

from designer.formats.values.locales import currency_of

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|AM/PM|A/P|y+|m+|d+|h+|s+|E[+-]0+|.', re.I | re.S)
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.I)
_PLACES = frozenset("0#?")
_GROUPED_BY_SPACES = re.compile(r'#[\\"]?\s"?##[0#]')
_PREFIXED_CODE = re.compile(r"[A-Z]+[-/]?0\d*|[A-Z]+[-/]\d+")
# Excel shows these in the reader's own regional style, so the file doesn't say how they look.
REGIONAL_FORMATS = {"mm-dd-yy": 14, "m/d/yy h:mm": 22}
_DAY_ZERO = datetime(1899, 12, 31)


def as_stored(value: object, number_format: str) -> str:
    """For tables, whose cells are compared and added up. Dates and times are written as in ISO 8601."""
    match value:
        case str():
            return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if "_x" in value else value
        case bool():
            return str(value).upper()
        case int() | float():
            return _stored_number(_exact(value), number_format)
        case datetime() if value < datetime(1900, 3, 1) and value > _DAY_ZERO and not _fields(number_format) & {*"yd"}:
            return _duration(value - _DAY_ZERO, number_format)  # hours past 24, in a format that hides the days
        case datetime():
            clock = _clock(value.time(), number_format)
            has_time = "h" in _fields(number_format) or clock.strip("0:")
            return f"{value.date()} {clock}" if has_time else str(value.date())
        case time():
            return _clock(value, number_format)
        case timedelta():
            return _duration(value, number_format)
    return str(value)


def as_shown(value: object, number_format: str | None) -> str:
    """For reading: as the workbook shows it, unless that would leave something out or could be taken two ways."""
    number_format = number_format or "General"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(_exact(value), number_format)
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, time())
    if isinstance(value, datetime | time) and _shows_all(value, number_format):
        return _moment(value if isinstance(value, datetime) else datetime.combine(_DAY_ZERO, value), number_format)
    return as_stored(value, number_format)


def _exact(value: float) -> Decimal:
    """A spreadsheet keeps 15 digits. Any after them are noise from binary fractions."""
    return Decimal(value if isinstance(value, int) else f"{value:.15g}")


@lru_cache(maxsize=512)
def _sections(number_format: str) -> list[list[str]]:
    """The tokens for positive numbers, then for negative ones and for zero, if those differ."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].split("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # a colour, or padding
        return ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")


@lru_cache(maxsize=512)
def _fields(number_format: str) -> frozenset[str]:
    """Which of y, m, d, h and s the format shows, with `name` for a month's name and `century` for a whole year."""
    codes = [token.lower() for token in _sections(number_format)[0]]
    fields = {code[0] for code in codes if code[0] in "ymdhs" and code not in ("ddd", "dddd")}
    fields |= {"name" for code in codes if code in ("mmm", "mmmm")}
    return frozenset(fields | {"century" for code in codes if code.startswith("yyy")})


def _stored_number(value: Decimal, number_format: str) -> str:
    if number_format == "General":
        return f"{value:f}"
    text = _number(value, number_format)
    marks = text.strip("-()").strip("0123456789,. ").strip()
    if not marks and not text.startswith("(") and " " not in text and not text.endswith("-"):
        return re.sub(r"^(-?)\.", r"\g<1>0.", text.replace(",", ""))
    is_code = _is_code(text) and not _GROUPED_BY_SPACES.search(number_format)
    if marks == "%" or (marks and currency_of(marks)) or is_code:
        return text
    decimals = re.search(r"\.(0+)", number_format)
    zeros = len(decimals[1]) if decimals and not re.search("[%E]", number_format) else 0
    return "-" * (value < 0) + _digits(abs(value), ["0", ".", *"0" * zeros])


def _is_code(text: str) -> bool:
    """Such as a telephone number, or `INV-0042`."""
    return bool(re.search(r"\d[-/ )]+\d", text) or _PREFIXED_CODE.fullmatch(text))


def _number(value: Decimal, number_format: str) -> str:
    sections = _sections(number_format)
    own_sign = value < 0 and len(sections) > 1
    tokens = sections[1] if own_sign else sections[0]
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not places or "/" in tokens or re.search(r"\[[<>=]", number_format) or not value.is_finite():
        return f"{value:f}"  # General, and the formats left plain: fractions and conditions
    first = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    before, body, after = tokens[:first], tokens[first : places[-1] + 1], tokens[places[-1] + 1 :]
    if after[:1] == [","]:
        return f"{value:f}"  # shown in thousands or millions
    if own_sign and not re.search("[-−(]", "".join(map(_literal, before + after))):
        own_sign = False  # only its colour, or a word, says that it is negative
    size = abs(value).scaleb(2 * tokens.count("%"))
    if after and after[0][:2].upper() in ("E+", "E-"):
        exponent = size.adjusted() if size else 0
        size, after = size.scaleb(-exponent), [f'"E{exponent:+0{len(after[0]) - 1}d}"', *after[1:]]
    sign = "-" if value < 0 and not own_sign else ""
    return (sign + "".join(map(_literal, before)) + _digits(size, body) + "".join(map(_literal, after))).strip()


def _digits(size: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    left, right = body[:point], [token for token in body[point:] if token in _PLACES]
    whole, _, fraction = f"{size:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(right.count("0"), "0")
    whole = whole.lstrip("0").zfill(left.count("0"))
    if "," in left:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    elif not _PLACES.issuperset(left):  # a pattern such as 000-00-0000, filled from the right
        shown = ""
        for token in reversed(left):
            whole, shown = (whole[:-1], whole[-1:] + shown) if token in _PLACES else (whole, _literal(token) + shown)
        whole += shown
    return f"{whole}.{fraction}" if fraction else whole or "0"


def _moment(value: datetime, number_format: str) -> str:
    tokens = _sections(number_format)[0]
    codes = [token.lower() for token in tokens]
    if "0" not in codes and value.year < 9999:
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
    hour = (value.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else value.hour
    fields = [(index, code[0]) for index, code in enumerate(codes) if code[0] in "ymdhs"]
    milliseconds = iter(f"{value.microsecond:06d}")
    shown = []
    for index, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if code[0] == "y":
            shown.append(f"{value.year:04d}"[0 if len(code) > 2 else 2 :])
        elif code[0] in "md" and len(code) > 2:
            name = calendar.month_name[value.month] if code[0] == "m" else calendar.day_name[value.weekday()]
            shown.append(name if len(code) == 4 else name[:3])
        elif code[0] in "mdhs":
            at = fields.index((index, code[0]))
            # After hours or before seconds, m means minutes.
            minutes = (at > 0 and fields[at - 1][1] == "h") or (at + 1 < len(fields) and fields[at + 1][1] == "s")
            parts = {"m": value.minute if minutes else value.month, "d": value.day, "h": hour, "s": value.second}
            shown.append(str(parts[code[0]]).zfill(min(len(code), 2)))
        elif code in ("am/pm", "a/p"):
            shown.append(("AM" if value.hour < 12 else "PM")[: len(code) // 2])
        else:
            shown.append(next(milliseconds, "0") if code == "0" else _literal(token))
    return "".join(shown).strip()


def _shows_all(value: datetime | time, number_format: str) -> bool:
    fields = _fields(number_format)
    clock = _rounded(value if isinstance(value, time) else value.time())
    if number_format in REGIONAL_FORMATS or clock.microsecond or (clock.second and "s" not in fields):
        return False
    if isinstance(value, time):
        return {"h", "m"} <= fields and not fields & {"y", "d"}
    if not {"y", "m"} <= fields or ("h" not in fields and clock != time()) or ("d" not in fields and value.day > 1):
        return False
    if "name" in fields:
        return "century" in fields or ("d" in fields and 1970 <= value.year < 2050)
    year_first = next(token for token in _sections(number_format)[0] if token[0].lower() in "ymd")[0] in "yY"
    return "century" in fields and (year_first or "d" not in fields or value.day > 12 or value.day == value.month)


def _rounded(value: time) -> time:
    """A day's fraction is rarely exact, so a millisecond either side of a whole second is noise."""
    moment = datetime.combine(_DAY_ZERO, value) + timedelta(microseconds=1500)
    return moment.time().replace(microsecond=0) if moment.microsecond < 3000 and moment.day == _DAY_ZERO.day else value


def _clock(value: time, number_format: str) -> str:
    value = _rounded(value)
    if value.microsecond:
        return value.isoformat("milliseconds")
    return value.isoformat("seconds" if value.second or "s" in _fields(number_format) else "minutes")


def _duration(value: timedelta, number_format: str) -> str:
    whole, milliseconds = divmod(round(abs(value.total_seconds()) * 1000), 1000)
    minutes, seconds = divmod(whole, 60)
    text = f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02d}"
    if seconds or milliseconds or "s" in number_format.lower():
        text += f":{seconds:02d}"
    return f"{text}.{milliseconds:03d}" if milliseconds else text
