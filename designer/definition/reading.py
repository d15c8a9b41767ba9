"""The settings for reading a table that an input and a table step both have."""

from typing import Any, Literal, TypeAlias

from designer.definition.base import setting

DateOrder: TypeAlias = Literal["auto", "dmy", "mdy"]
KeepOrSkip: TypeAlias = Literal["auto", "skip", "keep"]


def total_row_setting() -> Any:
    return setting("auto", "Total rows", "Whether rows that are totals of others are left out.", advanced=True)
