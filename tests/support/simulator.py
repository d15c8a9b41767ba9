"""Start the simulated model endpoint, outside the process that is being tested."""

import atexit
import json
import subprocess
import sys
import threading
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_asking = threading.Lock()


@dataclass
class Simulator:
    url: str
    log: Path | None

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "sk-test-key", "BRANCHLINE_MODEL": "sim"}

    def stats(self):
        with urllib.request.urlopen(self.url.removesuffix("/v1") + "/stats") as reply:
            return {"requests": 0} | json.load(reply)

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@cache
def _host():
    command = [sys.executable, "-S", str(Path(__file__).with_name("simulator_host.py"))]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.communicate)
    return process


def _ask_host(name, flags):
    with _asking:
        print(json.dumps([name, flags]), file=_host().stdin, flush=True)
        return _host().stdout.readline().strip()


@contextmanager
def running_simulator(log=None, **options):
    """Options are the simulator's flags, as in `faults=0.2` or `script=[{"text": "Hi"}]`. It is instant by default."""
    flags = []
    for name, value in ({"latency": 0, "speed": 0, "log": log} | options).items():
        if value is True:
            flags.append(f"--{name.replace('_', '-')}")
        elif value is not None:
            flags += [f"--{name.replace('_', '-')}", json.dumps(value) if name == "script" else str(value)]
    url = _ask_host(name := uuid.uuid4().hex, flags)
    assert url, "The simulator did not start."  # with no address, the product would fall back on a real provider's
    try:
        yield Simulator(url, log)
    finally:
        _ask_host(name, None)
