"""The background thread that commits runs' writes, so that a run doesn't block on its previous commit."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import connection

from designer.operations.right_of_way import handicap
from designer.operations.write_queue import let_writers_pass
from runs.journal.commits import Replaced, commit
from runs.journal.database import patiently
from runs.journal.groups import Group

# A commit per row costs about ten times the CPU of a grouped commit. A crash loses at most this interval.
_GROUP_SECONDS = 0.025
_RIGHT_OF_WAY_SECONDS = 0.05


def _running_future() -> Future[None]:
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()  # now a waiter that is cancelled can't cancel it
    return future


@dataclass(eq=False)
class Outbox:
    """The queue of one attempt's write groups that are not yet committed."""

    groups: deque[Group] = field(default_factory=deque)
    waiters: deque[Future[None]] = field(default_factory=deque)
    # After one failure nothing more is written, because later writes may depend on the lost ones.
    error: Exception | None = None
    failed: Future[None] = field(default_factory=_running_future)


class Writer:
    def __init__(self, right_of_way: float = 0) -> None:
        self._right_of_way, self._has_way_until = right_of_way, 0.0
        self._resting = threading.Event()
        self._outboxes: set[Outbox] = set()
        self._lock = threading.Lock()
        self._has_thread = False
        self._news, self._awaited = threading.Event(), threading.Event()

    @contextmanager
    def serving(self, outbox: Outbox) -> Iterator[None]:
        with self._lock:
            self._outboxes.add(outbox)
            if not self._has_thread:
                threading.Thread(target=self._keep_writing, name="writer", daemon=True).start()
                self._has_thread = True
        try:
            yield
        finally:
            with self._lock:
                self._outboxes.remove(outbox)
            self._news.set()

    def take(self, outbox: Outbox, group: Group) -> None:
        outbox.groups.append(group)
        if not self._news.is_set():
            self._news.set()

    def give_way(self) -> None:
        """Block briefly while a commit is under way or other writers are waiting.

        SQLite releases the GIL several times per statement. Without this pause, the writer would wait behind every busy
        run to get it back each time. A large run pauses for longer, up to a second a commit.
        """
        if not self._right_of_way:
            return
        if (left := self._has_way_until + handicap() / 10 - time.monotonic()) > 0:
            self._resting.wait(left)
        let_writers_pass(self._right_of_way)

    def hurry(self, outbox: Outbox) -> Future[None]:
        """Completes once everything now in the outbox has been committed, or has failed."""
        outbox.waiters.append(done := _running_future())
        self._news.set()
        self._awaited.set()
        return done

    def _keep_writing(self) -> None:
        while True:
            self._news.wait()  # after a quiet spell, at once
            self._news.clear()
            self._awaited.clear()
            with self._lock:
                if not (outboxes := list(self._outboxes)):
                    self._has_thread = False
                    break
            self._resting.clear()
            self._has_way_until = time.monotonic() + self._right_of_way
            _empty(outboxes)
            self._resting.set()
            self._awaited.wait(_GROUP_SECONDS)
        connection.close()


_shared = Writer(_RIGHT_OF_WAY_SECONDS)


def writer_for_a_run() -> Writer:
    """SQLite allows one writer at a time and makes the others back off, so on SQLite all runs share one writer."""
    return _shared if connection.vendor == "sqlite" else Writer()


def _empty(outboxes: list[Outbox]) -> None:
    # Take the waiters first: the writes that they wait for were queued before them.
    waiters = [outbox.waiters.popleft() for outbox in outboxes for _ in range(len(outbox.waiters))]
    taken = {outbox: groups for outbox in outboxes if (groups := list(outbox.groups))}
    _write({outbox: first.followed_by(rest) for outbox, (first, *rest) in taken.items() if not outbox.error})
    for outbox, groups in taken.items():
        for _ in groups:
            outbox.groups.popleft()
    for waiter in waiters:
        waiter.set_result(None)


def _write(groups: dict[Outbox, Group]) -> None:
    if not groups:
        return
    errors: list[Exception | None]
    try:
        errors = [None if accepted else Replaced() for accepted in patiently(lambda: commit([*groups.values()]))]
    except Exception as error:
        if len(groups) > 1:  # retry each alone, so that one run's error can't fail another
            for outbox, group in groups.items():
                _write({outbox: group})
            return
        errors = [error]
    for outbox, failure in zip(groups, errors, strict=True):
        if failure:
            outbox.error = failure
            outbox.failed.set_result(None)
