"""What a step or a tool call was given, under the names that its designer knows."""

from typing import Any

from django.utils.text import capfirst

from designer.definition.base import Step
from designer.definition.references import REFERENCE, Reference
from designer.definition.values import FILE_ID
from runs.models import Run
from runs.pages.inspecting.values import Shown, add_notes, shown_value


def step_inputs(run: Run, step: Step, started: dict[str, Any]) -> list[Shown]:
    """Its references, the files that its settings name by id, and the arguments that an agent gave it."""
    settings = _with_files(run, _fixed_files(step) | started.get("arguments", {}))
    add_notes(run, [started["inputs"], settings])
    fields = type(step).model_fields
    return [
        *(_referenced(run, written, value) for written, value in started["inputs"].items()),
        *(shown_value(getattr(fields.get(name), "title", None) or name, value) for name, value in settings.items()),
    ]


def in_names(run: Run, step: Step, text: str) -> str:
    """The text with the step's references named as they are among its inputs."""
    own = {str(found): found for found in step.references()}
    return REFERENCE.sub(lambda hit: f"“{_name_of(run, own[hit[0]])}”" if hit[0] in own else hit[0], text)


def _name_of(run: Run, reference: Reference) -> str:
    source = run.definition.steps_by_id.get(reference.name)
    return ": ".join(filter(None, [capfirst(source.label) if source else reference.name, reference.part]))


def _referenced(run: Run, written: str, value: Any) -> Shown:
    name, _, part = written[2:-2].partition(".")
    reference = Reference(name, part)
    source = reference.name if reference.name in run.definition.steps_by_id else ""
    return shown_value(_name_of(run, reference), value)._replace(reference=written, step=source)


def _fixed_files(step: Step) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for place, text in step.templates():
        if FILE_ID.fullmatch(text):
            ids.setdefault(str(place[0]), []).append(text)
    return ids


def _with_files(run: Run, settings: dict[str, Any]) -> dict[str, Any]:
    """A setting that holds nothing but ids of the run's files becomes those files."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in settings.items()}
    ids = [item for items in listed.values() for item in items if isinstance(item, str) and FILE_ID.fullmatch(item)]
    files = {str(file.pk): file.ref.public() for file in run.files.filter(pk__in=ids)}
    return settings | {
        name: [files[item] for item in items]
        for name, items in listed.items()
        if items and all(isinstance(item, str) and item in files for item in items)
    }
