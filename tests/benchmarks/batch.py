"""`branchline run` beside a careful loop (one row a request) and a bare one (25), on the simulator. Linux and macOS.

uv run python -m tests.benchmarks.batch [CASE]...
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.batch_baselines import COLUMNS, TASK, count_right, write_tickets
from tests.support.simulator import running_simulator

ROOT = Path(__file__).parents[2]
PRODUCT, CAREFUL, BARE = "Branchline", "careful loop", "bare loop"
HOSTED = {"latency": 0.4, "speed": 100}
LIMITS = {"rpm": 500, "tpm": 200_000}


@dataclass
class Measured:
    cpu: float
    megabytes: float
    seconds: float
    right: int
    stats: dict

    @property
    def tokens(self):
        return self.stats.get("prompt_tokens", 0) + self.stats.get("completion_tokens", 0)


class Bench:
    """One contestant, with a simulator and a migrated, empty data folder of its own."""

    def __init__(self, who, folder, simulator, flags):
        self.who, self.folder, self.simulator, self.flags = who, folder, simulator, flags
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("BRANCHLINE", "OPENAI"))}
        self.env |= simulator.env | {"BRANCHLINE_HOME": str(folder / "home")}
        if who == PRODUCT:
            self.wait(self.spawn("designer", "token"))

    def spawn(self, *arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.Popen(command, cwd=ROOT, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def wait(self, process):
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    def write_agent(self, size=None):
        step = {"id": "triage", "type": "batch_transform", "source": "{{tickets}}", "task": TASK, "columns": COLUMNS}
        agent = {
            "format": 1,
            "name": "Benchmark",
            "inputs": [{"name": "tickets", "type": "file"}],
            "steps": [step | {"file_name": "result.csv", "rows_per_request": size or "auto"}],
            "outputs": [{"name": "Tickets", "format": "file", "from": "triage"}],
        }
        (self.folder / "agent.json").write_text(json.dumps(agent))
        return self.folder / "agent.json"

    def start(self, rows, size=None, changed_every=0, options=()):
        source, out = self.folder / "tickets.csv", self.folder / "out"
        write_tickets(source, rows, changed_every)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        self.started = time.monotonic()
        if self.who == PRODUCT:
            agent = self.write_agent(size)
            return self.spawn("designer", "run", agent, "--input", f"tickets=@{source}", "--out", out, *options)
        limits = LIMITS.values() if self.who == CAREFUL and "rpm" in self.flags else ()
        size = 1 if self.who == CAREFUL else size or 25
        return self.spawn("tests.benchmarks.batch_baselines", size, source, out / "result.csv", *limits)

    def run(self, *arguments, **settings):
        cpu, megabytes = self.wait(self.start(*arguments, **settings))
        seconds, result = time.monotonic() - self.started, self.folder / "out" / "result.csv"
        return Measured(cpu, megabytes, seconds, count_right(result) if result.exists() else 0, self.simulator.stats())

    def until(self, process, counter, count):
        while self.simulator.stats().get(counter, 0) < count:
            if process.poll() is not None:
                raise RuntimeError(f"{self.who} ended with status {process.returncode} before it could be measured.")
            time.sleep(0.02)


@contextmanager
def bench(who, **flags):
    with tempfile.TemporaryDirectory() as folder, running_simulator(**flags) as simulator:
        yield Bench(who, Path(folder), simulator, flags)


def say(who, text):
    print(f"  {who:<13} {text}", flush=True)


def limited():
    """1,000 rows at 500 requests and 200,000 tokens a minute; first request to last reply"""
    for who in (PRODUCT, BARE, CAREFUL):
        with bench(who, **HOSTED, **LIMITS) as contestant:
            done = contestant.run(1_000)
        refused = f"{done.stats.get('status_429', 0)} of {done.stats['requests']} requests refused"
        say(who, f"{done.stats['busy_seconds']:.1f} s, {done.tokens:,} tokens, {refused}, {done.right:,} rows right")


def single():
    """3,000 rows, one a request, no latency; CPU seconds for 1,000 rows, start-up aside; best of three"""
    best = {}
    for who in (PRODUCT, BARE) * 3:
        with bench(who) as contestant:
            start_up, done = contestant.run(1, size=1), contestant.run(3_001, size=1, options=["--fresh"])
        assert done.right == 3_001
        best[who] = [
            min(pair) for pair in zip(best.get(who, [start_up.cpu, done.cpu]), [start_up.cpu, done.cpu], strict=True)
        ]
    for who, (start_up, whole) in best.items():
        say(who, f"{(whole - start_up) / 3:.2f} s")


def scale(rows, *contestants):
    for who in contestants:
        with bench(who) as contestant:
            done = contestant.run(rows)
        say(who, f"{done.cpu:.1f} CPU s, {done.seconds:.1f} s, {done.megabytes:.0f} MB, {done.right:,} rows right")


def large():
    """100,000 rows, no latency; start-up included"""
    scale(100_000, PRODUCT, BARE)


def million():
    """1,000,000 rows, no latency; start-up included"""
    scale(1_000_000, PRODUCT)


def faults():
    """1,000 rows, a fifth of requests spoilt; five seeds"""
    for who in (PRODUCT, BARE, CAREFUL):
        results = []
        for seed in range(1, 6):
            with bench(who, faults=0.2, seed=seed) as contestant:
                results.append(contestant.run(1_000))
        tokens = sum(done.tokens for done in results) // len(results)
        say(who, f"{sum(done.right for done in results):,} of 5,000 rows right, {tokens:,} tokens a run")


def killed():
    """1,000 rows, killed halfway, then the same command; rows paid for twice"""
    for who in (PRODUCT, BARE):
        with bench(who, **HOSTED, **LIMITS) as contestant:
            process = contestant.start(1_000)
            contestant.until(process, "markers", 600)
            process.kill()
            answered = contestant.simulator.stats()["markers"]
            contestant.wait(process)
            time.sleep(5)  # the simulator finishes, and bills, what was in flight
            in_flight = contestant.simulator.stats()["markers"] - answered
            done = contestant.run(1_000)
        twice = done.stats["markers_repeated"]
        say(who, f"{twice} ({answered} were answered and {in_flight} in flight), {done.right:,} rows right")


def changed():
    """10,000 rows, then the same file with 100 of them changed; rows asked the second time"""
    for who in (PRODUCT, BARE):
        with bench(who) as contestant:
            contestant.run(10_000)
            done = contestant.run(10_000, changed_every=100)
        say(who, f"{done.stats['markers_repeated']:,}, {done.right:,} rows right")


def start_up():
    """Seconds to start; best of five"""
    with bench(PRODUCT) as product:
        for arguments in (["--help"], ["validate", product.write_agent()]):
            timings = []
            for _ in range(5):
                started = time.monotonic()
                cpu, _ = product.wait(product.spawn("designer", *arguments))
                timings.append((time.monotonic() - started, cpu))
            say(PRODUCT, f"{arguments[0]}: {min(timings)[0]:.2f} s ({min(timings)[1]:.2f} CPU s)")
    for who in (PRODUCT, BARE):
        with bench(who, latency=5) as contestant:
            timings = []
            for number in range(1, 6):
                process = contestant.start(1)
                contestant.until(process, "requests", number)
                seconds = time.monotonic() - contestant.started
                process.kill()
                timings.append((seconds, contestant.wait(process)[0]))
        say(who, f"first request: {min(timings)[0]:.2f} s ({min(timings)[1]:.2f} CPU s)")


CASES = {case.__name__: case for case in (limited, single, large, million, faults, killed, changed, start_up)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; all of them by default")
    names = parser.parse_args().cases
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    for name in names or CASES:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        CASES[name]()
