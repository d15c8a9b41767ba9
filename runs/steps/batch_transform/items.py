"""An item is one question to the model, with its outcome. Identical rows share one item."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from designer.definition.values import FileRef
from runs.steps.batch_transform.source import Numbered
from runs.steps.typed_values import Typed

if TYPE_CHECKING:
    from designer.formats.documents import Document
    from runs.steps.master_list import Shortlist

_LONG_BYTES = 15


class Outcome(NamedTuple):
    lines: list[list[Typed]]  # the new values of each output row
    error: str | None
    key: str
    request: str = ""
    reused: bool = False
    warning: str = ""
    learned: bool = False  # a classifier's guess, which is never saved as the model's answer


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """A checked row, as it stands in a prompt."""

    entry: str
    reply: str
    tokens: int
    values: dict[str, Typed]  # of its first output row
    wording: frozenset[str] = frozenset()
    rare_words: frozenset[str] = frozenset()  # its cells of words that hardly any other example has
    rare_ids: frozenset[str] = frozenset()  # the same, among its other cells

    def answers(self, item: "Item") -> bool:
        """Whether it is that very row, in an evaluation. The row may have more cells, or a status that has changed."""
        if not item.spelling:
            return False
        # A short text may be a status or a product's name, so it takes an id as well to know a row by it.
        same_id = not self.rare_ids.isdisjoint(item.spelling)
        shared = self.rare_words & item.spelling
        is_long = any(len(cell.encode(errors="replace")) >= _LONG_BYTES for cell in shared)
        return self.wording <= item.spelling or is_long or (same_id and bool(shared))


@dataclass(slots=True, eq=False)
class Item:
    key: str
    cells: list[str]  # those that the model sees
    rows: list[Numbered]  # all that wait for this answer
    entry: str = ""  # how it stands in a prompt
    tokens: int = 0

    shortlists: "dict[str, Shortlist]" = field(default_factory=dict)
    examples: list[Example] = field(default_factory=list)  # nearest first
    offered: dict[str, list[str]] = field(default_factory=dict)  # by column, where a row has fewer choices than all
    spelling: frozenset[str] = frozenset()  # set if it must not be shown its own answer
    addresses: list[str] = field(default_factory=list)
    file: FileRef | None = None
    document: "Document | None" = None
    warning: str = ""

    strikes: int = 0
    cuts: int = 0  # replies that were cut off before any answer
    reason: str = ""  # why its last answer was not accepted
    request: str = ""
    outcome: Outcome | None = None
