"""Which names are near-duplicates: the same but for case, accents, punctuation, word order, a legal form or a slip."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import OSA

from designer.formats.values.matching import loose_key, unaccented

Words = tuple[str, ...]

_LEGAL_FORMS = re.compile(
    r"(?: (?:and )?(?:inc|incorporated|ltd|limited|llc|llp|plc|corp|corporation|co|company"
    r"|gmbh|kg|ag|sa|sarl|srl|spa|bv|nv|oy|pty))+$"
)
_BETWEEN_WORDS = re.compile(r"[\s_/;()]+|(?<!\d)[-–,]|[-–,](?!\d)")
_NEIGHBOURS = 12
_SHORTEST_WORD, _SHORTEST_NAME, _NAME_WITH_TWO_SLIPS = 4, 7, 16
_USES_OF_A_REAL_WORD = 3


def cluster_numbers(names: Sequence[str]) -> list[int]:
    """For each name, equal where they are near-duplicates. The numbers themselves mean nothing."""
    forms = [_words(name) for name in names]
    distinct = list(dict.fromkeys(forms))
    leaders = list(range(len(distinct)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            at = leaders[at]
        return at

    spellings = [["".join(order(words)) for words in distinct] for order in (tuple, sorted)]
    for spelt in spellings:
        firsts: dict[str, int] = {}
        for at, text in enumerate(spelt):
            first, second = sorted((leader(firsts.setdefault(text, at)), leader(at)))
            leaders[second] = first
    uses = Counter(word for at, words in enumerate(distinct) if leader(at) == at for word in set(words))
    for spelt in spellings:
        for one, other in _close_pairs(spelt):
            first, second = sorted((leader(one), leader(other)))
            # The leaders must be close too, or a chain of slips would join names that are nothing alike.
            if (
                first != second
                and _is_a_slip(distinct[one], distinct[other], uses)
                and any(OSA.distance(each[first], each[second]) <= 2 for each in spellings)
            ):
                leaders[second] = first
    numbers = {words: leader(at) for at, words in enumerate(distinct)}
    return [numbers[words] for words in forms]


def _words(name: str) -> Words:
    words = map(loose_key, _BETWEEN_WORDS.split(unaccented(name).replace("&", " and ")))
    return tuple(_LEGAL_FORMS.sub("", " ".join(filter(None, words)).removeprefix("the ")).split())


def _close_pairs(texts: list[str]) -> Iterator[tuple[int, int]]:
    """Only neighbours are compared: in order from the front, and in order from the back, for a slip near the start."""
    for direction in (1, -1):
        order = [at for _, at in sorted((text[::direction], at) for at, text in enumerate(texts))]
        for place, at in enumerate(order):
            most = (len(text := texts[at]) >= _SHORTEST_NAME) + (len(text) >= _NAME_WITH_TWO_SLIPS)
            for other in order[place + 1 : place + 1 + _NEIGHBOURS] if most else ():
                if OSA.distance(text, texts[other], score_cutoff=most) <= most:
                    yield at, other


def _is_a_slip(first: Words, second: Words, uses: Counter[str]) -> bool:
    """Not where the difference tells two things apart: a number, an initial, or two words that are both in use."""
    ours, theirs = ([word for word in one if word not in other] for one, other in ((first, second), (second, first)))
    if not ours or not theirs or any(character.isdigit() for word in ours + theirs for character in word):
        return False
    if len(ours) != len(theirs):
        return OSA.distance("".join(ours), "".join(theirs)) == 1 and min(map(len, ours + theirs)) > 1
    return all(
        max(len(one), len(other)) >= _SHORTEST_WORD
        and OSA.distance(one, other) == 1
        and min(uses[one], uses[other]) < _USES_OF_A_REAL_WORD
        for one, other in zip(ours, theirs, strict=True)
    )
