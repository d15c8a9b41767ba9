from typing import TYPE_CHECKING

from django import template
from django.contrib.auth.models import User

from designer.models import Agent

if TYPE_CHECKING:
    from designer.definition.document import AgentDefinition
    from runs.engine.privacy import Audience

register = template.Library()


@register.simple_tag
def audience(agent: Agent, definition: "AgentDefinition", starter: User, debug: bool = False) -> "Audience":
    from runs.engine.privacy import audience_of

    return audience_of(agent, definition, starter, trial=bool(debug))


@register.simple_tag
def searches_all_documents(agent: Agent, definition: "AgentDefinition", starter: User) -> bool:
    from designer.editor.callees import with_called

    return any(each.searches_all_documents for each in with_called(definition, agent.pk, starter))
