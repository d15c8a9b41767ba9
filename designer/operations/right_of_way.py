"""Small jobs go first where work queues, so that a crowd of large ones doesn't hold up an edit or a short run.

A job queues as if it had come later, by a handicap that grows with its input. That is a few seconds at most, so nobody
waits for ever.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest
from django.http.response import HttpResponseBase

_BYTES_A_SECOND = 2_000
_LONGEST_HANDICAP = 10.0

_handicap = ContextVar("handicap", default=0.0)

Respond = Callable[[HttpRequest], HttpResponseBase]


@contextmanager
def job_of(input_bytes: int) -> Iterator[None]:
    token = _handicap.set(min(input_bytes / _BYTES_A_SECOND, _LONGEST_HANDICAP))
    try:
        yield
    finally:
        _handicap.reset(token)


def handicap() -> float:
    """In seconds. Work that belongs to no job, such as saving replies or renewing leases, has none."""
    return _handicap.get()


def place_in_queue() -> float:
    return time.time() + handicap()


class Turns:
    """A lock that goes to the waiter with the earliest place."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._places: dict[threading.Event, float] = {}  # the holder's too
        self.free = threading.Event()
        self.free.set()

    @contextmanager
    def take(self) -> Iterator[None]:
        turn = threading.Event()
        try:
            with self._guard:
                if not self._places:
                    self.free.clear()
                    turn.set()
                self._places[turn] = place_in_queue()
            turn.wait()
            yield
        finally:
            with self._guard:
                self._places.pop(turn, None)
                if not self._places:
                    self.free.set()
                elif turn.is_set():
                    min(self._places, key=self._places.__getitem__).set()


def uploads_give_way(respond: Respond) -> Respond:
    """Middleware."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        with job_of(int(request.META.get("CONTENT_LENGTH") or 0)):
            return respond(request)

    return middleware
