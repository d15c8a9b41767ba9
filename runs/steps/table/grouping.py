"""The `group` operation. Sums are exact, since they never pass through floats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from typing import Any, cast

from designer.definition.steps.table_operations import Aggregate, Group
from designer.formats.tables import new_column_names
from designer.formats.values import Conventions, Kind
from designer.formats.values.amounts import is_currency
from designer.formats.values.matching import nearly_same
from runs.steps.table.frame import Column, Frame, Remarks, frame_of
from runs.steps.table.values import ColumnValues, filled, split_choices

_EXACT = Context(prec=3000, rounding=ROUND_HALF_UP)  # room for any two numbers that parse_number accepts
_MEAN_DECIMALS = 6  # beyond those of the cells
_SUMMED_DIGITS = 30  # DuckDB's decimals hold 38, and a sum needs some to grow into


@dataclass(frozen=True)
class _Summary:
    """One column of the result. DuckDB works out its `aggregates`, and `finish` makes the column's fields of them."""

    column: Column
    aggregates: list[str]
    finish: Callable[..., tuple[str | None, ...]] = lambda *fields: fields
    inputs: dict[str, str] = field(default_factory=dict)  # SQL for what the aggregates need of each row, by name


def group(operation: Group, frame: Frame, remarks: Remarks) -> Frame:
    """Groups come in order of first appearance, with their keys as first written."""
    by, rows = [], frame
    for at in dict.fromkeys(frame.position(name) for name in operation.by):
        column = frame.columns[at]
        if column.type == "multi_choice":
            rows = _once_for_each_choice(rows, column)
            column = rows.columns[-1]
            remarks.notes.append(f"A row counts once under each of its “{column.name}” values.")
        by.append(column)
    keys = [ColumnValues(rows, column).key(operation.match) for column in by]
    summaries = [_Summary(column, [f"arg_min_null({name}, r)" for name in column.fields]) for column in by]
    names = new_column_names([column.name for column in by], [value.name for value in operation.values])
    for name, aggregate in zip(names, operation.values, strict=True):
        summary = _summary(aggregate, frame, remarks)
        summaries.append(replace(summary, column=replace(summary.column, name=name)))
        if name != aggregate.name:
            remarks.notes.append(f"The name “{aggregate.name}” was in use, so that value is “{name}”.")
    grouped = frame_of("the grouped table", [each.column for each in summaries], frame.db, _rows(rows, keys, summaries))
    for column in grouped.columns[: len(by)]:
        if pair := nearly_same(ColumnValues(grouped, column).distinct()):
            remarks.warnings.append(
                f"“{pair[0][:80]}” and “{pair[1][:80]}” in “{column.name}” are separate groups, though only their case "
                "or punctuation differs. If they are one thing, write them one way, or set “Match” to loose."
            )
    return grouped


def _once_for_each_choice(frame: Frame, column: Column) -> Frame:
    """With a new last column, which holds one of the row's choices."""
    choices = [
        (cell, str(place), choice)
        for cell in ColumnValues(frame, column).distinct()
        for place, choice in enumerate(split_choices(cell))
    ]
    table = frame.db.create_from(["cell", "place", "choice"], choices)
    one = replace(column, type="choice").stored_anew(frame.db)
    rows = frame.db.create(
        f"SELECT n, {frame.fields}, choice AS {one.cell} "
        f"FROM (SELECT rowid AS r, {frame.number} AS n, {frame.fields} FROM {frame.table}) "
        f"JOIN {table} ON cell = {column.cell} ORDER BY r, place::INTEGER"
    )
    return replace(frame, columns=[*frame.columns, one], table=rows, number="n")


def _rows(frame: Frame, keys: list[str], summaries: list[_Summary]) -> Iterator[list[str | None]]:
    named = {f"k{number}": key for number, key in enumerate(keys)}
    inputs = named | {name: sql for summary in summaries for name, sql in summary.inputs.items()}
    rows = ", ".join(["rowid AS r", frame.fields, *(f"{sql} AS {name}" for name, sql in inputs.items())])
    aggregates = ", ".join(sql for summary in summaries for sql in summary.aggregates)
    grouping = f"GROUP BY {', '.join(named)} ORDER BY min(r)" if keys else ""
    groups = frame.db.create(f"SELECT {aggregates} FROM (SELECT {rows} FROM {frame.table}) {grouping}")
    for found in frame.db.stream(f"FROM {groups}"):
        row: list[str | None] = []
        at = 0
        for summary in summaries:
            row += summary.finish(*found[at : (at := at + len(summary.aggregates))])
        yield row


