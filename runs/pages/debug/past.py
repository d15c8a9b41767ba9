"""A revision that ran, set against a draft in which its inputs and steps may have other names."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from designer.definition.document import AgentDefinition
from designer.definition.parsing import parse
from designer.editor.renaming import rename, renames_between
from designer.errors import UserError
from designer.models.agents import AgentJson


@dataclass(frozen=True)
class Past:
    ran: AgentJson
    draft: AgentJson

    @cached_property
    def renames(self) -> dict[str, str]:
        return renames_between(self.ran, self.draft)

    @cached_property
    def agent(self) -> AgentDefinition:
        """What ran, in the draft's names."""
        with suppress(UserError):
            return parse(rename(self.ran, self.renames))
        return parse(self.ran)

    def name_then(self, name: str) -> str:
        return next((old for old, new in self.renames.items() if new == name), name)
