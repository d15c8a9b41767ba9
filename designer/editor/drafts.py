"""Reading a draft, which may be unfinished or misshapen in any way."""

from collections import defaultdict
from typing import Any

from django.utils.text import capfirst
from pydantic import ValidationError

from designer.definition.account import Account, FileOf, take_account
from designer.definition.base import Step, name_from_id
from designer.definition.calling import Callees
from designer.definition.checker import linked
from designer.definition.checker.draft import salvage
from designer.definition.document import AgentDefinition
from designer.definition.references import sole_reference
from designer.definition.steps import STEP_TYPES
from designer.models.agents import AgentJson


def objects(value: Any) -> list[AgentJson]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def strings(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]


def samples_of(item: AgentJson) -> list[str]:
    """What to try an input with: its sample, or else its default."""
    return strings(item.get("sample") or item.get("default"))


def files_behind(document: AgentJson, source: str) -> tuple[list[str], AgentJson]:
    """The ids of the files that a setting stands for, and the input that it names, if any."""
    if not (reference := sole_reference(source)):
        return [source], {}
    item = next((each for each in objects(document.get("inputs")) if each.get("name") == reference.name), {})
    return samples_of(item), item


def steps_of(document: AgentJson) -> dict[str, AgentJson]:
    """By id. Of two with one id the first counts, as on the canvas."""
    steps: dict[str, AgentJson] = {}
    for step in objects(document.get("steps")):
        if key := text(step.get("id")):
            steps.setdefault(key, step)
    return steps


def title_of(step: AgentJson) -> str:
    """As its node shows it."""
    return text(step.get("name")) or capfirst(name_from_id(text(step.get("id"))))


def kind_of(step: AgentJson) -> type[Step]:
    """Its settings class. An unknown type has the traits of none."""
    return STEP_TYPES.get(text(step.get("type")), Step)


def typed(step: AgentJson) -> Step | None:
    """The step as its settings class, if it has the right shape."""
    kind = STEP_TYPES.get(text(step.get("type")))
    try:
        return kind.model_validate(step) if kind else None
    except ValidationError:
        return None


def account_of(document: AgentJson, file_of: FileOf | None = None, callees: Callees | None = None) -> Account:
    """Of as much of the draft as has the right shape."""
    draft = salvage(document)
    return take_account(linked(draft.agent, callees) if draft else AgentDefinition(format=1), file_of)


def reachable(document: AgentJson, start: str, *, backwards: bool = False) -> set[str]:
    """The steps that edges lead to from `start`, or that lead to it."""
    near, far = ("to", "from") if backwards else ("from", "to")
    neighbours = defaultdict(set)
    for edge in objects(document.get("edges")):
        neighbours[text(edge.get(near))].add(text(edge.get(far)))
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = neighbours[waiting.pop()] - found
        found |= new
        waiting += new
    return found
