"""A circuit breaker: stops a batch whose rows keep failing, before it pays for retries of every row."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from designer.errors import UserError

# How many failed rows end the step: in total before any row has succeeded, and in a row after that.
_AT_FIRST, _LATER = 12, 1_000
_UNPAID = 1 / 16  # a row that the endpoint rejected cost nothing, and says little about the next
_UNAVAILABLE = 4  # a request that the client gave up on has been tried many times already


class Doubts:
    def __init__(self) -> None:
        self.proven = False  # at least one row has a valid answer, so the job is feasible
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
        """Wraps each request. Raises UserError instead of sending one that would be wasted."""
        while verdict := self._verdict():
            # Failures return faster than answers, so wait for the requests in flight before giving up.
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
        # Near the end, stopping saves little. And a resume asks only rows that failed before, so failures are expected.
        if self._failed_rows >= _LATER and self.more_to_read:
            return f"{self._failed_rows:,} rows failed one after another, so the batch stopped. Finished rows are kept."
        return ""
