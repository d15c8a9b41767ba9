from typing import Any

from django import template

from designer.editor.catalogue import catalogue
from designer.models.agents import AgentJson

register = template.Library()


@register.inclusion_tag("designer/_graph.html")
def agent_graph(
    document: AgentJson, element_id: str = "graph", *, editable: bool = False, overview: bool = False
) -> dict[str, Any]:
    """The canvas of an agent document. `static/designer/graph/graph.js` draws it.

    An `overview` opens with every step in view: smaller if need be, or else as the outline.
    """
    data = {"agent": document, "kinds": catalogue()}
    return {"data": data, "element_id": element_id, "editable": editable, "overview": overview}
