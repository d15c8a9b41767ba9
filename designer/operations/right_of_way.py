"""Small jobs go first where work queues, so that a crowd of large ones doesn't hold up an edit or a short run.

A job queues as if it had come later, by a handicap that grows with its input. That is a few seconds at most, so nobody
waits for ever.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import cycle
from operator import attrgetter
from typing import NamedTuple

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


def let_others_work() -> None:
    """Let the process's busy threads go first, for up to half a second. With none, this takes next to no time."""
    deadline = time.monotonic() + handicap() / 20
    for _ in range(int(handicap() * 20)):
        if time.monotonic() < deadline:
            time.sleep(0)


class _Waiter(NamedTuple):
    place: float
    handicap: float


class Turns:
    """A lock that goes by turns to the earliest place and to the smallest job, which so passes even a long queue."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._waiters: dict[threading.Event, _Waiter] = {}  # in order of arrival, the holder too
        self._orders = cycle((attrgetter("place"), attrgetter("handicap")))
        self.free = threading.Event()
        self.free.set()

    @contextmanager
    def take(self) -> Iterator[None]:
        turn = threading.Event()
        try:
            with self._guard:
                if not self._waiters:
                    self.free.clear()
                    turn.set()
                self._waiters[turn] = _Waiter(place_in_queue(), handicap())
            turn.wait()
            yield
        finally:
            with self._guard:
                self._waiters.pop(turn, None)
                if not self._waiters:
                    self.free.set()
                elif turn.is_set():
                    order = next(self._orders)
                    min(self._waiters, key=lambda each: order(self._waiters[each])).set()


def uploads_give_way(respond: Respond) -> Respond:
    """Middleware. Uploads come in one at a time, and slowly in a busy process."""
    entrance = Turns()

    def middleware(request: HttpRequest) -> HttpResponseBase:
        with job_of(int(request.META.get("CONTENT_LENGTH") or 0)):
            if request.content_type == "multipart/form-data":
                with entrance.take():
                    let_others_work()
            return respond(request)

    return middleware
