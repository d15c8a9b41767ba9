"""Pins the revisions of called agents when a run starts, so that later edits don't change it halfway."""

from dataclasses import replace

from django.contrib.auth.models import User

from designer.definition.base import Problem
from designer.definition.calling import all_called
from designer.definition.checker import runnable
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.editor.callees import callees_of
from designer.errors import UserError
from designer.models import Revision
from runs.engine.assignees import check_assignee
from runs.engine.preflight import Preflight
from runs.models import Run
from runs.steps.contract.results import RunOptions


def checked_and_pinned(revision: Revision, user: User, options: RunOptions) -> tuple[AgentDefinition, RunOptions]:
    """A whole job uses the same revisions as its rehearsal. Raises Invalid."""
    rehearsal = Run.objects.filter(pk=options.rehearsal).first() if options.rehearsal else None
    pinned = dict(rehearsal.options.get("called") or {}) if rehearsal else {}
    agent = runnable(revision.definition, callees_of(revision.agent_id, user, pinned))
    return agent, replace(options, called=pinned or None)


def check_called(preflight: Preflight) -> None:
    """The checks of the called agents that don't need their inputs."""
    for step in preflight.agent.steps:
        for agent in [step.called.agent, *all_called(step.called.agent)] if step.called.agent else []:
            for inner in agent.steps:
                try:
                    preflight.check_model(inner)
                    check_assignee(inner.question.assignee if inner.question else "")
                except UserError as error:
                    raise Invalid(Problem(("steps", step.id), f"In the agent “{agent.name}”: {error}")) from None
