"""What the trace loads: first the outline, so that it opens at once, then the model calls, and any entry's detail."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.crypto import get_random_string
from django.utils.text import capfirst
from django.views.decorators.http import require_GET

from designer.definition.steps import STEP_TYPES
from designer.json_text import indented_json
from designer.web.http import Request
from runs.access import visible_run
from runs.journal import events as types
from runs.journal.events import names_of
from runs.journal.trace import of_type
from runs.models import Event, Run
from runs.pages.exchanges import exchange_context
from runs.pages.inspecting.attempts import moments_before
from runs.pages.inspecting.children import with_children
from runs.pages.inspecting.sections import STARTS, sections_of

CALLS = names_of(types.ModelRequested, types.ModelWait, types.ModelRejected)
_PASSING = names_of(types.ModelText, types.ModelStatus, types.Progress)  # of interest only while they happen
_CALLS_A_PAGE = 5_000
_MOST_DETAILED = 60
_OF_A_STEP = names_of(types.StepEvent, types.StepSkipped)
_ATTACHED = names_of(types.BatchStarted, types.BatchEstimated, types.QuestionAsked, types.QuestionAnswered)


@require_GET
def outline(request: Request, run_id: UUID) -> JsonResponse:
    run = visible_run(request, run_id)
    events = run.events.filter(seq__lte=run.last_seq)
    present = set(events.values_list("type", flat=True).distinct()) - {*CALLS, *_PASSING}
    listed = sorted(events.filter(type__in=present), key=lambda event: event.seq)
    return JsonResponse(
        {
            "last_seq": run.last_seq,
            "last_at": events.filter(seq=run.last_seq).values_list("at", flat=True).first(),
            "events": [event.to_json() for event in listed],
            "before": moments_before(run, listed),
            "step_names": {step.id: capfirst(step.label) for step in run.definition.steps},
            "step_types": {
                name: {"title": kind.title, "icon": kind.icon, "hasExits": kind.has_exits}
                for name, kind in STEP_TYPES.items()
            },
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
    """The latest time that a step ran: what its entry in the tree shows."""
    run = visible_run(request, run_id)
    events = list(run.events.filter(type__in=(*_OF_A_STEP, *_ATTACHED), step=step_id).order_by("seq"))
    last = next((event for event in reversed(events) if event.type in _OF_A_STEP), None)
    if last is None or last.type == types.StepSkipped.type:
        return _detail(request, run, [last] if last else [])
    own = [event for event in events if event.data.get("span", event.data["parent"]) == last.data["span"]]
    since = max(event.seq for event in own if event.type in STARTS)
    asked = of_type(run.events.filter(step=step_id, seq__gt=since), types.ModelRequested).reverse()[:1]
    return _detail(request, run, [*own, *asked])


def _seq(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise Http404
    return int(text)


def _detail(request: Request, run: Run, events: list[Event]) -> HttpResponse:
    """A request on its own, or an entry's events with the last request that was made inside it."""
    asked = [types.ModelRequested.from_data(event.data) for event in events if event.type == types.ModelRequested.type]
    rejections = [event.data for event in events if event.type == types.ModelRejected.type]
    own = [event for event in events if event.type not in (types.ModelRequested.type, types.ModelRejected.type)]
    context: dict[str, Any] = {
        "run": run,
        "entry_raw": indented_json([event.to_json() for event in own]),
        "entry_id": get_random_string(8),  # a page may show two
        "sections": with_children(sections_of(run, own), request.user),
        "is_stage": bool(own) and own[0].type in (types.StageStarted.type, types.StageFinished.type),
    }
    if asked and (exchange := run.requests.filter(pk=asked[-1].request).first()):
        context |= exchange_context(exchange) | {"rejections": rejections}
    return render(request, "runs/trace/_detail.html", context)
