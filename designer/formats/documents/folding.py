"""Text with what a copyist may change taken out: case, spaces, hyphens, ligatures, kinds of quotes and brackets."""

import unicodedata
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, pairwise

from designer.formats.documents.tidying import WrappedRow, optional_parts, wrapped_rows

_IGNORED_CATEGORIES = {"Cc", "Cf", "Pd", "Pi", "Pf", "Zs", "Zl", "Zp"}
_IGNORED = set("\"'`´‚„′″「」『』ʼ−*|^")


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        parts = "" if chr(code) in _IGNORED else unicodedata.normalize("NFKD", chr(code)).casefold()
        self[code] = "".join(
            part for part in parts if part not in _IGNORED and unicodedata.category(part) not in _IGNORED_CATEGORIES
        )
        return self[code]


_FOLDS = _Folds(str.maketrans(dict.fromkeys("[【［", "(") | dict.fromkeys("]】］", ")")))


def fold(text: str) -> str:
    return text.translate(_FOLDS)


class FoldedPages:
    """Pages folded and joined, with the way back to their own characters."""

    def __init__(self, pages: list[str]) -> None:
        self._pages = pages
        folded = [fold(page) for page in pages]
        self.text = "".join(folded)
        self.page_ends = list(accumulate(map(len, folded)))
        self._last: tuple[int, list[int]] = (-1, [])

    @cached_property
    def optional_parts(self) -> list[tuple[int, int]]:
        """In order, the stretches of the folded text that a quote may leave out."""
        whole = "\n".join(self._pages)
        parts = list(optional_parts(whole))
        edges = sorted({0, *(edge for part in parts for edge in part)})
        lengths = (len(fold(whole[start:end])) for start, end in pairwise(edges))
        folded = dict(zip(edges, accumulate(lengths, initial=0), strict=True))
        return sorted({(folded[start], folded[end]) for start, end in parts if folded[start] < folded[end]})

    @cached_property
    def wrapped_rows(self) -> list[tuple[int, WrappedRow]]:
        """Each with the index of its page."""
        return [(index, row) for index, page in enumerate(self._pages) for row in wrapped_rows(page)]

    def place(self, position: int) -> tuple[int, int]:
        """The page's index, and the offset in it, of the character behind a folded one."""
        index = bisect_right(self.page_ends, position)
        last = self._last
        if last[0] != index:
            lengths = map(len, map(_FOLDS.__getitem__, map(ord, self._pages[index])))
            last = self._last = (index, list(accumulate(lengths)))
        return index, bisect_right(last[1], position - (self.page_ends[index - 1] if index else 0))
