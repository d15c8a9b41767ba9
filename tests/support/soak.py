"""Twenty runs on a real server, in waves, each of which meets two mishaps while its replies are on their way."""

import csv
import io
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil
import pypdfium2

from tests.support.agents import agent
from tests.support.documents import pdf_bytes, with_scanned_page
from tests.support.server import ROOT, Server, environment, wait_until
from tests.support.services import postgres
from tests.support.simulator import running_simulator

RUNS_A_WAVE, PACK = 4, 5
READER = agent(
    {"id": "copy", "type": "write_file", "file_name": "copy.txt", "content": "{{file}}"},
    inputs={"file": "file"},
    outputs=[("copy", "file")],
)


def triage(**settings):
    document = json.loads((ROOT / "tests" / "agents" / "triage.json").read_text())
    document["steps"][0] |= settings
    return document


def tickets_csv(count, first=0):
    """As in `tests.support.engine`, which a benchmark can't import without setting Django up."""
    return "id,message\n" + "".join(f"T-{n},Order K{100000 + n} is late.\n" for n in range(first, first + count))


@contextmanager
def soaking(on_postgres, *, latency, at_once, speed=0, checkout=ROOT, **settings):
    with ExitStack() as stack:
        model = stack.enter_context(running_simulator(latency=latency, speed=speed))
        database = stack.enter_context(postgres()) if on_postgres else None
        env = model.env | {"BRANCHLINE_REQUESTS_AT_ONCE": str(at_once)}
        env |= {"BRANCHLINE_DATABASE_URL": database.url} if database else {}
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        program, env = [sys.executable, str(checkout / "manage.py")], env | {"PYTHONPATH": str(checkout)}
        token = subprocess.check_output([*program, "token"], env=environment(home, env), text=True).strip()
        server = Server(home, token, env, program).start()
        stack.callback(server.stop)
        try:
            yield Soak(server, model, database, **settings)
        except BaseException:
            print(server.log[-10_000:])
            raise


