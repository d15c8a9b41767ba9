"""An agent as the checker sees it, which may have parts that could not be read."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from designer.definition.base import Place, Step
from designer.definition.document import FORMAT, AgentDefinition, AnyStep, Input, Output
from designer.definition.steps import STEP_TYPES

_ADAPTERS: dict[str, TypeAdapter[Any]] = {
    "inputs": TypeAdapter(Input),
    "steps": TypeAdapter(AnyStep),
    "outputs": TypeAdapter(Output),
}
# A placeholder type that may have tools and be reviewed, so that an unreadable step causes no false problems in its
# neighbours.
_STAND_IN = next(name for name, kind in STEP_TYPES.items() if kind.calls_tools and kind.redoes_drafts)


@dataclass(frozen=True)
class Draft:
    agent: AgentDefinition
    # Parts replaced by a placeholder, for which no further problems are reported.
    unreadable: set[Place] = field(default_factory=set)

    def step(self, step_id: str | None) -> Step | None:
        """The step, if there is one and its settings are known."""
        return None if ("steps", step_id) in self.unreadable else self.agent.steps_by_id.get(step_id or "")

    def label(self, step_id: str) -> str:
        step = self.step(step_id)
        return step.label if step else step_id


def salvage(document: Any) -> Draft | None:
    """The agent, with a placeholder for each malformed input, step and output. None if the graph is unreadable."""
    if not isinstance(document, dict) or not all(isinstance(document.get(kind, []), list) for kind in _ADAPTERS):
        return None
    unreadable: set[Place] = set()
    kept: dict[str, Any] = {"format": FORMAT, "name": "Draft", "edges": document.get("edges", [])}
    for kind, adapter in _ADAPTERS.items():
        kept[kind] = []
        for index, item in enumerate(document.get(kind, [])):
            try:
                kept[kind].append(adapter.validate_python(item))
            except ValidationError:
                given = item if isinstance(item, dict) else {}
                stand_ins = {
                    "inputs": {"name": given.get("name")},
                    "steps": {"id": given.get("id"), "type": _STAND_IN, "tool_of": given.get("tool_of")},
                    "outputs": {},
                }
                kept[kind].append(stand_ins[kind])
                unreadable.add((kind, str(given.get("id")) if kind == "steps" else index))
    if ("outputs" not in document or "steps" not in document) and document.keys() - AgentDefinition.model_fields.keys():
        return None  # probably misspelt, so reporting it as missing would mislead
    try:
        return Draft(AgentDefinition.model_validate(kept), unreadable)
    except ValidationError:
        return None


def suggestion(wrong: str, options: Iterable[str], otherwise: str, form: str = "“%s”") -> str:
    by_folded = {option.casefold(): option for option in options}
    close = difflib.get_close_matches(wrong[:200].casefold(), by_folded, n=1)
    return f"Did you mean {form % by_folded[close[0]]}?" if close else otherwise
