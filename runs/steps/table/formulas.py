"""The operations that take a formula: `compute`, and `filter`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import duckdb

from designer.definition.steps.table_operations import Compute
from designer.formats.sql import functions
from designer.formats.sql.mistakes import Mistake, explained, message_of
from designer.formats.sql.reading import Parsed, as_typed, read_formula
from designer.formats.sql.rewriting import ColumnKind, Given, Rewriting, cast_type
from designer.formats.sql.trees import Node, column_name, expression, function_name, rewritten, to_sql
from designer.formats.tables import new_column_names
from runs.steps.table.frame import Frame, Remarks
from runs.steps.table.typed import Typed, as_cells, typed
from runs.steps.table.values import ColumnValues, filled

T = TypeVar("T")
_UNREAD = "unread cell "
# Nothing tells the type of a column with no values, so each is tried.
_IF_EMPTY: tuple[tuple[ColumnKind, str], ...] = (
    ("text", "''"),
    ("integer", "NULL::BIGINT"),
    ("date", "NULL::DATE"),
    ("empty", "NULL"),
)


def compute(operation: Compute, frame: Frame, given: Mapping[str, Given], remarks: Remarks) -> Frame:
    [name] = new_column_names(frame.header, [operation.name])
    if name != operation.name:
        remarks.notes.append(f"The name “{operation.name}” was in use, so the new column is “{name}”.")
    results, sql_type = _evaluate(operation.formula, frame, given)
    column, cell = as_cells(name, "result", sql_type, comma=takes_comma(frame))
    if empty := frame.db.value(f"SELECT count(*) FROM {results} WHERE result IS NULL"):
        remarks.notes.append(f"“{name}” is empty in {empty:,}.")
    return frame.with_column(column, cell, f"JOIN {results} ON row_at = r")


def filter_by_formula(formula: str, frame: Frame, given: Mapping[str, Given], remarks: Remarks) -> Frame:
    results = verdicts(formula, frame, given)
    if unknown := frame.db.value(f"SELECT count(*) FROM {results} WHERE result IS NULL"):
        remarks.notes.append(f"Left out {unknown:,} for which the formula has no answer, since a cell is empty.")
    return frame.with_rows(f"rowid IN (SELECT row_at FROM {results} WHERE result)")


def verdicts(formula: str, frame: Frame, given: Mapping[str, Given]) -> str:
    results, sql_type = _evaluate(formula, frame, given)
    if sql_type != "BOOLEAN" and frame.size:
        raise Mistake("A filter's formula must be true or false, such as amount > 500.", 0, len(formula))
    return results


def takes_comma(frame: Frame) -> bool:
    return any(column.conventions.mark == "comma" for column in frame.columns)


def with_empty_columns(work: Callable[[Typed], T], has_any: Callable[[], bool]) -> T:
    """What `work` gives with the first type that fits the columns which hold no values."""
    first, *others = (Typed(*each) for each in _IF_EMPTY)
    try:
        return work(first)
    except (Mistake, duckdb.BinderException, duckdb.ConversionException):
        for other in others if has_any() else ():
            with suppress(Mistake, duckdb.BinderException, duckdb.ConversionException):
                return work(other)
        raise


def _evaluate(formula: str, frame: Frame, given: Mapping[str, Given]) -> tuple[str, str]:
    """A table of each row's `row_at` and `result`, and the result's type."""
    parsed, db = read_formula(formula), frame.db
    places = {column_name(node): parsed.position(node, frame.header) for node in parsed.columns}
    if not frame.size:
        return db.create("SELECT 0 AS row_at, NULL::BOOLEAN AS result LIMIT 0"), "VARCHAR"
    columns = _Columns(frame, places)

    try:
        formula_sql, rows = with_empty_columns(
            lambda if_empty: columns.bound(parsed, given, if_empty), columns.has_empty
        )
    except duckdb.Error as error:
        raise explained(error) from None
    try:
        with db.timed():
            results = db.create(f"SELECT row_at, ({formula_sql}) AS result FROM {rows}")
    except duckdb.Error as error:
        if (message := message_of(error)).startswith(_UNREAD):
            raise columns.unread(*map(int, message.split()[-2:])) from None
        if parsed.spans_rows:
            raise explained(error) from None
        row = _first_failing(frame, formula_sql, rows)
        raise Mistake(f"In row {row:,} of {frame.name}: {explained(error)}") from None
    return results, db.execute(f"DESCRIBE {results}")[1][1]


def _first_failing(frame: Frame, formula_sql: str, rows: str) -> int:
    """DuckDB doesn't say at which row it failed, so the rows are halved until one is left."""
    low, high = 0, frame.size - 1
    while low < high:
        middle = (low + high) // 2
        try:
            with frame.db.timed():
                frame.db.execute(
                    f"SELECT max(hash({formula_sql})) FROM (FROM {rows} LIMIT {middle + 1 - low} OFFSET {low})"
                )
            low = middle + 1
        except duckdb.Error:
            high = middle
    return frame.row(low)[0]


