"""Twenty one-page files, where the provider counts each reply's cap against its rate limit, and where it doesn't.

uv run python -m tests.benchmarks.caps
"""

import json
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.documents import report
from tests.support.server import BRANCHLINE, ROOT, environment, prepare_home
from tests.support.simulator import running_simulator

FILES, CHARACTERS = 20, 1_400


def analyse(home, simulator):
    prepare_home(home)
    command = [*BRANCHLINE, "run", ROOT / "tests/agents/analysis.json", "--json", "--input", "goal=List the sites."]
    for number in range(FILES):
        (path := home / f"page-{number}.txt").write_text(report(CHARACTERS, [number], seed=number))
        command += ["--input", f"documents=@{path}"]
    env = environment(home, simulator.env | {"BRANCHLINE_PROVIDER": "openai", "BRANCHLINE_MODEL": "gpt-6-luna"})
    started = time.perf_counter()
    run = json.loads(subprocess.run(command, env=env, cwd=home, capture_output=True).stdout)
    seconds = time.perf_counter() - started
    trace = subprocess.check_output([*BRANCHLINE, "trace", run["run"]], env=env).splitlines()
    moments = {event["type"]: datetime.fromisoformat(event["at"]) for event in map(json.loads, trace)}
    step = (moments["step.finished"] - moments["step.started"]).total_seconds()
    return f"{run['status']}: the step took {step:.1f} s, the command {seconds:.1f} s"


def main():
    for name, charge_cap in (("Caps not counted", None), ("Caps counted", True)):
        with tempfile.TemporaryDirectory() as home, running_simulator(tpm=200_000, charge_cap=charge_cap) as simulator:
            print(f"{name:<17} {analyse(Path(home), simulator)}; {simulator.stats()}")


if __name__ == "__main__":
    main()
