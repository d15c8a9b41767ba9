"""Many simulators in one process, since a thread starts far sooner than an interpreter.

Each line of standard input is `[name, flags]`. It starts a simulator and is answered with its address, or with an empty
line if it can't start. With null for the flags it stops that simulator, and is answered once its port is closed.
"""

import asyncio
import json
import signal
import sys
import threading
from concurrent.futures import Future

import model_sim


async def simulate(stop):
    serving = asyncio.create_task(model_sim.main())
    await asyncio.wait([serving, asyncio.wrap_future(stop)], return_when=asyncio.FIRST_COMPLETED)
    if serving.done():
        serving.result()
    # The requests under way are cancelled next, which asyncio would log as errors.
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)


def run(stop):
    try:
        asyncio.run(simulate(stop))
    finally:
        print(flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its parent, when standard input closes
    stops = {}
    for name, flags in map(json.loads, sys.stdin):
        if flags is None:
            stops.pop(name).set_result(None)
        else:
            sys.argv[1:], stops[name] = flags, Future()
            threading.Thread(target=run, args=[stops[name]], daemon=True).start()
