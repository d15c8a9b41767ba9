"""Throttles a step's progress reports to a few events a second."""

import asyncio
import time
from collections.abc import Callable

_PROGRESS_SECONDS = 0.25


class Throttle:
    def __init__(self, is_running: Callable[[], bool]) -> None:
        self._is_running = is_running
        self._said_at = 0.0
        self._unsaid: Callable[[], None] | None = None

    def report(self, say: Callable[[], None], *, last: bool) -> None:
        already_due, self._unsaid = self._unsaid, say
        if last or time.monotonic() - self._said_at >= _PROGRESS_SECONDS:
            self._say()
        elif not already_due:  # the next report may not come for a long time
            asyncio.get_running_loop().call_later(_PROGRESS_SECONDS, self._say_late)

    def _say(self) -> None:
        if say := self._unsaid:
            self._said_at, self._unsaid = time.monotonic(), None
            say()

    def _say_late(self) -> None:
        if self._is_running():
            self._say()
