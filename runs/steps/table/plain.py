"""Columns so plainly written that DuckDB can read them as `designer.formats.values` would.

That spares reading a million different cells one by one. A test holds the two ways to the same results.
"""

from typing import Literal, NamedTuple

from designer.formats.values import Kind, read_cell
from runs.steps.table.frame import Column, Frame

MANY_CELLS = 2000  # with fewer different ones, there is nothing to gain

NUMBER = r"-?(0|[1-9]\d{0,15})(\.\d\d?)?"
DATE = r"(19|20)\d\d-\d\d-\d\d"
_MOMENT = rf"{DATE}[ T]([01]\d|2[0-3]):\d\d(:\d\d)?"
CODE = r"[A-Za-z]{1,12}[_-]?\d{5,30}"  # too many digits for a date
_WORDS = r"[A-Za-z][ -/:-~]*"


class Plain(NamedTuple):
    kind: Literal["integer", "number", "date", "moment", "code", "words"]
    value: str  # SQL for a cell's value, which is NULL if it is empty


def plain_reading(frame: Frame, column: Column) -> Plain | None:
    db, cell = frame.db, column.cell
    filled = f"FROM {frame.table} WHERE {cell} <> ''"
    if frame.size <= MANY_CELLS or db.value(f"SELECT approx_count_distinct({cell}) {filled}") <= MANY_CELLS:
        return None

    def all_match(pattern: str, cast: str = "VARCHAR") -> bool:
        fits = f"regexp_full_match({cell}, '{pattern}') AND try_cast({cell} AS {cast}) IS NOT NULL"
        return not db.execute(f"SELECT 1 {filled} AND NOT ({fits}) LIMIT 1")

    text = f"nullif({cell}, '')"
    if all_match(NUMBER):
        is_whole = not db.execute(f"SELECT 1 {filled} AND (contains({cell}, '.') OR {cell} = '-0') LIMIT 1")
        return Plain("integer", f"{text}::BIGINT") if is_whole else Plain("number", f"{text}::DECIMAL(18, 2)")
    if all_match(DATE, "DATE"):
        return Plain("date", f"{text}::DATE")
    if all_match(_MOMENT, "TIMESTAMP"):
        return Plain("moment", f"{text}::TIMESTAMP")
    if all_match(CODE):
        firsts = db.execute(f"SELECT min({cell}) {filled} GROUP BY rtrim({cell}, '0123456789')")
        if all(read_cell(first).key.kind == Kind.TEXT for (first,) in firsts):  # USD10000 is an amount
            return Plain("code", f"lower({text})")
    return Plain("words", f"lower(rtrim({text}))") if all_match(_WORDS) else None
