"""Agents that are given as files, and the files that they call."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from designer import limits
from designer.definition.base import Problem
from designer.definition.calling import Callees, Find, Found, is_saved_agent, with_calls_renamed
from designer.definition.checker import runnable
from designer.definition.parsing import Invalid, read_document
from designer.editor.callees import callees_of
from designer.models import Agent, Revision


def read_agent_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            return read_document(stream.read(limits.AGENT_BYTES.value + 1))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", "that is no file name")
        message = f"{path} can't be read: {reason}. Give an agent's JSON file, or a saved agent's id."
        raise Invalid(Problem((), message)) from None


def _origin(path: Path) -> str:
    return f"file:{path.resolve().as_uri()}"


def callees_beside(path: Path, user: Callable[[], User]) -> Callees:
    """`user` is called only for a saved agent, so that checking files needs no data folder."""

    def beside(caller: Path) -> Find:
        def find(name: str) -> Found:
            if is_saved_agent(name):
                return callees_of(None, user()).find(name)
            document = read_agent_file(called := caller.parent / name)
            return Found(_origin(called), document, beside(called))

        return find

    return Callees(beside(path), (_origin(path),))


def import_file(path: Path, user: User) -> Revision:
    """Each file is kept as one agent, so its runs stay together. The files that it calls become saved agents too."""
    document = read_agent_file(path)
    runnable(document, callees_beside(path, lambda: user))
    saved: dict[str, str] = {}

    def with_ids(document: dict[str, Any], caller: Path) -> dict[str, Any]:
        return with_calls_renamed(document, lambda name: name if is_saved_agent(name) else save(caller.parent / name))

    def save(called: Path) -> str:
        if _origin(called) not in saved:
            document = with_ids(read_agent_file(called), called)
            revision = _agent_for(called, document, user).publish(document, user)
            saved[_origin(called)] = f"{revision.agent_id}@{revision.number}"
        return saved[_origin(called)]

    document = with_ids(document, path)
    agent = _agent_for(path, document, user)
    # Edits made to it in the browser and not yet saved must not be overwritten.
    edited = agent.revision and agent.draft != agent.revision.definition
    return agent.snapshot(document, user) if edited else agent.publish(document, user)


def _agent_for(path: Path, document: dict[str, Any], user: User) -> Agent:
    origin = _origin(path)
    return Agent.objects.filter(owner=user, origin=origin).first() or Agent.objects.create_from(document, user, origin)
