"""Work that the sweep starts but must not wait for, because it also recovers runs."""

import logging
import threading
import time
from typing import Any

from django.db import connection
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)


class Chore:
    """A receiver of `sweep` that calls a function in a thread, one call at a time. It is named, to be imported late."""

    def __init__(self, function: str, *, every_seconds: float) -> None:
        self.function, self.every_seconds, self.due_at = function, every_seconds, 0.0

    def __call__(self, **_: Any) -> None:
        if time.monotonic() >= self.due_at:
            self.due_at = float("inf")
            threading.Thread(target=self._work, name=self.function, daemon=True).start()

    def _work(self) -> None:
        try:
            import_string(self.function)()
        except Exception:
            logger.exception("%s failed, and will be tried again.", self.function)
        finally:
            self.due_at = time.monotonic() + self.every_seconds
            connection.close()
