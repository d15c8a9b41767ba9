"""Column names: finding one, and making new ones that clash with none."""

import unicodedata
from collections.abc import Iterable, Sequence

from designer.errors import UserError


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _unused(name: str, taken: set[str]) -> str:
    """`name`, else `name_2` and so on. The result joins `taken`."""
    candidate, number = name, 1
    while _folded(candidate) in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(_folded(candidate))
    return candidate


def column_labels(header: Sequence[str]) -> list[str]:
    """A distinct, non-empty name for each column. The first column to bear a name keeps it."""
    names = [name.strip() for name in header]
    taken = {_folded(name) for name in names}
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
    folded = [_folded(label) for label in labels]
    if _folded(wanted) in folded:
        return folded.index(_folded(wanted))
    present = ", ".join(f"“{label[:80]}”" for label in labels[:60])
    more = f" and {len(labels) - 60:,} more" if len(labels) > 60 else ""
    fix = "Rename a column in the file, or change the setting that asks for it."
    raise UserError(f"{file_name} has no column “{wanted}”. Its columns are {present}{more}. {fix}")


def new_column_names(header: Sequence[str], wanted: Iterable[str]) -> list[str]:
    """Names for columns to add after `header`: as wanted, or `NAME_2` where the name is in use."""
    names = list(wanted)
    in_use = {_folded(label) for label in column_labels(header)}
    # A renamed column must not take the name that a later new column asks for.
    taken = in_use | {_folded(name) for name in names}
    result = []
    for name in names:
        result.append(_unused(name, taken) if _folded(name) in in_use else name)
        in_use.add(_folded(name))
    return result
