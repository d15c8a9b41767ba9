"""Tell older encodings apart by the words they yield. General detectors need more text than a short table has."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress

_WESTERN = ("àâçéèêëîïôùûüœ", "äöüßé", "áéíóúñüªº", "áàâãçéêíóôõúªº", "àèéìòù", "åäöé", "æøåé", "áðéíóúæö")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíľňóôšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž")
# Each encoding's head start, which settles a tie, and the usual letters of the languages written in it.
_ALPHABETIC: dict[str, tuple[float, tuple[str, ...]]] = {
    "cp1252": (0.08, _WESTERN),
    "cp1250": (0.02, _CENTRAL),
    "cp1254": (0.01, ("çğıöşüâİ",)),
    "cp1257": (0.0, ("ąčęėįšųūž", "āčēģīķļņšūž")),
    "mac_roman": (0.0, _WESTERN),
    "cp850": (0.0, _WESTERN),
    "cp1251": (0.04, ("оеаинтсрвлкмдпуяыьзбіч",)),
    "koi8_r": (0.0, ("оеаинтсрвлкмдпуяыьзб",)),
    "cp866": (0.0, ("оеаинтсрвлкмдпуяыьзб",)),
    "cp1253": (0.01, ("αοιετσνηυρπκμλςάέίόήγ",)),
    "cp1255": (0.0, ("יוהלארמבתשנםעדכחק",)),
    "cp1256": (0.0, ("اليمونرتبةعدسفهكقأح",)),
    "cp874": (0.0, ("านรอกเงมยลวดทสตะปบคหแไ",)),
}
# The same, with the byte ranges in which each keeps its everyday characters.
_EAST_ASIAN: dict[str, tuple[float, tuple[tuple[bytes, bytes], ...]]] = {
    "gb18030": (0.05, ((b"\xa1\xa1", b"\xa1\xbf"), (b"\xa3\xa1", b"\xa3\xfe"), (b"\xb0\xa1", b"\xd7\xf9"))),
    "cp932": (0.05, ((b"\x81\x40", b"\x83\x96"), (b"\x88\x9f", b"\x98\x72"))),
    "cp949": (0.03, ((b"\xa1\xa1", b"\xa1\xbf"), (b"\xb0\xa1", b"\xc8\xfe"))),
    "cp950": (0.02, ((b"\xa1\x40", b"\xa1\x7e"), (b"\xa4\x40", b"\xc6\x7e"))),
    "euc_jp": (0.01, ((b"\xa1\xa1", b"\xa5\xf6"), (b"\xb0\xa1", b"\xcf\xd3"))),
}
_COMMON_HANGUL = frozenset("이다는에을를의가하고지니서한로기사리자도요어시수습합해문김")
_PUNCTUATION = frozenset("‘’“”„–—…€£¥©®™°±×·•«»§¿¡½¼¾²³µ´\xa0")
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")


def best_code_page(sample: bytes) -> str:
    scores = {
        encoding: plausibility(sample, encoding) + head_start
        for encoding, (head_start, _) in (_ALPHABETIC | _EAST_ASIAN).items()
    }
    return max(scores, key=scores.__getitem__)


def plausibility(sample: bytes, encoding: str) -> float:
    """About the share of the non-ASCII characters that make sense where they stand. -1 if the bytes don't decode."""
    try:
        text = sample.decode(encoding)
    except UnicodeError:
        return -1
    if encoding == "utf-8":
        return _as_unicode(text)
    words = [word for word in _WORD.findall(text) if not word.isascii()][:2000]
    if not words:
        return 0
    return _as_east_asian(words, encoding) if encoding in _EAST_ASIAN else _as_alphabetic(words, encoding)


def _as_unicode(text: str) -> float:
    """UTF-8 made by chance is a jumble of two-byte characters, which no one code page holds."""
    if any(ord(character) >= 0x2000 for character in text):
        return 2
    for encoding in _ALPHABETIC:
        with suppress(UnicodeError):
            if (score := plausibility(text.encode(encoding), encoding)) > 0.7:
                return score + 0.01
    return 0


def _as_east_asian(words: list[str], encoding: str) -> float:
    scores = []
    for word in words:
        characters = [character for character in word if not character.isascii()]
        # An accented letter or a curly quote in a Latin word can pair up with its neighbour.
        weight = 0.5 if len(characters) == 1 and len(word) > 1 else 1
        for character in characters:
            code = character.encode(encoding, "replace")
            common = len(code) == 2 and any(low <= code <= high for low, high in _EAST_ASIAN[encoding][1])
            common = common and (encoding not in ("gb18030", "cp949") or code[1] > 0xA0)
            telling = character in _COMMON_HANGUL or "ぁ" <= character <= "ヶ"
            scores.append(weight * (1.1 if common and telling else 1 if common else 0.2))
    return sum(scores) / len(scores)


def _as_alphabetic(words: list[str], encoding: str) -> float:
    alphabets = _ALPHABETIC[encoding][1]
    latin = unicodedata.name(alphabets[0][0]).startswith("LATIN")
    letters: Counter[str] = Counter()
    marks = total = 0
    for word in words:
        total += sum(not character.isascii() for character in word)
        marks += _fitting_marks(word)
        for part in re.findall(r"[^\W²³¹¼½¾µ]+", word):
            foreign = [character for character in part if not character.isascii()]
            fits = len(foreign) < len(part) * 0.7 or len(part) == 1 if latin else len(foreign) == len(part) > 1
            if fits and (part[1:] == part[1:].lower() or part.isupper()):
                letters.update(character if character == "İ" else character.lower() for character in foreign)
            elif len(part) == 1 and foreign:
                letters[""] += 1
    usual = max(sum(letters[letter] for letter in alphabet) for alphabet in alphabets)
    known = sum(letters[letter] for letter in set("".join(alphabets)))
    return (marks + 0.5 * letters.total() + 0.35 * known + 0.15 * usual) / total


def _fitting_marks(word: str) -> int:
    """Punctuation fits at the edge of a word, and only apostrophes, dashes and spaces fit within one."""
    inner = word.strip("".join(_PUNCTUATION))
    edges = len(word) - len(inner) if inner.isascii() or len(inner) > 2 else 0
    return min(edges, 3 if inner else 2) + sum(inner.count(mark) for mark in "’´–—…\xa0")
