from typing import Any

from django import template
from django.contrib.auth.models import User
from django.urls import reverse

from designer.api import mcp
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


@register.inclusion_tag("designer/api/_mcp_card.html", takes_context=True)
def mcp_card(context: template.Context, agent: Agent) -> dict[str, Any]:
    """The lines to paste into an MCP client. `branchline mcp` acts as the first user, so only they are shown it."""
    url = public_url(context["request"], mcp.PATH)
    is_first = context["request"].user == User.objects.order_by("pk").first()
    lines = {"remote": mcp.remote_entry(url), "command": mcp.remote_command(url)}
    return {"agent": agent, "tool": mcp.tool_name(agent), "local": is_first and mcp.local_entry(), **lines}
