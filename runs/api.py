import time
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from django.db import connection
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, HeaderEx, P, Query, QueryEx, Router, Schema, Status

from designer.api.common import REFUSALS, Paging, read_object, validated
from designer.definition.base import Format
from designer.web.access import visible_agent
from designer.web.http import Request
from runs.access import controllable_run, visible_run
from runs.engine.control import answer_question, resume_run, stop_run
from runs.engine.learned_rows import ask_about_learned_rows
from runs.engine.start import start_run
from runs.engine.uploads import keeping_uploads
from runs.engine.whole_job import AlreadyStarted, start_whole_job
from runs.models import Run
from runs.report import run_json
from runs.shapes import Json, RunReport
from runs.steps.contract.results import NO_LIMIT, RunOptions

router = Router(tags=["Runs"])


class FileOut(Schema):
    id: UUID
    name: str
    mime_type: str
    size: int


class OutputOut(Schema):
    name: str
    format: Format
    text: str
    data: Json
    files: list[FileOut]
    step: str
    delivered: bool
    draft: Literal["unreviewed", "rejected"] | None = Field(None, description="Why an approval holds it back")
    outdated: bool = Field(False, description="Its step has to run again, and this is what it delivered before")


class UsageOut(Schema):
    requests: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


class UnansweredOut(Schema):
    requests: int
    tokens: int = Field(description="An estimate of their prompts and their longest replies")
    cost: float | None


class RunOut(Schema):
    run: UUID
    status: Run.Status
    error: str | None
    warnings: list[str]
    notices: list[str]
    question: Json | None
    steps: dict[str, str]
    outputs: list[OutputOut]
    usage: UsageOut
    estimate: Json | None = None
    learning: list[Json] | None = None
    in_flight: UnansweredOut | None = None
    possibly_billed: UnansweredOut | None = None


_RUN = {200: RunOut, **REFUSALS}
_LONGEST_WAIT = 300
_ANY_FIELDS = {"schema": {"type": "object", "description": "One field for each input; repeat it for several files"}}
_INPUTS = {"requestBody": {"content": {"multipart/form-data": _ANY_FIELDS, "application/json": _ANY_FIELDS}}}


class BudgetIn(Schema):
    max_tokens: Annotated[int, Field(gt=0)] | None = Field(None, description="A hard budget for the whole run")
    max_cost: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = Field(None, description="The same, in money")


class NewBudgetIn(BudgetIn):
    no_budget: bool = Field(False, description="Take away each budget that is not given here")

    def limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) or (NO_LIMIT if self.no_budget else None) for name in BudgetIn.model_fields}


_Given = TypeVar("_Given", bound=NewBudgetIn)


class ResumeIn(NewBudgetIn):
    resend_unknown: bool = Field(False, description="Send again what was cut off, and may have arrived")
    ask_learned: bool = Field(False, description="Have the model answer the rows that were learned")


class OptionsIn(BudgetIn):
    fresh: bool = Field(False, description="Reuse no answer from an earlier run")
    rehearse: bool = Field(False, description="Do at most 100 rows, and estimate the whole job")


class AnswerIn(Schema):
    step: str
    value: bool | int | float | str = Field(
        description="For a file, its id. For rows: approve, reject, or the id of the edited table"
    )
    key: str = Field("", description="The question's `key`, to be sure which asking you answer")


class EventOut(Schema):
    seq: int
    at: str
    type: str
    step: str | None
    data: Json


@router.post(
    "/agents/{uuid:agent_id}/runs", response={202: RunOut, **REFUSALS}, openapi_extra=_INPUTS, exclude_unset=True
)
def start(
    request: Request, agent_id: UUID, options: Query[OptionsIn], key: HeaderEx[str, P(alias="Idempotency-Key")] = ""
) -> Status[RunReport]:
    """Start a run of the agent's latest revision. The same `Idempotency-Key` again gives the same run."""
    agent = visible_agent(request, agent_id)
    assert agent.revision
    as_json = request.content_type == "application/json"
    inputs: Json = read_object(request.body) if as_json else {name: [*values] for name, values in request.POST.lists()}
    with keeping_uploads(request.user) as keep:
        for name in request.FILES:
            for upload in request.FILES.getlist(name):
                inputs.setdefault(name, []).append(keep(upload, upload.name or ""))
        chosen = RunOptions(**options.model_dump())
        run = start_run(
            agent.revision, request.user, inputs, origin=Run.Origin.API, options=chosen, idempotency_key=key
        )
    return Status(202, run_json(run))


