from collections.abc import Generator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from designer.formats.tables.stored_cells import Value

# A column counted from 0, a value, and its number format. The value is None for a formula with no saved result.
Cell: TypeAlias = tuple[int, Value | None, str]
# Rows are counted from 1 and come in order. Blank cells are left out, however they are formatted.
Rows: TypeAlias = Generator[tuple[int, list[Cell]], None, None]


class Merged(NamedTuple):
    """All four edges are inside the range."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Marks:
    """What a sheet says about its cells, besides their values."""

    merged: list[Merged] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    links: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column


class Book(Protocol):
    titles: list[str]
    hidden: set[str]

    def rows(self, title: str) -> Rows: ...

    def marks(self, title: str) -> Marks: ...
