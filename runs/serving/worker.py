"""A worker process: Celery's thread pool, a heartbeat for /healthz, and an end that keeps paid replies."""

import logging
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

from celery import bootsteps
from django.db import Error, connection

from designer.errors import UserError
from designer.models import Worker
from designer.models.workers import BEAT_SECONDS
from designer.project.celery import app
from runs.engine.gate import SHUTTING_DOWN
from runs.engine.leases import claim_no_more
from runs.engine.shutdown import Signals, wind_down
from runs.serving.warm_up import warm_up

logger = logging.getLogger(__name__)


def worker_name(pid: int) -> str:
    return f"{pid}@{socket.gethostname()}"


def forget_worker(pid: int) -> None:
    with suppress(Error):
        Worker.objects.filter(name=worker_name(pid)).delete()


class Heartbeat(bootsteps.StartStopStep):
    """Celery starts this once it is taking tasks, and stops it whenever it loses the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    stopped = threading.Event()

    def start(self, consumer: Any) -> None:
        self.stopped = threading.Event()
        threading.Thread(target=self._beat, args=[self.stopped], name="heartbeat", daemon=True).start()

    def stop(self, consumer: Any) -> None:
        self.stopped.set()

    shutdown = stop

    def _beat(self, stopped: threading.Event) -> None:
        while not stopped.is_set():
            try:
                Worker.objects.beat(worker_name(os.getpid()))
            except Error as error:
                logger.warning("The worker can't reach the database: %s", error)
                connection.close()
            stopped.wait(BEAT_SECONDS)
        connection.close()


def work(threads: int, *, supervised: bool) -> None:
    """Take tasks until a signal comes or, if supervised, until the parent writes to standard input or closes it."""
    signals = Signals()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signals.received)
    threading.Thread(target=_leave_when_asked, args=[signals], name="shutdown", daemon=True).start()
    if supervised:
        threading.Thread(target=_follow_parent, args=[_take_stdin(), signals], name="lifeline", daemon=True).start()
    warm_up("designer.llm.transport")
    app.steps["consumer"].add(Heartbeat)
    try:
        app.WorkController(
            hostname=worker_name(os.getpid()),
            pool_cls="threads",
            concurrency=threads,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()
    except Exception:
        logger.exception("The worker failed.")
    _leave(status=1)


def _take_stdin() -> int:
    """On Windows, a read that is pending on standard input itself makes some imports hang."""
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    return pipe


def _follow_parent(pipe: int, signals: Signals) -> None:
    """The parent writes a byte for each of two signals. If it was killed, the replies are still waited for."""
    os.read(pipe, 1)
    signals.first.set()
    if os.read(pipe, 1):
        signals.second.set()


def _leave_when_asked(signals: Signals) -> None:
    signals.first.wait()
    claim_no_more()
    try:
        wind_down(SHUTTING_DOWN, signals.second)
    except UserError as error:
        logger.error("%s", error)
    finally:
        _leave()


def _leave(status: int = 0) -> None:
    """Threads can't be interrupted, and needn't finish: their work is saved, and a lapsed lease re-queues the run."""
    threading.Timer(1, os._exit, [status]).start()  # in case the database is busy
    forget_worker(os.getpid())
    os._exit(status)
