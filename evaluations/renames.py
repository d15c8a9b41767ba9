"""Which of an agent's inputs, outputs and steps have another name in another of its revisions.

A set refers to them by name, because its file format does.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from designer.definition.document import AgentDefinition


@dataclass(frozen=True)
class Renames:
    """Each maps old names to new ones."""

    inputs: dict[str, str] = field(default_factory=dict)
    steps: dict[str, str] = field(default_factory=dict)
    branches: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)

    @property
    def subjects(self) -> dict[str, str]:
        """What a case can expect something of: an output, or a branch."""
        return self.branches | self.outputs


def renames_between(old: "AgentDefinition | None", new: "AgentDefinition | None") -> Renames:
    from designer.editor import renaming

    if old is None or new is None:
        return Renames()
    names = renaming.renames_between(*(agent.model_dump(mode="json", by_alias=True) for agent in (old, new)))
    inputs = {each.name: names[each.name] for each in old.inputs if each.name in names}
    steps = {each.id: names[each.id] for each in old.steps if each.id in names}
    branches = {name: heir for name, heir in steps.items() if old.steps_by_id[name].has_exits}
    outputs = _paired(
        {each.name: (steps.get(each.source, each.source), each.format) for each in old.outputs},
        {each.name: (each.source, each.format) for each in new.outputs},
    )
    return Renames(inputs, steps, branches, outputs)


def _paired(old: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> dict[str, str]:
    """A name that is gone and one that has come are a rename if they, and no others, describe the same thing."""
    gone = {name: traits for name, traits in old.items() if name not in new}
    come = {name: traits for name, traits in new.items() if name not in old}
    times = Counter([*gone.values(), *come.values()])
    by_traits = {traits: name for name, traits in come.items()}
    return {name: by_traits[traits] for name, traits in gone.items() if traits in by_traits and times[traits] == 2}
