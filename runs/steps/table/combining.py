"""The operations on two tables. Neither loses a cell where names clash."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from designer import limits
from designer.definition.steps.table import Join
from designer.formats.tables import column_labels, new_column_names
from designer.formats.tables.columns import folded
from designer.formats.values import Conventions, Mark
from designer.formats.values.matching import near_key, paired_keys
from runs.steps.table.frame import Cells, Column, Frame, Remarks, new_frame
from runs.steps.table.values import ColumnValues

Keys = list[tuple[str, ...]]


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
    cells = np.full((len(frame.cells) + len(other.cells), len(columns)), "", dtype=object)
    cells[: len(frame.cells), : len(labels)] = frame.cells.to_numpy()
    cells[len(frame.cells) :, [places[at] for at in range(len(other_labels))]] = other.cells.to_numpy()
    return new_frame("the appended table", columns, pd.DataFrame(cells, dtype=object))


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
    keys, other_keys = _keys(frame, on, other, other_on)
    left, right = _pairs(keys, other_keys, operation.how, other.name, remarks.notes)
    if keys and other_keys and not any(row >= 0 and partner >= 0 for row, partner in zip(left, right, strict=True)):
        remarks.warnings.append(_no_match(frame, on, other, other_on))
    elif len(on) == 1 and (pair := _near_miss(frame.cells[on[0]], other.cells[other_on[0]], keys, other_keys)):
        remarks.warnings.append(
            f"“{pair[0][:80]}” has no match in {other.name}, which has “{pair[1][:80]}”. Only their case or "
            "punctuation differs. If they are one thing, write them one way."
        )

    first = frame.cells.reset_index(drop=True).reindex(left, fill_value="").reset_index(drop=True)
    second = other.cells.reset_index(drop=True).reindex(right, fill_value="").reset_index(drop=True)
    only_other = pd.Series(left, dtype=int) < 0
    for at, other_at in zip(on, other_on, strict=True):
        first[at] = first[at].mask(only_other, second[other_at])

    labels = column_labels(other.header)
    kept = [at for at in range(len(labels)) if at not in other_on]
    names = new_column_names(frame.header, [labels[at] for at in kept])
    if renamed := [name for at, name in zip(kept, names, strict=True) if name != labels[at]]:
        remarks.notes.append(f"Columns of {other.name} whose names were in use are {_listed(renamed)}.")
    columns = [*frame.columns, *(replace(other.columns[at], name=name) for at, name in zip(kept, names, strict=True))]
    return new_frame("the joined table", columns, pd.concat([first, second[kept]], axis=1))


def _pairs(keys: Keys, other_keys: Keys, how: str, other_name: str, notes: list[str]) -> tuple[list[int], list[int]]:
    """The positions, in each table, of the joined rows; -1 where a table has none. An empty key matches nothing."""
    matches: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(other_keys):
        if any(key):
            matches.setdefault(key, []).append(row)
    sizes = Counter(len(matches.get(key, ())) for key in keys)
    limits.ROWS.check(sum(size * count for size, count in sizes.items()), "The joined table")
    if sizes[0]:
        notes.append(f"{sizes[0]:,} had no match in {other_name}.")
    if repeated := sum(count for size, count in sizes.items() if size > 1):
        notes.append(f"{repeated:,} matched several rows of {other_name}, and came out once for each.")

    left, right = [], []
    for row, key in enumerate(keys):
        partners = matches.get(key, [] if how == "inner" else [-1])
        left += [row] * len(partners)
        right += partners
    if how == "outer":
        alone = sorted(set(range(len(other_keys))) - set(right))
        left, right = left + [-1] * len(alone), right + alone
    return left, right


def _keys(frame: Frame, on: list[int], other: Frame, other_on: list[int]) -> tuple[Keys, Keys]:
    ours, theirs = [], []
    for at, other_at in zip(on, other_on, strict=True):
        first, second = ColumnValues.at(frame, at), ColumnValues.at(other, other_at)
        with first.locating(), second.locating():
            keys, other_keys = paired_keys(first.reading, second.reading)
        ours.append([keys[cell] for cell in first.cells.tolist()])
        theirs.append([other_keys[cell] for cell in second.cells.tolist()])
    return list(zip(*ours, strict=True)), list(zip(*theirs, strict=True))


def _near_miss(cells: Cells, other_cells: Cells, keys: Keys, other_keys: Keys) -> tuple[str, str] | None:
    """A cell that has no match, and one of the other table's that is nearly the same."""
    matched = set(other_keys)
    alone = dict.fromkeys(cell for cell, key in zip(cells.tolist(), keys, strict=True) if key not in matched)
    theirs = {near_key(cell): cell for cell in dict.fromkeys(other_cells.tolist())} if alone else {}
    return next(((cell, theirs[key]) for cell in alone if (key := near_key(cell)) and key in theirs), None)


def _no_match(frame: Frame, on: list[int], other: Frame, other_on: list[int]) -> str:
    def first_key(table: Frame, positions: list[int]) -> str:
        keys = (" / ".join(row) for row in table.cells[positions].to_numpy().tolist() if "".join(row).strip())
        return f"“{key[:80]}”" if (key := next(keys, "")) else "nothing"

    return (
        f"No row of {frame.name} has a match in {other.name}. Their keys start with {first_key(frame, on)} and "
        f"{first_key(other, other_on)}. Check that the join is on the right columns."
    )


def _listed(names: list[str]) -> str:
    return ", ".join(f"“{name}”" for name in names[:10]) + ", …" * (len(names) > 10)
