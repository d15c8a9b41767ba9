"""Getting a long-lived process ready to answer promptly."""

import gc
import sys
import threading
from importlib import import_module


def warm_up(module: str) -> None:
    """Load code before it is needed, in the background, and spare the process the collector's pauses over all of it."""

    def load() -> None:
        import_module(module)
        gc.freeze()

    # By default a thread with little to do, such as passing events on, waits 5 ms behind every busy one, many times.
    sys.setswitchinterval(0.001)
    threading.Thread(target=load, name="warm-up", daemon=True).start()
