"""Starting a run for a webhook or a watched folder, from the inputs that its owner saved and those that arrived."""

from collections.abc import Collection, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.timezone import override

from designer.definition.checker import runnable
from designer.definition.document import AgentDefinition, Input
from designer.definition.values import Value, decode, fingerprint
from designer.editor.callees import callees_of
from designer.errors import UserError
from designer.models import Revision
from runs.engine.files import FileAccess
from runs.engine.inputs import read_inputs
from runs.engine.start import start_run
from runs.models import Run, Trigger
from runs.steps.contract.results import RunOptions
from runs.triggers.rules import revision_to_run


def receiving_inputs(agent: AgentDefinition, kind: str) -> list[Input]:
    """Those that can take a folder's file, or a request's whole body."""
    takes_text = kind == Trigger.Kind.WEBHOOK
    return [item for item in agent.inputs if item.holds_files or (takes_text and item.type == "text")]


def check_receiving_input(agent: AgentDefinition, trigger: Trigger) -> None:
    names = [item.name for item in receiving_inputs(agent, trigger.kind)]
    if trigger.input in names or (not trigger.input and trigger.kind == Trigger.Kind.WEBHOOK):
        return
    what = "a file" if trigger.kind == Trigger.Kind.FOLDER else "a request's body"
    if not names:
        raise UserError(f"The agent has no input that takes {what}. Add one in the editor.")
    wrong = f"The agent has no input “{trigger.input}” that takes {what}. " if trigger.input else ""
    raise UserError(f"{wrong}Choose the input that gets {what}: {', '.join(names)}.")


def read_saved_inputs(agent: AgentDefinition, trigger: Trigger, given: Mapping[str, Any]) -> dict[str, Value]:
    """Checks the values that don't arrive. A folder needs all others, while a request may bring the rest."""
    given = {name: value for name, value in given.items() if name.partition(".")[0] != trigger.input}
    named = {name for name, value in given.items() if value not in (None, "", [])}
    needed = named if trigger.kind == Trigger.Kind.WEBHOOK else {item.name for item in agent.inputs} - {trigger.input}
    known = {item.name for item in agent.inputs}
    given = {name: value for name, value in given.items() if name.partition(".")[0] in needed or name in named - known}
    values = read_inputs(_with_only(agent, needed), given, FileAccess(trigger.owner))
    return {name: value for name, value in values.items() if name in named}


def _with_only(agent: AgentDefinition, names: Collection[str]) -> AgentDefinition:
    return agent.model_copy(update={"inputs": [item for item in agent.inputs if item.name in names]})


def ready_revision(trigger: Trigger) -> tuple[Revision, AgentDefinition]:
    """Raises UserError for what is wrong whatever arrives, and is for the owner to mend."""
    revision = revision_to_run(trigger)
    agent = runnable(revision.definition, callees_of(revision.agent_id, trigger.owner))
    check_receiving_input(agent, trigger)
    read_saved_inputs(agent, trigger, saved_inputs(trigger))
    return revision, agent


def saved_inputs(trigger: Trigger) -> dict[str, Any]:
    return decode(trigger.arguments.get("inputs")) or {}


def _own_key(trigger: Trigger, key: str) -> str:
    """So that one sender's keys can't match another's, or the owner's own over the API."""
    return key and f"trigger:{trigger.pk}:{key}"


def run_started_for(trigger: Trigger, key: str) -> Run | None:
    same = Run.objects.filter(owner=trigger.owner, agent=trigger.agent_id)
    return same.filter(idempotency_key=fingerprint(_own_key(trigger, key))).first() if key else None


def start_for(trigger: Trigger, revision: Revision, arrived: Mapping[str, Any], key: str) -> Run:
    """The same `key` again gives the same run."""
    with override(ZoneInfo(trigger.zone)):
        return start_run(
            revision,
            trigger.owner,
            dict(arrived) | saved_inputs(trigger),
            origin=Run.Origin(trigger.kind),
            options=RunOptions(**trigger.arguments.get("options", {})),
            idempotency_key=_own_key(trigger, key),
        )
