"""The operations on two tables. Neither loses a cell where names clash."""

from dataclasses import replace

from designer import limits
from designer.definition.steps.table_operations import Join
from designer.formats.tables import column_labels, new_column_names
from designer.formats.tables.columns import folded
from designer.formats.values import ColumnReading, Conventions, Kind, Mark
from designer.formats.values.amounts import is_worded
from designer.formats.values.matching import loose_key, near_key, paired_keys
from runs.steps.table.database import NeedsOwnProcess
from runs.steps.table.frame import Column, Frame, Remarks, fields_of, new_frame
from runs.steps.table.values import ColumnValues, filled

_ROWS_IN_THE_WORKER = 100_000
_BETWEEN_KEYS = "\x1f"  # which no key holds


def append(frame: Frame, other: Frame, remarks: Remarks) -> Frame:
    """Columns pair up by name. One that a table lacks is empty in its rows."""
    columns, labels = list(frame.columns), column_labels(frame.header)
    other_labels = column_labels(other.header)
    places = _pair_columns(labels, other_labels)
    for at, place in places.items():
        columns[place] = _merged(columns[place], other.columns[at])
    paired = set(places.values())
    only_first = [label for place, label in enumerate(labels) if place not in paired]
    unpaired = [at for at in range(len(other_labels)) if at not in places]
    added = new_column_names(frame.header, [other_labels[at] for at in unpaired])
    for at, name in zip(unpaired, added, strict=True):
        places[at] = len(columns)
        columns.append(replace(other.columns[at], name=name))
    if only_first or added:
        remarks.notes.append(
            f"Only one of the tables has {_listed(only_first + added)}, so the other's rows are empty there."
        )
    ours, theirs = dict(enumerate(frame.columns)), {place: other.columns[at] for at, place in places.items()}
    for place, column in enumerate(columns):
        from_workbook = any(side[place].original for side in (ours, theirs) if place in side)
        columns[place] = column.stored_anew(frame.db, original=from_workbook)

    def rows_of(table: Frame, side: dict[int, Column]) -> str:
        fields = []
        for place, column in enumerate(columns):
            source = side.get(place, Column("", cell="''"))
            fields.append(f"{source.cell} AS {column.cell}")
            if column.original:
                fields.append(f"{source.original or 'NULL::VARCHAR'} AS {column.original}")
        return f"SELECT {', '.join(fields)} FROM {table.table}"

    limits.ROWS.check(frame.size + other.size, "the appended table")
    table = frame.db.create(rows_of(frame, ours))
    frame.db.execute(f"INSERT INTO {table} {rows_of(other, theirs)}")
    return new_frame("the appended table", columns, frame.db, table)


def _pair_columns(labels: list[str], other_labels: list[str]) -> dict[int, int]:
    """For each of the other table's columns that has one, its partner's place. Exact names pair up first."""
    exact = {label: place for place, label in enumerate(labels)}
    places = {at: exact.pop(label) for at, label in enumerate(other_labels) if label in exact}
    loose = {folded(label): place for label, place in reversed(exact.items())}
    for at, label in enumerate(other_labels):
        if at not in places and folded(label) in loose:
            places[at] = loose.pop(folded(label))
    return places


def _merged(first: Column, second: Column) -> Column:
    ours, theirs = first.conventions, second.conventions
    marks = {ours.mark, theirs.mark}
    mark: Mark = "unknown" if "unknown" in marks and "mixed" not in marks else "mixed"
    if len(marks) == 1 or marks == {"usual", "point"}:
        mark = max(marks)
    order = ours.date_order if ours.date_order == theirs.date_order else ""
    kind = first.type if first.type == second.type else ""
    kind = "multi_choice" if "multi_choice" in (first.type, second.type) else kind
    return Column(first.name, kind, Conventions(mark, order))


def join(operation: Join, frame: Frame, other: Frame, remarks: Remarks) -> Frame:
    """Rows keep the first table's order. Those that only the other table has come last."""
    on = [frame.position(name) for name in operation.keys]
    other_on = [other.position(name) for name in operation.other_keys]
    db = frame.db
    pairs = [
        (ColumnValues(frame, frame.columns[a]), ColumnValues(other, other.columns[b]))
        for a, b in zip(on, other_on, strict=True)
    ]
    keys, other_keys = zip(*(_keys(first, second, operation.match) for first, second in pairs), strict=True)
    left, right = _keyed(frame, keys, "a"), _keyed(other, other_keys, "b")
    matches, alone = _count_matches(left, right, frame, other, remarks.notes)
    if not matches and frame.size and other.size:
        remarks.warnings.append(_no_match(frame, on, other, other_on))
    elif alone and len(on) == 1 and (pair := _near_miss(*pairs[0], left, right)):
        remarks.warnings.append(
            f"“{pair[0][:80]}” has no match in {other.name}, which has “{pair[1][:80]}”. Only their case or "
            "punctuation differs. If they are one thing, write them one way, or set “Match” to loose."
        )

    labels = column_labels(other.header)
    kept = [at for at in range(len(labels)) if at not in other_on]
    names = new_column_names(frame.header, [labels[at] for at in kept])
    if renamed := [name for at, name in zip(kept, names, strict=True) if name != labels[at]]:
        remarks.notes.append(f"Columns of {other.name} whose names were in use are {_listed(renamed)}.")
    sources = [*frame.columns, *(replace(other.columns[at], name=name) for at, name in zip(kept, names, strict=True))]
    fallbacks = {
        at: other.columns[other_at] for at, other_at in zip(on, other_on, strict=True) if operation.how == "outer"
    }
    columns, cells = [], []
    for at, source in enumerate(sources):
        fallback = fallbacks.get(at, Column("", cell="''"))
        columns.append(source.stored_anew(db, original=bool(source.original or fallback.original)))
        cells.append(f"coalesce({source.cell}, {fallback.cell})")
        if columns[-1].original:
            cells.append(
                f"if({source.cell} IS NULL, {fallback.original or 'NULL'}, {source.original or 'NULL'})::VARCHAR"
            )
        if {source.cell, *fallback.fields} - {"''"} <= db.without_totals:
            db.without_totals.add(columns[-1].cell)
    fields = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, fields_of(columns), strict=True))
    how = "FULL" if operation.how == "outer" else operation.how
    table = db.create(f"SELECT {fields} FROM {left} {how} JOIN {right} ON a = b ORDER BY a_row NULLS LAST, b_row")
    return new_frame("the joined table", columns, db, table)


