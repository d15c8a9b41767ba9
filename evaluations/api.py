import time
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db import connection
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from designer.api.common import REFUSALS, Paging, read_object, validated
from designer.fields import storable
from designer.web.http import Request
from evaluations.models import EvaluationRun, EvaluationSet
from evaluations.report import evaluation_json
from evaluations.running.control import resume_evaluation, stop_evaluation
from evaluations.running.start import EvaluationOptions, start_evaluation
from runs.models import Run

router = Router(tags=["Evaluations"])

Json = dict[str, Any]
_LONGEST_WAIT = 300


class SetOut(Schema):
    id: UUID
    name: str
    agent: UUID | None = Field(alias="agent_id")


class ResultOut(Schema):
    evaluator: str
    name: str
    passed: int
    total: int
    interval: list[float] = Field(description="Wilson's, at 95%")
    counts: dict[Literal["passed", "failed", "missing", "extra", "error"], int]
    columns: list[Json]
    agent: Json | None = Field(description="`passed`, `total` and `interval` without the cases that bring their output")
    notes: list[str]
    rows: list[Json]


class EvaluationOut(Schema):
    eval_run: UUID
    set: UUID
    status: Run.Status
    error: str | None
    model: str | None
    revision: int | None
    usage: Json
    results: list[ResultOut]


class EvaluationOptionsIn(Schema):
    model: Annotated[str, Field(max_length=400)] = ""
    reuse: bool = False


class ReadingIn(Schema):
    wait: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    offset: Annotated[int, Field(ge=0, le=2**31)] = 0
    limit: Annotated[int, Field(ge=0, le=2**31)] = 2**31


_EVALUATION = {200: EvaluationOut, **REFUSALS}


def _visible(request: Request, evaluation_id: UUID) -> EvaluationRun:
    return get_object_or_404(EvaluationRun.objects.visible_to(request.user), pk=evaluation_id)


@router.get("/evaluation-sets", response={200: list[SetOut], **REFUSALS})
def list_sets(request: Request, response: HttpResponse, paging: Query[Paging]) -> list[EvaluationSet]:
    return list(paging.of(EvaluationSet.objects.visible_to(request.user).order_by("-created_at"), request, response))


@router.post("/evaluation-sets/{uuid:set_id}/runs", response={202: EvaluationOut, **REFUSALS})
def start_evaluation_run(request: Request, set_id: UUID, options: Query[EvaluationOptionsIn]) -> Status[Json]:
    """Score the agent's latest revision. The options go in the query, or in a JSON body."""
    evaluation_set = get_object_or_404(EvaluationSet.objects.visible_to(request.user), pk=set_id)
    if request.content_type == "application/json" and request.body:
        options = validated(EvaluationOptionsIn, options.model_dump() | read_object(request.body))
    chosen = EvaluationOptions(model=storable(options.model), reuse=options.reuse)
    evaluation = start_evaluation(evaluation_set, request.user, origin=Run.Origin.API, options=chosen)
    return Status(202, evaluation_json(evaluation))


@router.get("/evaluation-runs/{uuid:evaluation_id}", response=_EVALUATION)
def get_evaluation_run(request: Request, evaluation_id: UUID, reading: Query[ReadingIn]) -> Json:
    """`wait` holds the answer until it settles (300 s at most). `offset` and `limit` page each result's rows."""
    deadline = time.monotonic() + min(reading.wait, _LONGEST_WAIT)
    while (evaluation := _visible(request, evaluation_id)).is_active and time.monotonic() < deadline:
        connection.close_if_unusable_or_obsolete()
        time.sleep(0.2)
    return evaluation_json(evaluation, slice(reading.offset, reading.offset + reading.limit))


@router.post("/evaluation-runs/{uuid:evaluation_id}/stop", response=_EVALUATION)
def stop_evaluation_run(request: Request, evaluation_id: UUID) -> Json:
    stop_evaluation(_visible(request, evaluation_id))
    return evaluation_json(_visible(request, evaluation_id))


@router.post("/evaluation-runs/{uuid:evaluation_id}/resume", response=_EVALUATION)
def resume_evaluation_run(request: Request, evaluation_id: UUID) -> Json:
    """Go on where it stopped, and try again whatever gave errors."""
    resume_evaluation(evaluation := _visible(request, evaluation_id))
    return evaluation_json(evaluation)
