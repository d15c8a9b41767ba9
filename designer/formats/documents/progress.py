"""How a reader tells whoever waits for it that it has pictures to read, which is slow."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with the pages that are done and their total, or with two zeros where the pages aren't counted yet.
listener: ContextVar[Callable[[int, int], None]] = ContextVar("listener", default=lambda done, total: None)


def report(done: int = 0, total: int = 0) -> None:
    listener.get()(done, total)


def reporting(pages: Sequence[T]) -> Iterator[T]:
    """Each page counts as done when the next is asked for."""
    for done, page in enumerate(pages):
        report(done, len(pages))
        yield page
