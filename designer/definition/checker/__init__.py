"""The checker: finds problems, which block a run, and cautions, which don't. Each names its place and its fix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

from designer.definition.account import FileOf, take_account
from designer.definition.base import Caution, Problem
from designer.definition.calling import Callees
from designer.definition.checker import calls, cautions, columns, comparisons, declarations, outputs, references, wiring
from designer.definition.checker.draft import Draft, salvage
from designer.definition.document import AgentDefinition
from designer.definition.hints import Hint
from designer.definition.parsing import Invalid, parse

P = TypeVar("P", bound=Problem)

_MOST_FINDINGS = 1_000


@dataclass(frozen=True)
class Findings:
    problems: list[Problem]
    cautions: list[Caution]

    def to_json(self) -> dict[str, list[dict[str, str]]]:
        return {name: [each.to_json() for each in found] for name, found in vars(self).items()}


def check(document: dict[str, Any]) -> list[Problem]:
    draft, misshapen = _read(document)
    return misshapen + (_problems(draft) if draft else [])


def examine(document: dict[str, Any], file_of: FileOf | None = None, callees: Callees | None = None) -> Findings:
    """Problems and cautions. A fault that depends on the files from `file_of` is only a caution."""
    draft, misshapen = _read(document, callees)
    if not draft:
        return Findings(misshapen, [])
    problems = misshapen + _problems(draft)
    faulty = {problem.place for problem in problems}
    return Findings(problems, [each for each in _cautions(draft, file_of) if each.place not in faulty])


def runnable(document: dict[str, Any], callees: Callees | None = None) -> AgentDefinition:
    """The typed agent, or Invalid with all its problems. Without `callees`, the agents that it calls go unchecked."""
    draft, misshapen = _read(document, callees)
    if (problems := misshapen + (_problems(draft) if draft else [])) or not draft:
        raise Invalid(*problems)
    return draft.agent


def problems_with_files(agent: AgentDefinition, file_of: FileOf) -> list[Problem]:
    """The problems that would fail a run on these files, perhaps only after its first steps were paid for."""
    draft = Draft(agent)
    return _kept(draft, (each for each in _of_account(draft, file_of) if not isinstance(each, Caution)))


def cautions_with_files(agent: AgentDefinition, file_of: FileOf) -> list[Caution]:
    draft = Draft(agent)
    found = chain(_of_account(draft, file_of), cautions.findings(draft))
    return _kept(draft, (each for each in found if isinstance(each, Caution) and not isinstance(each, Hint)))


def linked(agent: AgentDefinition, callees: Callees | None) -> AgentDefinition:
    """The same agent, with each calling step linked to the agent that it calls."""
    if callees:
        calls.link(agent, callees, runnable)
    return agent


def _read(document: dict[str, Any], callees: Callees | None = None) -> tuple[Draft | None, list[Problem]]:
    try:
        return Draft(linked(parse(document), callees)), []
    except Invalid as invalid:
        if draft := salvage(document):
            linked(draft.agent, callees)
        return draft, invalid.problems


def _of_account(draft: Draft, file_of: FileOf | None) -> Iterator[Problem]:
    account = take_account(draft.agent, file_of)
    return chain(columns.findings(account), comparisons.findings(account))


def _problems(draft: Draft) -> list[Problem]:
    found = (problem for part in (declarations, wiring, references, outputs) for problem in part.problems(draft))
    return _kept(draft, chain(found, (each for each in _of_account(draft, None) if not isinstance(each, Caution))))


def _cautions(draft: Draft, file_of: FileOf | None) -> list[Caution]:
    found = chain(_of_account(draft, file_of), cautions.findings(draft))
    return _kept(draft, (each if isinstance(each, Caution) else Caution(each.place, each.message) for each in found))


def _kept(draft: Draft, found: Iterable[P]) -> list[P]:
    readable = (each for each in found if each.place[:2] not in draft.unreadable)
    return list(dict.fromkeys(islice(readable, _MOST_FINDINGS)))
