"""The language of a document, as far as a search needs it: to pick a stemmer, and the words that say nothing."""

from bm25s import stopwords

from runs.steps.terms import COMMON_WORDS, without_accents, words

_SAMPLE_CHARACTERS = 20_000
_OTHER_LANGUAGES = "danish dutch french german italian norwegian portuguese russian spanish swedish turkish"
_STOP_WORDS = {"english": frozenset(stopwords.STOPWORDS_EN_PLUS)} | {
    language: frozenset(getattr(stopwords, f"STOPWORDS_{language.upper()}")) for language in _OTHER_LANGUAGES.split()
}


def language_of(text: str) -> str:
    """The one whose stop words it has most of, by Snowball's name for it. English if it has none."""
    sample = words(text[:_SAMPLE_CHARACTERS])
    return max(_STOP_WORDS, key=lambda language: sum(map(_STOP_WORDS[language].__contains__, sample)))


def common_words(language: str) -> set[str]:
    """Without accents. The library's English list has words that a question may turn on, such as "before"."""
    return set(COMMON_WORDS.split() if language == "english" else map(without_accents, _STOP_WORDS[language]))
