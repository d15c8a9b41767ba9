from typing import Any

from django import template
from django.urls import reverse

from designer.api.curl import curl_command
from designer.definition.parsing import Invalid, parse
from designer.models import Agent
from designer.web.http import public_url

register = template.Library()


@register.inclusion_tag("designer/api/_agent_card.html", takes_context=True)
def api_card(context: template.Context, agent: Agent) -> dict[str, Any]:
    """The agent's id, and the curl command that runs it."""
    try:
        inputs = parse(agent.revision.definition if agent.revision else {}).inputs
    except Invalid:
        return {"agent": agent}
    url = public_url(context["request"], reverse("api:start", args=[agent.pk]))
    return {"agent": agent, "command": curl_command(url, agent, inputs)}
