"""Mends the places where plain SQL would give an analyst a wrong answer and no error."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, TypeAlias

from designer.formats.sql import functions
from designer.formats.sql.reading import Parsed
from designer.formats.sql.sandbox import quoted
from designer.formats.sql.trees import Node, column_name, expression, function_name, literal, nodes, rewritten
from designer.formats.values import parse_number

Given: TypeAlias = str | bool | Decimal | date | None  # what a reference stands for
ColumnKind: TypeAlias = Literal["text", "integer", "number", "percent", "date", "time", "boolean", "empty"]
NUMERIC = ("integer", "number", "percent")
_NUMBERS = ("INTEGER", "NUMERIC")
_ORDERS = ("COMPARE_LESS", "COMPARE_GREATER", "COMPARE_BETWEEN", "COMPARE_NOT_BETWEEN")


@dataclass(frozen=True)
class Rewriting:
    parsed: Parsed
    kind_of: Callable[[Node], ColumnKind | None]  # None unless the node names one of the tables' columns
    given: Mapping[str, Given]  # by reference

    def select(self) -> Node:
        select: Node = rewritten(rewritten(self.parsed.select, self._with_references), self._mended)
        return select

    def _with_references(self, node: Node) -> Node:
        """A value only ever becomes a constant, so it can't change what the text does."""
        references = self.parsed.references
        if reference := references.get(column_name(node)):
            return expression(_constant(self.given.get(reference, reference)))
        if references and (text := literal(node, "STRING")):
            names = "|".join(sorted(references, key=len, reverse=True))
            return expression(
                quoted(re.sub(names, lambda name: _text(self.given.get(written := references[name[0]], written)), text))
            )
        return node

    def _mended(self, node: Node) -> Node:
        if node["class"] == "COMPARISON":
            left, right = self._compared(node, node["left"], node["right"])
            if node["type"] in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL") and literal(node["right"], "STRING") == "":
                return expression(f"_filled(x) IS {'NOT' * (node['type'] != 'COMPARE_EQUAL')} NULL", x=node["left"])
            return node | {"left": left, "right": right}
        if node["class"] == "BETWEEN":
            sides = ("input", "lower", "upper")
            return node | dict(zip(sides, self._compared(node, *(node[side] for side in sides)), strict=True))
        if node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
            return node | {"children": self._compared(node, *node["children"])}
        if node["type"] in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL"):
            return node | {"children": [expression("_filled(x)", x=node["children"][0])]}
        if node["type"] == "OPERATOR_COALESCE":
            *firsts, last = self._alternatives(node["children"])
            return node | {"children": [*(expression("_filled(x)", x=each) for each in firsts), last]}
        if node["class"] == "CASE":
            checks = node["case_checks"]
            *thens, last = self._alternatives([*(each["then_expr"] for each in checks), node["else_expr"]])
            checks = [each | {"then_expr": then} for each, then in zip(checks, thens, strict=True)]
            return node | {"case_checks": checks, "else_expr": last}
        if node["class"] == "WINDOW" and self.parsed.is_formula:
            node = self._with_keys(node)
        if function_name(node) in functions.BETWEEN_TWO_VALUES:
            within_group = (node.get("order_bys") or {}).get("orders")
            for each in within_group or node["arguments"][:1]:
                each["expression"] = expression("_unrounded(x)", x=each["expression"])
        elif name := function_name(node):
            values = self._arguments(name, [each["expression"] for each in node["arguments"]])
            return node | {
                "arguments": [old | {"expression": new} for old, new in zip(node["arguments"], values, strict=True)]
            }
        return node

    def _with_keys(self, window: Node) -> Node:
        """As in `group`, outer spaces make no other key. As in `sort`, case doesn't count and empty cells come last."""

        def key(node: Node, sql: str) -> Node:
            return expression(sql, x=node) if self.kind_of(node) == "text" else node

        same = "nfc_normalize(trim(x))"
        return window | {
            "partitions": [key(each, same) for each in window["partitions"]],
            "orders": [
                each | {"expression": key(each["expression"], f"nullif(lower({same}), '')")}
                for each in window["orders"]
            ],
        }

    def _alternatives(self, values: list[Node]) -> list[Node]:
        """SQL would round '1.25' to the decimals of the numbers that it is an alternative to."""
        if not any(self.kind_of(each) in NUMERIC or literal(each, *_NUMBERS) for each in values):
            return values
        texts = (literal(each, "STRING") or "" for each in values)
        return [
            expression(text) if re.fullmatch(r"-?\d+\.\d+", text, re.ASCII) else each
            for each, text in zip(values, texts, strict=True)
        ]

    def _arguments(self, name: str, values: list[Node]) -> list[Node]:
        kinds = list(map(self.kind_of, values))
        if name in functions.OF_NUMBERS and "text" in kinds and self.parsed.is_formula:
            raise self._not_a_number(values[kinds.index("text")])
        if name in ("+", "-") and "integer" in kinds and any(map(self._is_date, values)):
            return [
                expression("x::INTEGER", x=each) if kind == "integer" else each
                for each, kind in zip(values, kinds, strict=True)
            ]
        if name == "if":
            return values[:1] + self._alternatives(values[1:])
        if name in ("greatest", "least", "ifnull"):
            return self._alternatives(values)
        if name in functions.ROUNDING and values:
            return [_exact(values[0]), *values[1:]]
        if name in ("count", "min", "max", "string_agg") and values:
            return [self._unless_empty(values[0]), *values[1:]]
        return values

    def _compared(self, node: Node, *sides: Node) -> list[Node]:
        """SQL would find the code 00123 equal to 123, and round '5.555' to the decimals of the column beside it."""
        kinds = list(map(self.kind_of, sides))
        is_order = node["type"].startswith(_ORDERS)
        is_among_texts = all(kind == "text" or literal(side, "STRING") for side, kind in zip(sides, kinds, strict=True))
        has_number = any(kind in NUMERIC for kind in kinds)
        if (
            "text" in kinds
            and self.parsed.is_formula
            and is_order
            and (has_number or any(literal(each, *_NUMBERS) for each in sides))
        ):
            raise self._not_a_number(sides[kinds.index("text")])

        def mended(side: Node, kind: ColumnKind | None) -> Node:
            text, digits = literal(side, "STRING"), literal(side, *_NUMBERS)
            if text and has_number and (number := parse_number(text)) is not None:
                return expression(f"{number:f}")
            if kind == "date" and any(map(_is_a_day, sides)):  # as in a filter, a time counts by the day that it is in
                return expression("x::DATE", x=side)
            if not self.parsed.is_formula:
                return expression(quoted(digits)) if digits and "text" in kinds and not is_order else _exact(side)
            if digits and "percent" in kinds and abs(Decimal(digits)) > 1 and "." not in digits:
                fix = f"Write {Decimal(digits) / 100} for {digits}%, or {digits}.0 for {digits}00%."
                raise self.parsed.mistake(f"Percentages count as shares here. {fix}", side)
            if "text" in kinds and (not is_order or is_among_texts):  # as a filter compares text
                side = self._unless_empty(side) if is_order else side
                return expression("lower(nfc_normalize(trim(x::VARCHAR)))", x=side)
            return self._unless_empty(side) if kind == "text" else _exact(side)

        return list(map(mended, sides, kinds))

    def _is_date(self, node: Node) -> bool:
        return self.kind_of(node) == "date" or (node["class"] == "CAST" and cast_type(node) == "date")

    def _unless_empty(self, node: Node) -> Node:
        return expression("_filled(x)", x=node) if self.kind_of(node) == "text" else node

    def _not_a_number(self, node: Node) -> Exception:
        name = column_name(node)
        fix = "To join texts, use concat(…). To take codes such as 007 as numbers, add ::integer to the name."
        return self.parsed.mistake(f"“{name}” holds text or codes, and is used as a number. {fix}", node)


def cast_type(node: Node) -> str:
    return str((node.get("type_expr") or {}).get("type_name", "")).lower()


def _is_a_day(node: Node) -> bool:
    text = literal(node["child"] if node["class"] == "CAST" and cast_type(node) == "date" else node, "STRING")
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text or "") is not None


def _exact(node: Node) -> Node:
    """A quotient is a float, in which 2.01 / 2 falls just short of 1.005. Its first 15 digits are what is meant."""
    is_float = function_name(node) not in functions.ROUNDING and any(
        function_name(each) in functions.INEXACT for each in nodes(node)
    )
    return expression("_exact(x)", x=node) if is_float else node


def _constant(value: Given) -> str:
    match value:
        case None:
            return "NULL"
        case bool() | Decimal():
            return _text(value)
        case date():
            return f"DATE '{value}'"
    return quoted(value)


def _text(value: Given) -> str:
    if isinstance(value, bool | Decimal):
        return str(value).lower() if isinstance(value, bool) else f"{value:f}"
    return str(value or "")
