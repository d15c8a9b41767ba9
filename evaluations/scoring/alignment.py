"""Noticing that two tables, which are paired by position, hold their rows in different orders."""

from collections import Counter
from collections.abc import Iterable, Iterator

from designer.formats.tables import Table
from designer.formats.tables.guard import without_guard
from evaluations.scoring.columns import folded
from evaluations.scoring.lines import Notes


def check_alignment(expected: Table, actual: Table, compared: Iterable[str], notes: Notes) -> None:
    """Any column that both have, and that tells the expected rows apart, shows whether they line up."""
    places = {folded(label): at for at, label in enumerate(actual.labels)}
    answers = set(map(folded, compared))
    shared = [
        (label, at, places[folded(label)])
        for at, label in enumerate(expected.labels)
        if folded(label) in places and (folded(label) not in answers or _is_named_like_an_id(label))
    ]
    differing = Counter[str]()
    for wanted, given in zip(expected.rows(), actual.rows(), strict=False) if shared else ():
        differing.update(label for label, left, right in shared if wanted[left] != given[right])
    for label, left, right in shared:
        if not differing[label]:
            continue
        wanted_ids, given_ids = list(_cells(expected, left)), list(_cells(actual, right))
        known = set(wanted_ids)
        if "" in known or len(known) < len(wanted_ids):
            continue
        if folded(label) in answers and known != set(given_ids):  # wrong answers, not another order
            continue
        pairs = list(zip(wanted_ids, given_ids, strict=False))
        off = sum(wanted != given for wanted, given in pairs)
        moved = any(wanted != given and given in known for wanted, given in pairs)
        start = f"Rows were paired by position, but “{label}” differs in {off:,} of {len(pairs):,} pairs"
        if moved and len(set(given_ids)) == len(given_ids):
            notes.add(f"{start}: {expected.name} has its rows in another order. Make “{label}” the evaluator's key.")
            notes.suggested_key = notes.suggested_key or label
            return
        if off and _is_named_like_an_id(label):
            notes.add(f"{start}. Check that {expected.name} belongs to this input.")
            return


def _cells(table: Table, place: int) -> Iterator[str]:
    return (without_guard(cells[place]) for cells in table.rows())


def _is_named_like_an_id(label: str) -> bool:
    return folded(label).replace("_", " ").rpartition(" ")[2] in ("id", "key", "number", "no", "ref", "code")
