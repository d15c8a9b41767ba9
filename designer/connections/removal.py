"""What removing a connection or a model would do to the agents, worked out before it is done."""

from collections import Counter
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import transaction

from designer.connections.finding import find_model
from designer.definition.parsing import Invalid, parse
from designer.errors import UserError
from designer.models import Agent, ConnectedModel, Connection
from designer.models.agents import AgentJson

_DEFAULT = ""


@dataclass
class Affected:
    """Being an admin shows nobody's private work, so those agents are only counted."""

    named: list[Agent] = field(default_factory=list)
    private: Counter[str] = field(default_factory=Counter)  # by owner

    def __bool__(self) -> bool:
        return bool(self.named or self.private)

    @property
    def private_by_owner(self) -> list[tuple[str, int]]:
        return sorted(self.private.items())


@dataclass(frozen=True)
class Consequences:
    default_changes: bool
    new_default: str | None  # None if there would be no usable one
    stopped: Affected
    moved: dict[str, Affected]  # by the model that they would use instead


def consequences_of_removing(removed: Connection | ConnectedModel, admin: User) -> Consequences:
    agents = Agent.objects.listed().filter(archived_at=None).select_related("owner", "revision").order_by("name")
    uses = {agent: _models_in(agent) for agent in agents}
    specs = {_DEFAULT}.union(*uses.values())
    before = {spec: _where(spec) for spec in specs}
    with transaction.atomic():  # removed and rolled back, so that the rules for finding a model stay in one place
        type(removed).objects.filter(pk=removed.pk).delete()
        after = {spec: _where(spec) for spec in specs}
        transaction.set_rollback(True)

    visible = set(Agent.objects.visible_to(admin).values_list("pk", flat=True))
    stopped, moved = Affected(), dict[str, Affected]()
    for agent, its_specs in uses.items():
        outcomes = {after[spec] for spec in its_specs if after[spec] != before[spec]}
        for outcome in [None] if None in outcomes else outcomes:
            group = moved.setdefault(outcome, Affected()) if outcome else stopped
            if agent.pk in visible:
                group.named.append(agent)
            else:
                group.private[agent.owner.username] += 1
    return Consequences(after[_DEFAULT] != before[_DEFAULT], after[_DEFAULT], stopped, moved)


def _where(spec: str) -> str | None:
    try:
        model = find_model(spec).model
    except UserError:
        return None
    return f"{model.connection}:{model.name}"


def _models_in(agent: Agent) -> set[str]:
    return _models_of(agent.draft) | (_models_of(agent.revision.definition) if agent.revision else set())


def _models_of(document: AgentJson) -> set[str]:
    try:
        return {step.wanted_model or _DEFAULT for step in parse(document).steps if step.uses_model}
    except Invalid:
        return set()
