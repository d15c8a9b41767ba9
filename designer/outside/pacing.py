"""How fast one step calls another system."""

import asyncio
from time import monotonic

_FIRST_GAP, _LONGEST_GAP = 0.02, 2.0


class Pace:
    """All of a step's rows share it, so when the server tells one to wait, they all do."""

    def __init__(self, per_minute: int | None = None) -> None:
        self._least_gap = self._gap = 60 / per_minute if per_minute else 0.0
        self._next = 0.0
        self._turn = asyncio.Lock()

    async def wait(self) -> None:
        async with self._turn:
            while (left := self._next - monotonic()) > 0:
                await asyncio.sleep(left)
            self._next = monotonic() + self._gap

    def slow_down(self, seconds: float) -> None:
        self._next = max(self._next, monotonic() + seconds)
        self._gap = max(self._least_gap, min(_LONGEST_GAP, max(_FIRST_GAP, self._gap * 1.5)))

    def speed_up(self) -> None:
        self._gap = max(self._least_gap, self._gap * 0.9)
