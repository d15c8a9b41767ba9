"""What each tool does to a draft. A call gives a new, well-shaped document, or raises UserError."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from designer.definition.base import Part
from designer.definition.checked_rows import with_taught
from designer.definition.checker.draft import suggestion
from designer.definition.document import FORMAT, AgentDefinition, Edge, Input, Output
from designer.definition.parsing import read_document, shape_problems
from designer.definition.shapes import Gives
from designer.definition.steps import STEP_TYPES
from designer.editor.drafts import account_of, objects, steps_of, text, title_of
from designer.editor.following import follow
from designer.editor.renaming import rename
from designer.errors import UserError
from designer.fields import dump_json
from designer.llm.replies import read_json
from designer.models.agents import AgentJson
from designer.wording import listed

_KEYS = {"input": "name", "step": "id", "output": "name"}
# What a replacement keeps unless it is given: the user's own choices, which a model has no reason to repeat.
_KEPT = {"input": ["sample"], "step": ["name", "model", "thinking"], "output": ["from"]}


@dataclass(frozen=True)
class Edit:
    document: AgentJson
    words: str
    advice: str = ""  # for the model alone


def read_arguments(written: str) -> AgentJson:
    """Without nulls, which models write for what they mean to leave out."""
    try:
        arguments = read_json(written)
        if isinstance(arguments, dict):
            return dict(_without_nulls(read_document(dump_json(arguments))))
    except (ValueError, RecursionError):
        pass
    raise UserError("The arguments are not a complete JSON object.")


def apply_edit(document: AgentJson, tool: str, arguments: AgentJson) -> Edit:
    if tool not in _EDITS:
        raise UserError(f"There is no tool “{tool[:80]}”. Use one of {', '.join(_EDITS)}.")
    edit = _EDITS[tool](document, arguments)
    read_document(dump_json(edit.document).encode())  # the limits on an agent's size
    return edit


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _validated(kind: type[Part], item: AgentJson) -> AgentJson:
    """The item as the document writes it. Models fill in other types' settings with empty values: those just go."""
    try:
        return kind.model_validate(item).model_dump(mode="json", by_alias=True, exclude_unset=True)
    except ValidationError as error:
        details = error.errors()
        stray = {each["loc"][-1] for each in details if each["type"] == "extra_forbidden" and not each["input"]}
        if (cleaned := _without_empty(item, stray)) != item:
            return _validated(kind, cleaned)
        problems = [f"{problem.where}: {problem.message}" for problem in shape_problems(error, item)[:8]]
        raise UserError(" ".join(problems)) from None


def _without_empty(value: Any, keys: set[str | int]) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty(item, keys) for key, item in value.items() if item or key not in keys}
    return [_without_empty(item, keys) for item in value] if isinstance(value, list) else value


def _items(document: AgentJson, noun: str) -> list[AgentJson]:
    return objects(document.get(f"{noun}s"))


def _find(document: AgentJson, noun: str, name: Any) -> AgentJson | None:
    """Outputs whose names differ only in case are the same, as they are to the checker."""
    fold: Callable[[str], str] = (lambda written: written.strip().casefold()) if noun == "output" else str
    return next(
        (item for item in _items(document, noun) if fold(text(item.get(_KEYS[noun]))) == fold(text(name))), None
    )


def _set(document: AgentJson, noun: str, kind: type[Part], arguments: AgentJson) -> Edit:
    key = _KEYS[noun]
    if not (name := text(arguments.get(key))).strip():
        raise UserError(f"The {noun} needs “{key}”, as text.")
    rival = {"input": "step", "step": "input"}.get(noun)
    if rival and _find(document, rival, name):
        raise UserError(f"“{name}” already names one of the {rival}s. Inputs and steps need different names.")
    old = _find(document, noun, name) or {}
    known = {field.alias or setting for setting, field in kind.model_fields.items()}
    kept = {setting: old[setting] for setting in _KEPT[noun] if setting in old and setting in known}
    if noun == "input" and _holds_files(old) != _holds_files(arguments):
        kept = {}
    new = _validated(kind, kept | {setting: value for setting, value in arguments.items() if setting != "position"})
    new = with_taught(new, old)
    if "position" in old:
        new["position"] = old["position"]
    items = [new if item is old else item for item in _items(document, noun)] + ([] if old else [new])
    dropped = [setting for setting, value in old.items() if value and setting not in new]
    return Edit(
        document | {f"{noun}s": items},
        f"{'Changed' if old else 'Added'} the {noun} “{title_of(new) if noun == 'step' else name}”.",
        f"It no longer has {', '.join(dropped)}. Set it again if that was not meant." if dropped else "",
    )


def _holds_files(item: AgentJson) -> bool:
    return item.get("type") in ("file", "files")


def _set_step(document: AgentJson, arguments: AgentJson) -> Edit:
    if "type" not in arguments:
        arguments = (_find(document, "step", arguments.get("id")) or {}) | arguments
    if not (kind := STEP_TYPES.get(text(arguments.get("type")))):
        raise UserError(f"A new step needs an “id” and a “type”, one of {', '.join(STEP_TYPES)}.")
    old = _find(document, "step", arguments.get("id"))
    start = {name: old[name] for name in kind.starts_with if name in old} if old else kind.starts_with
    edit = _set(document, "step", kind, start | arguments)
    followed = follow(document, edit.document)
    told = f"Settings of {', '.join(followed.steps)} followed what you renamed." if followed.steps else ""
    table = account_of(followed.document).gives.get(arguments["id"], Gives()).table
    columns = f"Its table has the columns {listed(table.names, 40)}." if table and table.complete else ""
    return Edit(followed.document, edit.words, " ".join(filter(None, [edit.advice, told, columns])))


