"""A list item's number as it is shown, such as iv, C or 2nd. Slides and HTML use Word's names for the formats too."""

import re
from string import ascii_lowercase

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
