"""Pairing the rows of an expected table with those of the actual one, by key or else by position."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap, zip_longest
from typing import NamedTuple

from designer.definition.values import FileRef, files_in
from designer.errors import UserError
from designer.files.describe import is_table
from designer.files.stored_tables import open_table
from designer.formats.tables import Table
from designer.formats.tables.guard import without_guard
from evaluations.evaluators.base import FILE_TYPES, Evaluator, quoted
from evaluations.models import Trial
from evaluations.scoring.alignment import check_alignment
from evaluations.scoring.columns import compared_columns, folded, has_column, made_columns, place_of, with_new_names
from evaluations.scoring.lines import UNKNOWN, Line, Notes, Origin
from evaluations.scoring.origins import Tracer, origin_of_run, renamed_columns, row_tracer
from evaluations.scoring.outputs import actual_file
from runs.engine.files import stored


class TableRow(NamedTuple):
    number: int
    key: str | None
    values: dict[str, str] | None
    others: dict[str, str]
    origin: Origin


@dataclass
class Side:
    """One of the two tables, and where in it the compared columns are."""

    table: Table
    places: dict[str, int]
    key: int | None
    tracer: Tracer = lambda number, cells: UNKNOWN
    left_out: set[str] = field(default_factory=set)

    @cached_property
    def _others(self) -> list[tuple[str, int]]:
        used, labels = {self.key, *self.places.values()}, enumerate(self.table.labels)
        return [(label, at) for at, label in labels if at not in used and folded(label) not in self.left_out]

    def row(self, number: int, cells: Sequence[str]) -> TableRow:
        # An expected file is often a corrected download, and an actual one may come from another machine.
        key = None if self.key is None else without_guard(cells[self.key])
        values = {name: without_guard(cells[at]) for name, at in self.places.items()} or None
        return TableRow(
            number, key, values, {label: cells[at] for label, at in self._others}, self.tracer(number, cells)
        )

    def rows(self) -> Iterator[TableRow]:
        return starmap(self.row, enumerate(self.table.rows(), 1))


def table_in(file: FileRef) -> Table | None:
    """None for any other kind of file, and for a broken table, which the run's own checks report."""
    try:
        return open_table(kept) if is_table(kept := stored(file)) else None
    except UserError:
        return None


def expected_table(evaluator: Evaluator, given: object) -> Table | None:
    if files := files_in(given):
        return with_new_names(open_table(stored(files[0])), evaluator)
    if evaluator.needs_expected:
        raise UserError(
            f"“{evaluator.label}” compares tables, so “{evaluator.output}” needs a file as its expected value."
        )
    return None


def expected_side(evaluator: Evaluator, table: Table, seconds: dict[str, str]) -> Side:
    """`seconds` holds the columns that go by another name, such as NAME_2."""
    names = compared_columns(evaluator, table)
    names = [name for name in names if evaluator.needs_expected or has_column(table, name)]
    places = {name: place_of(table, seconds.get(name, name)) for name in names}
    return Side(table, places, place_of(table, evaluator.key) if evaluator.key else None)


def table_lines(evaluator: Evaluator, trial: Trial, notes: Notes) -> Iterator[Line]:
    wanted = expected_table(evaluator, trial.expected.get(evaluator.output))
    try:
        expected, actual = _sides(evaluator, trial, wanted, notes)
    except UserError as error:
        origin = Origin(origin_of_run(trial.run).trace)
        unscored = Line(trial.name, origin=origin, status="error", reason=str(error))
        if wanted is None or not wanted.info.rows:
            yield unscored
            return
        for row in expected_side(evaluator, wanted, {}).rows():
            yield Line(trial.name, row.number, row.key, row.values, None, row.others, origin, "error", str(error))
        return

    commas = (bool(wanted and wanted.info.decimal_comma), actual.table.info.decimal_comma)
    if expected is None:
        for row in actual.rows():
            yield _line(trial.name, row._replace(values=None), row, commas)
    elif evaluator.key:
        yield from _by_key(trial.name, expected, actual, commas)
    else:
        check_alignment(expected.table, actual.table, [*expected.places, *actual.left_out], notes)
        yield from (_line(trial.name, *pair, commas) for pair in zip_longest(expected.rows(), actual.rows()))


