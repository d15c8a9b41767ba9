"""Typed values from a model: how they are asked for, checked, and written as cells. Nothing here supplies a default."""

import json
import math
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

from designer.definition.columns import Column, ExplainedColumn
from designer.definition.values import Figure, figure_or_float
from designer.errors import UserError
from designer.formats.values import parse_number
from designer.llm.types import Json, strict_object
from designer.wording import clipped

if TYPE_CHECKING:
    from designer.formats.documents import Document

Typed: TypeAlias = str | int | float | bool | list[str] | None

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_JSON_TYPES = {"number": "number", "integer": "integer", "boolean": "boolean"}
_HINTS = {
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "date": "a date, as YYYY-MM-DD",
    "quote": "words copied exactly from the text",
    "lookup": "the listed candidate that is the same thing, copied exactly; null if none is",
}
# Providers refuse a longer `enum`. Such a list is still in the prompt, and still checked.
_MOST_CHOICES, _MOST_CHOICE_CHARACTERS = 500, 15_000


class Rejected(UserError):
    """Why a value won't do, in words for both the model and the user."""


def object_schema(columns: Sequence[Column]) -> Json:
    return strict_object({column.name: _value_schema(column) for column in columns})


def _value_schema(column: Column) -> Json:
    schema: Json = {"type": _JSON_TYPES.get(column.type, "string")}
    if column.type == "date":
        schema["format"] = "date"
    if column.type in ("choice", "multi_choice"):
        if len(column.choices) <= _MOST_CHOICES and sum(map(len, column.choices)) <= _MOST_CHOICE_CHARACTERS:
            schema["enum"] = column.choices
        if column.type == "multi_choice":
            schema = {"type": "array", "items": schema}
    return {"anyOf": [schema, {"type": "null"}]} if column.may_be_empty else schema


def describe(columns: Sequence[Column]) -> str:
    """One line a column. Some servers enforce a schema without showing it to the model, so the prompt says it all."""
    lines = []
    for column in columns:
        hints = [_HINTS.get(column.type, "")]
        if column.type in ("choice", "multi_choice"):
            lead = "one of" if column.type == "choice" else "a list of all that apply among"
            hints = [f"{lead}: {', '.join(json.dumps(choice, ensure_ascii=False) for choice in column.choices)}"]
        if column.optional and column.type != "lookup":
            hints.append("null if not stated")
        hint = "; ".join(filter(None, hints))
        description = f": {column.description.strip()}" if column.description.strip() else ""
        lines.append(f"- {column.name}{description}" + (f" ({hint})" if hint else ""))
        for choice, meaning in column.meanings.items() if isinstance(column, ExplainedColumn) else ():
            lines.append(f"  - {json.dumps(choice, ensure_ascii=False)}: {meaning}")
    return "\n".join(lines)


def read_object(columns: Sequence[Column], given: Any, source: "Document | None" = None) -> dict[str, Typed]:
    """Each column's value, by name. Raises Rejected with all that is wrong."""
    if not isinstance(given, dict):
        raise Rejected(f"The answer is {shown(given)}, not an object with {', '.join(c.name for c in columns)}.")
    values, reasons = {}, []
    for column in columns:
        try:
            values[column.name] = read_value(column, _member(given, column.name), source)
        except Rejected as reason:
            reasons.append(str(reason))
    if reasons:
        raise Rejected(" ".join(reasons))
    return values


def _member(given: Json, name: str) -> Any:
    if name in given:
        return given[name]
    if (key := _only_match(name, list(given))) is None:
        raise Rejected(f"{name} is missing.")
    return given[key]


