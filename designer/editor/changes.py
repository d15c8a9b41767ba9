"""What changed between two agent documents, in words."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic.fields import FieldInfo

from designer.definition.base import Part
from designer.definition.document import AgentDefinition, Budget, Input, Output
from designer.definition.references import REFERENCE
from designer.definition.steps import STEP_TYPES
from designer.editor.drafts import objects, steps_of, text, title_of
from designer.editor.renaming import rename
from designer.editor.words import word_for
from designer.errors import UserError
from designer.models.agents import Document

_SHORT = 40
_TITLES = {"tool_of": "Tool of", "when": "Rule"}
_LISTS = ("inputs", "steps", "edges", "outputs", "budget", "format")


@dataclass(frozen=True)
class Change:
    """`before` and `after` hold a value that is too long for the sentence, or the settings of what was added."""

    kind: Literal["added", "changed", "removed"]
    words: str
    before: str = ""
    after: str = ""

    def __str__(self) -> str:
        return self.words


def describe_changes(before: Document, after: Document) -> list[Change]:
    renames = _renames(before, after)
    try:
        before = rename(before, renames)
    except UserError:
        renames = {}
    changes = [Change("changed", f"Renamed “{old}” to “{new}”, with its references.") for old, new in renames.items()]
    changes += _settings("the agent", AgentDefinition, _without(before, *_LISTS), _without(after, *_LISTS))
    changes += _settings("the budget", Budget, *(objects([each.get("budget"), {}])[0] for each in (before, after)))
    changes += _items(_named(before.get("inputs")), _named(after.get("inputs")), _input)
    changes += _items(steps_of(before), steps_of(after), _step)
    changes += _edges(before, after)
    changes += _items(_named(before.get("outputs")), _named(after.get("outputs")), _output)
    if not changes and before != after:
        return [Change("changed", "Rearranged the canvas. The agent does the same.")]
    return changes


def _without(item: Document, *keys: str) -> Document:
    return {key: value for key, value in item.items() if key not in keys}


def _named(items: Any) -> dict[str, Document]:
    return {text(item.get("name")): item for item in objects(items)}


def _renames(before: Document, after: Document) -> dict[str, str]:
    """One that went and one that came are the same, if they differ in nothing but their names and references."""

    def essence(item: Document) -> str:
        return REFERENCE.sub("{{}}", json.dumps(_without(item, "id", "name", "position", "tool_of"), sort_keys=True))

    found = {}
    for old, new in ((steps_of(before), steps_of(after)), (_named(before.get("inputs")), _named(after.get("inputs")))):
        came = {essence(item): key for key, item in new.items() if key not in old}
        for key, item in old.items():
            if key not in new and essence(item) in came:
                found[key] = came.pop(essence(item))
    return found


def _input(item: Document) -> tuple[str, type[Part] | None]:
    return f"the input “{item.get('name')}”", Input


def _output(item: Document) -> tuple[str, type[Part] | None]:
    return f"the output “{text(item.get('name'))}”", Output


def _step(step: Document) -> tuple[str, type[Part] | None]:
    kind = STEP_TYPES.get(text(step.get("type")))
    noun = f"{kind.title if kind else 'unknown'} {'tool' if step.get('tool_of') else 'step'}"
    return f"the {noun} “{title_of(step)}”", kind


def _items(
    before: dict[str, Document], after: dict[str, Document], about: Callable[[Document], tuple[str, type[Part] | None]]
) -> Iterator[Change]:
    for key, item in after.items():
        subject, kind = about(item)
        if key in before:
            yield from _settings(subject, kind, before[key], item)
        else:
            yield Change("added", f"Added {subject}.", after=_listed(kind, item))
    yield from (Change("removed", f"Removed {about(item)[0]}.") for key, item in before.items() if key not in after)


def _fields_of(kind: type[Part] | None) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in kind.model_fields.items()} if kind else {}


def _title(key: str, field: FieldInfo | None) -> str:
    return _TITLES.get(key) or (field and field.title) or key.replace("_", " ").capitalize()


def _listed(kind: type[Part] | None, item: Document) -> str:
    """Its settings, less those that the sentence about it has already said."""
    fields, said = _fields_of(kind), ["id", "name", "position", *(["type"] if "id" in item else [])]
    shown = {key: _shown(value) for key, value in _without(item, *said).items()}
    return "\n".join(f"{_title(key, fields.get(key))}: {value}" for key, value in shown.items() if value)


def _settings(subject: str, kind: type[Part] | None, before: Document, after: Document) -> Iterator[Change]:
    fields = _fields_of(kind)
    for key in _without(before | after, "position"):
        field = fields.get(key)
        default = field.default if field and not field.is_required() else None
        old, new = before.get(key, default), after.get(key, default)
        if _shown(old) == _shown(new):
            continue
        title = _title(key, field)
        if _is_named_list(old) and _is_named_list(new):
            yield from _rows(f"{title} of {subject}", _named(old), _named(new))
        elif max(len(_shown(old)), len(_shown(new))) > _SHORT:
            yield Change("changed", f"Changed {title} of {subject}.", _shown(old), _shown(new))
        else:
            values = [f"“{_shown(value)}”" if _shown(value) else "empty" for value in (old, new)]
            yield Change("changed", f"Changed {title} of {subject} from {values[0]} to {values[1]}.")


def _is_named_list(value: Any) -> bool:
    return isinstance(value, list) and len(_named(value)) == len(value) and "" not in _named(value)


def _rows(where: str, before: dict[str, Document], after: dict[str, Document]) -> Iterator[Change]:
    yield from _items(before, after, lambda row: (f"“{row['name']}” in {where}", None))
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield Change("changed", f"Reordered {where}: {', '.join(after)}.")


def _shown(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list():
            return ("\n" if objects(value) else ", ").join(map(_shown, value))
        case {"all": list(rules)} | {"any": list(rules)}:
            return "(" + (" and " if value.get("all") else " or ").join(map(_shown, rules)) + ")"
        case {"left": left, "op": str(comparison)}:
            return f"{_shown(left)} {word_for(comparison)} {_shown(value.get('right'))}".strip()
        case {"op": str(operation), **rest}:
            return f"{word_for(operation)}: {_shown(rest)}"
        case dict():
            return "; ".join(f"{key} {_shown(item)}" for key, item in value.items())
    return str(value)


def _edges(before: Document, after: Document) -> Iterator[Change]:
    steps = steps_of(before) | steps_of(after)

    def links(document: Document) -> dict[tuple[str, str, str], None]:
        edges = objects(document.get("edges"))
        return {(text(edge.get("from")), text(edge.get("to")), text(edge.get("path"))): None for edge in edges}

    def words(source: str, target: str, path: str, joint: str) -> str:
        first, second = (title_of(steps.get(key, {"id": key})) for key in (source, target))
        return f"“{first}” {joint} “{second}”" + (f" on the path “{path}”." if path else ".")

    old, new = links(before), links(after)
    yield from (Change("added", f"Connected {words(*link, 'to')}") for link in new if link not in old)
    yield from (Change("removed", f"Disconnected {words(*link, 'from')}") for link in old if link not in new)