def _set_agent(document: AgentJson, arguments: AgentJson) -> Edit:
    given = {key: arguments[key] for key in ("name", "description") if arguments.get(key)}
    if not given:
        raise UserError("Give the agent's “name”, its “description” or both.")
    _validated(AgentDefinition, {"format": FORMAT} | given)
    return Edit(document | given, f"Named the agent “{given['name']}”." if "name" in given else "Described the agent.")


def _connect(document: AgentJson, arguments: AgentJson) -> Edit:
    edge = {key: value for key, value in _validated(Edge, arguments).items() if value or key != "path"}
    steps = steps_of(document)
    for end in (edge["from"], edge["to"]):
        if end not in steps:
            if _find(document, "input", end) or _find(document, "output", end):
                raise UserError("Edges join steps only. A step uses an input as {{name}}; an output names its step.")
            raise UserError(f"There is no step “{end}”. {suggestion(end, steps, 'Add it first.')}")
    if edge["from"] == edge["to"]:
        raise UserError("A step can't lead to itself.")
    # An edge that left a branch by no path, or by one that is gone, is put right instead of doubled.
    paths = [path.get("name") for path in objects(steps[edge["from"]].get("paths"))]
    edges = [
        each
        for each in _items(document, "edge")
        if each == edge or not _joins(each, edge["from"], edge["to"]) or each.get("path") in paths
    ]
    way = f" on the path “{edge['path']}”" if "path" in edge else ""
    words = f"Connected “{title_of(steps[edge['from']])}” to “{title_of(steps[edge['to']])}”{way}."
    return Edit(document | {"edges": edges if edge in edges else [*edges, edge]}, words)


def _joins(edge: AgentJson, source: Any, target: Any) -> bool:
    return (edge.get("from"), edge.get("to")) == (source, target)


def _disconnect(document: AgentJson, edge: AgentJson) -> Edit:
    source, target, path = (text(edge.get(key)) for key in ("from", "to", "path"))
    edges = _items(document, "edge")
    kept = [each for each in edges if not _joins(each, source, target) or path not in ("", each.get("path"))]
    if len(kept) == len(edges):
        raise UserError(f"There is no edge from “{source}” to “{target}”{f' on the path “{path}”' if path else ''}.")
    first, second = (title_of(steps_of(document).get(end, {"name": end})) for end in (source, target))
    return Edit(document | {"edges": kept}, f"Disconnected “{first}” from “{second}”.")


def _remove(document: AgentJson, arguments: AgentJson) -> Edit:
    if edges := [each for each in objects([arguments.get("edge"), arguments]) if each.get("from") and each.get("to")]:
        return _disconnect(document, edges[0])
    noun, item = _meant(document, arguments)
    changed = {f"{noun}s": [each for each in _items(document, noun) if each is not item]}
    if noun != "step":
        return Edit(document | changed, f"Removed the {noun} “{item['name']}”.")
    tools = [text(step.get("id")) for step in changed["steps"] if step.get("tool_of") == item["id"]]
    gone = [item["id"], *tools]
    changed["steps"] = [step for step in changed["steps"] if step.get("tool_of") != item["id"]]
    changed["edges"] = [e for e in _items(document, "edge") if e.get("from") not in gone and e.get("to") not in gone]
    advice = f"Its edges are gone too{', and its tool nodes ' + ', '.join(tools) if tools else ''}."
    return Edit(document | changed, f"Removed the step “{title_of(item)}”.", advice)


def _meant(document: AgentJson, arguments: AgentJson) -> tuple[str, AgentJson]:
    """Takes {"name": X}, {"id": X} or {"step": X}, with or without a kind."""
    names = [(key, arguments[key]) for key in ("id", "name", *_KEYS) if text(arguments.get(key))]
    if not names:
        raise UserError("Give the “name” of an input, step or output, or an edge's “from” and “to”.")
    key, name = names[0]
    kinds = [text(each).lower().removesuffix("s") for each in (key, arguments.get("kind"), arguments.get("type"))]
    nouns = [noun for noun in _KEYS if noun in kinds] or list(_KEYS)
    found = [(noun, item) for noun in nouns if (item := _find(document, noun, name))]
    if not found and "step" in nouns:
        found = [("step", step) for step in steps_of(document).values() if step.get("name") == name]
    if len(found) > 1:
        exact = [(noun, item) for noun, item in found if item[_KEYS[noun]] == name]
        found = [each for each in exact if _KEYS[each[0]] == key == "id"] or exact or found
    if len(found) > 1:
        raise UserError(f"“{name}” names more than one thing. Give its “kind”, and a step's id.")
    if not found:
        known = [text(item.get(_KEYS[noun])) for noun in nouns for item in _items(document, noun)]
        raise UserError(f"There is no {' or '.join(nouns)} “{name}”. {suggestion(name, known, '')}".strip())
    return found[0]


def _rename(document: AgentJson, arguments: AgentJson) -> Edit:
    old, new = text(arguments.get("from")), text(arguments.get("to"))
    if not old or "." in old or not (_find(document, "step", old) or _find(document, "input", old)):
        raise UserError(f"There is no input or step “{old}”.")
    _validated(Input, {"name": new})
    return Edit(rename(document, {old: new}), f"Renamed “{old}” to “{new}”.")


_EDITS: dict[str, Callable[[AgentJson, AgentJson], Edit]] = {
    "set_input": lambda document, arguments: _set(document, "input", Input, arguments),
    "set_step": _set_step,
    "set_output": lambda document, arguments: _set(document, "output", Output, arguments),
    "connect": _connect,
    "remove": _remove,
    "rename": _rename,
    "set_agent": _set_agent,
}
