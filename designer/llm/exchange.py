"""One attempt at a request, with a watchdog that detects a stall."""

import asyncio
from collections.abc import Mapping
from time import monotonic
from typing import TYPE_CHECKING

from designer.llm.dialects import Dialect
from designer.llm.faults import Fault
from designer.llm.pacing import Pacer, Ticket
from designer.llm.types import Json, Observer, Reply, Request

if TYPE_CHECKING:
    from designer.llm.transport import Transport

LEAST_PATIENCE = 20.0


class Exchange:
    def __init__(
        self,
        request: Request,
        dialect: Dialect,
        transport: "Transport",
        pacer: Pacer,
        ticket: Ticket,
        observer: Observer,
        patience: tuple[float, float],
    ) -> None:
        """`patience` is the shortest and longest timeout. The shortest applies once similar requests were all quick."""
        self.request, self.dialect = request, dialect
        self.sent: list[Json] = []
        self.reply: Reply | None = None
        self.streamed = False
        self._transport, self._pacer, self._ticket, self._observer = transport, pacer, ticket, observer
        self._least, self._most = patience
        self._started = self._alive_at = monotonic()
        self._timeout = asyncio.timeout(None)

    @property
    def seconds(self) -> float:
        return monotonic() - self._started

    async def post(self, path: str, body: Json) -> Json:
        self._timer = asyncio.get_running_loop().call_later(self._least, self._check)
        try:
            async with self._timeout:
                return await self._transport.post(path, body, self._on_headers, self._on_text, self._on_chunk)
        except TimeoutError:
            self._pacer.stalled()
            silence = monotonic() - self._alive_at
            raise Fault("stall", f"The model gave no answer for {silence:.0f} seconds.", lost=True) from None
        finally:
            self._timer.cancel()

    def _check(self) -> None:
        patience = min(self._most, max(self._least, 10 * self._pacer.slowest_like(self._ticket)))
        asked_at, answered_at = self._pacer.last_answer
        if asked_at < self._started + patience / 4:  # the server is still working through requests as old as this
            self._alive_at = max(self._alive_at, answered_at)
        loop = asyncio.get_running_loop()
        if (left := self._alive_at + patience - monotonic()) > 0:
            self._timer = loop.call_later(min(left, self._least), self._check)
        else:
            self._timeout.reschedule(loop.time())

    def _on_headers(self, headers: Mapping[str, str]) -> None:
        self._pacer.read_headers(self._ticket, headers)

    def _on_chunk(self) -> None:
        self._alive_at = monotonic()

    def _on_text(self, text: str) -> None:
        self.streamed = True
        self._observer.on_text(text)
