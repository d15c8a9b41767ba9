from typing import Any

from django import template
from django.contrib.auth.models import User

from designer.definition.calling import is_saved_agent
from designer.editor.catalogue import catalogue
from designer.editor.drafts import objects, text
from designer.models import Agent
from designer.models.agents import AgentJson

register = template.Library()


@register.inclusion_tag("designer/_graph.html", takes_context=True)
def agent_graph(
    context: template.RequestContext,
    document: AgentJson,
    element_id: str = "graph",
    *,
    editable: bool = False,
    overview: bool = False,
) -> dict[str, Any]:
    """The canvas of an agent document. `static/designer/graph/graph.js` draws it.

    An `overview` opens with every step in view: smaller if need be, or else as the outline.
    """
    data = {"agent": document, "kinds": catalogue(), "callees": _callees(document, context["request"].user, editable)}
    return {"data": data, "element_id": element_id, "editable": editable, "overview": overview}


def _callees(document: AgentJson, user: User, editable: bool) -> dict[str, str]:
    """The names of the agents that it calls, by id. In the editor, a step may come to call any other."""
    agents = Agent.objects.visible_to(user)
    if not editable:
        settings = {name: kind["calls"] for name, kind in catalogue().items()}
        called = (text(step.get(settings.get(text(step.get("type")), ""))) for step in objects(document.get("steps")))
        agents = agents.filter(pk__in=[name.partition("@")[0] for name in called if is_saved_agent(name)])
    return {str(pk): name for pk, name in agents.values_list("pk", "name")}
