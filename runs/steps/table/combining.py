"""The operations on two tables. Neither loses a cell where names clash."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from designer import limits
from designer.definition.steps.table import Join
from designer.errors import UserError
from designer.files.tables import column_labels, find_column, new_column_names
from runs.steps.table.frame import Column, Frame, new_frame


def append(frame: Frame, other: Frame, notes: list[str]) -> Frame:
    """Columns pair up by name. One that a table lacks is empty in its rows."""
    columns, labels = list(frame.columns), column_labels(frame.header)
    other_labels = column_labels(other.header)
    places: dict[int, int] = {}
    for at in sorted(range(len(other_labels)), key=lambda at: other_labels[at] not in labels):  # exact names first
        with suppress(UserError):
            if (place := find_column(labels, other_labels[at], frame.name)) not in places.values():
                places[at] = place
                columns[place] = _merged(columns[place], other.columns[at])
    only_first = [label for place, label in enumerate(labels) if place not in places.values()]
    unpaired = [at for at in range(len(other_labels)) if at not in places]
    added = new_column_names(frame.header, [other_labels[at] for at in unpaired])
    for at, name in zip(unpaired, added, strict=True):
        places[at] = len(columns)
        columns.append(replace(other.columns[at], name=name))
    if only_first or added:
        notes.append(f"Only one of the tables has {_listed(only_first + added)}, so the other's rows are empty there.")
    parts = [frame.cells, other.cells.rename(columns=places)]
    cells = pd.concat([part.reindex(columns=range(len(columns)), fill_value="").astype(object) for part in parts])
    return new_frame("the appended table", columns, cells)


def _merged(first: Column, second: Column) -> Column:
    marks = {first.mark, second.mark}
    mark = first.mark if len(marks) == 1 else "unknown" if "unknown" in marks and "mixed" not in marks else "mixed"
    kind = first.type if first.type == second.type else ""
    return Column(first.name, "multi_choice" if "multi_choice" in (first.type, second.type) else kind, mark)


def join(operation: Join, frame: Frame, other: Frame, notes: list[str]) -> Frame:
    """Rows keep the first table's order. Those that only the other table has come last."""
    on = [frame.position(name) for name in operation.keys]
    other_on = [other.position(name) for name in operation.other_keys]
    left, right = _pairs(_keys(frame, on), _keys(other, other_on), operation.how, other.name, notes)

    first = frame.cells.reset_index(drop=True).reindex(left, fill_value="").reset_index(drop=True)
    second = other.cells.reset_index(drop=True).reindex(right, fill_value="").reset_index(drop=True)
    only_other = pd.Series(left, dtype=int) < 0
    for at, other_at in zip(on, other_on, strict=True):
        first[at] = first[at].mask(only_other, second[other_at])

    labels = column_labels(other.header)
    kept = [at for at in range(len(labels)) if at not in other_on]
    names = new_column_names(frame.header, [labels[at] for at in kept])
    if renamed := [name for at, name in zip(kept, names, strict=True) if name != labels[at]]:
        notes.append(f"Columns of {other.name} whose names were in use are {_listed(renamed)}.")
    columns = [*frame.columns, *(replace(other.columns[at], name=name) for at, name in zip(kept, names, strict=True))]
    return new_frame("the joined table", columns, pd.concat([first, second[kept]], axis=1))


def _pairs(
    keys: list[tuple[str, ...]], other_keys: list[tuple[str, ...]], how: str, other_name: str, notes: list[str]
) -> tuple[list[int], list[int]]:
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


def _keys(frame: Frame, positions: list[int]) -> list[tuple[str, ...]]:
    return list(zip(*(map(str.strip, frame.cells[at].tolist()) for at in positions), strict=True))


def _listed(names: list[str]) -> str:
    return ", ".join(f"“{name}”" for name in names[:10]) + ", …" * (len(names) > 10)
