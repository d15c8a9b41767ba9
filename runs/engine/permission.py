"""Who may start or resume a run, and so spend money on it."""

from django.contrib.auth.models import User

from designer.definition.base import Problem
from designer.definition.parsing import Invalid
from designer.models import Agent, Revision


def may_spend(revision: Revision, user: User) -> bool:
    agents = Agent.objects.visible_to(user) if revision.number else Agent.objects.editable_by(user)
    return user.is_active and agents.filter(pk=revision.agent_id).exists()


def check_may_spend(revision: Revision, user: User) -> None:
    """A schedule or an old run's page can outlive the access of the person whom it runs as."""
    if not user.is_active:
        raise Invalid(Problem((), f"The account of {user.get_username()} is deactivated, so nothing runs as them."))
    if not may_spend(revision, user):
        raise Invalid(Problem((), f"This agent is not shared with {user.get_username()}. Ask its owner for access."))
