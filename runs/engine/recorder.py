"""Follows one model request through its attempts, and writes them into the trace."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from designer.fields import dump_json, storable
from designer.llm.types import Attempt, Model, Observer, Request
from runs.engine.budget import Reservation
from runs.engine.gate import Gate
from runs.journal.events import ModelRequested, ModelStatus, ModelText, ModelWait, Nested
from runs.journal.groups import RequestRecord
from runs.journal.journal import Journal

_TEXT_SECONDS = 0.1
_STATUS_SECONDS = 0.5
_CUT_OFF = "Cut off before its reply came. The provider may have billed it."


def _request_id() -> str:
    # The id starts with the time, so that new records go to the end of the index.
    return f"{time.time_ns():016x}{os.urandom(8).hex()}"


class Recorder(Observer):
    def __init__(
        self, journal: Journal, gate: Gate, emit: Callable[[Nested], None], step: str, model: Model, rows: int = 0
    ) -> None:
        self._journal, self._gate, self._emit = journal, gate, emit
        self._step, self._model, self._rows = step, model, rows
        self._reservation = Reservation(model)
        self._attempts = 0
        self._text, self._status, self._last_emitted = "", "", 0.0
        self.request_id = self._first_id = ""

    async def before_send(self, request: Request) -> None:
        self._journal.give_way()
        self._reservation = await self._gate.enter(request, self._model)
        # Saved when the request is sent, so that it is still known after a crash.
        self._journal.update_run(in_flight=self._gate.in_flight.to_stored())
        self._attempts += 1
        self.request_id = _request_id()
        self._first_id = self._first_id or self.request_id

    def on_attempt(self, attempt: Attempt) -> None:
        self._emit_text()
        reply = attempt.reply
        tokens = (reply.prompt_tokens, reply.completion_tokens) if reply else (0, 0)
        cost = self._model.cost_of(reply)
        self._gate.leave(self._reservation, *tokens, cost)
        task = asyncio.current_task()
        if not reply and task and task.cancelling():
            attempt = replace(attempt, error=_CUT_OFF, lost=True)
        if cut_off := attempt.lost:
            self._gate.cut_off(self._reservation)
        self._journal.update_run(**vars(self._gate.usage), in_flight=self._gate.in_flight.to_stored())
        self._journal.add_request(
            RequestRecord(
                self.request_id,
                self._step,
                storable(self._model.name)[:300],
                self._rows,
                dump_json(self._prompt(attempt)),
                dump_json(reply.message) if reply else None,
                dump_json(attempt.error) if attempt.error else None,
                attempt.seconds,
                *tokens,
                cost,
            )
        )
        self._emit(
            ModelRequested(
                request=self.request_id,
                model=self._model.name,
                attempt=self._attempts,
                rows=self._rows,
                seconds=round(attempt.seconds, 3),
                prompt_tokens=tokens[0],
                completion_tokens=tokens[1],
                cost=cost,
                error=attempt.error or None,
                retry_of=self._first_id if self._attempts > 1 else None,
                possibly_billed=True if cut_off else None,
                provider=self._model.provider,
                cached_tokens=(reply.cache_read_tokens or None) if reply else None,
            )
        )

    def on_wait(self, seconds: float, reason: str) -> None:
        self._emit(ModelWait(seconds=round(seconds, 3), reason=reason, request=self.request_id or None))

    def on_text(self, text: str) -> None:
        self._text += text
        if time.monotonic() - self._last_emitted > _TEXT_SECONDS:
            self._emit_text()

    def on_status(self, message: str, done: int | None = None, total: int | None = None) -> None:
        if message != self._status or done == total or time.monotonic() - self._last_emitted > _STATUS_SECONDS:
            self._status, self._last_emitted = message, time.monotonic()
            self._emit(ModelStatus(message=message, done=done, total=total))

    def _emit_text(self) -> None:
        if self._text:
            self._emit(ModelText(request=self.request_id, text=self._text))
            self._text, self._last_emitted = "", time.monotonic()

    def _prompt(self, attempt: Attempt) -> dict[str, Any]:
        """All messages but the last tend to repeat: a batch's instructions, an agent's earlier turns."""
        request, share = attempt.request, self._journal.share
        messages = attempt.sent or request.messages
        prompt: dict[str, Any] = {"messages": [*map(share, messages[:-1]), *messages[-1:]]}
        if request.schema:
            prompt["schema"] = share(request.schema)
        if request.tools:
            prompt["tools"] = share([asdict(tool) for tool in request.tools])
        return prompt
