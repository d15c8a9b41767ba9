"""What all the steps of one attempt at a run share."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from designer.connections.finding import find_model, find_model_as_first_released
from designer.connections.mcp_servers import find_server
from designer.definition.checker import linked
from designer.definition.parsing import parse
from designer.definition.references import TODAY
from designer.definition.values import decode
from designer.editor.callees import callees_of
from designer.llm.types import Model, Observer
from runs.engine.embedding import embedder_for, source_for
from runs.engine.files import FileAccess
from runs.engine.gate import Gate, Usage
from runs.journal.database import query
from runs.journal.events import NewEvent, Notice
from runs.journal.journal import Journal
from runs.models import Run
from runs.steps.contract.results import RunOptions
from runs.steps.contract.scope import Scope

if TYPE_CHECKING:
    from designer.llm.client import Client
    from designer.llm.embeddings.embedder import Embedder, Source
    from designer.outside.mcp.session import Session


def scratch_folder() -> Path:
    """In the data folder, since the system's temporary one may be small, or held in memory."""
    folder: Path = settings.HOME / "scratch"
    folder.mkdir(exist_ok=True)
    return folder


def is_trial(origin: str, options: RunOptions) -> bool:
    return options.rehearse or origin == Run.Origin.EVALUATION or (origin == Run.Origin.DEBUG and not options.send)


class RunState:
    def __init__(self, run: Run, listener: Callable[[NewEvent], None] | None) -> None:
        self.run = run
        self.options = RunOptions(**run.options)
        callees = callees_of(run.agent_id, run.owner, dict(self.options.called or {}))
        self.agent = linked(parse(run.revision.definition), callees)
        self.scope = Scope({name: decode(value) for name, value in run.inputs.items()})
        self.scope.today = "" if TODAY in self.agent.steps_by_id else self.options.today
        self.files = FileAccess(run.owner)
        self.journal = Journal(run.pk, run.attempt, listener)
        usage = Usage(run.request_count, run.prompt_tokens, run.completion_tokens, run.cost, run.possibly_billed)
        self.gate = Gate(usage, self.options)
        self.resources = AsyncExitStack()
        self._clients: dict[str | None, Client] = {}
        self._embedders: dict[Source, Embedder] = {}
        self._mcp_sessions: dict[str, Session] = {}
        self._connecting = asyncio.Lock()

    @property
    def holds_effects(self) -> bool:
        """A trial (a rehearsal, an evaluation or a Debug run) has no side effects on other systems."""
        return is_trial(self.run.origin, self.options)

    @cached_property
    def scratch(self) -> Path:
        folder = tempfile.TemporaryDirectory(dir=scratch_folder(), prefix=f"{self.run.pk}.", ignore_cleanup_errors=True)
        return Path(self.resources.enter_context(folder))

    def set_status(self, step: str, status: str) -> None:
        self.run.steps = self.run.steps | {step: status}
        self.journal.update_run(steps=self.run.steps)

    def notice(self, message: str) -> None:
        if message not in self.run.notices:
            self.run.notices = [*self.run.notices, message]
            self.journal.update_run(notices=self.run.notices)
            self.journal.emit(Notice(message=message).for_run())

    async def mcp_session(self, name: str) -> "Session":
        if name not in self._mcp_sessions:
            server = await query(lambda: find_server(name))
            module = await asyncio.to_thread(import_module, "designer.outside.mcp.session")  # slow to load
            self.resources.push_async_callback((session := module.Session(server)).aclose)
            self._mcp_sessions.setdefault(name, session)
        return self._mcp_sessions[name]

    async def embedder(self, step_id: str) -> "Embedder":
        source = await query(lambda: source_for(self.run, step_id))
        if source not in self._embedders:
            self._embedders[source] = embedder_for(self.run, source, self.resources)
        return self._embedders[source]

    async def client(self, wanted: str | None, observer_for: Callable[[Model], Observer]) -> "Client":
        spec = self.options.model or wanted or None
        if spec not in self._clients:
            async with self._connecting:
                if spec not in self._clients:
                    from designer.llm.client import connect

                    # Only the first release started runs without a date.
                    find = find_model if self.options.today else find_model_as_first_released
                    target = await query(lambda: find(spec))
                    client = await self.resources.enter_async_context(connect(target, observer_for(target.model)))
                    self._clients[spec] = client
                    if client.model.notice:
                        self.notice(client.model.notice)
        return self._clients[spec]
