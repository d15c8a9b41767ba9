"""An agent by the id in an address. One that the user may not have is a 404, like one that doesn't exist."""

from uuid import UUID

from django.shortcuts import get_object_or_404

from designer.models import Agent
from designer.web.http import Request


def visible_agent(request: Request, agent_id: UUID) -> Agent:
    return get_object_or_404(Agent.objects.visible_to(request.user).select_related("revision"), pk=agent_id)


def editable_agent(request: Request, agent_id: UUID) -> Agent:
    return get_object_or_404(Agent.objects.editable_by(request.user).select_related("revision"), pk=agent_id)
