"""What one cell can stand for, before its column has had its say."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from enum import IntEnum
from typing import Literal, NamedTuple, TypeAlias

from designer.errors import UserError

# The ways of writing that a cell alone may leave open. A column follows one of each group.
MARKS, DATE_ORDERS, AFTER_A_MONTH = ("point", "comma"), ("dmy", "mdy", "ymd"), ("day", "year")
Style: TypeAlias = tuple[str, ...]


class Kind(IntEnum):
    """In the order in which a mixed column sorts."""

    NUMBER = 0
    DATE = 1
    YEARLESS = 2
    TIME = 3
    TEXT = 4
    EMPTY = 5

    @property
    def noun(self) -> str:
        return ("a number", "a date", "a date with no year", "a time", "text", "empty")[self]


class Key(NamedTuple):
    """A cell as it is compared. A time is its seconds since midnight."""

    kind: Kind
    value: Decimal | datetime | str


class Meaning(NamedTuple):
    key: Key
    ways: Mapping[str, Key] | None = None  # its key by each way of writing that fits it, if that matters
    unit: str = ""  # a currency's code, `%`, or a measure such as `kg`
    span: Literal["", "day", "month", "quarter"] = ""  # of a date with no time

    def key_in(self, style: Style) -> Key:
        if self.ways:
            for way in style:
                if way in self.ways:
                    return self.ways[way]
        return self.key


class Uncertain(UserError):
    """A cell can't be read or compared with certainty. `setting` names what would settle it, if anything does."""

    def __init__(self, cell: str, problem: str, setting: Literal["", "date_order", "decimal_mark"] = "") -> None:
        super().__init__(f"“{cell[:80]}” {problem}")
        self.cell, self.problem, self.setting = cell, problem, setting
