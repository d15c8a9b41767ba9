"""The one comparison behind a branch's rules and a table's filters. A rule's value is a column of one cell."""

import operator
import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from itertools import product
from typing import Any

from designer.formats.values.amounts import is_worded
from designer.formats.values.columns import (
    ColumnReading,
    agreed,
    as_text,
    is_placeholder,
    looks_like,
    may_be_a_share,
    read_cell,
    same_form,
)
from designer.formats.values.dates import read_month_name
from designer.formats.values.meaning import Key, Kind, Meaning, Style, Uncertain

ORDER: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
CODE = re.compile(r"0\d+")  # 007 is a code, and not the number 7

Scalar = str | int | float


def folded(text: str) -> str:
    return same_form(text.casefold())


def verdicts(column: ColumnReading, test: str, value: Scalar | ColumnReading) -> dict[str, bool | None]:
    """For each distinct cell, whether `==` or an order holds. None where a cell can't be put in order with the value.

    The value is a number, text that is read as the column's own cells are, or one cell of another column. Raises
    Uncertain where that leaves a verdict open.
    """
    text, wanted = _meaning_of(value)
    if (
        wanted.ways
        and "dmy" in wanted.ways
        and "." in text[:4]
        and not any("." in cell[:4] for cell in column.meanings)
    ):
        wanted = wanted._replace(ways=None)  # written unlike the column, and with full stops the day comes first
    is_written = not isinstance(value, int | float)
    meanings = column.meanings
    if test != "==" and wanted.key.kind == Kind.TEXT and (month := read_month_name(text)):
        months = {cell: read_month_name(cell.strip()) or each for cell, each in meanings.items()}
        if all(each.key.kind != Kind.TEXT or is_placeholder(cell) for cell, each in months.items()):
            wanted, meanings = month, months

    def equal(cell: str, meaning: Meaning, style: Style) -> bool:
        key, other = meaning.key_in(style), wanted.key_in(style)
        has_zeros = CODE.fullmatch(text) or CODE.fullmatch(cell.strip())
        is_code = is_written and (has_zeros or is_worded(meaning) or is_worded(wanted))
        if is_code or key.kind != other.kind or key.kind >= Kind.TEXT or _differ(meaning.unit, wanted.unit):
            return is_written and folded(cell) == folded(text)
        return _holds(operator.eq, cell, meaning, text, wanted, style)

    def in_order(cell: str, meaning: Meaning, style: Style) -> bool | None:
        kind = meaning.key_in(style).kind
        if kind == Kind.EMPTY:
            return False
        if kind != wanted.key_in(style).kind:
            return None
        if kind == Kind.TEXT:
            _check_is_text(cell, text)
        if _differ(meaning.unit, wanted.unit):
            raise Uncertain(cell, f"is in another unit than “{text}”. Convert one of them.")
        return _holds(ORDER[test], cell, meaning, text, wanted, style)

    if test != "==" and not wanted.unit and wanted.key.kind == Kind.NUMBER:
        column.check_units()
    if wanted.key.kind == Kind.NUMBER and not any(each.key.kind == Kind.NUMBER for each in meanings.values()):
        wanted = as_text(text) if is_worded(wanted) else wanted  # 12A among seats
    judge = equal if test == "==" else in_order
    return agreed(
        _styles(column, text if isinstance(value, str) else ""),
        meanings | {text: wanted} if text not in meanings else meanings,
        lambda style: {cell: judge(cell, meaning, style) for cell, meaning in meanings.items()},
    )


def _meaning_of(value: Scalar | ColumnReading) -> tuple[str, Meaning]:
    if isinstance(value, ColumnReading):
        [(cell, meaning)] = value.meanings.items()
        keys = {meaning.key_in(style) for style in value.styles}
        return cell.strip(), meaning._replace(key=keys.pop(), ways=None) if len(keys) == 1 else meaning
    if isinstance(value, str):
        return value.strip(), read_cell(value)
    return str(value), Meaning(Key(Kind.NUMBER, Decimal(str(value))))


def _styles(column: ColumnReading, text: str) -> list[Style]:
    """Where nothing confirms that the decimal mark is a point, the value may put it in doubt."""
    marks, *others = column.open_ways
    silent = all(not each.ways or len(each.ways) > 1 for each in column.meanings.values())
    if column.conventions.mark == "usual" and silent:
        marks = tuple(dict.fromkeys(marks + ColumnReading([text], column.conventions).open_ways[0]))
    return list(product(marks, *others))


def _differ(unit: str, other: str) -> bool:
    return bool(unit and other and unit != other)


def _check_is_text(cell: str, value: str) -> None:
    """Codes of one shape, such as 010-22 and 011-05, have the same order as text and as numbers."""
    kinds = looks_like(cell), looks_like(value)
    one_shape = re.sub(r"\d", "0", cell.strip()) == re.sub(r"\d", "0", value)
    if Kind.DATE in kinds or (Kind.NUMBER in kinds and not one_shape):
        noun = (Kind.DATE if Kind.DATE in kinds else Kind.NUMBER).noun
        raise Uncertain(
            cell,
            f"can't be put in order with “{value[:80]}”: one looks like {noun}, but can't be read as one. Correct it.",
        )


def _holds(test: Callable[..., bool], cell: str, meaning: Meaning, text: str, wanted: Meaning, style: Style) -> bool:
    key, other = meaning.key_in(style), wanted.key_in(style)
    if isinstance(key.value, datetime):
        return test(_start_of(wanted.span, key.value), other.value)
    holds = test(key.value, other.value)
    if {meaning.unit, wanted.unit} == {"", "%"} and may_be_a_share(key if wanted.unit else other):
        left, right = Decimal(key.value), Decimal(other.value)  # type: ignore[arg-type]
        if holds != (test(left * 100, right) if wanted.unit else test(left, right * 100)):
            bare, share = (cell, left) if wanted.unit else (text, right)
            both = f"{share:f}% or {(share * 100).normalize():f}%"
            raise Uncertain(bare, f"could mean {both}. Write both sides with a % sign, or both without.")
    return holds


def _start_of(span: str, moment: datetime) -> datetime:
    """Against a day, a month or a quarter, a cell counts by the one that it falls in."""
    if not span:
        return moment
    month = moment.month - (moment.month - 1) % 3 if span == "quarter" else moment.month
    return datetime(moment.year, month, moment.day if span == "day" else 1)
