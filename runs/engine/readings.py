"""How a `file` input is read: the agent's settings, overridden by those given for one run as NAME.SETTING."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from designer.definition.document import AgentDefinition, Input
from designer.definition.values import FileRef
from designer.errors import UserError
from designer.files.describe import is_table
from designer.files.readings import TEXT_SUFFIXES
from designer.files.stored_tables import read_as
from designer.formats.tables import Reading
from designer.formats.tables.reading import Doubt, EncodingGuess
from designer.models import StoredFile
from runs.engine.files import stored

_CHOICES = {"date_order": ("dmy", "mdy")} | dict.fromkeys(("total_row", "hidden", "merged_numbers"), ("skip", "keep"))
_COLUMN = "column."
_UPLOADED = (StoredFile.Kind.INPUT, StoredFile.Kind.DOCUMENT)


def chosen_for(item: Input, given: Mapping[str, Any]) -> dict[str, Any]:
    """The reading settings among a caller's values. They override those chosen earlier for the same file."""
    value = given.get(item.name)
    file = value[0] if isinstance(value, list) and value else value
    chosen = dict(file.chosen) if isinstance(file, FileRef) else {}
    for key, values in given.items():
        name, _, setting = key.partition(".")
        last = values[-1] if isinstance(values, list) and values else values
        if name != item.name or not setting or last in (None, "", []):
            continue
        if item.type != "file":
            raise UserError(f"“{key}” sets how a file is read, but “{name}” is not an input of one file.")
        if isinstance(last, bool) or not isinstance(last, str | int):
            raise UserError(f"“{key}” takes one piece of text or a number.")
        if setting.startswith(_COLUMN) and setting != _COLUMN:
            chosen["columns"] = chosen.get("columns", {}) | {setting.removeprefix(_COLUMN): str(last)}
        else:
            chosen[setting] = _checked(key, setting, str(last))
    return chosen


def _checked(key: str, setting: str, value: str) -> str | int:
    if setting not in Input.READING:
        known = ", ".join(Input.READING)
        raise UserError(f"“{key}” is not a setting of a file. After the dot comes {known} or column.NAME.")
    if setting == "header_row":
        if not re.fullmatch(r"[0-9]{1,7}", value.strip()):
            raise UserError(f"“{key}” must be a row's number, counted from 1, or 0 if the file has no header.")
        return int(value)
    if value not in _CHOICES.get(setting, [value]):
        raise UserError(f"“{key}” must be {' or '.join(_CHOICES[setting])}, not “{value[:80]}”.")
    if setting == "encoding" and (problem := Input.encoding_problem(value)):
        raise UserError(problem)
    return value


def as_given(name: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in the NAME.SETTING form that a caller uses."""
    columns = {f"{name}.{_COLUMN}{needed}": present for needed, present in chosen.get("columns", {}).items()}
    return {f"{name}.{setting}": value for setting, value in chosen.items() if setting != "columns"} | columns


def settings_in(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """All reading settings in a run's or a case's inputs, in the NAME.SETTING form."""
    chosen = (as_given(name, value.chosen) for name, value in inputs.items() if isinstance(value, FileRef))
    written = {key: value for key, value in inputs.items() if "." in key}
    return {key: value for settings in chosen for key, value in settings.items()} | written


def with_reading(file: FileRef, item: Input, chosen: Mapping[str, Any]) -> FileRef:
    """A file record that carries these settings, so that it is read the same way wherever it is opened."""
    kept, reading = stored(file), item.reading | dict(chosen)
    if is_table(kept):
        # A layout stored by an older version lists no doubts, so reusing it would hide them.
        outdated = "table" in kept.metadata and "doubts" not in kept.metadata["table"] and kept.kind in _UPLOADED
        if reading or outdated or kept.metadata.get("reading"):
            kept = read_as(kept, Reading.from_json(reading))
    else:
        applies = "encoding" in reading and kept.name.lower().endswith(TEXT_SUFFIXES)
        reading = {"encoding": reading["encoding"]} if applies else {}
        if reading != kept.metadata.get("reading", {}):
            kept.pk, kept.kind, kept.metadata = None, StoredFile.Kind.INPUT, {"reading": reading}
            kept.save(force_insert=True)
    return replace(kept.ref, reading=reading, chosen=dict(chosen))


def files_as_read(agent: AgentDefinition, given: Mapping[str, Any]) -> dict[str, Any]:
    """The same values, with each `file` input's reading settings applied to its file."""
    values = {name: value for name, value in given.items() if "." not in name}
    for item in agent.inputs:
        if item.type == "file" and isinstance(file := values.get(item.name), FileRef):
            values[item.name] = with_reading(file, item, chosen_for(item, given))
    return values


def doubt_warning(doubt: Doubt, file_name: str, input_name: str = "") -> str:
    """The doubt, with how to resolve it. `input_name` is empty if the file is not from a `file` input."""
    said = f"{file_name}: {doubt.message}"
    if not doubt.setting:
        return said
    title = Input.model_fields[doubt.setting].title
    if not input_name:
        return f"{said} To settle it, give the file through a file input, and set its “{title}”."
    example = f" ({input_name}.{doubt.setting}={doubt.options[0].value} confirms this reading)" if doubt.options else ""
    return f"{said} To settle it, set “{title}” on the run form or on the input{example}."


def encoding_notice(guess: EncodingGuess, file_name: str, input_name: str = "") -> str:
    setting = f"set “Encoding” on the run form or on the input ({input_name}.encoding=cp1252, say)"
    return f"{file_name}: {guess.message} If that is wrong, {setting if input_name else 'save the file as UTF-8'}."
