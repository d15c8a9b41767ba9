"""The language of a document, to pick its stemmer and the words that say nothing, and to tell when to translate."""

from collections import defaultdict

import regex
from bm25s import stopwords

from runs.steps.terms import COMMON_WORDS, without_accents, words

_SAMPLE_CHARACTERS = 20_000
_OTHER_LANGUAGES = "danish dutch french german italian norwegian portuguese russian spanish swedish turkish"
_STOP_WORDS = {"english": frozenset(stopwords.STOPWORDS_EN_PLUS)} | {
    language: frozenset(getattr(stopwords, f"STOPWORDS_{language.upper()}")) for language in _OTHER_LANGUAGES.split()
}
_LEAST_COMMON_SHARE = 0.2  # of the words of prose
_LEAST_ACCENTED_SHARE = 0.03  # of the letters
# With the share of a text's letters that it takes. Japanese is mostly Chinese characters, so it is tried first.
_SCRIPTS = {"japanese": (regex.compile(r"[\p{Hiragana}\p{Katakana}]"), 0.1)} | {
    language: (regex.compile(rf"\p{{{script}}}"), 0.3)
    for language, script in {
        "chinese": "Han",
        "korean": "Hangul",
        "thai": "Thai",
        "arabic": "Arabic",
        "hebrew": "Hebrew",
        "greek": "Greek",
        "hindi": "Devanagari",
        "russian": "Cyrillic",
    }.items()
}


def language_of(text: str) -> str:
    """The one whose stop words it has most of, by Snowball's name for it. English if it has none."""
    sample = words(text[:_SAMPLE_CHARACTERS])
    return max(_STOP_WORDS, key=lambda language: _count(sample, language))


def common_words(language: str) -> set[str]:
    """Without accents. The library's English list has words that a question may turn on, such as "before"."""
    return set(COMMON_WORDS.split() if language == "english" else map(without_accents, _STOP_WORDS[language]))


def without_common_words(text: str) -> str:
    common = _STOP_WORDS[language_of(text)]
    return " ".join(word for word in words(text) if word not in common)


def foreign_to(query: str, documents: list[str]) -> list[str]:
    """The documents' languages that the query is clearly not in, the one with most text first."""
    by_language: defaultdict[str, list[str]] = defaultdict(list)
    for text in documents:
        by_language[_evident_language(text[:_SAMPLE_CHARACTERS])].append(text)
    by_language.pop("", None)
    foreign = [language for language, texts in by_language.items() if _is_foreign(query, language, texts)]
    return sorted(foreign, key=lambda language: -sum(map(len, by_language[language])))


def is_not_english(text: str) -> bool:
    """Only if that is clear. A language that isn't known here shows by its accents."""
    sample = text[:_SAMPLE_CHARACTERS]
    if language := _evident_language(sample):
        return language != "english"
    letters = [each for each in sample if each.isalpha()]
    return sum(not each.isascii() for each in letters) > _LEAST_ACCENTED_SHARE * len(letters)


def _evident_language(text: str) -> str:
    """Empty for a table of names, or a language that isn't known here."""
    if script := _script_of(text):
        return script
    language, sample = language_of(text), [word for word in words(text) if word.isalpha()]
    return language if _count(sample, language) > _LEAST_COMMON_SHARE * len(sample) else ""


def _script_of(text: str) -> str:
    """The language that its script suggests. Empty for Latin."""
    letters = sum(map(str.isalpha, text))
    return next((name for name, (script, share) in _SCRIPTS.items() if len(script.findall(text)) > share * letters), "")


def _is_foreign(query: str, language: str, texts: list[str]) -> bool:
    asked = [word for word in words(query) if word.isalpha()]
    if script := _script_of(query):
        return script != language
    own = language_of(query)
    accented = language == "english" and not _count(asked, language) and not "".join(asked).isascii()
    if not (accented or _count(asked, own) > _count(asked, language)):
        return False
    # Languages share short words, so a question whose other words are in the documents is left as it is.
    unseen = telling = {word for word in asked if word not in _STOP_WORDS[own]}
    for text in map(str.casefold, texts):
        unseen = {word for word in unseen if word not in text}
    return 3 * len(unseen) > len(telling)


def _count(sample: list[str], language: str) -> int:
    return sum(map(_STOP_WORDS.get(language, frozenset()).__contains__, sample))
