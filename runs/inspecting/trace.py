"""What the trace loads: first the outline, so that it opens at once, then the model calls, and any entry's detail."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.crypto import get_random_string
from django.views.decorators.http import require_GET

from designer.definition.steps import STEP_TYPES
from designer.json_text import indented_json
from designer.project.http import Request
from runs.access import visible_run
from runs.inspecting.attempts import moments_before
from runs.inspecting.exchanges import exchange_context
from runs.inspecting.values import add_notes, shown_values
from runs.models import Event, Run

CALLS = ("model.request", "model.wait", "model.rejected")
_PASSING = ("model.text", "model.status", "progress")  # of interest only while they happen
_CALLS_A_PAGE = 5_000
_MOST_DETAILED = 60
_SHOWN_AS_SOURCES = ("sources", "sources_used", "evidence", "coverage", "passages", "quotes_by_citation", "receipt")
_PLACE = ("span", "parent")


@require_GET
def outline(request: Request, run_id: UUID) -> JsonResponse:
    run = visible_run(request, run_id)
    events = run.events.filter(seq__lte=run.last_seq)
    types = set(events.values_list("type", flat=True).distinct()) - {*CALLS, *_PASSING}
    listed = sorted(events.filter(type__in=types), key=lambda event: event.seq)
    return JsonResponse(
        {
            "last_seq": run.last_seq,
            "last_at": events.filter(seq=run.last_seq).values_list("at", flat=True).first(),
            "events": [event.to_json() for event in listed],
            "before": moments_before(run, listed),
            "step_types": {name: {"title": kind.title, "icon": kind.icon} for name, kind in STEP_TYPES.items()},
        }
    )


@require_GET
def calls(request: Request, run_id: UUID) -> JsonResponse:
    """The model calls among the next events after `after`, up to `until`, and where to go on from."""
    after = _seq(request.GET.get("after", "0"))
    last = min(after + _CALLS_A_PAGE, _seq(request.GET.get("until", "")))
    events = visible_run(request, run_id).events.filter(seq__gt=after, seq__lte=last).order_by("seq")
    return JsonResponse({"after": last, "events": [event.to_json() for event in events if event.type in CALLS]})


@require_GET
def detail(request: Request, run_id: UUID) -> HttpResponse:
    """The events that make up one entry of the tree, which names them by `seq`."""
    run = visible_run(request, run_id)
    seqs = [_seq(text) for text in request.GET.getlist("seq")[-_MOST_DETAILED:]]
    return _detail(request, run, list(run.events.filter(seq__in=seqs).order_by("seq")))


@require_GET
def step_detail(request: Request, run_id: UUID, step_id: str) -> HttpResponse:
    """The latest time that a step ran: its resolved inputs and its result."""
    run = visible_run(request, run_id)
    kinds = [f"{kind}.{what}" for kind in ("step", "tool") for what in ("started", "resumed", "finished", "skipped")]
    events = list(run.events.filter(type__in=kinds, step=step_id).order_by("-seq")[:2])[::-1]
    return _detail(request, run, events if events and events[-1].type.endswith("finished") else events[-1:])


def _seq(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise Http404
    return int(text)


def _detail(request: Request, run: Run, events: list[Event]) -> HttpResponse:
    raw = indented_json([event.to_json() for event in events])
    context: dict[str, Any] = {"run": run, "raw": raw, "raw_id": get_random_string(8)}  # a page may show two
    if events and events[0].type == "model.request":
        if exchange := run.requests.filter(pk=events[0].data["request"]).first():
            context |= exchange_context(exchange) | {"rejections": [event.data for event in events[1:]]}
    else:
        add_notes(run, [event.data for event in events])
        context["sections"] = _sections(events)
    return render(request, "runs/trace/_detail.html", context)


def _sections(events: list[Event]) -> list[dict[str, Any]]:
    """An entry that started again shows how it last went. What it gave before stays within reach."""
    latest = {event.type.replace("resumed", "started") if event.step else event.type: event for event in events}
    last_start = max((event.seq for event in events if event.type.endswith((".started", ".resumed"))), default=0)
    sections = []
    for event in events:
        if event.type.endswith(".finished") and event.seq < last_start:
            if event.data.get("error") or event.data.get("result"):
                sections.append(_section(event) | {"earlier": True})
        elif event in latest.values():
            sections.append(_section(event))
    return sorted(sections, key=lambda section: ("earlier" in section, not section["data"].get("error")))


def _section(event: Event) -> dict[str, Any]:
    data = {name: value for name, value in event.data.items() if name not in _PLACE}
    kind = event.type.replace("tool.", "step.").replace("step.resumed", "step.started")
    values: dict[str, Any]
    match kind:
        case "run.started" | "step.started":
            values = data["inputs"] | data.get("arguments", {})
        case "run.finished":
            values = {output["name"]: output["files"] or output["text"] for output in data["outputs"]}
        case "step.finished":
            result = data.get("result") or {}
            files = {file["id"]: file for file in [*result.get("files", []), result.get("table")] if file}
            values = {"files": list(files.values()), "answer": result.get("answer"), **result.get("data", {})}
            told = _SHOWN_AS_SOURCES if values.get("sources") else ()
            values = {name: value for name, value in values.items() if name not in told}
            values = {name: value for name, value in values.items() if value not in (None, [], result.get("text"))}
        case "question.answered":
            values = {"answer": data["value"]}
        case "run.resumed" | "run.waiting" | "step.waiting" | "stage.finished":
            values = {}
        case "file.saved":
            values = {"file": data}
        case _:
            values = {name.replace("_", " "): value for name, value in data.items() if name not in ("message", "name")}
    warnings = (data.get("result") or data).get("warnings", [])
    return {"kind": kind, "event": event, "data": data, "values": shown_values(values), "warnings": warnings}
