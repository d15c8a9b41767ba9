"""Combining what two tabs did to the same draft."""

from typing import Any

from designer.editor.drafts import objects
from designer.models.agents import AgentJson

_ABSENT: Any = object()
_IDENTITIES = {"steps": ["id"], "inputs": ["name"], "outputs": ["name"], "edges": ["from", "to", "path"]}
_ORDERED = ("inputs", "outputs")


class _Clash(Exception):
    pass


def merge(base: AgentJson, mine: AgentJson, theirs: AgentJson) -> AgentJson | None:
    """Both sides' changes to `base`, or None if they changed the same setting in different ways."""
    try:
        return dict(_merge(base, mine, theirs, ()))
    except _Clash:
        return None


def _merge(base: Any, mine: Any, theirs: Any, place: tuple[str, ...]) -> Any:
    if theirs in (base, mine):
        return mine
    if mine == base:
        return theirs
    if len(place) == 3 and place[-1] == "position":
        return mine
    if len(place) == 1 and place[0] in _IDENTITIES:
        keyed = [_by_identity(side, _IDENTITIES[place[0]]) for side in (base, mine, theirs)]
        merged = _merge_objects(*keyed, place=place)
        return [merged[key] for key in _order(*keyed, matters=place[0] in _ORDERED) if key in merged]
    if all(isinstance(side, dict) for side in (base, mine, theirs)):
        return _merge_objects(base, mine, theirs, place=place)
    raise _Clash


def _merge_objects(*sides: AgentJson, place: tuple[str, ...]) -> AgentJson:
    base, mine, theirs = sides
    merged = {
        key: _merge(base.get(key, _ABSENT), mine.get(key, _ABSENT), theirs.get(key, _ABSENT), (*place, key))
        for key in theirs | mine
    }
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def _order(base: AgentJson, mine: AgentJson, theirs: AgentJson, *, matters: bool) -> list[str]:
    """That of the side that reordered its items, with the other side's new ones after those that they follow."""

    def shared(side: AgentJson) -> list[str]:
        return [key for key in side if key in base and key in mine and key in theirs]

    if matters and shared(base) != shared(mine) != shared(theirs) != shared(base):
        raise _Clash
    leading, other = (theirs, mine) if shared(mine) == shared(base) else (mine, theirs)
    order, others = list(leading), list(other)
    for index, key in enumerate(others):
        if key not in leading:
            # What was added at the end stays at the end.
            is_last = not any(later in leading for later in others[index:])
            order.insert(len(order) if is_last else order.index(others[index - 1]) + 1 if index else 0, key)
    return order


def _by_identity(items: Any, keys: list[str]) -> AgentJson:
    keyed = {repr([item.get(key) for key in keys]): item for item in objects(items)}
    if len(keyed) < len(objects(items)):
        raise _Clash
    return keyed
