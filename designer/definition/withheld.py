"""The columns that an agent hides from models. Other features that send rows to a model, such as chat, obey this."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Withheld:
    sent: frozenset[str]  # every `use_columns` of the agent, folded
    made: frozenset[str]  # the columns that models wrote

    @classmethod
    def by(cls, *documents: Any) -> Self:
        """Read from the raw JSON, so that it also works for a draft with a malformed step."""
        steps = [step for document in documents for step in _listed(document, "steps")]
        sent = (name for step in steps for name in _listed(step, "use_columns"))
        columns = (column for step in steps for column in _listed(step, "columns") if isinstance(column, dict))
        made = (f"{_folded(column.get('name'))}{ending}" for column in columns for ending in ("", "_2"))
        return cls(frozenset(map(_folded, sent)), frozenset(made))

    def __bool__(self) -> bool:
        return bool(self.sent)

    def hides_input(self, column: str) -> bool:
        return bool(self) and _folded(column) not in self.sent

    def hides_output(self, column: str) -> bool:
        return self.hides_input(column) and _folded(column) not in self.made

    def shown_inputs(self, cells: dict[str, str]) -> dict[str, str]:
        return {column: cell for column, cell in cells.items() if not self.hides_input(column)}


def _listed(holder: Any, key: str) -> list[Any]:
    return found if isinstance(holder, dict) and isinstance(found := holder.get(key), list) else []


def _folded(name: Any) -> str:
    return str(name).strip().casefold()