def read_value(column: Column, value: Any, source: "Document | None" = None) -> Typed:
    """A quote is checked if there is a `source`. A lookup's candidates are its `choices`."""
    if value is None or value == [] or (isinstance(value, str) and not value.strip()):
        if column.may_be_empty:
            return None
        raise Rejected(f"{column.name} is empty, but needs a value.")
    match column.type:
        case "number" | "integer":
            return _number(column, value)
        case "boolean":
            if (word := str(value).strip().lower()) not in ("true", "false"):
                raise _wrong(column, value, "true or false")
            return word == "true"
        case "date":
            return _date(column, value)
        case "choice" | "lookup":
            return _choice(column, value)
        case "multi_choice":
            items = value.split(";") if isinstance(value, str) else value if isinstance(value, list) else [value]
            picked = {_choice(column, item) for item in items}
            return [choice for choice in column.choices if choice in picked]
    if isinstance(value, bool) or not isinstance(value, str | int | float) or _not_finite(value):
        raise _wrong(column, value, "text")
    text = value.strip() if isinstance(value, str) else cell_text(value)
    return _quote(column, text, source) if column.type == "quote" and source else text


def read_cell(column: Column, text: str, decimal_comma: bool = False, source: "Document | None" = None) -> str:
    """A cell that a person typed, as the batch would have written it. A person may leave any cell empty."""
    if not text.strip() or (column.type == "lookup" and not column.choices):
        return text.strip()
    number = parse_number(text, decimal_comma) if column.type in ("number", "integer") else None
    return cell_text(read_value(column, text if number is None else f"{number:f}", source), decimal_comma)


def cell_text(value: Typed, decimal_comma: bool = False) -> str:
    """`decimal_comma` keeps new numbers like the old ones in the same file."""
    if isinstance(value, str):
        return value
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case list():
            return "; ".join(value)
    text = f"{Decimal(repr(value)):f}" if value == 0 or 1e-20 < abs(value) < 1e30 else repr(value)
    text = value.written if isinstance(value, Figure) else text
    return text.replace(".", ",") if decimal_comma else text


def shown(value: Any) -> str:
    """A rejected value, short enough for a message."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"“{clipped(text, 200)}”"


def _wrong(column: Column, value: Any, wanted: str) -> Rejected:
    return Rejected(f"{column.name} is {shown(value)}, which is not {wanted}.")


def _not_finite(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _number(column: Column, value: Any) -> int | float:
    number: Decimal | None = None
    if isinstance(value, str):
        # "1,234" is a thousand to some and a fraction to others.
        number = None if "," in value else parse_number(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(repr(value))
    if number is None or not number.is_finite() or number.adjusted() > 300:
        raise _wrong(column, value, _HINTS[column.type])
    figure = figure_or_float(f"{number:f}") if isinstance(value, str) else value
    if isinstance(figure, Figure) and column.type == "number":
        return figure
    if number == number.to_integral_value():
        return int(number)
    if column.type == "integer":
        raise _wrong(column, value, _HINTS["integer"])
    return float(number)


def _date(column: Column, value: Any) -> str:
    try:
        if isinstance(value, str) and _ISO_DATE.fullmatch(value.strip()):
            return date.fromisoformat(value.strip()).isoformat()
    except ValueError:
        pass
    raise _wrong(column, value, "a real date written as YYYY-MM-DD")


def _choice(column: Column, value: Any) -> str:
    if isinstance(value, str) and value in column.choices:
        return value
    text = value if isinstance(value, str) else json.dumps(value)
    if (choice := _only_match(text, column.choices)) is not None:
        return choice
    if column.type == "lookup":
        raise _wrong(column, value, "one of its candidates")
    few = len(column.choices) <= 12
    raise _wrong(column, value, f"one of {', '.join(column.choices)}" if few else "one of its choices")


def _only_match(text: str, options: list[str]) -> str | None:
    """The option that differs only in case or outer spaces, if just one does."""
    matches = [option for option in options if option.strip().casefold() == text.strip().casefold()]
    return matches[0] if len(matches) == 1 else None


def _quote(column: Column, text: str, source: "Document") -> str:
    from designer.formats.documents import find_quote

    if (found := find_quote(source, text)) is None:
        raise _wrong(column, text, "in the text word for word")
    return text if text in source.text else found.text
