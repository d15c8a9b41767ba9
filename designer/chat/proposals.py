"""A proposal, set against the draft as it is now."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from django.contrib.auth.models import User

from designer.definition.base import Problem
from designer.definition.checker import Findings, examine
from designer.editor.changes import Change, describe_changes
from designer.editor.drafts import objects, text
from designer.editor.merging import merge
from designer.editor.samples import examine_with_samples
from designer.models.agents import AgentJson

_PLACED = {"steps": "id", "outputs": "name"}


@dataclass(frozen=True)
class Offer:
    """What Apply would do. `document` is None if the user has since changed the same settings in another way."""

    draft: AgentJson
    document: AgentJson | None
    rebased: bool
    reader: User | None = None

    @cached_property
    def basis(self) -> str:
        """Tells one offer from another, wherever the nodes stand. Apply names the one that the user saw."""
        both = [without_positions(self.draft), without_positions(self.document or {})]
        return hashlib.sha256(json.dumps(both, sort_keys=True).encode()).hexdigest()[:16]

    @cached_property
    def changes(self) -> list[Change]:
        return describe_changes(self.draft, self.document, self.reader) if self.document else []

    @cached_property
    def findings(self) -> Findings:
        if not self.document:
            return Findings([], [])
        return examine_with_samples(self.document, self.reader) if self.reader else examine(self.document)

    @property
    def problems(self) -> list[Problem]:
        return self.findings.problems


def offer(base: AgentJson, proposal: AgentJson, draft: AgentJson, reader: User | None = None) -> Offer:
    """`proposal` was made from `base`. Whatever the user has done since, up to `draft`, is kept."""
    was, now = without_positions(base), without_positions(draft)
    merged = merge(was, now, without_positions(proposal))
    return Offer(draft, merged and _placed(merged, proposal, draft), was != now, reader)


def standing(base: AgentJson, proposal: AgentJson, draft: AgentJson) -> Literal["applied", "absent", "changed"]:
    """How much of a proposal that was applied is in the draft. Undo takes it out, and a lost reply never put it in."""
    was, proposed, now = map(without_positions, (base, proposal, draft))
    if merge(was, now, proposed) == now:
        return "applied"
    return "absent" if merge(proposed, now, was) == now else "changed"


def without_positions(document: AgentJson) -> AgentJson:
    """With every list present, as the editor writes it."""
    lists = {name: objects(document.get(name)) for name in ("inputs", "steps", "edges", "outputs")}
    for name in _PLACED:
        lists[name] = [{key: value for key, value in item.items() if key != "position"} for item in lists[name]]
    return document | lists


def _placed(document: AgentJson, *sources: AgentJson) -> AgentJson:
    """Each node goes where the last of `sources` that places it has it."""
    placed = dict(document)
    for name, key in _PLACED.items():
        items = [pair for source in sources for pair in _identified(objects(source.get(name)), key)]
        spots = {identity: {"position": item["position"]} for identity, item in items if "position" in item}
        placed[name] = [item | spots.get(identity, {}) for identity, item in _identified(document[name], key)]
    return placed


def _identified(items: list[AgentJson], key: str) -> Iterator[tuple[tuple[str, int], AgentJson]]:
    """A draft may have several outputs with no name yet, which are told apart by their order."""
    seen: Counter[str] = Counter()
    for item in items:
        name = text(item.get(key))
        seen[name] += 1
        yield (name, seen[name]), item
