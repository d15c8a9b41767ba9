from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID
from zoneinfo import available_timezones

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from ninja import Field, Query, Router, Schema, Status

from designer.api.common import REFUSALS, Paging
from designer.definition.base import Problem
from designer.definition.parsing import Invalid
from designer.web.access import visible_agent
from designer.web.http import Request, public_url
from runs.models import Firing, Trigger
from runs.steps.contract.results import RunOptions
from runs.triggers.saving import Chosen, delete_with_files, rotate, save_trigger, set_paused

router = Router(tags=["Triggers"])

Kind = Literal["webhook", "folder", "callback"]  # the enum would replace the files' Kind in the schema
Event = Literal["run.finished", "run.waiting"]


class TriggerIn(Schema):
    kind: Kind
    name: str = Field("", max_length=100)
    input: str = Field("", max_length=200, description="The input that gets a folder's file, or a request's whole body")
    inputs: dict[str, Any] = Field({}, description="Fixed values for the other inputs; for a file, its id")
    path: str = Field("", max_length=500, description="A folder under BRANCHLINE_WATCH_ROOT")
    pattern: str = Field("", max_length=200, description="Which of its files to take, such as `*.csv, *.xlsx`")
    existing: bool = Field(False, description="Also take the files that are there now")
    url: str = Field("", max_length=2_000, description="Where a callback posts")
    events: list[Event] = Field(["run.finished", "run.waiting"], description="When it does")
    zone: str = Field("UTC", description="The time zone of `{{today}}`")
    fresh: bool = Field(False, description="Reuse no answer from an earlier run")
    max_tokens: Annotated[int, Field(gt=0)] | None = Field(None, description="A hard budget for each run")
    max_cost: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = Field(None, description="The same, in money")


class TriggerOut(Schema):
    id: UUID
    kind: Kind
    name: str
    owner: str
    paused: bool
    last_at: datetime | None
    last_error: str | None
    input: str = ""
    path: str = ""
    pattern: str = ""
    host: str = Field("", description="Where a callback posts")
    events: list[Event] = []
    url: str = Field("", description="A webhook's secret address. Given only when it is made or rotated")
    secret: str = Field("", description="A callback's signing secret. Given only when it is made or rotated")


class FiringOut(Schema):
    at: datetime
    what: str
    run: UUID | None = Field(validation_alias="run_id")
    note: str
    error: str | None


_TRIGGER = {200: TriggerOut, **REFUSALS}


def _described(request: Request, trigger: Trigger, secret: str = "") -> dict[str, Any]:
    common = {name: getattr(trigger, name) for name in ("id", "kind", "name", "paused", "last_at", "last_error")}
    common["owner"] = trigger.owner.get_username()
    match trigger.kind:
        case Trigger.Kind.FOLDER:
            return common | {"input": trigger.input, "path": trigger.path, "pattern": trigger.pattern}
        case Trigger.Kind.WEBHOOK:
            url = {"url": public_url(request, reverse("hook", args=[secret]))} if secret else {}
            return common | {"input": trigger.input} | url
    return common | {"host": trigger.hint, "events": trigger.events} | ({"secret": secret} if secret else {})


def _visible(request: Request, trigger_id: UUID) -> Trigger:
    return get_object_or_404(Trigger.objects.visible_to(request.user), pk=trigger_id)


@router.post("/agents/{uuid:agent_id}/triggers", response={201: TriggerOut, **REFUSALS}, exclude_unset=True)
def create_trigger(request: Request, agent_id: UUID, given: TriggerIn) -> Status[dict[str, Any]]:
    """A webhook, a watched folder or a callback, which acts as you. Its `url` or `secret` is shown only this once."""
    trigger = Trigger(owner=request.user, agent=visible_agent(request, agent_id), kind=given.kind, zone=given.zone)
    if given.zone != "UTC" and given.zone not in available_timezones():
        raise Invalid(Problem(("zone",), "There is no such time zone. Write it like Europe/Berlin."))
    options = RunOptions(fresh=given.fresh, max_tokens=given.max_tokens, max_cost=given.max_cost)
    chosen = Chosen(options=options, **given.model_dump(include=set(Chosen.__annotations__)))
    return Status(201, _described(request, trigger, save_trigger(trigger, chosen)))


@router.get("/agents/{uuid:agent_id}/triggers", response={200: list[TriggerOut], **REFUSALS}, exclude_unset=True)
def list_triggers(
    request: Request, response: HttpResponse, agent_id: UUID, paging: Query[Paging]
) -> list[dict[str, Any]]:
    """Your own, and everyone's if you may edit the agent."""
    triggers = Trigger.objects.visible_to(request.user).filter(agent=visible_agent(request, agent_id))
    return [_described(request, each) for each in paging.of(triggers.select_related("owner"), request, response)]


@router.get("/triggers/{uuid:trigger_id}/history", response={200: list[FiringOut], **REFUSALS})
def trigger_history(
    request: Request, response: HttpResponse, trigger_id: UUID, paging: Query[Paging]
) -> QuerySet[Firing]:
    """What it started, sent or refused, newest first."""
    return paging.of(_visible(request, trigger_id).firings.all(), request, response)


@router.post("/triggers/{uuid:trigger_id}/pause", response=_TRIGGER, exclude_unset=True)
def pause_trigger(request: Request, trigger_id: UUID) -> dict[str, Any]:
    """It starts and sends nothing until it is resumed."""
    set_paused(trigger := _visible(request, trigger_id), True)
    return _described(request, trigger)


@router.post("/triggers/{uuid:trigger_id}/resume", response=_TRIGGER, exclude_unset=True)
def resume_trigger(request: Request, trigger_id: UUID) -> dict[str, Any]:
    """A folder then takes the files that arrived meanwhile."""
    set_paused(trigger := _visible(request, trigger_id), False)
    return _described(request, trigger)


@router.post("/triggers/{uuid:trigger_id}/rotate", response=_TRIGGER, exclude_unset=True)
def rotate_trigger(request: Request, trigger_id: UUID) -> dict[str, Any]:
    """A webhook's old address ends at once. A callback's old secret signs beside the new one for a day."""
    trigger = get_object_or_404(Trigger.objects.changeable_by(request.user), pk=trigger_id)
    return _described(request, trigger, rotate(trigger))


@router.delete("/triggers/{uuid:trigger_id}", response={204: None, **REFUSALS})
def delete_trigger(request: Request, trigger_id: UUID) -> Status[None]:
    """Its history goes with it. Its runs are kept."""
    delete_with_files(get_object_or_404(Trigger.objects.deletable_by(request.user), pk=trigger_id))
    return Status(204, None)
