"""The saved agents that a person's agents may call."""

from uuid import UUID

from django.contrib.auth.models import User

from designer.definition.calling import Callees, Found, all_called, is_saved_agent
from designer.definition.checker import linked
from designer.definition.document import AgentDefinition
from designer.errors import UserError
from designer.models import Agent, Revision
from designer.models.agents import AgentQuerySet


def callable_by(user: User) -> AgentQuerySet:
    return Agent.objects.visible_to(user).listed().filter(archived_at=None).select_related("revision").order_by("name")


def called_revision(name: str, user: User) -> Revision:
    """From a step's `ID[@REVISION]`. Raises UserError."""
    if not is_saved_agent(name):
        raise UserError(
            f"“{name[:200]}” is no saved agent's id. A path works only in an agent that is run from a file: "
            "import that agent too, and choose it here."
        )
    agent_id, _, number = name.partition("@")
    agent = Agent.objects.visible_to(user).select_related("revision").filter(pk=UUID(agent_id)).first()
    if agent is None or agent.revision is None:
        raise UserError(
            f"The agent that this step runs does not exist here, or is not shared with {user.get_username()}. "
            "Ask its owner for access, or choose another."
        )
    return revision_numbered(agent, number)


def revision_numbered(agent: Agent, number: str) -> Revision:
    """The revision that the `@REVISION` after a saved agent's id names. Empty is its latest."""
    assert agent.revision
    if not number:
        return agent.revision
    if not number.isdecimal() or not (revision := agent.revisions.filter(number=int(number[:9])).first()):
        raise UserError(f"“{agent.name}” has no revision {number[:20]}. Its latest is {agent.revision.number}.")
    return revision


def callees_of(agent_id: UUID | None, user: User, pinned: dict[str, int] | None = None) -> Callees:
    """A name that is in `pinned` stands for the revision with that id. Each other that is found is added to it."""
    revisions = {} if pinned is None else pinned

    def find(name: str) -> Found:
        revision = called_revision(name, user)
        if revisions.setdefault(name, revision.pk) != revision.pk:
            revision = Revision.objects.get(pk=revisions[name])
        return Found(str(revision.agent_id), revision.definition, find, revision.agent.archived_at is not None)

    return Callees(find, (str(agent_id),))


def with_called(
    definition: AgentDefinition, agent_id: UUID, user: User, pinned: dict[str, int] | None = None
) -> list[AgentDefinition]:
    """The definition, and those of the agents that it calls at any depth."""
    checked = linked(definition, callees_of(agent_id, user, pinned))
    return [checked, *all_called(checked)]
