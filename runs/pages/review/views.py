"""The requests of the review grid. Each change is saved at once, and answered with the rows as they then are."""

from typing import Annotated, Any, Literal
from uuid import UUID

from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods
from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

from designer.errors import UserError
from designer.fields import storable
from designer.web.http import Request
from runs.access import visible_run
from runs.engine.assignees import answerable_by
from runs.engine.control import answer_question
from runs.models import Run
from runs.pages.review.offers import offer_for
from runs.pages.review.progress import Progress
from runs.pages.review.window import window


class Decide(BaseModel):
    do: Literal["decide"]
    decisions: dict[int, Literal["approve", "reject", ""]]


class Edit(BaseModel):
    do: Literal["edit"]
    row: int
    column: NonNegativeInt
    text: str
    was: str


class Add(BaseModel):
    do: Literal["add"]


class Reuse(BaseModel):
    do: Literal["reuse"]
    version: str


class UndoReuse(BaseModel):
    do: Literal["undo_reuse"]
    reused: dict[int, str]


class Finish(BaseModel):
    do: Literal["finish"]
    version: str


Change = Decide | Edit | Add | Reuse | UndoReuse | Finish
_CHANGE: TypeAdapter[Change] = TypeAdapter(Annotated[Change, Field(discriminator="do")])


@never_cache
@require_http_methods(["GET", "POST"])
def review(request: Request, run_id: UUID) -> JsonResponse:
    """`closed` says that the question is no longer open, and `refusal` why a change was not made."""
    run = visible_run(request, run_id)
    if (progress := _open_review(request, run)) is None:
        return JsonResponse({"closed": "This review is no longer open. Someone has finished it, or the run has ended."})
    told: dict[str, Any] = {}
    if request.method == "POST":
        try:
            change = _CHANGE.validate_json(request.body)
            if isinstance(change, Reuse):
                told["reused"] = _reuse(change, progress, request)
            else:
                _make(change, progress, request)
            if isinstance(change, Finish):
                return JsonResponse({"finished": True})
        except ValidationError:
            return JsonResponse({"closed": "That change was not understood. Reload the page."}, status=400)
        except UserError as error:
            told["refusal"] = str(error)
    show, search, page = (request.GET.get(name, "") for name in ("show", "search", "page"))
    return JsonResponse(window(progress, show, search, page) | told)


@never_cache
@require_GET
def earlier_review(request: Request, run_id: UUID) -> HttpResponse:
    run = visible_run(request, run_id)
    if (progress := _open_review(request, run)) is None or (offer := offer_for(progress, request.user)) is None:
        return HttpResponse()
    context = {"run": run, "question": progress.question, "offer": offer}
    return render(request, "runs/review/_earlier.html", context)


def _open_review(request: Request, run: Run) -> Progress | None:
    question = next((each for each in answerable_by(run, request.user) if each["key"] == request.GET.get("key")), None)
    return Progress(run, question) if question and question["answer"] == "rows" else None


def _locked_run(progress: Progress) -> Run:
    run = Run.objects.select_for_update().get(pk=progress.run.pk)
    if run.answers.filter(key=progress.question["key"]).exists():
        raise UserError("This question has already been answered.")
    return run


def _reuse(change: Reuse, progress: Progress, request: Request) -> dict[int, str]:
    offer = offer_for(progress, request.user)  # it reads whole tables, so it comes before the lock
    if offer is None:
        raise UserError("There is nothing left to fill in.")
    if offer.version != change.version:
        raise UserError("The earlier reviews have changed, so nothing was filled in. Look at the offer again.")
    with transaction.atomic():
        _locked_run(progress)
        return progress.adopt(offer.marks)


@transaction.atomic
def _make(change: Change, progress: Progress, request: Request) -> None:
    run, question = _locked_run(progress), progress.question
    match change:
        case Decide():
            progress.decide(change.decisions)
        case Edit():
            progress.edit(change.row, change.column, storable(change.text), change.was)
        case Add():
            progress.add_row()
        case UndoReuse():
            progress.disown(change.reused)
        case Finish():
            answer = progress.answer(change.version, request.user)
            given = answer if isinstance(answer, str) else answer.ref
            answer_question(run, request.user, question["step"], given, key=question["key"])