def _keys(first: ColumnValues, second: ColumnValues, match: str) -> tuple[str, str]:
    """SQL for a key of each column's cells, which is empty for an empty cell."""
    kinds = {first.plain.kind, second.plain.kind} if first.plain and second.plain else set()
    if match == "exact" and kinds in ({"integer"}, {"date"}, {"code"}, {"words"}):
        return f"rtrim({first.cell})", f"rtrim({second.cell})"
    with first.locating(), second.locating():
        keys, other_keys = paired_keys(first.reading, second.reading)
    if match == "loose":
        keys, other_keys = keys | _loose_keys(first.reading), other_keys | _loose_keys(second.reading)
    return first.lookup(keys), second.lookup(other_keys)


def _loose_keys(reading: ColumnReading) -> dict[str, str]:
    texts = (cell for cell, each in reading.meanings.items() if each.key.kind == Kind.TEXT or is_worded(each))
    return {cell: "~" + loose_key(cell) for cell in texts}


def _keyed(frame: Frame, keys: tuple[str, ...], name: str) -> str:
    """A subquery of the frame's rows with their key as `name`. An empty key is NULL, and so matches nothing."""
    key = f"nullif(concat_ws('{_BETWEEN_KEYS}', {', '.join(keys)}), '{_BETWEEN_KEYS * (len(keys) - 1)}')"
    return f"(SELECT rowid AS {name}_row, {key} AS {name}, {frame.fields} FROM {frame.table})"


def _count_matches(left: str, right: str, frame: Frame, other: Frame, notes: list[str]) -> tuple[int, int]:
    """The pairs, and the rows with no match. Counted by key, so that too big a join is refused before it is made."""
    [(matches, alone, repeated)] = frame.db.execute(
        "SELECT coalesce(sum(ours * theirs), 0), sum(ours) FILTER (theirs IS NULL), sum(ours) FILTER (theirs > 1) "
        f"FROM (SELECT a, count(*) AS ours FROM {left} GROUP BY a) "
        f"LEFT JOIN (SELECT b, count(*) AS theirs FROM {right} GROUP BY b) ON a = b"
    )
    limits.ROWS.check(matches, f"The joined table, in which rows that share a key make {matches:,} pairs,")
    if matches > _ROWS_IN_THE_WORKER and frame.db.in_worker:
        raise NeedsOwnProcess
    if alone:
        notes.append(f"{alone:,} had no match in {other.name}.")
    if repeated:
        notes.append(f"{repeated:,} matched several rows of {other.name}, and came out once for each.")
    return int(matches), int(alone or 0)


def _near_miss(first: ColumnValues, second: ColumnValues, left: str, right: str) -> tuple[str, str] | None:
    if first.plain and second.plain and first.plain.kind == second.plain.kind in ("integer", "date"):
        return None
    unmatched = f"SELECT {first.cell} FROM {left} ANTI JOIN {right} ON a = b GROUP BY ALL ORDER BY min(a_row)"
    alone = [cell for (cell,) in first.frame.db.stream(unmatched)]
    theirs = {near_key(cell): cell for cell in second.distinct()} if alone else {}
    return next(((cell, theirs[key]) for cell in alone if (key := near_key(cell)) and key in theirs), None)


def _no_match(frame: Frame, on: list[int], other: Frame, other_on: list[int]) -> str:
    def first_key(table: Frame, positions: list[int]) -> str:
        key = f"concat_ws(' / ', {(cells := ', '.join(table.columns[at].cell for at in positions))})"
        first = table.db.value(f"SELECT {key} FROM {table.table} WHERE {filled(f'concat({cells})')} LIMIT 1")
        return f"“{first[:80]}”" if first else "nothing"

    return (
        f"No row of {frame.name} has a match in {other.name}. Their keys start with {first_key(frame, on)} and "
        f"{first_key(other, other_on)}. Check that the join is on the right columns."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(f"“{name}”" for name in names[:10]) + ", …" * (len(names) > 10)
