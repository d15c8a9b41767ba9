"""Renaming an input, a step or a step's field, together with everything that refers to it."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from designer.definition.references import REFERENCE, Reference
from designer.editor.drafts import kind_of, objects, steps_of, text, typed
from designer.errors import UserError
from designer.models.agents import AgentJson


def rename(document: AgentJson, names: Mapping[str, str]) -> AgentJson:
    """A copy with each old name replaced by its new one, all at once. A field is named `STEP.FIELD` on both sides."""
    _check(document, names)
    renamed = deepcopy(document)
    for step in objects(renamed.get("steps")):
        _rename_references(step, names)
        for field in objects(step.get("fields")):
            if new := names.get(f"{step.get('id')}.{field.get('name')}"):
                field["name"] = new.partition(".")[2]
        _rename_values(step, ["tool_of", *kind_of(step).edited_as("step")], names)
    # Of two steps with one id only the first is renamed, which is how that problem gets fixed.
    for step in steps_of(renamed).values():
        _rename_values(step, ["id"], names)
    for part, keys in (("inputs", ["name"]), ("edges", ["from", "to"]), ("outputs", ["from"])):
        for item in objects(renamed.get(part)):
            _rename_values(item, keys, names)
    return renamed


def _check(document: AgentJson, names: Mapping[str, str]) -> None:
    steps = steps_of(document)
    taken = {*steps, *(text(item.get("name")) for item in objects(document.get("inputs")))}
    taken |= {f"{key}.{field.get('name')}" for key, step in steps.items() for field in objects(step.get("fields"))}
    taken -= names.keys()
    for old, new in names.items():
        if "." in old and not re.fullmatch(r"[\w-]+\.[^{}\n]+", new):
            raise UserError("A field needs a name, with no braces in it.")
        if "." not in old and not re.fullmatch(r"[\w-]{1,100}", new):
            raise UserError(f"“{new}” can't be used as a name. Use up to 100 letters, digits, _ and -.")
        if new in taken:
            raise UserError(f"“{new}” is already in use. Choose another name.")
        taken.add(new)


def _rename_values(item: AgentJson, keys: list[str], names: Mapping[str, str]) -> None:
    for key in keys:
        if text(item.get(key)) in names:
            item[key] = names[item[key]]


def _rename_references(step: AgentJson, names: Mapping[str, str]) -> None:
    def replace(hit: re.Match[str]) -> str:
        name, part = hit[1], (hit[2] or "").strip()
        if whole := names.get(f"{name}.{part}"):
            return str(Reference(whole))
        return str(Reference(names[name], part)) if name in names else hit[0]

    def everywhere(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: everywhere(item) for key, item in value.items()}
        if isinstance(value, list):
            return [everywhere(item) for item in value]
        return REFERENCE.sub(replace, value) if isinstance(value, str) else value

    if not (settings := typed(step)):
        # A misshapen step can't say which of its texts hold references, so any might.
        step.update(everywhere(step))
        return
    for place, template in settings.templates():
        if (renamed := everywhere(template)) == template:
            continue
        holder: Any = step
        for key in place[:-1]:
            holder = holder[key]
        holder[place[-1]] = renamed


def renames_between(before: AgentJson, after: AgentJson) -> dict[str, str]:
    """The inputs and steps that went, each with the new name of the one that it has become."""
    steps = _alike(steps_of(before), steps_of(after))
    steps |= _in_the_same_place(before, after, steps)
    old, new = ({text(item.get("name")): item for item in objects(each.get("inputs"))} for each in (before, after))
    moved = {name: heirs for name, heirs in _referred_to_instead(before, after, steps).items() if name not in new}
    inputs: dict[str, str] = {}
    for name, (heir, *rivals) in moved.items():
        if name in old and heir in new and not (rivals or heir in old or heir in inputs.values()):
            inputs |= {name: heir} if old[name].get("type", "text") == new[heir].get("type", "text") else {}
    old = {name: item for name, item in old.items() if name not in moved}
    return steps | inputs | _alike(old, {name: item for name, item in new.items() if name not in inputs.values()})


def _alike(old: dict[str, AgentJson], new: dict[str, AgentJson]) -> dict[str, str]:
    """One that went and one that came are the same, if they differ in nothing but their names and references."""

    def essence(item: AgentJson) -> str:
        kept = {key: value for key, value in item.items() if key not in ("id", "name", "position", "tool_of")}
        return REFERENCE.sub("{{}}", json.dumps(kept, sort_keys=True))

    came = defaultdict(list)
    for key, item in new.items():
        if key not in old:
            came[essence(item)].append(key)
    return {key: heirs.pop(0) for key, item in old.items() if key not in new and (heirs := came[essence(item)])}


def _in_the_same_place(before: AgentJson, after: AgentJson, known: dict[str, str]) -> dict[str, str]:
    """A step that was renamed and changed too is still of its type, and stands between the same steps."""

    def places(document: AgentJson, other: AgentJson, names: dict[str, str]) -> dict[Any, list[str]]:
        edges = [(text(edge.get("from")), text(edge.get("to"))) for edge in objects(document.get("edges"))]
        found: defaultdict[Any, list[str]] = defaultdict(list)
        paired = {*steps_of(other), *known, *known.values()}
        for key, step in steps_of(document).items():
            if key not in paired:
                into = frozenset(names.get(source, source) for source, target in edges if target == key)
                out = frozenset(names.get(target, target) for source, target in edges if source == key)
                found[text(step.get("type")), into, out] += [key] if into or out else []
        return found

    went, came = places(before, after, known), places(after, before, {})
    return {keys[0]: came[place][0] for place, keys in went.items() if len(keys) == len(came[place]) == 1}


def _referred_to_instead(before: AgentJson, after: AgentJson, renamed_steps: dict[str, str]) -> dict[str, list[str]]:
    """For each name, those that references now have where they had that one."""
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    later = steps_of(after)
    for key, step in steps_of(before).items():
        for setting, value in later.get(renamed_steps.get(key, key), {}).items():
            was, now = (REFERENCE.findall(json.dumps(each, ensure_ascii=False)) for each in (step.get(setting), value))
            for (name, _), (heir, _) in zip(was, now, strict=True) if len(was) == len(now) else ():
                found[name][heir] = None
    return {name: list(heirs) for name, heirs in found.items()}