class _Columns:
    """Those that a formula names. One is read as numbers or dates only if the formula uses it so."""

    def __init__(self, frame: Frame, places: dict[str, int]) -> None:
        self.frame, self.places = frame, places
        self.types: dict[int, Typed] = {}

    def has_empty(self) -> bool:
        return any(each.kind == "empty" for each in self.types.values())

    def bound(self, parsed: Parsed, given: Mapping[str, Given], if_empty: Typed) -> tuple[str, str]:
        """The formula as SQL that is known to fit, and the table of values to run it on."""

        def type_of(node: Node) -> Typed | None:
            if node.get("as_written") or (at := self.places.get(column_name(node))) is None:
                return None
            if at not in self.types:
                self.types[at] = typed(ColumnValues(self.frame, self.frame.columns[at]))
            return if_empty if self.types[at].kind == "empty" else self.types[at]

        def kind_of(node: Node) -> ColumnKind | None:
            return found.kind if (found := type_of(node)) else None

        def as_field(node: Node) -> Node:
            if (at := self.places.get(column_name(node))) is None:
                return node
            cell, found = self.frame.columns[at].cell, type_of(node)
            if not found or found is if_empty or found.kind == "text":
                return expression(found.value if found else cell)
            if node.get("tried"):
                return expression(f"v{at}")
            fail = f"error('{_UNREAD}{at} ' || row_at)"
            return expression(f"if(v{at} IS NULL AND {filled(cell)}, {fail}, v{at})" if found.unread else f"v{at}")

        marked = replace(parsed, select=rewritten(parsed.select, _with_cells_as_written))
        formula_sql = to_sql(rewritten(Rewriting(marked, kind_of, given).select(), as_field)).removeprefix("SELECT ")
        cells = dict.fromkeys(self.frame.columns[at].cell for at in self.places.values())
        values = (f"{each.value} AS v{at}" for at, each in self.types.items() if each.kind not in ("text", "empty"))
        fields = ", ".join(["rowid AS row_at", *cells, *values])
        rows = self.frame.db.create(f"SELECT {fields} FROM {self.frame.table} ORDER BY rowid")
        with self.frame.db.timed():
            self.frame.db.execute(f"DESCRIBE SELECT {formula_sql} FROM {rows}")
        return formula_sql, rows

    def unread(self, at: int, position: int) -> Mistake:
        (row, cells), name = self.frame.row(position), self.frame.columns[at].name
        return Mistake(
            f"“{cells[at][:80]}” in row {row:,} of {self.frame.name}, column “{name}”, isn't {self.types[at].noun}. "
            f"Correct it, filter it out first, or write try({as_typed(name)}) to take it as empty."
        )


def _with_cells_as_written(node: Node) -> Node:
    """Marks the columns that are used as text, such as a postcode in `left(zip, 2)`."""
    if node["class"] == "CAST" and cast_type(node) in ("text", "varchar", "string") and column_name(node["child"]):
        return node | {"child": node["child"] | {"as_written": True}}
    if node["type"] == "OPERATOR_TRY":  # DuckDB's own can't catch the error that names a cell
        tried: Node = rewritten(node, lambda each: each | {"tried": True})
        return tried
    if (name := function_name(node)) in functions.OF_TEXT:
        count = len(node["arguments"]) if name in ("||", "concat", "concat_ws") else 1
        marked = [
            each | {"expression": each["expression"] | {"as_written": True}} for each in node["arguments"][:count]
        ]
        return node | {"arguments": marked + node["arguments"][count:]}
    return node