class Soak:
    def __init__(self, server, model, database, *, rows=0, outage_seconds=0, seed=1):
        self.server, self.model, self.database = server, model, database
        self.rows, self.outage_seconds, self.dice = rows, outage_seconds, random.Random(seed)
        self.agent_id, self.reader_id = server.create_agent(triage(rows_per_request=PACK)), server.create_agent(READER)
        self.started, self.going = 0, []
        self.finished = [server.start_run(self.reader_id, file=("a.txt", "Words"))]

    def all_waves(self):
        """Yields a line about each."""
        others = [self.restart, self.outage, self.stop_and_resume, self.delete_a_run, self.stop_a_scan]
        others += [self.crash_a_reader, self.stop_and_resume, self.delete_a_run]
        self.dice.shuffle(others)
        waves = [[self.kill, others.pop()] for _ in range(2)] + [others[at : at + 2] for at in (0, 2, 4)]
        self.dice.shuffle(waves)
        for mishaps in waves:
            yield self.wave(*mishaps)

    def wave(self, *mishaps, runs=RUNS_A_WAVE):
        before, began = self.model.stats(), time.monotonic()
        firsts = [(self.started + number) * self.rows for number in range(runs)]
        self.started += runs
        self.going = [
            self.server.start_run(self.agent_id, tickets=("t.csv", tickets_csv(self.rows, n))) for n in firsts
        ]
        wait_until(lambda: self.model.stats().get("answered", 0) > before.get("answered", 0))
        for mishap in mishaps:
            mishap()
        ended = [self.server.wait_for_run(run_id, timeout=600) for run_id in self.going]
        self.finished += self.going
        for run, first in zip(ended, firsts, strict=True):
            assert run["status"] == "completed", run["error"]
            text = self.server.api("GET", f"/files/{run['outputs'][0]['files'][0]['id']}").text
            given = [(row["id"], row["ref"]) for row in csv.DictReader(text.splitlines())]
            assert given == [(f"T-{n}", f"K{100000 + n}") for n in range(first, first + self.rows)]

        after, kinds = self.model.stats(), ("prompt_tokens", "completion_tokens")
        billed = sum(after[kind] - before.get(kind, 0) for kind in kinds)
        counted = sum(run["usage"][kind] for run in ended for kind in kinds)
        possibly = sum(run.get("possibly_billed", {}).get("tokens", 0) for run in ended)
        twice = after["markers_repeated"] - before["markers_repeated"]
        line = f"{' and '.join(each.__name__ for each in mishaps)}: {twice:,} rows paid for twice, {billed:,} tokens "
        line += f"billed, {counted:,} counted, {possibly:,} possibly billed, {time.monotonic() - began:.0f} s"
        assert counted <= billed <= counted + possibly, line
        assert self.kill in mishaps or (twice, possibly) == (0, 0), line
        return line

    def kill(self):
        """Between two commits: a request that left in the last few milliseconds would be in no account."""
        for _ in range(10):
            sent = self.model.stats()["requests"]
            time.sleep(0.15)
            if sent == self.model.stats()["requests"]:
                break
        worker = self._worker()
        worker.kill()
        wait_until(lambda: self._worker() not in (None, worker) and self._is_healthy())

    def restart(self):
        self.server.process.terminate()
        assert self.server.process.wait(90) == 0
        self.server.start()

    def outage(self):
        """On SQLite, another program holds the write lock."""
        if self.database:
            self.database.stop()
            time.sleep(self.outage_seconds)
            self.database.start()
        else:
            with closing(sqlite3.connect(self.server.home / "branchline.sqlite3", timeout=30)) as other:
                other.execute("BEGIN IMMEDIATE")
                time.sleep(self.outage_seconds)
        wait_until(self._is_healthy)

    def stop_and_resume(self):
        run_id = self.dice.choice(self.going)
        assert self.server.api("POST", f"/runs/{run_id}/stop").ok
        self.server.wait_for_run(run_id)
        assert self.server.api("POST", f"/runs/{run_id}/resume", json={}).ok

    def delete_a_run(self):
        if self.finished:
            self.server.wait_for_run(run_id := self.finished.pop())
            assert delete_in_browser(self.server, run_id).ok
            assert self.server.api("GET", f"/runs/{run_id}").status_code == 404

    def stop_a_scan(self):
        if run_id := self._start_a_scan():
            self.server.api("POST", f"/runs/{run_id}/stop")
            assert self.server.wait_for_run(run_id)["status"] == "stopped"
            wait_until(lambda: not self._worker().children())

    def crash_a_reader(self):
        if run_id := self._start_a_scan():
            self._worker().children()[0].kill()
            assert "Reading scan.pdf crashed" in self.server.wait_for_run(run_id)["error"]

    def _start_a_scan(self):
        if not shutil.which("tesseract"):
            return None
        run_id = self.server.start_run(self.reader_id, file=("scan.pdf", scan_of(60)))
        wait_until(lambda: len(self._worker().children(recursive=True)) > 1)
        return run_id

    def _worker(self):
        with suppress(psutil.Error, IndexError):
            return psutil.Process(self.server.process.pid).children()[0]

    def _is_healthy(self):
        return self.server.http.get(f"{self.server.url}/healthz").ok


def delete_in_browser(server, run_id):
    server.http.get(server.link)
    token = next(cookie.value for cookie in server.http.cookies if "csrf" in cookie.name)
    return server.http.post(f"{server.url}/runs/{run_id}/delete", headers={"X-CSRFToken": token})


def scan_of(pages):
    one, scan = (
        pypdfium2.PdfDocument(with_scanned_page(pdf_bytes("Cover"), "Scanned words")),
        pypdfium2.PdfDocument.new(),
    )
    scan.import_pages(one, [1] * pages)
    scan.save(saved := io.BytesIO())
    return saved.getvalue()
