"""Answering a run's questions: one form, on the run page, in Debug and in the inbox."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Max, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import trigger_client_event

from designer.errors import Conflict, UserError
from designer.project.http import Request
from runs.access import visible_run
from runs.engine.assignees import answerable_by, asked_person
from runs.engine.control import answer_question
from runs.engine.questions import VERDICTS
from runs.models import Run
from runs.starting.uploads import discard_unused, stage

_RUNS_A_PAGE = 10
_ENOUGH_TO_ASK = ("owner", "origin", "questions", "revision")


@require_GET
def inbox(request: Request) -> HttpResponse:
    asked_at = Max("events__at", filter=Q(events__type="question.asked"))
    runs = _asking(request.user).select_related("agent").annotate(asked_at=asked_at).order_by("asked_at", "pk")
    page = Paginator(runs, _RUNS_A_PAGE).get_page(request.GET.get("page"))
    asking = [(run, answerable_by(run, request.user)) for run in page]
    return render(request, "runs/inbox/inbox.html", {"page": page, "asking": asking})


@require_GET
def inbox_count(request: Request) -> HttpResponse:
    count = sum(len(answerable_by(run, request.user)) for run in _asking(request.user).only(*_ENOUGH_TO_ASK))
    return render(request, "runs/inbox/_count.html", {"count": count})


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


def _asking(user: User) -> QuerySet[Run]:
    """The user's own runs and those that ask them. A run may ask while its other steps are still at work."""
    asking = Run.objects.filter(status__in=[Run.Status.WAITING, *Run.ACTIVE]).exclude(questions=[])
    theirs = asking.filter(Q(owner=user) | Q(pk__in=Run.objects.filter(assignees=user))).only(*_ENOUGH_TO_ASK)
    return asking.filter(pk__in=[run.pk for run in theirs if _is_for(run, user)])


def _is_for(run: Run, user: User) -> bool:
    return any(user in (run.owner, asked_person(run, question)) for question in answerable_by(run, user))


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
