"""Leases on runs and on evaluation runs. One thread renews every lease of its process, and passes Stop on to runs."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from django.db import Error, connection
from django.db.models import Model, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.timezone import now

from runs.engine.gate import SHUTTING_DOWN, STOPPED, Gate, Halt
from runs.journal.database import disconnect
from runs.models import Run

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
_POLL_SECONDS = 0.25
_RENEW_SECONDS = 3


class Leased(Protocol):
    """A row that one process at a time works on: a run or an evaluation run. See `Run` for the fields."""

    pk: Any
    status: Any
    attempt: Any
    on_worker: Any
    holder: Any
    lease_until: Any
    recoveries: Any


class _Hold(NamedTuple):
    gate: Gate
    loop: asyncio.AbstractEventLoop

    def halt(self, halt: Halt, at_once: bool) -> None:
        self.gate.halt_on_its_way = halt
        with suppress(RuntimeError):  # the loop has just closed
            self.loop.call_soon_threadsafe(self.gate.close, halt, at_once)


_held: dict[tuple[UUID, int], _Hold] = {}
_renewed: set[tuple[type[Model], UUID, int]] = set()
_shutting_down = threading.Event()
_lock = threading.Lock()
_keeper: threading.Thread | None = None


def lease_end() -> datetime:
    return now() + LEASE


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def claimable(run_id: UUID, attempt: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id, attempt=attempt, status=Run.Status.QUEUED)


def claim(run_id: UUID, attempt: int) -> bool:
    """Take the lease. False if the message is a duplicate or stale, or the run is left for another worker."""
    queued = claimable(run_id, attempt)
    if _shutting_down.is_set():
        queued.update(lease_until=now())  # so that the next sweep sends the message again
        return False
    fields = {"holder": this_process(), "lease_until": lease_end(), "started_at": Coalesce("started_at", now())}
    return queued.update(status=Run.Status.RUNNING, **fields) == 1


def has_lapsed(work: Leased) -> bool:
    """Whether the lease's holder is gone. A dead process on this machine is detected before the lease expires."""
    return work.lease_until is None or work.lease_until < now() or has_died(work)


def has_died(work: Leased) -> bool:
    """Whether the lease's holder was a process on this machine that has exited."""
    import psutil

    host, _, pid = work.holder.rpartition(":")
    if host != socket.gethostname():
        return False
    try:
        return bool(psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return not psutil.pid_exists(int(pid))


@contextmanager
def renewing(model: type[Model], pk: UUID, attempt: int) -> Iterator[None]:
    """Renews the lease of a `Leased` row for as long as this attempt is the one that is running."""
    global _keeper
    with _lock:
        _renewed.add((model, pk, attempt))
        if _keeper is None:
            _keeper = threading.Thread(target=_keep, name="leases", daemon=True)
            _keeper.start()
    try:
        yield
    finally:
        with _lock:
            _renewed.remove((model, pk, attempt))


@contextmanager
def holding(run_id: UUID, attempt: int, gate: Gate) -> Iterator[None]:
    """Call it on the run's event loop. The gate is closed when Stop is pressed or the run has been taken over."""
    with renewing(Run, run_id, attempt):
        with _lock:
            _held[run_id, attempt] = _Hold(gate, asyncio.get_running_loop())
            if _shutting_down.is_set():
                gate.close(SHUTTING_DOWN)
        try:
            yield
        finally:
            with _lock:
                del _held[run_id, attempt]


def claim_no_more() -> None:
    _shutting_down.set()


def halt_all(halt: Halt, *, at_once: bool = False) -> None:
    for hold in list(_held.values()):
        hold.halt(halt, at_once)


def holds_any() -> bool:
    return bool(_held)


def replies_awaited() -> int:
    return sum(hold.gate.in_flight.requests for hold in list(_held.values()))


def _keep() -> None:
    global _keeper
    renewed_at = time.monotonic()
    while True:
        time.sleep(_POLL_SECONDS)
        with _lock:
            held, leases = dict(_held), set(_renewed)
            if not leases:
                _keeper = None
                break
        try:
            if held:
                _pass_stop_on(held)
            if time.monotonic() - renewed_at > _RENEW_SECONDS:
                _renew(leases)
                renewed_at = time.monotonic()
        except Error as error:
            logger.warning("Leases could not be renewed: %s", error)
            disconnect()
    connection.close()


def _running(model: type[Model], attempts: Iterable[tuple[UUID, int]]) -> QuerySet[Any]:
    mine = Q(*(Q(pk=pk, attempt=attempt) for pk, attempt in attempts), _connector=Q.OR)
    return model._default_manager.filter(mine, status=Run.Status.RUNNING)


def _renew(leases: set[tuple[type[Model], UUID, int]]) -> None:
    for model in {model for model, _, _ in leases}:
        attempts = [(pk, attempt) for of, pk, attempt in leases if of is model]
        _running(model, attempts).update(lease_until=lease_end())


def _pass_stop_on(held: dict[tuple[UUID, int], _Hold]) -> None:
    wanted = _running(Run, held).filter(stop_at_once=False).values_list("pk", "attempt", "stop_requested")
    stopping = {(run_id, attempt): stop for run_id, attempt, stop in wanted}
    with _lock:
        for key in held.keys() & _held.keys():
            if stopping.get(key, True):
                held[key].halt(STOPPED, at_once=key not in stopping)