def _summary(aggregate: Aggregate, frame: Frame, remarks: Remarks) -> _Summary:
    """Empty cells never count."""
    if not aggregate.column:
        return _Summary(Column("", "integer"), ["count(*)::VARCHAR"])
    values = ColumnValues.of(frame, aggregate.column)
    only_filled = f"FILTER ({filled(values.cell)})"
    match aggregate.fn:
        case "count":
            return _Summary(Column("", "integer"), [f"(count(*) {only_filled})::VARCHAR"])
        case "list":
            return _Summary(
                Column("", "text"), [f"coalesce(string_agg({values.cell}, '; ' ORDER BY r) {only_filled}, '')"]
            )
        case "min" | "max":
            (place, direction), name = values.order(remarks, descending=aggregate.fn == "max"), frame.db.new_name("p")
            firsts = [
                f"coalesce(first({each} ORDER BY {name} {direction}, r) {only_filled}, '')"
                for each in values.column.fields
            ]
            return _Summary(values.column, firsts, inputs={name: place})
    return _sum(values, aggregate.fn)


def _sum(values: ColumnValues, fn: str) -> _Summary:
    if values.plain and values.plain.kind in ("integer", "number"):
        kind, unit, comma = Kind.NUMBER, "", _plain_takes_comma(values)
        number, digits, decimals = f"nullif({values.cell}, '')", 16, 2
    else:
        kind, numbers = _numbers(values, fn)
        unit, comma = next(iter(values.reading.units), ""), values.reading.decimal_comma
        parts = [text.partition(".") for text in numbers.values()]
        digits, decimals = (max((len(each[at]) for each in parts), default=1) for at in (0, 2))
        number = values.lookup(numbers)
    name = values.frame.db.new_name("v")
    total = f"sum({name}::DECIMAL({18 if digits + decimals <= 18 else 38}, {decimals}))::VARCHAR"
    if digits + decimals > _SUMMED_DIGITS:
        total = f"string_agg({name}, ' ')"
    suffix = "" if not unit or is_currency(unit) else unit if unit == "%" else f" {unit}"

    def finish(*found: Any) -> tuple[str]:
        total = _total(*found, mean=fn == "mean")
        return (_as_time(total) if kind == Kind.TIME else _as_number(total, suffix, comma),)

    column = Column("") if kind == Kind.TIME else Column("", "number", Conventions("comma" if comma else "point"))
    most_decimals = f"max(if(contains({name}, '.'), strlen({name}) - strpos({name}, '.'), 0))"
    return _Summary(column, [total, f"count({name})", most_decimals], finish, {name: number})


def _plain_takes_comma(values: ColumnValues) -> bool:
    return values.column.conventions.mark == "comma" and not any(values.distinct(f"contains({values.cell}, '.')"))


def _numbers(values: ColumnValues, fn: str) -> tuple[Kind, dict[str, str]]:
    """Each filled cell as a plain number."""
    with values.locating():
        values.reading.check_units()
        keys = values.reading.certain(lambda keys: keys)
    # Times add up as the lengths of time that a timesheet holds.
    kind = Kind.TIME if {key.kind for key in keys.values()} - {Kind.EMPTY} == {Kind.TIME} else Kind.NUMBER
    for cell, key in keys.items():
        if key.kind not in (kind, Kind.EMPTY):
            raise values.fault(cell, f"isn't a number, so there is no {fn}. Correct it, or filter it out.")
    return kind, {cell: f"{cast(Decimal, key.value):f}" for cell, key in keys.items() if key.kind == kind}


def _total(parts: str | None, count: int, decimals: int, *, mean: bool) -> Decimal | None:
    """With as many decimals as the group's own cells have."""
    if not parts:
        return None
    with localcontext(_EXACT):
        total = sum(map(Decimal, parts.split()), Decimal())
        if not mean:
            return total.quantize(Decimal(1).scaleb(-decimals))
        return (total / count).quantize(Decimal(1).scaleb(-decimals - _MEAN_DECIMALS)).normalize()


def _as_number(total: Decimal | None, suffix: str, comma: bool) -> str:
    return "" if total is None else f"{total:f}".replace(".", "," if comma else ".") + suffix


def _as_time(total: Decimal | None) -> str:
    if total is None:
        return ""
    minutes, seconds = divmod(abs(total), 60)
    rest = f":{'0' * (seconds < 10)}{seconds:f}" if seconds else ""
    return f"{'-' * (total < 0)}{int(minutes) // 60}:{int(minutes) % 60:02}{rest}"
