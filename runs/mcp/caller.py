"""Who is calling, and what their way in allows."""

import threading
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User
from django.db import connection

from runs.models import Run


@dataclass(frozen=True)
class Caller:
    user: User
    site: str = ""  # the web app's address, if it is known
    on_worker: bool = True  # otherwise this process carries out the runs, as any command does
    folder: Path | None = None  # the local files that a call may name

    def url(self, path: str) -> str | None:
        return f"{self.site}{path}" if self.site else None

    def set_going(self, run: Run) -> None:
        if not self.on_worker and run.status == Run.Status.QUEUED and not run.on_worker:
            threading.Thread(target=_carry_out, args=[run], name=f"run {run.pk}", daemon=True).start()


def _carry_out(run: Run) -> None:
    from runs.engine.execute import execute  # the web server starts without the engine

    try:
        execute(run.pk, run.attempt)
    finally:
        connection.close()
