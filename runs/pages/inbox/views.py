"""Answering a run's questions: one form, on the run page, in Debug and in the inbox."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import trigger_client_event

from designer.errors import Conflict, UserError
from designer.web.http import Request
from runs.access import visible_run
from runs.engine.assignees import answerable_by
from runs.engine.control import answer_question
from runs.engine.uploads import discard_unused, stage
from runs.models import Run
from runs.pages.inbox.cards import Card, longest_waiting_first, open_questions, shown_states
from runs.steps.contract.questions import VERDICTS

_RUNS_A_PAGE = 10
_MOST_WATCHED = 60  # their ids travel in the address


@require_GET
def inbox(request: Request) -> HttpResponse:
    """With `changes`, only what differs from the cards that the page says it has `shown`."""
    runs = longest_waiting_first(Run.objects.filter(pk__in=open_questions(request.user)))
    page = Paginator(runs, _RUNS_A_PAGE).get_page(request.GET.get("page"))
    cards = [Card(run, answerable_by(run, request.user)) for run in page]
    if request.htmx and "changes" in request.GET:
        return _changes(request, cards)
    return render(request, "runs/inbox/inbox.html", {"page": page, "cards": cards})


def _changes(request: Request, listed: list[Card]) -> HttpResponse:
    shown = shown_states(request.GET.getlist("shown"))
    runs = longest_waiting_first(Run.objects.visible_to(request.user).filter(pk__in=shown))
    cards = [Card(run, answerable_by(run, request.user)) for run in runs]
    changes = {
        "changed": [card for card in cards if card.state != shown[card.run.pk]],
        "gone": set(shown) - {card.run.pk for card in cards},
        "added": [card for card in listed if card.run.pk not in shown and len(shown) < _MOST_WATCHED],
    }
    if not any(changes.values()):
        return HttpResponse(status=204)
    response = render(request, "runs/inbox/_changes.html", changes | {"was_empty": not shown})
    return trigger_client_event(response, "inbox-changed")


@require_GET
def inbox_count(request: Request) -> HttpResponse:
    return render(request, "runs/inbox/_count.html", {"count": sum(open_questions(request.user).values())})


@require_http_methods(["GET", "POST"])
def question(request: Request, run_id: UUID) -> HttpResponse:
    """The open questions that this user may answer. POST answers one, and fires `question-answered`."""
    run = visible_run(request, run_id)
    template = "runs/inbox/_questions.html"
    context: dict[str, Any] = {"run": run, "questions": answerable_by(run, request.user)}
    if request.method == "GET":
        return render(request, template, context)
    try:
        _answer(request, run)
        messages.success(request, "Sent back with your comment." if "comment" in request.POST else "Answer sent.")
    except Conflict as conflict:
        messages.warning(request, f"Your answer was not used. {conflict}")
    except UserError as error:
        if not request.htmx:
            raise
        typed = request.POST.get("comment") or request.POST.get("value", "")
        refusal = {"key": request.POST.get("key"), "message": str(error), "typed": typed}
        return render(request, template, context | {"refusal": refusal}, status=422)
    if not request.htmx:
        return redirect(run)
    run.refresh_from_db()
    response = render(request, template, context | {"answered": True, "questions": answerable_by(run, request.user)})
    return trigger_client_event(response, "question-answered", {"run": run.pk})


def _answer(request: Request, run: Run) -> None:
    step, key = request.POST.get("step", ""), request.POST.get("key", "")
    if not key:
        raise UserError("The form doesn't say which question it answers. Reload the page.")
    given: Any = request.POST.get("comment", request.POST.get("value", "")).replace("\r\n", "\n") or None
    if "comment" in request.POST and (given or "").strip().casefold() in ("", *VERDICTS):
        raise UserError("Say what should change, or use the Approve or Reject button.")
    uploaded = [stage(upload, request.user) for upload in request.FILES.getlist("value")[:1]]
    try:
        answer_question(run, request.user, step, uploaded[0].ref if uploaded else given, key=key)
    except (UserError, PermissionDenied):
        discard_unused(uploaded)
        raise
