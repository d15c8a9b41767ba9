"""Values from a run, ready to show: files with what is known about them, and the rest as text."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from designer.definition.document import Input
from designer.editor.words import word_for
from designer.files.describe import describe
from designer.json_text import indented_json
from runs.models import Run
from runs.shapes import RunOutput

# Describing a PDF opens it, and a run may have a thousand.
_MOST_DESCRIBED = 30
_MOST_TABLE_ROWS, _MOST_TABLE_COLUMNS = 100, 6


class Shown(NamedTuple):
    name: str
    files: list[dict[str, Any]]
    text: str = ""
    is_json: bool = False
    table: tuple[list[str], list[list[str]]] | None = None  # its header and rows
    reference: str = ""  # as the designer wrote it
    step: str = ""  # the one that gave it


def _is_file(value: Any) -> bool:
    return isinstance(value, dict) and {"id", "name", "mime_type", "size"} <= value.keys()


def _files_among(value: Any) -> Iterator[dict[str, Any]]:
    if _is_file(value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_among(item)


def add_notes(run: Run, value: Any) -> None:
    """Give each file in `value`, however it is nested, a `note` of its rows, columns and encoding, or its pages."""
    files = list(_files_among(value))
    ids = list(dict.fromkeys(file["id"] for file in files))[:_MOST_DESCRIBED]
    notes = {}
    for stored in run.files.filter(pk__in=ids).select_related("unguarded") if ids else ():
        facts = describe(stored)
        notes[str(stored.pk)] = " · ".join(filter(None, [facts["summary"], facts.get("encoding", "").upper()]))
    for file in files:
        file["note"] = " · ".join(filter(None, [notes.get(file["id"], ""), *_settings_of(file)]))


def _settings_of(file: dict[str, Any]) -> Iterator[str]:
    """How it was read. Its other note has the encoding, and the trace the renamed columns."""
    for setting, value in file.get("reading", {}).items():
        if setting in Input.READING and setting != "encoding":
            shown = value if setting in ("sheet", "header_row") else word_for(value).lower()
            yield f"{Input.model_fields[setting].title}: {shown}"


def shown_values(values: Mapping[str, Any]) -> list[Shown]:
    return [shown_value(name, value) for name, value in values.items()]


def shown_outputs(outputs: list[RunOutput]) -> list[Shown]:
    return [shown_value(each["name"], each["files"] or each["text"]) for each in outputs if each["delivered"]]


def shown_value(name: str, value: Any) -> Shown:
    items = value if isinstance(value, list) else [value]
    if items and all(map(_is_file, items)):
        return Shown(name, items)
    if _is_flat(items):
        return Shown(name, [], _words(items))
    if len(items) <= _MOST_TABLE_ROWS and all(isinstance(item, dict) for item in items):
        header = list(dict.fromkeys(key for item in items for key in item))
        rows = [[item.get(key) for key in header] for item in items]
        if 0 < len(header) <= _MOST_TABLE_COLUMNS and all(_is_flat(cell) for row in rows for cell in row):
            return Shown(name, [], table=(header, [list(map(_words, row)) for row in rows]))
    return Shown(name, [], indented_json(value), is_json=True)


def _is_flat(value: Any) -> bool:
    return not any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value]))


def _words(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_words, value))
    return "" if value is None else value if isinstance(value, str) else indented_json(value)
