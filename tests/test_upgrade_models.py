"""A run that a release stopped goes on with the same model and sizes, whatever today's defaults are."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.documents import report
from tests.support.engine import AGENTS, tickets_csv, triage
from tests.support.release import RELEASES, unpack
from tests.support.server import ROOT, environment


@pytest.fixture(params=RELEASES)
def stop_and_resume(request, simulator, tmp_path):
    """Gives the requests of the release, and those of today's code."""
    model, release = simulator(), unpack(request.param, tmp_path / "code")

    def command(code, name, *arguments):
        settings = {"BRANCHLINE_PROVIDER": "openai", "BRANCHLINE_MODEL": name, "BRANCHLINE_REQUESTS_AT_ONCE": "1"}
        settings |= {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "designer.project.settings"}
        line = [sys.executable, "manage.py", *map(str, arguments), "--out", tmp_path / "out", "--json"]
        env = environment(tmp_path / "home", model.env | settings)
        return json.loads(subprocess.run(line, env=env, cwd=code, stdout=subprocess.PIPE, check=False).stdout)

    def both(name, *arguments):
        run = command(release, name, "run", *arguments)
        before = model.requests()
        assert run["status"] == "stopped"
        assert command(ROOT, name, "resume", run["run"], "--max-tokens", 10**6)["status"] == "completed"
        return before, model.requests()[len(before) :]

    return both


def markers(requests):
    return re.findall(r"K\d{6}", json.dumps(requests))


def test_with_only_a_key_set_a_batch_keeps_its_model(stop_and_resume, tmp_path):
    (tmp_path / "agent.json").write_text(json.dumps(triage(rows_per_request=1)))
    (tmp_path / "tickets.csv").write_text(tickets_csv(20))
    inputs = ["--input", f"tickets=@{tmp_path}/tickets.csv", "--max-tokens", 2_000]
    before, after = stop_and_resume("", tmp_path / "agent.json", *inputs)
    assert before and len(before + after) == 20
    assert {request["model"] for request in after} == {"gpt-4.1-mini"}


def test_an_analysis_keeps_its_chunks_where_the_price_list_gives_a_larger_context(stop_and_resume, tmp_path):
    (tmp_path / "report.txt").write_text(report(160_000, range(300001, 300021)))
    inputs = ["--input", f"documents=@{tmp_path}/report.txt", "--input", "goal=List the facts.", "--max-tokens", 30_000]
    before, after = stop_and_resume("gpt-4-turbo", AGENTS / "analysis.json", *inputs)
    read_before, read_after = (
        markers([each for each in part if "response_format" in each]) for part in (before, after)
    )
    assert read_before and sorted(read_before + read_after) == [f"K{n}" for n in range(300001, 300021)]
