"""Who else can see a run, and which of its starter's files they can then open."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from designer.definition.base import Problem
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from designer.definition.values import FileRef, Value, files_in
from designer.editor.callees import with_called
from designer.errors import UserError
from designer.fields import dump_json
from designer.models import Agent, Revision, Share, StoredFile
from runs.engine.assignees import assignees_of
from runs.engine.files import FileAccess
from runs.models import PrivateFile, Run


@dataclass(frozen=True)
class Audience:
    """The people other than its starter who see a run."""

    editors: list[str]  # the agent's owner first
    everyone: bool
    assignees: list[str]

    def __bool__(self) -> bool:
        return bool(self.editors or self.everyone or self.assignees)

    @property
    def more_see_it_when_asked(self) -> bool:
        return not self.everyone and not set(self.assignees) <= set(self.editors)


def audience_of(agent: Agent, definition: AgentDefinition, starter: User, *, trial: bool = False) -> Audience:
    """Whatever a run passes to a called agent is also visible to those who see that agent's runs."""
    called: dict[str, int] = {}
    definitions = with_called(definition, agent.pk, starter, called)
    others = list(Agent.objects.filter(revisions__in=called.values())) if called else []
    editing = Share.objects.filter(agent__in=[agent, *others], role=Share.Role.EDIT)
    shares = list(editing.select_related("user").order_by("user__username"))
    editors = dict.fromkeys([*(each.owner for each in (agent, *others)), *(each.user for each in shares if each.user)])
    asked = dict.fromkeys(person for each in definitions for person in assignees_of(each))
    return Audience(
        editors=[person.username for person in editors if person != starter and person.is_active],
        everyone=any(share.user is None for share in shares),
        assignees=[] if trial else [person.username for person in asked if person != starter],
    )


def is_seen_by_others(run: Run) -> bool:
    """A child's results go to its ancestors, and its inputs come from them."""
    if run.parent and is_seen_by_others(run.parent):
        return True
    return bool(audience_of(run.agent, run.definition, run.owner, trial=run.origin in Run.TRIALS))


def shows_documents_to_others(revision: Revision, starter: User, *, trial: bool = False) -> bool:
    """Whether the run may search all its starter's documents while other people can see the results."""
    definition = parse(revision.definition)
    searches = any(each.searches_all_documents for each in with_called(definition, revision.agent_id, starter))
    return searches and bool(audience_of(revision.agent, definition, starter, trial=trial))


def searched_all_documents(run: Run) -> bool:
    """Whether it might have, itself or in a called agent at the revision that it ran."""
    pinned = dict(run.options.get("called") or {})
    return any(each.searches_all_documents for each in with_called(run.definition, run.agent_id, run.owner, pinned))


def check_defaults(run: Run, given: Mapping[str, Any]) -> None:
    """The designer chooses an input's default, so a default must not expose a file that only the starter may read."""
    for item in run.definition.inputs:
        if not (item.holds_files and item.default) or given.get(item.name):
            continue
        named = item.default if isinstance(item.default, list) else [item.default]
        ids = [file.id for file in FileAccess(run.owner).find([str(each) for each in named])]
        private = StoredFile.objects.filter(pk__in=ids).exclude(agents=run.agent).first()
        if private and is_seen_by_others(run):
            reason = f"{private.name} is private, and other people can see this run. To use it, choose it yourself."
            raise Invalid(Problem(("inputs", item.name), reason))


def take_files(run: Run, value: Value, *, unzip: bool = False) -> list[FileRef]:
    """The files that a step's setting refers to. Anyone who sees the run can then open them.

    A step can also get the id of a document that nobody gave to the run, from a search or from its designer. Reading it
    puts its whole text in the trace, so that is allowed only in a run that nobody else sees.
    """
    files = FileAccess(run.owner)
    found, passed_on = files.find(value), set(files_in(value))
    private = _not_given(run, [file for file in found if file not in passed_on])
    if private and is_seen_by_others(run):
        raise UserError(
            f"{private[0].name} is private: it was not given to this run, which other people can see. "
            "To have all of it read, choose it as an input or as one of the step's documents."
        )
    if unzip:
        found, private = files.find_unzipped(list(found)), files.find_unzipped(list(private))
    shown = StoredFile.objects.filter(pk__in=[file.id for file in set(found) - set(private)])
    if new := shown.exclude(runs=run):  # adding nothing would still wait for SQLite's write lock
        run.files.add(*new)
    keep_privately(run, [file.id for file in private])
    return found


def keep_privately(run: Run, file_ids: list[str]) -> None:
    kept = [PrivateFile(run=run, file=file) for file in StoredFile.objects.filter(pk__in=file_ids)]
    PrivateFile.objects.bulk_create(kept, ignore_conflicts=True)


def _not_given(run: Run, files: list[FileRef]) -> list[FileRef]:
    """A file counts as given if it belongs to the run or the agent, or its id was typed as an input or an answer."""
    if not files:
        return []
    ids = [file.id for file in files]
    held = {
        str(pk) for holder in (run, run.agent) for pk in holder.files.filter(pk__in=ids).values_list("pk", flat=True)
    }
    if run.origin == Run.Origin.EVALUATION:  # any editor may have typed its case, and they all see the agent's runs
        held |= set(map(str, StoredFile.objects.filter(pk__in=ids, runs__agent=run.agent).values_list("pk", flat=True)))
        return [file for file in files if file.id not in held]
    own_answers = run.answers.filter(author=run.owner).values_list("value", flat=True)
    own_inputs = {} if run.origin == Run.Origin.WEBHOOK else run.root.inputs  # someone else typed those
    typed, designed = dump_json([own_inputs, *own_answers]).lower(), dump_json(_designs_of(run)).lower()
    # An id written in the agent was not typed by the starter, though it may arrive as a default or a choice.
    return [file for file in files if file.id not in held and (file.id not in typed or file.id in designed)]


def _designs_of(run: Run) -> list[Any]:
    return [run.revision.definition, *(_designs_of(run.parent) if run.parent else ())]
