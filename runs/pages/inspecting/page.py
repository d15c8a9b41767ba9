"""The run page, and the parts of it that are fetched again as events arrive."""

from typing import Any
from uuid import UUID

from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.text import capfirst
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from designer.web.http import Request
from runs.access import may_control, visible_run
from runs.engine.budget import shortfall_of
from runs.engine.unanswered import Unanswered
from runs.engine.unknown_sends import count_unknown
from runs.engine.whole_job import whole_job_of
from runs.journal.events import ModelRequested, ModelStatus, ModelText, Progress, RepliesAwaited, RunResumed, StepEvent
from runs.journal.trace import of_type, read_last
from runs.models import Run, Send
from runs.pages.grid.batches import batches_of, choose_batch
from runs.pages.grid.table import grid_context
from runs.pages.inspecting.attempts import working_time
from runs.pages.inspecting.children import family_of
from runs.pages.inspecting.learning import learning_context
from runs.pages.inspecting.results import results_context
from runs.pages.starting.budget import offered_budget
from runs.steps.contract.results import RunOptions

_RESUMABLE = (Run.Status.STOPPED, Run.Status.FAILED)
# How many of each kind of event the page needs, to show what a run is in the middle of.
_RECENT = {Progress: 60, ModelStatus: 1, ModelText: 1_000, ModelRequested: 1}


@require_GET
@never_cache
def run_page(request: Request, run_id: UUID) -> HttpResponse:
    run = visible_run(request, run_id)
    context = _common(request, run) | _summary(request, run) | _inspector(request, run)
    live = {"run": run.pk, "after": run.last_seq, "events": _under_way(run)}
    return render(request, "runs/run/page.html", context | results_context(run) | {"live": live})


@require_GET
@never_cache
def part(request: Request, run_id: UUID, name: str) -> HttpResponse:
    run = visible_run(request, run_id)
    match name:
        case "summary":
            context = _summary(request, run)
        case "results":
            context = results_context(run)
        case "inspector":
            context = _inspector(request, run)
        case _:
            raise Http404
    return render(request, f"runs/run/_{name}.html", _common(request, run) | context)


def _common(request: Request, run: Run) -> dict[str, Any]:
    return {"run": run, "options": RunOptions(**run.options), "may_control": may_control(request, run)}


def _why_it_waits(run: Run) -> RepliesAwaited | None:
    """Set while a run that has halted is waiting for its last replies."""
    if run.status != Run.Status.RUNNING or not run.in_flight:
        return None
    last = read_last(run.events.all(), RepliesAwaited, RunResumed)
    return last if isinstance(last, RepliesAwaited) else None


def _summary(request: Request, run: Run) -> dict[str, Any]:
    shortfall, rehearsal = shortfall_of(run), run.options.get("rehearsal")
    steps = run.definition.steps_by_id
    sent = run.sends.filter(status=Send.Status.SENT).values_list("step").annotate(Count("pk")).order_by("step")
    return (
        family_of(run, request.user)
        | learning_context(run)
        | {
            "working_time": working_time(run),
            "tokens": run.tokens,
            "halted": _why_it_waits(run),
            "in_flight": Unanswered.from_stored(run.in_flight),
            "cut_off": Unanswered.from_stored(run.possibly_billed),
            "resumable": run.status in _RESUMABLE and not shortfall,
            "over_budget": shortfall,
            "budget": offered_budget(run) if shortfall or run.estimate else None,
            "whole_job": whole_job_of(run, request.user),
            "rehearsal": Run.objects.visible_to(request.user).filter(pk=rehearsal).first() if rehearsal else None,
            "went_wrong": run.status in (Run.Status.FAILED, Run.Status.COMPLETED_WITH_WARNINGS),
            "failed_steps": [capfirst(steps[step].label) for step, status in run.steps.items() if status == "failed"],
            "undelivered": [
                output for output in run.outputs if not output["delivered"] and output.get("draft") != "unreviewed"
            ],
            "unknown_sends": 0 if run.is_active else count_unknown(run),
            "sent": [(steps[step].label, count) for step, count in sent],
            "has_sent": not run.is_active and run.sends.exclude(status=Send.Status.UNSENT).exists(),
            "retryable": run.status == Run.Status.COMPLETED_WITH_WARNINGS
            and run.results.filter(unfinished=True).exists(),
        }
    )


def _inspector(request: Request, run: Run) -> dict[str, Any]:
    query = request.GET
    has_rows = any(step.has_rows for step in run.definition.steps)
    batches = batches_of(run) if has_rows else []
    has_rows = bool(batches) or (has_rows and run.is_active)
    tab = query.get("tab") or ("trace" if "span" in query else "rows" if {"batch", "row"} & query.keys() else "")
    if tab not in ("trace", "canvas", "rows" if has_rows else None):
        tab = "rows" if has_rows and run.status != Run.Status.FAILED else "trace"
    context = {"tab": tab, "has_rows": has_rows, "batches": batches}
    if tab == "rows" and (batch := choose_batch(batches, query.get("batch", ""))):
        context |= grid_context(batch, query, request.user)
    return context


def _under_way(run: Run) -> list[dict[str, Any]]:
    """The events from which the browser works out what the run is doing at this moment."""
    if run.status != Run.Status.RUNNING:
        return []
    events = run.events.filter(seq__lte=run.last_seq)
    since = of_type(events, RunResumed).values_list("seq", flat=True).last() or 0
    events = events.filter(seq__gt=since)
    found = list(of_type(events, StepEvent))
    for step in [step for step, status in run.steps.items() if status == "running"]:
        found += of_type(events, ModelRequested).filter(step=step)[:1]  # its pace counts from here
    for kind, most in _RECENT.items():
        found += of_type(events, kind).reverse()[:most]
    return [event.to_json() for event in sorted(set(found), key=lambda event: event.seq)]
