import json
import signal
import subprocess
import sys

import pytest

from tests.support.calling import for_each, labeller
from tests.support.engine import csv_rows, tickets_csv
from tests.support.server import BRANCHLINE, environment, wait_until


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
def test_a_commands_children_survive_ctrl_c_and_then_a_kill(tmp_path, migrated_home, simulator):
    model = simulator(latency=0.3)
    (tmp_path / "main.json").write_text(json.dumps(for_each("child.json")))
    (tmp_path / "child.json").write_text(json.dumps(labeller()))
    (tmp_path / "rows.csv").write_text(tickets_csv(32))
    options = {"cwd": tmp_path, "env": environment(migrated_home), "text": True}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def interrupt(arguments, ending):
        before = len(model.requests())
        with subprocess.Popen([*BRANCHLINE, *arguments, "--json"], **options) as process:
            run_id = process.stderr.readline().split()[1]
            wait_until(lambda: len(model.requests()) >= before + 5)
            process.send_signal(ending)
            return run_id, process.communicate()[0]

    run_id, printed = interrupt(["run", "main.json", "--input", "rows=@rows.csv"], signal.SIGINT)
    stopped = json.loads(printed)
    assert (stopped["status"], stopped["usage"]["requests"]) == ("stopped", len(model.requests()))
    interrupt(["resume", run_id], signal.SIGKILL)

    report = json.loads(subprocess.run([*BRANCHLINE, "resume", run_id, "--json"], **options).stdout)
    assert (report["status"], report["usage"]["requests"]) == ("completed", 32)
    table = csv_rows((tmp_path / "out/rows-call.csv").read_bytes())
    assert [row[-1] for row in table[1:]] == [f"K{100000 + n}" for n in range(32)]
    assert len(model.requests()) <= 32 + 4
