"""Notes that a run has a trace to send. This is all that a run or a command does for the collector."""

import atexit
import subprocess
import sys
import threading

from django.db import transaction

from runs.models import Run, TraceExport

_GATHER_SECONDS = 15
_sender_is_due = threading.Lock()


def queue_trace(run: Run) -> None:
    """Call it in the transaction that settles the run, after its last event."""
    last_seq = Run._base_manager.values_list("last_seq", flat=True).get(pk=run.pk)
    if not TraceExport.objects.filter(run=run).update(settled_seq=last_seq):
        TraceExport.objects.create(run=run, settled_seq=last_seq)
    if not run.on_worker:
        transaction.on_commit(_send_soon)


def _send_soon() -> None:
    """A command may have no server beside it. It leaves the sending to a process that it doesn't wait for."""
    if _sender_is_due.acquire(blocking=False):
        atexit.register(_start_sender)
        timer = threading.Timer(_GATHER_SECONDS, _start_sender)  # `eval` and `mcp` go on after a run
        timer.daemon = True
        timer.start()


def _start_sender() -> None:
    atexit.unregister(_start_sender)
    _sender_is_due.release()
    subprocess.Popen(
        [sys.executable, "-P", "-m", "designer", "telemetry"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
