"""Column names: finding one, and making new ones that clash with none."""

import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence

from designer import wording
from designer.errors import UserError

_MOST_NAMED = 12


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _unused(name: str, taken: set[str]) -> str:
    """`name`, else `name_2` and so on. The result joins `taken`."""
    candidate, number = name, 1
    while folded(candidate) in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(folded(candidate))
    return candidate


def column_labels(header: Sequence[str]) -> list[str]:
    """A distinct, non-empty name for each column. The first column to bear a name keeps it."""
    names = [name.strip() for name in header]
    taken = {folded(name) for name in names}
    seen = {""}
    labels = []
    for number, name in enumerate(names, 1):
        labels.append(_unused(name or f"column_{number}", taken) if name in seen else name)
        seen.add(name)
    return labels


def find_column(header: Sequence[str], wanted: str, file_name: str) -> int:
    """The first column of that exact name, else the first whose label differs only in case or spaces."""
    if wanted in header:
        return header.index(wanted)
    labels = column_labels(header)
    if wanted.strip() in labels:
        return labels.index(wanted.strip())
    keys = [folded(label) for label in labels]
    if folded(wanted) in keys:
        return keys.index(folded(wanted))
    fix = "Rename a column in the file, or change the setting that asks for it."
    raise UserError(f"{file_name} has no column “{wanted}”. Its columns are {wording.listed(labels, 60)}. {fix}")


def new_column_names(header: Sequence[str], wanted: Iterable[str]) -> list[str]:
    """Names for columns to add after `header`: as wanted, or `NAME_2` where the name is in use."""
    names = list(wanted)
    in_use = {folded(label) for label in column_labels(header)}
    # A renamed column must not take the name that a later new column asks for.
    taken = in_use | {folded(name) for name in names}
    result = []
    for name in names:
        result.append(_unused(name, taken) if folded(name) in in_use else name)
        in_use.add(folded(name))
    return result


def renamed(header: Sequence[str], columns: Mapping[str, str], file_name: str) -> list[str]:
    """`columns` maps each needed name to the file's. A column that already has a needed name becomes `NAME_2`."""
    needed = {find_column(header, present, file_name): name for name, present in columns.items()}
    if len(needed) < len(columns):
        raise UserError(f"One column of {file_name} is mapped to two names. Choose a column for each.")
    wanted = {folded(name) for name in columns}
    taken = wanted | {folded(label) for label in column_labels(header)}
    return [
        needed.get(at) or (_unused(name.strip(), taken) if folded(name) in wanted else name)
        for at, name in enumerate(header)
    ]


def listed(names: list[str], hidden: Container[str] = ()) -> str:
    """Unlike `wording.listed` it shortens no name, since someone may have to type it."""
    shown = ", ".join(f"“{name}”" + " (hidden)" * (name in hidden) for name in names[:_MOST_NAMED])
    return f"{shown} and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else shown
