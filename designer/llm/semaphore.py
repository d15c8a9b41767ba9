"""A first-come, first-served semaphore that tasks on different event loops can share."""

import asyncio
import threading
from collections import deque
from contextlib import suppress


class SharedSemaphore:
    def __init__(self, size: int) -> None:
        self.size = size
        self.inside = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._lock = threading.Lock()

    async def enter(self) -> None:
        with self._lock:
            if self.inside < self.size and not self._waiting:
                self.inside += 1
                return
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append(turn)
        try:
            await turn
        except BaseException:
            with self._lock:
                if turn in self._waiting:
                    self._waiting.remove(turn)
                else:  # acquired and cancelled at the same moment
                    self.inside -= 1
                    self._let_in()
            raise

    def leave(self) -> None:
        with self._lock:
            self.inside -= 1
            self._let_in()

    def resize(self, size: int) -> None:
        with self._lock:
            self.size = size
            self._let_in()

    def _let_in(self) -> None:
        while self._waiting and self.inside < self.size:
            turn = self._waiting.popleft()
            with suppress(RuntimeError):  # its loop has closed
                turn.get_loop().call_soon_threadsafe(_wake, turn)
                self.inside += 1


def _wake(turn: asyncio.Future[None]) -> None:
    if not turn.done():
        turn.set_result(None)
