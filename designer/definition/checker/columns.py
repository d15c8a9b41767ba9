"""Whether each setting that names a column finds it, and finds the one that was meant."""

from collections.abc import Iterator

from designer.definition.account import Account, Use
from designer.definition.base import Caution, Place, Problem
from designer.definition.checker.draft import suggestion
from designer.wording import listed


def findings(account: Account) -> Iterator[Problem]:
    yield from account.problems
    named = {(_part_of(use), use.column.origin) for use in account.uses if use.column and use.column.wanted_name}
    for use in account.uses:
        if not use.column:
            yield Problem(use.place, _absent(use))
            continue
        for newer in (column for column in use.table.columns if column.wanted_name):
            # An operation that names both is meant to use both.
            is_known = (_part_of(use), newer.origin) in named
            if not is_known and newer.wanted_name.strip().casefold() == use.name.strip().casefold():
                maker = account.agent.steps_by_id[str(newer.origin[1])].label
                yield Caution(
                    use.place,
                    f"“{use.name}” is the column that the table had before “{maker}”, which wrote its own as "
                    f"“{newer.name}”. Name “{newer.name}” here, or give the new column another name.",
                )


def _part_of(use: Use) -> Place:
    """The list item, such as one operation, that contains the setting. Otherwise its step."""
    return use.place[:4] if len(use.place) > 4 else use.place[:2]


def _absent(use: Use) -> str:
    table = use.table
    if use.chart is not None:
        return f"A chart names “{use.name}”, but the columns of its table are {listed(table.names)}."
    fix = suggestion(use.name, table.names, f"Its columns are {listed(table.names)}." if table.names else "")
    subject = f"The table made from {table.file_name}" if table.file_name else "The table"
    if table.file_name and not any(column.is_made_by_a_step for column in table.columns):
        subject = table.file_name
    return f"{subject} has no column “{use.name}”{'' if table.file_name else ' at this point'}. {fix}".strip()
