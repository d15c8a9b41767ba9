"""The events of one entry of the trace, as the sections of its detail. See runs/trace/_section.html."""

from typing import Any

from designer.definition.base import Step
from designer.wording import counted
from runs.engine.budget import Shortfall
from runs.journal import events as types
from runs.journal.events import names_of
from runs.models import Event, Run
from runs.pages.inspecting.learning import shown_account
from runs.pages.inspecting.step_inputs import in_names, step_inputs
from runs.pages.inspecting.values import add_notes, shown_outputs, shown_value, shown_values

Section = dict[str, Any]
_SHOWN_AS_SOURCES = ("sources", "sources_used", "evidence", "coverage", "passages", "quotes_by_citation", "receipt")
_SILENT = names_of(types.RunWaiting, types.Paused, types.StageFinished)
_DETAIL_TITLES = {
    "headers": "What was sent",
    "arguments": "What was sent",
    "left_out": "Text that was left out",
    "quotes": "Quotes that were not found",
    "statements": "Statements to check",
}
# These add to one another, where other events replace the last of their kind.
_ADDING = names_of(types.Note, types.FileSaved)
STARTS = names_of(types.RunStarted, types.RunResumed, types.Began, types.StageStarted, types.BatchStarted)
_ENDS = names_of(types.RunFinished, types.Ended, types.StageFinished)
# A tool call shows as a step does, and a step that was resumed as one that started.
_SHOWN_AS = {
    name: kind.type
    for kind, family in ((types.StepStarted, types.Began), (types.StepFinished, types.Ended))
    for name in names_of(family)
}


def sections_of(run: Run, events: list[Event]) -> list[Section]:
    """An entry that started again shows how it last went. What it gave before stays within reach."""
    add_notes(run, [event.data for event in events if _kind(event) != types.StepStarted.type])
    latest = {_kind(event): event for event in events}
    starts = [event.seq for event in events if event.type in STARTS]
    sections = []
    for event in events:
        if _kind(event) in _SILENT or _repeats_the_answer(event, latest):
            continue
        if event.type in _ENDS and event.seq < max(starts, default=0):
            if any(map(event.data.get, ("error", "result", "outputs"))):
                sections.append(_section(run, event) | {"earlier": True})
        elif event is latest[_kind(event)] or event.type in _ADDING:
            sections.append(_section(run, event))
    return sorted(sections, key=_place)


def _kind(event: Event) -> str:
    return _SHOWN_AS.get(event.type, event.type)


def _repeats_the_answer(event: Event, latest: dict[str, Event]) -> bool:
    result = event.data.get("result") if event.type == types.StepFinished.type else None
    return bool(result and not result["table"] and types.QuestionAnswered.type in latest)


def _place(section: Section) -> tuple[bool, bool, bool]:
    """Why it failed, what it was given, and then the rest in order."""
    return "earlier" in section, not section["data"].get("error"), section["kind"] != types.StepStarted.type


def _section(run: Run, event: Event) -> Section:
    data = {name: value for name, value in event.data.items() if name not in ("span", "parent")}
    section: Section = {"kind": _kind(event), "event": event, "data": data, "values": []}
    match section["kind"]:
        case types.RunStarted.type:
            section["values"] = shown_values(data["inputs"])
        case types.StepStarted.type:
            section["values"] = step_inputs(run, run.definition.steps_by_id[event.step], data)
        case types.StageStarted.type:
            given = data.get("arguments", {})
            section["values"] = shown_values(given if isinstance(given, dict) else {"Arguments": given})
        case types.RunFinished.type:
            section["values"] = shown_outputs(data["outputs"])
            section["warnings"] = data["warnings"]
        case types.StepFinished.type if data.get("result"):
            section |= _result(run, run.definition.steps_by_id[event.step], data["result"])
        case types.RunResumed.type:
            data["message"] = "The run went on from where it was. Steps that had finished kept their results."
        case types.StepFinished.type | types.ChildStarted.type | types.ChildSettled.type:
            pass
        case types.BatchStarted.type:
            seq = types.BatchStarted.from_data(event.data).instructions_in
            holder = run.events.get(seq=seq) if seq else event
            section["instructions"] = types.BatchStarted.from_data(holder.data).instructions
        case types.BatchLearned.type:
            section["learning"] = shown_account(types.BatchLearned.from_data(event.data).account)
        case types.QuestionAnswered.type:
            section["values"] = [shown_value("Answer", data["value"])]
        case types.BudgetReached.type:
            data["message"] = Shortfall.from_data(data).message
        case types.FileSaved.type:
            section["values"] = [shown_value("File", data)]
        case types.RepliesAwaited.type:
            waited = f"The run waited for {counted(data['replies'], 'request')} that had left already"
            data["message"] = f"{data['reason']} {waited}, so that no paid reply is lost.".strip()
        case types.RowsRetried.type:
            data["message"] = _asked_again(types.RowsRetried.from_data(event.data))
        case _:
            section["values"] = shown_values(_beyond_its_message(data))
    return section


def _asked_again(asked: types.RowsRetried) -> str:
    if isinstance(asked.rows, str):
        return f"{asked.by} asked the model again for the {counted(asked.count, 'row')} that had failed."
    numbers = ", ".join(map(str, asked.rows))
    return f"{asked.by} asked the model again for {'row' if len(asked.rows) == 1 else 'rows'} {numbers}."


def _beyond_its_message(data: dict[str, Any]) -> dict[str, Any]:
    """A note's details are there for programs. Its message has the numbers in words, but not always the texts."""
    said = data.get("message", "").casefold()

    def is_told(value: Any) -> bool:
        if isinstance(value, list):
            return all(map(is_told, value))
        return not value or (bool(said) and not isinstance(value, str | dict)) or str(value).casefold() in said

    more = {name: value for name, value in data.items() if not is_told(value)}
    return {_DETAIL_TITLES.get(name, name.replace("_", " ").capitalize()): value for name, value in more.items()}


def _result(run: Run, step: Step, result: dict[str, Any]) -> Section:
    """Each thing once: the text of a Branch, a Question or a step with fields only repeats its values."""
    files = list({file["id"]: file for file in [*result["files"], result["table"]] if file}.values())
    named, text = result["data"], result["text"]
    values = [shown_value("File" if len(files) == 1 else "Files", files)] if files else []
    if step.has_exits:
        values, text = shown_values({"Path taken": named["path"], "Why": in_names(run, step, named["reason"])}), ""
    elif step.question and not (step.tool_of or result["table"]):
        values, text = [shown_value("Answer", result["answer"])], ""
    else:
        fields = step.field_names
        told = _SHOWN_AS_SOURCES if named.get("sources") else ()
        values += [
            shown_value(name, value)
            for name, value in named.items()
            if name in fields or not (name in told or value in (None, [], text))
        ]
        text = "" if fields and named.keys() >= set(fields) else text
    return {"values": values, "text": text, "warnings": result["warnings"]}
