"""Whether a path's rule holds, and why."""

import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from designer.definition.steps.branch import Rule
from designer.definition.values import TableRef, Value
from designer.errors import UserError
from designer.files.tables import parse_number
from runs.engine.texts import plain_text
from runs.steps.comparing import CODE, ORDER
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


def judge(rule: Rule, value_of: Callable[[Any], Value], contents: Mapping[str, str]) -> Verdict:
    """`contents` has the text of each file or table that a `contains` looks into, by its reference."""
    if rule.op is None:
        reasons = []
        for inner in rule.all or rule.any or []:
            verdict = judge(inner, value_of, contents)
            if verdict.holds == bool(rule.any):
                return verdict  # the rest can't change it, and may rely on not being reached
            reasons.append(verdict.reason)
        return Verdict(not rule.any, " and ".join(reasons))
    left, right = value_of(rule.left), value_of(rule.right)
    holds = compare(contents.get(str(rule.left), left) if rule.op == "contains" else left, rule.op, right)
    words = [_described(rule.left, left), _WORDS[rule.op][not holds]]
    return Verdict(holds, " ".join(words if "empty" in rule.op else [*words, _described(rule.right, right)]))


def compare(left: Value, op: str, right: Value) -> bool:
    if op in ("empty", "not_empty"):
        return _is_empty(left) == (op == "empty")
    if op in ("==", "!="):
        return _equal(left, right) == (op == "==")
    if _is_empty(left) or _is_empty(right):
        return False
    if op == "contains":
        if isinstance(left, list):
            return any(_equal(item, right) for item in left)
        return _folded(right) in _folded(left)
    numbers = _number(left), _number(right)
    if None not in numbers:
        return ORDER[op](*numbers)
    if numbers == (None, None) and isinstance(left, str) and isinstance(right, str):
        return ORDER[op](_folded(left), _folded(right))  # which puts ISO dates in order too
    raise UserError(
        f"{shown(plain_text(left))} {op} {shown(plain_text(right))} can't be decided, because they are not both "
        "numbers or both text. Compare a number field, or a table's rows."
    )


def _is_empty(value: Value) -> bool:
    return value.rows == 0 if isinstance(value, TableRef) else not plain_text(value).strip()


def _equal(left: Value, right: Value) -> bool:
    are_codes = isinstance(left, str) and isinstance(right, str) and any(map(CODE.fullmatch, (left, right)))
    numbers = _number(left), _number(right)
    return _folded(left) == _folded(right) if are_codes or None in numbers else numbers[0] == numbers[1]


def _number(value: Value) -> Decimal | None:
    return parse_number(str(value)) if isinstance(value, str | int | float) else None


def _folded(value: Value) -> str:
    return unicodedata.normalize("NFC", plain_text(value).strip().casefold())


def _described(written: Any, value: Value) -> str:
    text = shown(plain_text(value)) if isinstance(value, str | None) else shown(plain_text(value))[1:-1]
    return text if written == value else f"{written} ({text})"
