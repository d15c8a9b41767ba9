"""Claiming a run, and holding it. One thread renews every lease of its process and passes Stop on."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import Error, connection
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils.timezone import now

from runs.engine.gate import SHUTTING_DOWN, STOPPED, Gate, Halt
from runs.models import Run

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
_POLL_SECONDS = 0.25
_RENEW_SECONDS = 3


class _Hold(NamedTuple):
    gate: Gate
    loop: asyncio.AbstractEventLoop

    def halt(self, halt: Halt, at_once: bool) -> None:
        with suppress(RuntimeError):  # the loop has just closed
            self.loop.call_soon_threadsafe(self.gate.close, halt, at_once)


_held: dict[tuple[UUID, int], _Hold] = {}
_shutting_down = threading.Event()
_lock = threading.Lock()
_keeper: threading.Thread | None = None


def lease_end() -> datetime:
    return now() + LEASE


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def claim(run_id: UUID, attempt: int) -> bool:
    """False means that the message was a duplicate, or is out of date, or that the run is left for another worker."""
    queued = Run.objects.filter(pk=run_id, attempt=attempt, status=Run.Status.QUEUED)
    if _shutting_down.is_set():
        queued.update(lease_until=now())  # so that the next sweep sends the message again
        return False
    fields = {"holder": this_process(), "lease_until": lease_end(), "started_at": Coalesce("started_at", now())}
    return queued.update(status=Run.Status.RUNNING, **fields) == 1


def has_lapsed(run: Run) -> bool:
    """Whether the run's holder is gone. On its own machine that shows at once, without waiting for the lease."""
    import psutil

    if run.lease_until is None or run.lease_until < now():
        return True
    host, _, pid = run.holder.rpartition(":")
    if host != socket.gethostname():
        return False
    try:
        return bool(psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return not psutil.pid_exists(int(pid))


@contextmanager
def holding(run_id: UUID, attempt: int, gate: Gate) -> Iterator[None]:
    """Call it on the run's event loop. The gate is closed when Stop is pressed or the run has been taken over."""
    global _keeper
    with _lock:
        _held[run_id, attempt] = _Hold(gate, asyncio.get_running_loop())
        if _shutting_down.is_set():
            gate.close(SHUTTING_DOWN)
        if _keeper is None:
            _keeper = threading.Thread(target=_keep, name="leases", daemon=True)
            _keeper.start()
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
    renewed = time.monotonic()
    while True:
        time.sleep(_POLL_SECONDS)
        with _lock:
            if not (held := dict(_held)):
                _keeper = None
                break
        try:
            mine = Q(*(Q(pk=run_id, attempt=attempt) for run_id, attempt in held), _connector=Q.OR)
            running = Run.objects.filter(mine, status=Run.Status.RUNNING)
            wanted = running.filter(stop_at_once=False).values_list("pk", "attempt", "stop_requested")
            stopping = {(run_id, attempt): stop for run_id, attempt, stop in wanted}
            with _lock:
                for key in held.keys() & _held.keys():
                    if stopping.get(key, True):
                        held[key].halt(STOPPED, at_once=key not in stopping)
            if time.monotonic() - renewed > _RENEW_SECONDS:
                running.update(lease_until=lease_end())
                renewed = time.monotonic()
        except Error as error:
            logger.warning("Leases could not be renewed: %s", error)
            connection.close()
    connection.close()
