"""Between cells and SQL values: the type that a column has in a formula or a query, and the cells of a result."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import cast

from designer.formats.sql.rewriting import ColumnKind
from designer.formats.values import Conventions, Key, Kind, is_placeholder
from designer.formats.values.amounts import is_worded
from designer.formats.values.columns import looks_like
from runs.steps.table.frame import Column
from runs.steps.table.plain import Plain
from runs.steps.table.values import ColumnValues

_CODE = re.compile(r"0\d+|\+\d[\d ]{6,}|\d{19,}")  # an article, a phone number, a long id
_MOST_DECIMALS = 18


@dataclass(frozen=True)
class Typed:
    kind: ColumnKind
    value: str  # SQL, which is NULL for an empty cell and for one that can't be read
    unread: str = ""  # the first cell that can't be read
    noun: str = ""  # what that cell should have been


def typed(values: ColumnValues) -> Typed:
    """A column is of the kind that most of its cells are. Raises where they can be read in two ways."""
    if values.plain:
        return _plainly_typed(values, values.plain)
    meanings = values.reading.meanings
    cells = [cell for cell in meanings if not is_placeholder(cell)]
    if not any(cell.strip() for cell in meanings):
        return Typed("empty", "NULL")
    if cells and all(cell.strip().lower() in ("true", "false") for cell in cells):
        unread = next((cell for cell in meanings if cell.strip() and is_placeholder(cell)), "")
        return Typed("boolean", f"try_cast(trim({values.cell}) AS BOOLEAN)", unread, "true or false")
    votes = Counter(_vote(cell, meanings[cell].key.kind) for cell in cells)
    most = min((Kind.NUMBER, Kind.DATE, Kind.TIME), key=lambda each: -votes[each])
    is_code = most == Kind.NUMBER and any(_CODE.fullmatch(cell.strip()) for cell in cells)
    if votes[most] * 2 < len(cells) or not cells or is_code or all(is_worded(meanings[cell]) for cell in cells):
        return Typed("text", values.cell)
    with values.locating():
        values.reading.check_units()
        keys = values.reading.certain(lambda keys: keys)
    unread = next((cell for cell, key in keys.items() if key.kind not in (most, Kind.EMPTY)), "")
    found, sql_type, texts = _as_sql(most, {cell: key for cell, key in keys.items() if key.kind == most}, values)
    return Typed(found, f"{values.lookup(texts)}::{sql_type}", unread, most.noun)


def _plainly_typed(values: ColumnValues, plain: Plain) -> Typed:
    """The same type as the cells would get one by one, so that a result doesn't depend on the table's size."""
    (kind, value), db, table = plain, values.frame.db, values.frame.table
    if kind in ("code", "words"):
        return Typed("text", values.cell)
    if kind == "number":
        has_two = db.value(f"SELECT true FROM {table} WHERE {values.cell} LIKE '%.__' LIMIT 1")
        return Typed("number", f"{value}::DECIMAL(38, {2 if has_two else 1})")
    if kind == "moment" and not db.value(f"SELECT true FROM {table} WHERE {value} <> {value}::DATE LIMIT 1"):
        return Typed("date", f"{value}::DATE")
    return Typed("integer" if kind == "integer" else "date", value)


def _vote(cell: str, kind: Kind) -> Kind:
    """A date that can't be read must be an error, and not text that is put in the wrong order."""
    return Kind.DATE if kind == Kind.TEXT and looks_like(cell) == Kind.DATE else kind


def _as_sql(kind: Kind, keys: dict[str, Key], values: ColumnValues) -> tuple[ColumnKind, str, dict[str, str]]:
    if kind == Kind.DATE:
        moments = {cell: cast(datetime, key.value) for cell, key in keys.items()}
        has_times = any(moment.time() != datetime.min.time() for moment in moments.values())
        return (
            "date",
            "TIMESTAMP" if has_times else "DATE",
            {cell: moment.isoformat(" ") for cell, moment in moments.items()},
        )
    if kind == Kind.TIME:
        return "time", "INTERVAL", {cell: f"{key.value:f} seconds" for cell, key in keys.items()}
    is_percent = "%" in values.reading.units
    texts = {
        cell: f"{cast(Decimal, key.value).scaleb(-2) if is_percent else key.value:f}" for cell, key in keys.items()
    }
    digits = decimals = 0
    for cell, text in texts.items():
        whole, _, fraction = text.lstrip("-").partition(".")
        digits, decimals = max(digits, len(whole)), max(decimals, len(fraction))
        if decimals > 2 * _MOST_DECIMALS or digits + decimals > 38:
            raise values.fault(cell, "has more digits than a formula can hold exactly.")
    if not decimals and digits <= _MOST_DECIMALS:
        return "integer", "BIGINT", texts
    return "percent" if is_percent else "number", f"DECIMAL(38, {decimals})", texts


def as_cells(name: str, value: str, sql_type: str, *, comma: bool) -> tuple[Column, str]:
    """The column that holds a result, and SQL for its cells."""
    text, kind = f"{value}::VARCHAR", "text"
    if sql_type.endswith(("[]", "]")):
        text = f"array_to_string({value}, '; ')"
    elif sql_type in ("DOUBLE", "FLOAT"):
        kind, digits = "number", f"printf('%.15g', {value} + 0)"
        in_full = f"rtrim(rtrim({digits}::DECIMAL(38, 20)::VARCHAR, '0'), '.')"
        text = f"if(contains({digits}, 'e') AND abs({value}) BETWEEN 1e-12 AND 1e17, {in_full}, {digits})"
    elif sql_type.startswith("DECIMAL"):
        kind, text = "number", rf"regexp_replace({text}, '^(-?)\.', '\10.')"
    elif sql_type.endswith(("INT", "INTEGER")):
        kind = "integer"
    elif sql_type in ("BOOLEAN", "DATE"):
        kind = sql_type.lower()
    elif sql_type.startswith("TIMESTAMP"):
        kind, text = "", f"regexp_replace({value}::TIMESTAMP::VARCHAR, '( 00:00)?:00$', '')"
    elif sql_type == "INTERVAL":
        seconds = f"abs(round(epoch({value})))::BIGINT"
        clock = f"printf('%d:%02d:%02d', {seconds} // 3600, {seconds} // 60 % 60, {seconds} % 60)"
        kind, text = "", f"if(epoch({value}) < 0, '-', '') || regexp_replace({clock}, ':00$', '')"
    if kind == "number" and comma:
        text = f"replace({text}, '.', ',')"
    mark = Conventions("comma" if comma else "point") if kind == "number" else Conventions()
    return Column(name, kind, mark), f"coalesce({text}, '')"
