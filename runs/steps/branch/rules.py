"""Whether a path's rule holds, and why."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple, TypeGuard

from designer.definition.steps.branch import Rule
from designer.definition.values import TableRef, Value
from designer.errors import UserError
from designer.formats.values import ColumnReading, Conventions, Key, Kind, Uncertain
from designer.formats.values.comparing import folded, verdicts
from designer.formats.values.meaning import Meaning
from runs.steps.contract.texts import plain_text
from runs.steps.typed_values import shown

# What to say when the comparison holds, and when it doesn't.
_WORDS = {
    "==": ("equals", "does not equal"),
    "!=": ("does not equal", "equals"),
    ">": ("is more than", "is not more than"),
    ">=": ("is at least", "is not at least"),
    "<": ("is less than", "is not less than"),
    "<=": ("is at most", "is not at most"),
    "contains": ("contains", "does not contain"),
    "empty": ("is empty", "is not empty"),
    "not_empty": ("is not empty", "is empty"),
}


class Verdict(NamedTuple):
    holds: bool
    reason: str


def judge(rule: Rule, value_of: Callable[[Any], Value], contents: Mapping[str, str], date_order: str = "") -> Verdict:
    """`contents` has the text of each file or table that a `contains` looks into, by its reference."""
    if rule.op is None:
        reasons = []
        for inner in rule.all or rule.any or []:
            verdict = judge(inner, value_of, contents, date_order)
            if verdict.holds == bool(rule.any):
                return verdict  # the rest can't change it, and may rely on not being reached
            reasons.append(verdict.reason)
        return Verdict(not rule.any, " and ".join(reasons))
    left, right = value_of(rule.left), value_of(rule.right)
    tested = contents.get(str(rule.left), left) if rule.op == "contains" else left
    holds = compare(tested, rule.op, right, date_order)
    words = [_described(rule.left, left), _WORDS[rule.op][not holds]]
    return Verdict(holds, " ".join(words if "empty" in rule.op else [*words, _described(rule.right, right)]))


def compare(left: Value, op: str, right: Value, date_order: str = "") -> bool:
    if op in ("empty", "not_empty"):
        return _is_empty(left) == (op == "empty")
    if op in ("==", "!="):
        return bool(_verdict(left, "==", right, date_order)) == (op == "==")
    if _is_empty(left) or _is_empty(right):
        return False
    if op == "contains":
        if isinstance(left, list):
            return any(_verdict(item, "==", right, date_order) for item in left)
        return folded(plain_text(right)) in folded(plain_text(left))
    are_simple = all(isinstance(side, str | int | float) and not isinstance(side, bool) for side in (left, right))
    if are_simple and (holds := _verdict(left, op, right, date_order)) is not None:
        return holds
    raise UserError(
        f"{shown(plain_text(left))} {op} {shown(plain_text(right))} can't be decided, because they are not both "
        "numbers, dates, times or text. Compare a number or date field, or a table's rows."
    )


def _verdict(left: Value, op: str, right: Value, date_order: str) -> bool | None:
    """As a filter would judge a column with `left` as its one cell."""
    if op == "==" and _is_number(left) and not _is_number(right):
        left, right = right, left  # so that 7 equals “007” either way round
    cell = plain_text(left)
    column = ColumnReading([cell], Conventions(date_order=date_order))
    if _is_number(left):
        column.meanings[cell] = Meaning(Key(Kind.NUMBER, Decimal(str(left))))
    try:
        return verdicts(column, op, right if _is_number(right) else plain_text(right))[cell]
    except Uncertain as doubt:
        fix = {
            "decimal_mark": "could have a decimal point or a thousands separator. Write it without a separator.",
            "date_order": "could have the day or the month first. Write dates as 2024-03-31.",
        }.get(doubt.setting, doubt.problem)
        rule = f"{shown(cell)} {op} {shown(plain_text(right))}"
        raise UserError(f"{rule} can't be decided: {shown(doubt.cell)} {fix}") from None


def _is_empty(value: Value) -> bool:
    return value.rows == 0 if isinstance(value, TableRef) else not plain_text(value).strip()


def _is_number(value: Value) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _described(written: Any, value: Value) -> str:
    text = shown(plain_text(value)) if isinstance(value, str | None) else shown(plain_text(value))[1:-1]
    return text if written == value else f"{written} ({text})"
