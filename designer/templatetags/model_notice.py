from typing import Any

from django import template

from designer.errors import UserError

register = template.Library()

_CALLS_A_MODEL = ("agent", "batch_transform", "information_analysis", "rag_search")


@register.inclusion_tag("designer/connections/_notice.html", takes_context=True)
def model_notice(context: template.Context, definition: Any = None) -> dict[str, Any]:
    """Tells someone about to start a run that it will use the local model, or that no model can be used."""
    from designer.llm.connections import find_model
    from designer.llm.local.catalog import local_state

    if isinstance(definition, dict) and not _uses_default_model(definition):
        return {}
    can_connect = context["request"].user.is_staff
    try:
        return {"local": local_state() if find_model().is_local else None, "can_connect": can_connect}
    except UserError as error:
        return {"problem": str(error), "can_connect": can_connect}


def _uses_default_model(definition: dict[str, Any]) -> bool:
    steps = definition.get("steps")
    return isinstance(steps, list) and any(
        (step.get("type") in _CALLS_A_MODEL or (step.get("type") == "branch" and step.get("prompt")))
        and not step.get("model")
        for step in steps
        if isinstance(step, dict)
    )
