"""Start the simulated model endpoint in a process of its own."""

import json
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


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


@contextmanager
def running_simulator(log=None, **options):
    """Options are the simulator's flags, as in `faults=0.2` or `script=[{"text": "Hi"}]`. It is instant by default."""
    command = [sys.executable, "-S", str(Path(__file__).with_name("model_sim.py"))]
    for name, value in ({"latency": 0, "speed": 0, "log": log} | options).items():
        if value is True:
            command.append(f"--{name.replace('_', '-')}")
        elif value is not None:
            command += [f"--{name.replace('_', '-')}", json.dumps(value) if name == "script" else str(value)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            # With no address, the product would fall back on a real provider's.
            url = process.stdout.readline().strip()
            assert url, "The simulator did not start."
            yield Simulator(url, log)
        finally:
            process.kill()
