"""Keep one worker process alive beside the web server."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from runs.serving.worker import forget_worker

logger = logging.getLogger(__name__)

# -P keeps the current folder off the import path, where a user's own `runs` folder would hide ours.
COMMAND = [sys.executable, "-P", "-m", "designer", "worker", "--supervised"]
LONGEST_PAUSE = 30


@contextmanager
def supervised_worker() -> Iterator[None]:
    closing = threading.Event()
    thread = threading.Thread(target=_supervise, args=[closing], name="supervisor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


def _supervise(closing: threading.Event) -> None:
    pause = 0.0
    while not closing.wait(pause):
        started = time.monotonic()
        status = _run_worker(closing)
        if not closing.is_set():
            # One that keeps dying as it starts is tried less and less often.
            pause = 0 if time.monotonic() - started > LONGEST_PAUSE else min(max(2 * pause, 0.25), LONGEST_PAUSE)
            logger.warning("The worker ended with status %s. Starting another.", status)


def _run_worker(closing: threading.Event) -> int:
    # The worker leaves when this pipe closes, which the system does for us even after kill -9.
    # In a session of its own it doesn't get the terminal's Ctrl-C, which would look like a crash.
    child = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, start_new_session=True)
    while child.poll() is None and not closing.wait(0.2):
        pass
    try:
        child.communicate(timeout=2)
    except subprocess.TimeoutExpired:
        child.kill()
    forget_worker(child.pid)
    connection.close()
    return child.wait()
