"""What schedules and triggers have in common: each acts as its owner, for as long as that person still may."""

from django.db.models import Q

from designer.definition.calling import is_saved_agent
from designer.definition.parsing import parse
from designer.editor.callees import with_called
from designer.errors import UserError
from designer.models import Agent, Revision
from runs.models import Schedule, Trigger


def check_not_archived(agent: Agent | None) -> None:
    if agent and agent.archived_at:
        raise UserError(
            "The agent is archived, so no schedule or trigger can start it. Restore it from Archived, under Agents."
        )


def check_owner_is_active(source: Schedule | Trigger) -> None:
    if not source.owner.is_active:
        raise UserError(f"The account that made this {source.noun} is no longer active.")


def check_agreed_to(source: Schedule | Trigger, revision: Revision) -> None:
    agreed_at = source.edited_at or source.created_at
    definitions = with_called(parse(revision.definition), revision.agent_id, source.owner)
    if not any(each.searches_all_documents for each in definitions):
        return
    callees = [step.callee for each in definitions for step in each.steps if is_saved_agent(step.callee)]
    latest = Agent.objects.filter(pk__in=[name for name in callees if "@" not in name]).values("revision")
    in_use = Revision.objects.filter(Q(pk=revision.pk) | Q(pk__in=latest))
    if in_use.filter(created_at__gt=agreed_at).exclude(author=source.owner).exists():
        raise UserError(
            "Someone else has changed the agent or one that it calls, and it may search all your Documents, where its "
            f"editors would see what it finds. If you agree to that, edit this {source.noun} and save it again."
        )


def revision_to_run(source: Schedule | Trigger) -> Revision:
    """The agent's latest. Raises UserError if it may not be started."""
    check_owner_is_active(source)
    agent = Agent.objects.visible_to(source.owner).in_bulk([source.agent_id]).get(source.agent_id)
    if agent is None or agent.revision is None:
        raise UserError(f"The {source.noun}'s owner may no longer run this agent.")
    check_not_archived(agent)
    check_agreed_to(source, agent.revision)
    return agent.revision