def _sides(evaluator: Evaluator, trial: Trial, wanted: Table | None, notes: Notes) -> tuple[Side | None, Side]:
    file, run = actual_file(trial, evaluator)
    table = open_table(file)
    if (declared := evaluator.file_type) and declared != table.info.kind:
        notes.add(f"{table.name} is not {FILE_TYPES[declared]}, and was read as {FILE_TYPES[table.info.kind]}.")
    if table.info.sheets[1:]:
        notes.add(
            f"Only the sheet “{table.info.sheet}” of {table.name} is scored. To score another, make it an output."
        )

    names, made = compared_columns(evaluator, wanted), made_columns(trial.evaluation.definition)
    renamed = renamed_columns(run) if run else {}
    in_actual, in_expected = {}, {}
    for name in names:
        second = renamed.get(folded(name), f"{name}_2")
        if second in names:
            continue
        is_new, is_there = folded(name) in made, has_column(table, second)
        is_expected = wanted is not None and has_column(wanted, second)
        # With no run to say so, NAME_2 counts as a batch's unless it is a column of its own on both sides.
        if is_there and (folded(name) in renamed if run else is_new or not is_expected):
            in_actual[name] = second
            notes.add(f"In {table.name}, “{name}” means “{second}”, which a batch wrote beside the input's “{name}”.")
        # A corrected copy of an output, in which the plain name is the input's column.
        if wanted and is_expected and (name in in_actual or (is_new and not is_there)):
            in_expected[name] = second
            notes.add(f"In {wanted.name}, “{name}” means “{second}”, the column that a batch wrote.")

    places = {name: place_of(table, in_actual.get(name, name)) for name in names}
    key = place_of(table, evaluator.key) if evaluator.key else None
    tracer = row_tracer(run, table, [table.labels[at] for at in places.values()])
    not_inputs = {folded(renamed.get(name, name)) for name in (*made, *renamed)} | set(map(folded, names))
    expected = expected_side(evaluator, wanted, in_expected) if wanted else None
    return expected, Side(table, places, key, tracer, not_inputs)


def _line(case: str, expected: TableRow | None, actual: TableRow | None, commas: tuple[bool, bool]) -> Line:
    if actual is None:
        assert expected
        reason = "The output has no such row."
        return Line(case, *expected[:3], None, expected.others, status="missing", reason=reason)
    values, others, origin = actual[2:]
    if expected is None:
        return Line(case, *actual[:2], None, values, others, origin, "extra", "The expected file has no such row.")
    if origin.error:
        return Line(case, *expected[:3], values, others, origin, "error", f"The row got no answer. {origin.error}")
    return Line(case, *expected[:3], values, others or expected.others, origin, "", "", commas)


def _composed(key: str | None) -> str:
    """An accent may be part of its letter or follow it, and the key is the same."""
    return unicodedata.normalize("NFC", key or "")


def _by_key(case: str, expected: Side, actual: Side, commas: tuple[bool, bool]) -> Iterator[Line]:
    assert expected.key is not None and actual.key is not None
    # Plain tuples of strings, which the garbage collector stops visiting.
    given = list(map(tuple, actual.table.rows()))
    keys = [_composed(without_guard(cells[actual.key])) for cells in given]
    numbers = {key: number for number, key in enumerate(keys, 1)}
    in_expected = Counter(_composed(without_guard(cells[expected.key])) for cells in expected.table.rows())
    repeated = {
        key: f"{f'The key {quoted(key)}' if key else 'An empty key'} occurs {times:,} times in {side.table.name}"
        for side, counted in ((actual, Counter(keys)), (expected, in_expected))
        for key, times in counted.items()
        if times > 1
    }

    def paired(wanted: TableRow | None, number: int) -> Line:
        line = _line(case, wanted, actual.row(number, given[number - 1]) if number else None, commas)
        if problem := repeated.get(_composed(line.key)):
            line.status, line.reason = "error", f"{problem}, so its rows can't be paired."
        return line

    yield from (paired(row, numbers.get(_composed(row.key), 0)) for row in expected.rows())
    yield from (paired(None, number) for number, key in enumerate(keys, 1) if key not in in_expected)