@router.get("/agents/{uuid:agent_id}/runs", response={200: list[RunOut], **REFUSALS}, exclude_unset=True)
def list_runs(request: Request, response: HttpResponse, agent_id: UUID, paging: Query[Paging]) -> list[RunReport]:
    """The agent's runs that you may see, newest first."""
    agent = visible_agent(request, agent_id)
    runs = Run.objects.visible_to(request.user).listed().filter(agent=agent).order_by("-created_at")
    return [run_json(run) for run in paging.of(runs, request, response)]


@router.get("/runs/{uuid:run_id}", response=_RUN, exclude_unset=True)
def get_run(request: Request, run_id: UUID, wait: QueryEx[float, P(ge=0)] = 0) -> RunReport:
    """With `wait`, the answer comes when the run settles, or after that many seconds (300 at most)."""
    visible = Run.objects.visible_to(request.user)
    started = time.monotonic()
    while (waited := time.monotonic() - started) < min(wait, _LONGEST_WAIT):
        if not visible.filter(pk=run_id, status__in=Run.ACTIVE).exists():
            break
        if waited > 2:
            connection.close_if_unusable_or_obsolete()  # so that many waiting callers don't each hold one
        time.sleep(0.05 if waited < 2 else 0.25)
    return run_json(get_object_or_404(visible, pk=run_id))


@router.post("/runs/{uuid:run_id}/stop", response=_RUN, exclude_unset=True)
def stop(request: Request, run_id: UUID, now: bool = False) -> RunReport:
    """No new request starts. The run is `stopped` once the replies on their way are saved, or with `now` given up."""
    stop_run(run := controllable_run(request, run_id), at_once=now)
    return run_json(run)


@router.post("/runs/{uuid:run_id}/resume", response=_RUN, exclude_unset=True)
def resume(request: Request, run_id: UUID, options: Query[ResumeIn]) -> RunReport:
    """Go on, and try what failed once more. A higher budget goes in the query, or in a JSON body."""
    run = controllable_run(request, run_id)
    given = _with_body(request, options)
    go_on = ask_about_learned_rows if given.ask_learned else resume_run
    go_on(run, request.user, resend_unknown=given.resend_unknown, **given.limits())
    return run_json(run)


@router.post("/runs/{uuid:run_id}/whole-job", response={202: RunOut, **_RUN}, exclude_unset=True)
def whole_job(request: Request, run_id: UUID, budget: Query[NewBudgetIn]) -> Status[RunReport]:
    """Start the job that this rehearsal estimated, with a budget as for a resume. A second call gives the same run."""
    rehearsal, limits = controllable_run(request, run_id), _with_body(request, budget).limits()
    try:
        return Status(202, run_json(start_whole_job(rehearsal, request.user, origin=Run.Origin.API, **limits)))
    except AlreadyStarted as started:
        return Status(200, run_json(started.run))


def _with_body(request: Request, budget: _Given) -> _Given:
    if request.content_type == "application/json" and request.body:
        return validated(type(budget), budget.model_dump() | read_object(request.body))
    return budget


@router.post("/runs/{uuid:run_id}/answer", response=_RUN, exclude_unset=True)
def answer(request: Request, run_id: UUID, given: AnswerIn) -> RunReport:
    """The first answer wins; a later one gets 409."""
    run = visible_run(request, run_id)
    answer_question(run, request.user, given.step, given.value, key=given.key)
    return run_json(run)


@router.get("/runs/{uuid:run_id}/events", response={200: list[EventOut], **REFUSALS})
def list_events(
    request: Request,
    run_id: UUID,
    after: QueryEx[int, P(ge=0, le=2**62)] = 0,
    limit: QueryEx[int, P(ge=1, le=2**31)] = 2**31,
) -> list[Json]:
    """The events after `after`, in order. To page, set `limit` and pass the last `seq` as the next `after`."""
    run = visible_run(request, run_id)
    return [event.to_json() for event in run.events.filter(seq__gt=after).order_by("seq")[:limit].iterator()]
