"""Renaming an input, a step or a step's field, together with everything that refers to it."""

import re
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from designer.definition.base import hint
from designer.definition.references import REFERENCE, Reference
from designer.definition.steps import STEP_TYPES
from designer.editor.drafts import objects, steps_of, text, typed
from designer.errors import UserError
from designer.models.agents import Document


def rename(document: Document, names: Mapping[str, str]) -> Document:
    """A copy with each old name replaced by its new one, all at once. A field is named `STEP.FIELD` on both sides."""
    _check(document, names)
    renamed = deepcopy(document)
    for step in objects(renamed.get("steps")):
        _rename_references(step, names)
        for field in objects(step.get("fields")):
            if new := names.get(f"{step.get('id')}.{field.get('name')}"):
                field["name"] = new.partition(".")[2]
        kind = STEP_TYPES.get(text(step.get("type")))
        pointers = [name for name, info in kind.model_fields.items() if hint(info, "editor") == "step"] if kind else []
        _rename_values(step, ["tool_of", *pointers], names)
    # Of two steps with one id only the first is renamed, which is how that problem gets fixed.
    for step in steps_of(renamed).values():
        _rename_values(step, ["id"], names)
    for part, keys in (("inputs", ["name"]), ("edges", ["from", "to"]), ("outputs", ["from"])):
        for item in objects(renamed.get(part)):
            _rename_values(item, keys, names)
    return renamed


def _check(document: Document, names: Mapping[str, str]) -> None:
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


def _rename_values(item: Document, keys: list[str], names: Mapping[str, str]) -> None:
    for key in keys:
        if text(item.get(key)) in names:
            item[key] = names[item[key]]


def _rename_references(step: Document, names: Mapping[str, str]) -> None:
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
