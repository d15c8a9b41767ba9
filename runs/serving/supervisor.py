"""Keep one worker process alive beside the web server."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import connection

from runs.engine.shutdown import SHUTDOWN_SECONDS, Signals, wait_for_chats
from runs.serving.worker import forget_worker

logger = logging.getLogger(__name__)

# -P keeps the current folder off the import path, where a user's own `runs` folder would hide ours.
COMMAND = [sys.executable, "-P", "-m", "designer", "worker", "--supervised"]
LONGEST_PAUSE = 30
_LEAVING_SECONDS = 4  # for a worker that has given up its replies, before it is killed


@contextmanager
def supervised_worker(signals: Signals, on_gone: Callable[[], None]) -> Iterator[None]:
    """The signals are passed on to the worker, and `on_gone` is called once it has left for good."""
    patience = SHUTDOWN_SECONDS.value

    def supervise() -> None:
        try:
            _supervise(signals, patience)
            wait_for_chats(signals)
        finally:
            on_gone()

    thread = threading.Thread(target=supervise, name="supervisor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        signals.first.set()
        thread.join()


def _supervise(signals: Signals, patience: int) -> None:
    closing, pause = signals.first, 0.0
    while not closing.wait(pause):
        started = time.monotonic()
        status = _run_worker(signals, patience)
        if not closing.is_set():
            # One that keeps dying as it starts is tried less and less often.
            pause = 0 if time.monotonic() - started > LONGEST_PAUSE else min(max(2 * pause, 0.25), LONGEST_PAUSE)
            logger.warning("The worker ended with status %s. Starting another.", status)


def _run_worker(signals: Signals, patience: int) -> int:
    # The worker leaves when this pipe closes, which the system does for us even after kill -9.
    # In a session of its own it doesn't get the terminal's Ctrl-C, which would look like a crash.
    child = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
    while child.poll() is None and not signals.first.wait(0.2):
        pass
    assert child.stdin
    with suppress(OSError):  # it has left already
        child.stdin.write(b"1")
    deadline = time.monotonic() + patience
    while child.poll() is None and time.monotonic() < deadline and not signals.second.wait(0.05):
        pass
    try:
        child.communicate(b"2", timeout=_LEAVING_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
    forget_worker(child.pid)
    connection.close()
    return child.wait()
