"""The events of one entry of the trace, as the sections of its detail. See runs/trace/_section.html."""

from typing import Any

from designer.definition.base import Step
from runs.engine.budget import Shortfall
from runs.models import Event, Run
from runs.pages.inspecting.step_inputs import in_names, step_inputs
from runs.pages.inspecting.values import add_notes, shown_value, shown_values

Section = dict[str, Any]
_SHOWN_AS_SOURCES = ("sources", "sources_used", "evidence", "coverage", "passages", "quotes_by_citation", "receipt")
_SILENT = ("run.waiting", "step.waiting", "stage.finished")
_ADDING = ("note", "file.saved")  # these add to one another, where other events replace the last of their kind


def sections_of(run: Run, events: list[Event]) -> list[Section]:
    """An entry that started again shows how it last went. What it gave before stays within reach."""
    add_notes(run, [event.data for event in events if _kind(event) != "step.started"])
    latest = {_kind(event): event for event in events}
    starts = [event.seq for event in events if event.type.endswith((".started", ".resumed"))]
    sections = []
    for event in events:
        if _kind(event) in _SILENT or _repeats_the_answer(event, latest):
            continue
        if event.type.endswith(".finished") and event.seq < max(starts, default=0):
            if any(map(event.data.get, ("error", "result", "outputs"))):
                sections.append(_section(run, event) | {"earlier": True})
        elif event is latest[_kind(event)] or event.type in _ADDING:
            sections.append(_section(run, event))
    return sorted(sections, key=_place)


def _kind(event: Event) -> str:
    return event.type.replace("tool.", "step.").replace("step.resumed", "step.started")


def _repeats_the_answer(event: Event, latest: dict[str, Event]) -> bool:
    return event.type == "step.finished" and "result" in event.data and "question.answered" in latest


def _place(section: Section) -> tuple[bool, bool, bool]:
    """Why it failed, what it was given, and then the rest in order."""
    return "earlier" in section, not section["data"].get("error"), section["kind"] != "step.started"


def _section(run: Run, event: Event) -> Section:
    data = {name: value for name, value in event.data.items() if name not in ("span", "parent")}
    section: Section = {"kind": _kind(event), "event": event, "data": data, "values": []}
    match section["kind"]:
        case "run.started":
            section["values"] = shown_values(data["inputs"])
        case "step.started":
            section["values"] = step_inputs(run, run.definition.steps_by_id[event.step], data)
        case "stage.started":
            given = data.get("arguments", {})
            section["values"] = shown_values(given if isinstance(given, dict) else {"Arguments": given})
        case "run.finished":
            delivered = [output for output in data["outputs"] if output["delivered"]]
            section["values"] = [shown_value(each["name"], each["files"] or each["text"]) for each in delivered]
            section["warnings"] = data["warnings"]
        case "step.finished" if data.get("result"):
            section |= _result(run, run.definition.steps_by_id[event.step], data["result"])
        case "step.finished" | "run.resumed":
            pass
        case "batch.started":
            holder = run.events.get(seq=data["instructions_in"]).data if "instructions_in" in data else data
            section["instructions"] = holder["instructions"]
        case "question.answered":
            section["values"] = [shown_value("Answer", data["value"])]
        case "budget.reached":
            data["message"] = Shortfall(**data).message
        case "file.saved":
            section["values"] = [shown_value("File", data)]
        case _:
            said = data.get("message", "")
            more = {name.replace("_", " ").capitalize(): value for name, value in data.items()}
            section["values"] = shown_values({name: value for name, value in more.items() if str(value) not in said})
    return section


def _result(run: Run, step: Step, result: dict[str, Any]) -> Section:
    """Each thing once: the text of a Branch, a Question or a step with fields only repeats its values."""
    files = list({file["id"]: file for file in [*result["files"], result["table"]] if file}.values())
    named, text = result["data"], result["text"]
    values = [shown_value("File" if len(files) == 1 else "Files", files)] if files else []
    if step.type == "branch":
        values, text = shown_values({"Path taken": named["path"], "Why": in_names(run, step, named["reason"])}), ""
    elif step.type == "question":
        values, text = [shown_value("Answer", result["answer"])], ""
    else:
        fields = [field.name for field in getattr(step, "fields", [])]
        told = _SHOWN_AS_SOURCES if named.get("sources") else ()
        values += [
            shown_value(name, value)
            for name, value in named.items()
            if name in fields or not (name in told or value in (None, [], text))
        ]
        text = "" if fields and named.keys() >= set(fields) else text
    return {"values": values, "text": text, "warnings": result["warnings"]}
