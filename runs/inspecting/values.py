"""Values from a run, ready to show: files with what is known about them, and the rest as text."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from designer.files.describe import describe
from designer.json_text import indented_json
from runs.models import Run

# Describing a PDF opens it, and a run may have a thousand.
_MOST_DESCRIBED = 30


class Shown(NamedTuple):
    name: str
    files: list[dict[str, Any]]
    text: str = ""
    is_json: bool = False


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
        file["note"] = notes.get(file["id"], "")


def shown_values(values: Mapping[str, Any]) -> list[Shown]:
    shown = []
    for name, value in values.items():
        items = value if isinstance(value, list) else [value]
        if items and all(map(_is_file, items)):
            shown.append(Shown(name, items))
        elif any(isinstance(item, dict | list) for item in items):
            shown.append(Shown(name, [], indented_json(value), is_json=True))
        else:
            words = ["" if item is None else item if isinstance(item, str) else indented_json(item) for item in items]
            shown.append(Shown(name, [], "; ".join(words)))
    return shown
