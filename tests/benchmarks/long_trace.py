"""CPU time and peak memory of sending a long run as a trace, and of moving it to PostgreSQL, beside a short one.

The run is a real batch of ten requests, whose last request is then copied in the database.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import services
from tests.support.collector import running_collector
from tests.support.server import BRANCHLINE, ROOT, environment
from tests.support.simulator import running_simulator

LENGTHEN = """
CREATE TEMP TABLE numbers AS WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT {more})
  SELECT n FROM up;
CREATE TEMP TABLE last AS SELECT * FROM runs_event WHERE type = 'model.request' ORDER BY seq DESC LIMIT 1;
UPDATE runs_event SET seq = seq + {more} WHERE seq > (SELECT seq FROM last);
INSERT INTO runs_event (run_id, seq, at, type, step, data)
  SELECT run_id, seq + n, at, type, step, data FROM last, numbers;
INSERT INTO runs_modelrequest (id, run_id, step, model, rows, prompt, reply, seconds, prompt_tokens, completion_tokens)
  SELECT n, run_id, step, model, rows, prompt, reply, seconds, prompt_tokens, completion_tokens
  FROM (SELECT * FROM runs_modelrequest LIMIT 1), numbers;
UPDATE runs_run SET last_seq = last_seq + {more};
INSERT INTO runs_traceexport (run_id, settled_seq, sent_seq, due_at, held_until, failures, problem)
  SELECT id, last_seq, 0, created_at, created_at, 0, '' FROM runs_run;
"""


def measured(home, env, *arguments):
    process = subprocess.Popen([*BRANCHLINE, *arguments], env=environment(home, env), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {megabytes:.0f} MB"


def fill(folder, requests):
    document = json.loads((ROOT / "tests/agents/triage.json").read_text())
    document["steps"][0]["rows_per_request"] = 1
    (agent := folder / "agent.json").write_text(json.dumps(document))
    (rows := folder / "rows.csv").write_text("id,message\n" + "".join(f"{n},Order K10000{n}\n" for n in range(10)))
    with running_simulator() as model:
        measured(folder / "home", model.env, "run", agent, "--input", f"tickets=@{rows}", "--out", folder)
    with closing(sqlite3.connect(folder / "home/branchline.sqlite3")) as database:
        database.executescript(LENGTHEN.format(more=requests - 10))


def main(sizes):
    for requests in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            fill(folder, requests)
            home, backup = folder / "home", folder / "backup.zip"
            print(f"{requests:,} requests, a database of {(home / 'branchline.sqlite3').stat().st_size >> 20} MB")
            measured(home, {}, "backup", backup)
            with services.postgres() as database:
                moved = measured(folder / "new", {"BRANCHLINE_DATABASE_URL": database.url}, "restore", backup)
                print(f"  restore into PostgreSQL: {moved}", flush=True)
            with running_collector() as collector:
                sent = measured(home, {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}, "telemetry")
                print(f"  telemetry: {sent}, {len({span.id for span in collector.spans}):,} spans", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1_000, 100_000])
