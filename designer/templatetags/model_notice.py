from typing import Any

from django import template

from designer.definition.base import ModelStep
from designer.editor.drafts import objects, typed
from designer.errors import UserError

register = template.Library()


@register.inclusion_tag("designer/connections/_notice.html", takes_context=True)
def model_notice(context: template.Context, definition: Any = None) -> dict[str, Any]:
    """Tells someone about to start a run that it will use the local model, or that no model can be used."""
    from designer.connections.finding import find_model
    from designer.llm.local.catalog import local_state

    if isinstance(definition, dict) and not _uses_default_model(definition):
        return {}
    can_connect = context["request"].user.is_staff
    try:
        return {"local": local_state() if find_model().is_local else None, "can_connect": can_connect}
    except UserError as error:
        return {"problem": str(error), "can_connect": can_connect}


def _uses_default_model(definition: dict[str, Any]) -> bool:
    steps = map(typed, objects(definition.get("steps")))
    return any(isinstance(step, ModelStep) and step.uses_model and not step.model for step in steps)
