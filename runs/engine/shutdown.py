"""Graceful shutdown: a process waits for the replies that it has paid for before it exits."""

import sys
import threading
import time
from contextlib import suppress

from designer.chat.work import answers_under_way
from designer.limits import Limit
from designer.wording import counted
from runs.engine import leases
from runs.engine.gate import Halt
from runs.engine.unanswered import replies

SHUTDOWN_SECONDS = Limit("BRANCHLINE_MAX_SHUTDOWN_SECONDS", 60, "seconds")
# A wrapper such as `uv run` forwards a signal that the whole process group already got, so it arrives twice.
_ECHO_SECONDS = 0.1
_SAVING_SECONDS = 2


class Signals:
    """Distinguishes the first shutdown signal from a second one. A signal handler may call `received`."""

    def __init__(self) -> None:
        self.first, self.second = threading.Event(), threading.Event()
        self.first_at: float | None = None

    def received(self, *_: object) -> None:
        if self.first_at is None:
            self.first_at = time.monotonic()
            self.first.set()
        elif time.monotonic() - self.first_at > _ECHO_SECONDS:
            self.second.set()


def wind_down(halt: Halt, hurry: threading.Event) -> bool:
    """Halt this process's runs, and wait for their replies until `hurry` or the limit. True once all have settled."""
    seconds = SHUTDOWN_SECONDS.value
    leases.halt_all(halt)
    if count := leases.replies_awaited():
        _say(f"Waiting up to {seconds} s for {replies(count)}. Ctrl-C or SIGTERM again ends it at once.")
    deadline = time.monotonic() + seconds
    while leases.holds_any() and time.monotonic() < deadline and not hurry.wait(0.05):
        pass
    if count := leases.replies_awaited():
        _say(f"Giving up {replies(count)}. The provider may still bill for {'it' if count == 1 else 'them'}.")
    leases.halt_all(halt, at_once=True)
    deadline = time.monotonic() + _SAVING_SECONDS
    while leases.holds_any() and time.monotonic() < deadline:
        time.sleep(0.02)
    return not leases.holds_any()


def wait_for_chats(signals: Signals) -> None:
    """Waits for chat replies, which the web process writes, for the rest of the same time limit."""
    deadline = (signals.first_at or time.monotonic()) + SHUTDOWN_SECONDS.value
    if (count := answers_under_way()) and not signals.second.is_set():
        _say(f"Waiting for the chat to finish {counted(count, 'answer')}. Ctrl-C or SIGTERM again ends it at once.")
    while answers_under_way() and time.monotonic() < deadline and not signals.second.wait(0.05):
        pass


def _say(words: str) -> None:
    with suppress(OSError):  # Ctrl-C may have ended the reader of a pipe
        print(words, file=sys.stderr, flush=True)
