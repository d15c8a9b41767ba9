"""Claiming a run, and holding it. One thread renews every lease of its process and passes Stop on."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import UUID

from django.db import Error, connection
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils.timezone import now

from runs.models import Run

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
_POLL_SECONDS = 0.25
_RENEW_SECONDS = 3

_held: dict[tuple[UUID, int], Callable[[], None]] = {}
_lock = threading.Lock()
_keeper: threading.Thread | None = None


def lease_end() -> datetime:
    return now() + LEASE


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def claim(run_id: UUID, attempt: int) -> bool:
    """False means that the message was a duplicate, or is out of date."""
    queued = Run.objects.filter(pk=run_id, attempt=attempt, status=Run.Status.QUEUED)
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
def holding(run_id: UUID, attempt: int, on_stop: Callable[[], None]) -> Iterator[None]:
    """`on_stop` is called, from another thread, when Stop is pressed or the run has been taken over."""
    global _keeper
    with _lock:
        _held[run_id, attempt] = on_stop
        if _keeper is None:
            _keeper = threading.Thread(target=_keep, name="leases", daemon=True)
            _keeper.start()
    try:
        yield
    finally:
        with _lock:
            del _held[run_id, attempt]


def stop_all_held() -> None:
    """Stop this process's runs. It takes no lock and makes no query, so a signal handler may call it."""
    for on_stop in list(_held.values()):
        on_stop()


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
            going_on = set(running.filter(stop_requested=False).values_list("pk", "attempt"))
            with _lock:
                for key in (held.keys() & _held.keys()) - going_on:
                    held[key]()
            if time.monotonic() - renewed > _RENEW_SECONDS:
                running.update(lease_until=lease_end())
                renewed = time.monotonic()
        except Error as error:
            logger.warning("Leases could not be renewed: %s", error)
            connection.close()
    connection.close()
