from typing import Any

from django import template

from designer.editor.catalogue import catalogue
from designer.models.agents import Document

register = template.Library()


@register.inclusion_tag("designer/_graph.html")
def agent_graph(document: Document, element_id: str = "graph", *, editable: bool = False) -> dict[str, Any]:
    """The canvas of an agent document. `static/designer/graph/graph.js` draws it."""
    return {"data": {"agent": document, "kinds": catalogue()}, "element_id": element_id, "editable": editable}
