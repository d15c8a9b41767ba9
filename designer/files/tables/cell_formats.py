"""A workbook's values as Excel shows them."""

import calendar
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|AM/PM|A/P|y+|m+|d+|h+|s+|E[+-]0+|.', re.I | re.S)
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.I)
_PLACES = frozenset("0#?")
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)
# Excel shows these in the reader's own regional style, so the file doesn't say how they look.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm", "General": "yyyy-mm-dd hh:mm:ss"}


def as_shown(value: object, number_format: str | None) -> str:
    number_format = number_format or "General"
    match value:
        case str():
            return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if "_x" in value else value
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(value if isinstance(value, int) else f"{value:.15g}"), number_format)
        case datetime():
            return _moment(value, _REGIONAL.get(number_format, number_format))
        case date():
            return as_shown(datetime.combine(value, time()), number_format)
        case time():
            return _moment(datetime.combine(date(1900, 1, 1), value), number_format)
        case timedelta():
            return _duration(value, number_format)
    return str(value)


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


def _number(value: Decimal, number_format: str) -> str:
    sections = _sections(number_format)
    own_sign = value < 0 and len(sections) > 1
    tokens = sections[1] if own_sign else sections[0]
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    if not places or "/" in tokens or re.search(r"\[[<>=]", number_format) or not value.is_finite():
        return f"{value:f}"  # General, and the formats left plain: fractions and conditions
    if own_sign and not any(map(_literal, tokens[: places[0]] + tokens[places[-1] + 1 :])):
        own_sign = False  # only its colour says that it is negative
    first = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    before, body, after = tokens[:first], tokens[first : places[-1] + 1], tokens[places[-1] + 1 :]
    size = abs(value).scaleb(2 * tokens.count("%"))
    while after[:1] == [","]:
        size, after = size.scaleb(-3), after[1:]
    if after and after[0][:2].upper() in ("E+", "E-"):
        exponent = size.adjusted() if size else 0
        size, after = size.scaleb(-exponent), [f'"E{exponent:+0{len(after[0]) - 1}d}"', *after[1:]]
    digits = _digits(size, body)
    sign = "-" if value < 0 and not own_sign and digits.strip("0.,") else ""
    return (sign + "".join(map(_literal, before)) + digits + "".join(map(_literal, after))).strip()


def _digits(size: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    left, right = body[:point], [token for token in body[point:] if token in _PLACES]
    whole, _, fraction = f"{size.quantize(Decimal(1).scaleb(-len(right)), context=_WIDE):f}".partition(".")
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


def _duration(value: timedelta, number_format: str) -> str:
    sign, code = "-" if value < timedelta() else "", number_format.lower()
    minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
    if "[h" not in code:
        return f"{sign}{minutes}:{seconds:02d}"
    return f"{sign}{minutes // 60}:{minutes % 60:02d}" + (f":{seconds:02d}" if "s" in code else "")
