"""Which rows a step leaves out because a reviewer rejected them."""

import re
from collections.abc import Collection
from contextlib import closing

from designer.definition.account import Account, take_account
from designer.definition.document import AgentDefinition
from designer.definition.reviews import reviews_behind
from designer.formats.tables import Table


def decisions_to_heed(account: Account, source: str, table: Table, named: Collection[int]) -> list[int]:
    """The columns in which `reject` holds a row back.

    A step may be meant for rejected rows: the decision is among its `named` columns, or they were picked out.
    """
    known, places = account.table(source).names, []
    for review in reviews_behind(account, source):
        at = _place(review.decision.name, known, table.labels) if review.decision else None
        if at is not None and at not in named and not (review.is_tested and _all_rejected(table, at)):
            places.append(at)
    return places


def overlooked_decision(agent: AgentDefinition, source: str, table: Table) -> int | None:
    """The position of the last review's decisions in `table`, unless its rejected rows were picked out."""
    return max(decisions_to_heed(take_account(agent), source, table, ()), default=None)


def _place(name: str, known: list[str], labels: list[str]) -> int | None:
    """Counted from the end, since a file's own column of that name moves the later ones to NAME_2 and on."""
    alike = re.compile(re.escape(re.sub(r"_\d+$", "", name)) + r"(_\d+)?", re.IGNORECASE).fullmatch
    later = sum(1 for each in known[known.index(name) + 1 :] if alike(each)) if name in known else 0
    places = [at for at, label in enumerate(labels) if alike(label.strip())]
    return places[-1 - later] if later < len(places) else None


def _all_rejected(table: Table, at: int) -> bool:
    with closing(table.rows()) as rows:
        return all(row[at] == "reject" for row in rows)
