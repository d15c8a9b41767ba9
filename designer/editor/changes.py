"""What changed between two agent documents, in words."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args, get_origin

from django.contrib.auth.models import User
from pydantic.fields import FieldInfo

from designer.definition.base import Part, hint
from designer.definition.document import AgentDefinition, Budget, Input, Output
from designer.definition.parsing import Invalid, parse
from designer.definition.steps import STEP_TYPES
from designer.definition.values import FILE_ID
from designer.editor.drafts import objects, steps_of, text, title_of
from designer.editor.renaming import rename, renames_between
from designer.editor.words import word_for
from designer.errors import UserError
from designer.files.store import visible_files
from designer.models.agents import AgentJson
from designer.wording import counted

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


@dataclass(frozen=True)
class _Names:
    """What people call the things that a document knows by id."""

    steps: dict[str, AgentJson]
    files: dict[str, str]

    def of(self, value: Any, key: str, field: FieldInfo | None) -> Any:
        if isinstance(value, str) and value in self.steps and (key == "tool_of" or (field and _points_at_step(field))):
            return title_of(self.steps[value])
        if isinstance(value, str) and field and get_origin(field.annotation) is Literal:
            return value if word_for(value).lower() == value else word_for(value)
        return self._with_files(value)

    def _with_files(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._with_files(item) for item in value]
        if isinstance(value, dict):
            return {key: self._with_files(item) for key, item in value.items()}
        return self.files.get(value, value) if isinstance(value, str) else value


def _points_at_step(field: FieldInfo) -> bool:
    return bool(hint(field, "editor") == "step")


def describe_changes(before: AgentJson, after: AgentJson, reader: User | None = None) -> list[Change]:
    """Files are called by name if `reader` may see them."""
    renames = renames_between(before, after)
    try:
        before = rename(before, renames)
    except UserError:
        renames = {}
    ids = [hit[1] for hit in re.finditer(f'"({FILE_ID.pattern})"', json.dumps([before, after]))] if reader else []
    seen = {key: file.name for key, file in visible_files(ids, reader).items()} if reader else {}
    names = _Names(steps_of(before) | steps_of(after), dict.fromkeys(ids, "a file that you can't see") | seen)

    changes = [Change("changed", f"Renamed “{old}” to “{new}”, with its references.") for old, new in renames.items()]
    changes += _settings("the agent", AgentDefinition, _without(before, *_LISTS), _without(after, *_LISTS), names)
    budgets = [objects([each.get("budget"), {}])[0] for each in (before, after)]
    changes += _settings("the budget", Budget, budgets[0], budgets[1], names)
    changes += _ordered("the inputs", _named(before.get("inputs")), _named(after.get("inputs")), _input, names)
    changes += _items(steps_of(before), steps_of(after), _step, names)
    changes += _edges(before, after)
    changes += _ordered("the outputs", _named(before.get("outputs")), _named(after.get("outputs")), _output, names)
    if changes or before == after:
        return changes
    if _meaning(before) == _meaning(after):
        return [Change("changed", "Rearranged the canvas. The agent does the same.")]
    return [Change("changed", "Changed a part that has no name of its own, or is not well formed.")]


def _meaning(document: AgentJson) -> str:
    """Without what makes no difference to a run: positions, spelt-out defaults, and the order of steps and edges."""
    with suppress(Invalid):
        document = parse(document).model_dump(mode="json")
    lists = {
        name: [_exactly(_without(item, "position")) for item in objects(document.get(name))]
        for name in ("steps", "edges", "outputs")
    }
    return _exactly(document | lists | {"steps": sorted(lists["steps"]), "edges": sorted(lists["edges"])})


def _exactly(value: Any) -> str:
    """Equal for equal values. An empty setting is the same as none."""

    def filled(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: kept for key, inner in item.items() if (kept := filled(inner)) is not None} or None
        if isinstance(item, float) and item.is_integer():
            return int(item)
        return [filled(inner) for inner in item] or None if isinstance(item, list) else None if item == "" else item

    return json.dumps(filled(value), sort_keys=True, ensure_ascii=False)


def _without(item: AgentJson, *keys: str) -> AgentJson:
    return {key: value for key, value in item.items() if key not in keys}


def _named(items: Any) -> dict[str, AgentJson]:
    return {text(item.get("name")): item for item in objects(items)}


def _input(item: AgentJson) -> tuple[str, type[Part] | None]:
    return f"the input “{item.get('name')}”", Input


def _output(item: AgentJson) -> tuple[str, type[Part] | None]:
    return f"the output “{text(item.get('name'))}”", Output


def _step(step: AgentJson) -> tuple[str, type[Part] | None]:
    kind = STEP_TYPES.get(text(step.get("type")))
    noun = f"{kind.title if kind else 'unknown'} {'tool' if step.get('tool_of') else 'step'}"
    return f"the {noun} “{title_of(step)}”", kind


About = Callable[[AgentJson], tuple[str, type[Part] | None]]


def _items(before: dict[str, AgentJson], after: dict[str, AgentJson], about: About, names: _Names) -> Iterator[Change]:
    for key, item in after.items():
        subject, kind = about(item)
        if key in before:
            yield from _settings(subject, kind, before[key], item, names)
        else:
            yield Change("added", f"Added {subject}.", after=_listed(kind, item, names))
    yield from (Change("removed", f"Removed {about(item)[0]}.") for key, item in before.items() if key not in after)


def _ordered(
    where: str, before: dict[str, AgentJson], after: dict[str, AgentJson], about: About, names: _Names
) -> Iterator[Change]:
    yield from _items(before, after, about, names)
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield Change("changed", f"Reordered {where}: {', '.join(after)}.")


def _fields_of(kind: type[Part] | None) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in kind.model_fields.items()} if kind else {}


def _title(key: str, field: FieldInfo | None) -> str:
    return _TITLES.get(key) or (field and field.title) or key.replace("_", " ").capitalize()


def _listed(kind: type[Part] | None, item: AgentJson, names: _Names) -> str:
    """Its settings, less those that the sentence about it has already said."""
    fields, said = _fields_of(kind), ["id", "name", "position", *(["type"] if "id" in item else [])]
    shown = {key: _shown(names.of(value, key, fields.get(key))) for key, value in _without(item, *said).items()}
    return "\n".join(f"{_title(key, fields.get(key))}: {value}" for key, value in shown.items() if value)


def _settings(
    subject: str, kind: type[Part] | None, before: AgentJson, after: AgentJson, names: _Names
) -> Iterator[Change]:
    fields = _fields_of(kind)
    for key in _without(before | after, "position"):
        field = fields.get(key)
        default = field.default if field and not field.is_required() else None
        old, new = before.get(key, default), after.get(key, default)
        if _exactly(old) == _exactly(new):
            continue
        what = f"{_title(key, field)} of {subject}"
        if field and hint(field, "editor") == "examples" and objects([old, new]):
            yield from _examples(what, old, new, names)
        elif _is_named_list(old) and _is_named_list(new):
            yield from _ordered(what, _named(old), _named(new), partial(_row, what, field), names)
        else:
            yield _changed(what, names.of(old, key, field), names.of(new, key, field))


def _examples(what: str, old: Any, new: Any, names: _Names) -> Iterator[Change]:
    was, now = (each if isinstance(each, dict) else {"table": each} for each in (old, new))
    if text(was.get("table")) != text(now.get("table")):
        yield _changed(what, *(names.of(each.get("table"), "", None) for each in (was, now)))
    before, after = ({_exactly(row.get("cells")): row for row in objects(each.get("taught"))} for each in (was, now))
    if added := [row for key, row in after.items() if key not in before]:
        yield Change("added", f"Added {counted(len(added), 'taught row')} to {what}.", after=_shown(added))
    if changed := [key for key, row in after.items() if before.get(key, row) != row]:
        answers = (_shown([each[key] for key in changed]) for each in (before, after))
        yield Change("changed", f"Changed the answer of {counted(len(changed), 'taught row')} in {what}.", *answers)
    if removed := [row for key, row in before.items() if key not in after]:
        yield Change("removed", f"Removed {counted(len(removed), 'taught row')} from {what}.", _shown(removed))


def _changed(what: str, old: Any, new: Any) -> Change:
    was, now = _shown(old), _shown(new)
    if old == new and isinstance(old, str | list):
        return Change("changed", f"Changed {what} to another of the same name, “{now}”.")
    if was == now:  # such as one choice with commas in it, split into several
        return Change("changed", f"Changed {what}.", _spelt_out(old), _spelt_out(new))
    if max(len(was), len(now)) > _SHORT:
        return Change("changed", f"Changed {what}.", was, now)
    was, now = (f"“{shown}”" if shown else "empty" for shown in (was, now))
    return Change("changed", f"Changed {what} from {was} to {now}.")


def _spelt_out(value: Any) -> str:
    return "\n".join(map(_exactly, value)) if isinstance(value, list) else _exactly(value)


def _is_named_list(value: Any) -> bool:
    return isinstance(value, list) and len(_named(value)) == len(value) and "" not in _named(value)


def _row(where: str, field: FieldInfo | None, row: AgentJson) -> tuple[str, type[Part] | None]:
    kind = next(iter(get_args(field.annotation)), None) if field else None
    return f"“{row['name']}” in {where}", kind if isinstance(kind, type) and issubclass(kind, Part) else None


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
        case {"cells": list(cells), "answer": list(lines)}:
            return f"{_shown(cells)} → {' | '.join(map(_shown, lines))}"
        case {"op": str(operation), **rest}:
            return f"{word_for(operation)}: {_shown(rest)}"
        case dict():
            return "; ".join(f"{key.replace('_', ' ')} {_shown(item)}" for key, item in value.items())
    return str(value)


def _edges(before: AgentJson, after: AgentJson) -> Iterator[Change]:
    steps = steps_of(before) | steps_of(after)

    def links(document: AgentJson) -> dict[tuple[str, str, str], None]:
        edges = objects(document.get("edges"))
        return {(text(edge.get("from")), text(edge.get("to")), text(edge.get("path"))): None for edge in edges}

    def words(source: str, target: str, path: str, joint: str) -> str:
        first, second = (title_of(steps.get(key, {"id": key})) for key in (source, target))
        return f"“{first}” {joint} “{second}”" + (f" on the path “{path}”." if path else ".")

    old, new = links(before), links(after)
    yield from (Change("added", f"Connected {words(*link, 'to')}") for link in new if link not in old)
    yield from (Change("removed", f"Disconnected {words(*link, 'from')}") for link in old if link not in new)
