from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpResponse
from ninja import Field, HeaderEx, P, Query, Router, Schema, Status

from designer.api.common import REFUSALS, Paging, ProblemOut
from designer.definition.parsing import read_document
from designer.editor.samples import examine_with_samples
from designer.errors import UserError
from designer.models import Agent
from designer.web.access import editable_agent, visible_agent
from designer.web.http import Request

router = Router(tags=["Agents"])

# A document with problems saves too, so the body is described here and not validated by ninja.
_SHAPE = {"schema": {"$ref": "#/components/schemas/AgentDefinition"}}
_DOCUMENT = {"requestBody": {"required": True, "content": {"application/json": _SHAPE}}}


class AgentOut(Schema):
    id: UUID
    revision: int
    definition: dict[str, Any]
    problems: list[ProblemOut]
    cautions: list[ProblemOut] = Field(description="What can run, and is almost surely wrong")


def _shown(agent: Agent, user: User, response: HttpResponse | None = None) -> dict[str, Any]:
    assert agent.revision
    number, definition = agent.revision.number, agent.revision.definition
    if response:
        response["ETag"] = f'"{number}"'
    findings = examine_with_samples(definition, user, agent.pk)
    return {"id": agent.pk, "revision": number, "definition": definition, **findings.to_json()}


@router.get("/agents", response={200: list[AgentOut], **REFUSALS})
def list_agents(request: Request, response: HttpResponse, paging: Query[Paging]) -> list[dict[str, Any]]:
    """The agents that you may run, newest first."""
    agents = Agent.objects.visible_to(request.user).listed().filter(archived_at=None).select_related("revision")
    return [_shown(agent, request.user) for agent in paging.of(agents.order_by("-created_at"), request, response)]


@router.post("/agents", response={201: AgentOut, **REFUSALS}, openapi_extra=_DOCUMENT)
def create_agent(request: Request, response: HttpResponse) -> Status[dict[str, Any]]:
    """Save an agent document. One with problems is saved too, but can't run."""
    agent = Agent.objects.create_from(read_document(request.body), request.user)
    return Status(201, _shown(agent, request.user, response))


@router.get("/agents/{uuid:agent_id}", response={200: AgentOut, **REFUSALS})
def get_agent(request: Request, response: HttpResponse, agent_id: UUID) -> dict[str, Any]:
    return _shown(visible_agent(request, agent_id), request.user, response)


@router.put("/agents/{uuid:agent_id}", response={200: AgentOut, **REFUSALS}, openapi_extra=_DOCUMENT)
def replace_agent(
    request: Request, response: HttpResponse, agent_id: UUID, if_match: HeaderEx[str, P(alias="If-Match")] = "*"
) -> dict[str, Any]:
    """Save a new revision. With `If-Match: REVISION`, the answer is 409 if someone else has saved since."""
    agent = editable_agent(request, agent_id)
    expected = if_match.strip().removeprefix("W/").strip('"')
    if expected != "*" and not (expected.isdecimal() and len(expected) < 10):
        raise UserError("If-Match takes the number of the revision that you read, such as 3.")
    agent.publish(read_document(request.body), request.user, replacing=None if expected == "*" else int(expected))
    return _shown(agent, request.user, response)
