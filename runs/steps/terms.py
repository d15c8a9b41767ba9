"""A text as the terms by which it is matched, in any script."""

import re
import unicodedata
from functools import lru_cache

import regex

from designer.formats.values import parse_number

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# Where words have no spaces between them, each character is a term, and pairs of them do the work of words.
_TERM = regex.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.V1)
_ASCII_TERM = re.compile(r"\d+(?:[.,]\d+)+|[a-z\d]+")
_BROKEN_WORD = re.compile(r"-\n(?=[^\W\d])|\xad")
_ACCENTS = re.compile("[\u0300-\u036f]")
COMMON_WORDS = (
    "a an and are as at be by did do does for from has have how in is it many much of on or that the this to "
    "was were what when where which who why with"
)


def words(text: str) -> list[str]:
    """In lower case, with their accents and endings."""
    text = _BROKEN_WORD.sub("", text)
    if text.isascii():
        return _ASCII_TERM.findall(text.lower())
    return _TERM.findall(unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i"))


def terms(text: str) -> list[str]:
    return list(map(stem, words(text)))


@lru_cache(maxsize=2**16)
def stem(word: str, language: str = "english") -> str:
    """Without its ending and its accents."""
    if word[0].isdigit():
        return _number(word)
    import snowballstemmer

    # A stemmer keeps state while it works, so threads can't share one.
    return without_accents(snowballstemmer.stemmer(language).stemWord(word))


def without_accents(word: str) -> str:
    return (
        word if word.isascii() else unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
    )


def _number(word: str) -> str:
    """One spelling for 1,500.5 and 1.500,5, in which 1,5 is not 15."""
    if "," not in word and word.count(".") < 2:
        return word
    number = parse_number(word)
    number = parse_number(word, decimal_comma=True) if number is None else number
    return word if number is None else f"{number:f}"
