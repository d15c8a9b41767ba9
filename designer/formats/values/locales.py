"""The names of months, weekdays and currencies, from Babel. Each list is loaded when a cell first needs it."""

import unicodedata
from collections import defaultdict
from functools import cache

_LANGUAGES = "en en_GB de de_AT fr es it pt nl sv da nb fi pl cs ro hu tr el ru uk".split()  # noqa: SIM905
_REGIONS = "en_CA en_AU pt_BR sv_SE da_DK pl_PL cs_CZ hu_HU ro_RO tr_TR ru_RU uk_UA en_ZA ja_JP".split()  # noqa: SIM905


def plain_word(word: str) -> str:
    """Without case, accents or the full stop of an abbreviation."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).strip(".")


@cache
def _calendar_names(english_only: bool) -> tuple[dict[str, int], set[str]]:
    from babel import Locale

    months, weekdays = defaultdict(set), set()
    for locale in map(Locale.parse, _LANGUAGES[:2] if english_only else _LANGUAGES):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                weekdays |= set(map(plain_word, locale.days[context][width].values()))
                for number, name in locale.months[context][width].items():
                    months[plain_word(name)].add(number)
    if not english_only:
        months["mrz"].add(3)  # German Excel's March
    # A name that means different months in two languages is not read.
    return {name: min(numbers) for name, numbers in months.items() if len(numbers) == 1}, weekdays


def month_number(word: str) -> int | None:
    name = plain_word(word)
    return _calendar_names(True)[0].get(name) or _calendar_names(False)[0].get(name)


def is_weekday(word: str) -> bool:
    return any(plain_word(word) in _calendar_names(english_only)[1] for english_only in (True, False))


@cache
def _currencies() -> dict[str, str]:
    from babel import Locale
    from babel.core import get_global

    periods = (period for history in get_global("territory_currencies").values() for period in history)
    codes = {code for code, _, until, is_tender in periods if is_tender and (until is None or until[0] >= 2020)}
    signs = {"US$": "USD", "Fr.": "CHF", "SFr.": "CHF", "Rs": "Rs", "Rs.": "Rs", "kr": "kr", "kr.": "kr"}
    for locale in map(Locale.parse, ["en", *_REGIONS]):
        for code, sign in locale.currency_symbols.items():
            if code in codes:
                signs.setdefault(unicodedata.normalize("NFKC", sign), code)
    return signs | {code: code for code in codes}


def currency_of(written: str) -> str | None:
    """One name for a currency, whether it is written as a sign or as a code: `€` and `EUR` both give `EUR`."""
    if common := {"$": "USD", "€": "EUR", "£": "GBP"}.get(written):
        return common
    is_sign = len(written) == 1 and unicodedata.category(written) == "Sc"
    return _currencies().get(written, written if is_sign else None)
