"""For leaving out the links and buttons that would only lead this user to a 404. The views do the real checks."""

from django import template
from django.contrib.auth.models import User

from designer.models import Agent

register = template.Library()


@register.filter
def may_run(user: User, agent: Agent) -> bool:
    return agent.owner_id == user.pk or Agent.objects.visible_to(user).filter(pk=agent.pk).exists()


@register.filter
def may_edit(user: User, agent: Agent) -> bool:
    return agent.owner_id == user.pk or Agent.objects.editable_by(user).filter(pk=agent.pk).exists()


@register.filter
def may_share(user: User, agent: Agent) -> bool:
    return agent.owner_id == user.pk or Agent.objects.shareable_by(user).filter(pk=agent.pk).exists()
