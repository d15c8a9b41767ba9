"""The bundled examples. Each folder holds an agent.json, in which "@NAME" stands for a file beside it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.definition.calling import with_calls_renamed
from designer.files.store import store
from designer.models import Agent, StoredFile
from designer.signals import example_copied

FIRST_EXAMPLE = "reviews"


@dataclass(frozen=True)
class Example:
    folder: Path
    document: dict[str, Any]

    @property
    def slug(self) -> str:
        return self.folder.name

    @property
    def origin(self) -> str:
        return f"example:{self.slug}"

    @transaction.atomic
    def copy_for(self, user: User) -> Agent:
        """A new agent of the user's own, with its sample files stored."""
        document = with_calls_renamed(self._with_files(self.document, user), lambda name: self._called(name, user))
        agent = Agent.objects.create_from(document, user, self.origin)
        example_copied.send(Example, agent=agent, folder=self.folder)
        return agent

    def installed_for(self, user: User) -> Agent:
        """The user's copy, made if they have none."""
        copies = Agent.objects.filter(owner=user, origin=self.origin).order_by("created_at")
        return copies.first() or self.copy_for(user)

    def _called(self, path: str, user: User) -> str:
        """The id of the user's copy of the agent file at this path."""
        file = (self.folder / path).resolve()
        example = Example(file.parent, json.loads(file.read_bytes()))
        if file.name == "agent.json":
            return str(example.installed_for(user).pk)
        document = example._with_files(example.document, user)
        return str(Agent.objects.create_from(document, user, f"{self.origin}/{file.stem}").pk)

    def _with_files(self, value: Any, user: User) -> Any:
        match value:
            case dict():
                return {key: self._with_files(item, user) for key, item in value.items()}
            case list():
                return [self._with_files(item, user) for item in value]
            case str() if value.startswith("@"):
                return str(store(self.folder / value[1:], value[1:], owner=user, kind=StoredFile.Kind.INPUT).pk)
        return value


def examples() -> dict[str, Example]:
    """By slug, starting with the one that a newcomer should see first."""
    paths = sorted(
        Path(__file__).parent.glob("*/agent.json"), key=lambda path: (path.parent.name != FIRST_EXAMPLE, path)
    )
    return {path.parent.name: Example(path.parent, json.loads(path.read_bytes())) for path in paths}
