"""The right-hand panel. It is drawn from the posted document, since the browser's copy may be ahead of the draft."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from designer.definition.document import AgentDefinition, Budget, Input, Output
from designer.definition.parsing import Invalid, parse
from designer.definition.paths import paths_of_outputs
from designer.definition.steps import STEP_TYPES
from designer.editor.catalogue import catalogue
from designer.editor.drafts import kind_of, objects, reachable, strings, text, title_of
from designer.editor.editing import posted_document
from designer.editor.panel.controls import Control, Option, choosing
from designer.editor.panel.form import Form, step_controls
from designer.editor.panel.surroundings import Surroundings, sample_from
from designer.errors import UserError
from designer.models.agents import AgentJson
from designer.web.access import editable_agent
from designer.web.http import Request


@require_POST
def panel(request: Request, agent_id: UUID) -> HttpResponse:
    """`subject` is a step's id, `:output:INDEX`, `:inputs` or `:agent`."""
    editable_agent(request, agent_id)
    subject = request.POST.get("subject", "")
    around = Surroundings(posted_document(request), request.user, subject, agent_id)
    outputs = {f":output:{index}": item for index, item in enumerate(objects(around.document.get("outputs")))}
    if subject == ":inputs":
        template, context = "inputs", {"inputs": _input_cards(around)}
    elif subject == ":agent":
        template, context = "agent", _agent(around)
    elif subject in outputs:
        template, context = "output", _output(around, outputs[subject], list(outputs).index(subject))
    elif around.step:
        template, context = "step", _step(around)
    else:
        raise UserError("That is no longer on the canvas.")
    return render(request, f"designer/editor/panels/{template}.html", context)


def _agent(around: Surroundings) -> dict[str, Any]:
    form, budget = Form(around), objects([around.document.get("budget"), {}])[0]
    return {
        "controls": form.controls(AgentDefinition, around.document),
        "budget": form.controls(Budget, budget, ("budget",)),
    }


def _output(around: Surroundings, output: AgentJson, index: int) -> dict[str, Any]:
    behind: dict[str, list[str]] = {}
    with suppress(Invalid):
        behind = paths_of_outputs(parse(around.document))[index]
    return {
        "controls": Form(around).controls(Output, output),
        "behind": [(title_of(around.steps[branch]), paths) for branch, paths in behind.items()],
    }


def _step(around: Surroundings) -> dict[str, Any]:
    step, name = around.step, text(around.step.get("type"))
    kind = STEP_TYPES.get(name)
    controls = step_controls(kind, around) if kind else []
    agents = [other for other in around.steps.values() if kind_of(other).calls_tools]
    placement = None
    if step.get("tool_of") or (kind and kind.is_tool and agents):
        tools = [Option(other["id"], f"As a tool of {title_of(other)}") for other in agents]
        runs = Control("", ("tool_of",), "Where it runs", step.get("tool_of"))
        placement = choosing(runs, [Option(None, "In the flow"), *tools])
    about = "What other steps call it, between double braces."
    return {
        "step": step,
        "title": title_of(step),
        "kind": catalogue().get(name),
        "placement": placement,
        "controls": [control for control in controls if not control.advanced],
        "advanced": [
            *(control for control in controls if control.advanced),
            Control("text", ("id",), "Reference name", step["id"], about, reads="name"),
        ],
        "offers": json.dumps([{"reference": offer.reference, "about": offer.about} for offer in around.offers]),
        "tools": [(key, title_of(tool)) for key, tool in around.steps.items() if tool.get("tool_of") == step["id"]],
        "exits": [] if step.get("tool_of") else _exits(around),
    }


def _exits(around: Surroundings) -> list[dict[str, Any]]:
    """Where each way out of the step leads, and where else it could."""
    step, document = around.step, around.document
    barred = reachable(document, step["id"], backwards=True) | {step["id"]}
    titles = {key: title_of(other) for key, other in around.steps.items() if not other.get("tool_of")}
    leaving = [edge for edge in objects(document.get("edges")) if edge.get("from") == step["id"]]
    paths = [text(path.get("name")) for path in objects(step.get("paths"))] or [""]
    exits = []
    # An edge may name a path that is gone. It is listed too, so that it can be removed.
    for path in dict.fromkeys([*paths, *(text(edge.get("path")) for edge in leaving)]):
        targets = [text(edge.get("to")) for edge in leaving if text(edge.get("path")) == path]
        free = [(key, title) for key, title in titles.items() if key not in barred and key not in targets]
        next_steps = [(key, titles.get(key, key)) for key in targets]
        exits.append({"path": path, "targets": next_steps, "free": free, "exists": path in paths})
    return exits


def _input_cards(around: Surroundings) -> list[Control]:
    items = objects(around.document.get("inputs"))
    return [
        Control("card", ("inputs", index), children=_input_controls(around, item, ("inputs", index)))
        for index, item in enumerate(items)
    ]


def _input_controls(around: Surroundings, item: AgentJson, place: tuple[str, int]) -> list[Control]:
    controls = {control.setting: control for control in Form(around).controls(Input, item, place)}
    default, sample = controls.pop("default"), controls.pop("sample")
    kind = item.get("type", "text")
    # One that is set stays on show whatever the type, so that it can be cleared.
    hints = {"sheet": "Its name, or * for all", "header_row": "From 1, or 0 for none", "encoding": "Such as cp1252"}
    reading = [replace(controls.pop(name), placeholder=hints.get(name, "")) for name in Input.READING]
    reading = [each for each in reading if kind == "file" or item.get(each.setting) not in (None, "", "auto")]
    is_set = any(each.value not in (None, "", "auto") for each in reading)
    folded = [Control("folded", (*place, "reading"), "How it is read", is_set, children=reading)] if reading else []
    if kind in ("file", "files"):
        extra = {"input": item, "samples": [sample_from(file, item) for file in around.files(item.get("sample"))]}
        reads = "checked" if kind == "files" else "checked-one"
        values = [
            replace(sample, widget="sample", label="Sample file", extra=extra),
            replace(default, widget="default_files", reads=reads, value=strings(default.value)),
        ]
    elif kind == "boolean":
        values = [choosing(default, [Option(None, "None"), Option(True, "Yes"), Option(False, "No")])]
    else:
        values = [
            replace(default, reads="number" if kind == "number" else "text", help=""),
            replace(sample, widget="text", reads="list-of-one", help=""),
        ]
    return [
        Control("text", (*place, "name"), "Name", item.get("name"), reads="name"),
        *controls.values(),
        *values,
        *folded,
    ]
