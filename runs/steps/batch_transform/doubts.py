"""Noticing that a job is hopeless, before it has paid several times over for each of a million rows."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from designer.errors import UserError

# How many failed rows end the step: before any row has been answered, and one after another later on.
_AT_FIRST, _LATER = 12, 1_000
_UNPAID = 1 / 16  # a row that the endpoint turned away cost nothing, and says little about the next
_UNAVAILABLE = 4  # a request that the client gave up on has been tried many times already


class Doubts:
    def __init__(self) -> None:
        self.proven = False  # some row has a good answer, so the job as such can be done
        self.more_to_read = True
        self._weight, self._failed_rows, self._reason = 0.0, 0, ""
        self._in_flight = 0
        self._landed = asyncio.Event()

    def clear(self) -> None:
        self.proven, self._failed_rows = True, 0

    def row_failed(self, number: int, reason: str, *, paid: bool) -> None:
        self._failed_rows += 1
        self._weight += 1 if paid else _UNPAID
        self._reason = f"Row {number:,}: {reason}"

    def request_lost(self, reason: str) -> None:
        self._weight += _UNAVAILABLE
        self._reason = reason

    @asynccontextmanager
    async def request(self) -> AsyncIterator[None]:
        """Around each request. Raises UserError in place of one that would be wasted."""
        while verdict := self._verdict():
            # Failures come back sooner than answers, so those still on their way get their say.
            if not self._in_flight:
                raise UserError(f"{verdict} {self._reason}")
            self._landed.clear()
            await self._landed.wait()
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._landed.set()

    def _verdict(self) -> str:
        if not self.proven and self._weight >= _AT_FIRST:
            return "No row could be answered, so the batch stopped early."
        # Near the end there is little left to save, and a resume asks nothing but rows that failed before.
        if self._failed_rows >= _LATER and self.more_to_read:
            return f"{self._failed_rows:,} rows failed one after another, so the batch stopped. Finished rows are kept."
        return ""
