"""What a released version stored opens whole in today's code, and no saved answer is paid for again."""

import html
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
import requests

from tests.support import services
from tests.support.documents import report
from tests.support.engine import AGENTS, csv_rows, tickets_csv, triage
from tests.support.evaluations import CATEGORIES, expected_csv, triage_set
from tests.support.release import RELEASES, unpack
from tests.support.server import Server, environment, prepare_home, wait_until
from tests.support.simulator import running_simulator

STOPPED_ROWS = 60


def write_files(folder):
    shutil.copytree(AGENTS, folder)
    (folder / "slow.json").write_text(json.dumps(triage(rows_per_request=1, model="inhouse:sim")))
    (folder / "finished.csv").write_text(tickets_csv(30, first=100))
    (folder / "stopped.csv").write_text(tickets_csv(STOPPED_ROWS, first=200))
    (folder / "report.txt").write_text(report(80_000, [300001, 300002]))
    book = openpyxl.Workbook()
    for row in csv_rows(tickets_csv(5, first=400).encode()):
        book.active.append(row)
    book.save(folder / "workbook.xlsx")
    triage_set(folder, tickets_csv(10), expected_csv(10, wrong=[3]))
    return folder


@pytest.fixture(scope="module", params=RELEASES)
def old(request, tmp_path_factory):
    """Today's server on a data folder that the release filled."""
    folder = tmp_path_factory.mktemp("upgrade")
    code, files, home = unpack(request.param, folder / "code"), write_files(folder / "files"), folder / "home"
    env = environment(home, {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "designer.project.settings"})
    script = Path(__file__).parent / "support" / "fill_data_folder.py"
    with running_simulator(folder / "requests.jsonl") as model:
        made = json.loads(subprocess.check_output([sys.executable, "-P", script, model.url, files], env=env, cwd=code))
        subprocess.run([sys.executable, "manage.py", "backup", folder / "backup.zip"], env=env, cwd=code, check=True)
        server = Server(home, prepare_home(home)).start()
        browser = requests.Session()
        browser.trust_env = False
        browser.get(server.link)
        yield SimpleNamespace(server=server, browser=browser, model=model, files=files, folder=folder, **made)
        server.stop()


def page(old, path):
    reply = old.browser.get(f"{old.server.url}{path}")
    assert reply.status_code == 200 and "/sign-in" not in reply.url, (path, old.server.log)
    return reply.text


def first_file(old, run):
    return old.server.api("GET", f"/files/{run['outputs'][0]['files'][0]['id']}").content


def markers_sent(old, since):
    return re.findall(r"K\d{6}", json.dumps(old.model.requests()[since:]))


def test_a_schedule_that_fell_due_starts_and_reuses_its_answers(old):
    def scheduled():
        listed = page(old, f"/agents/{old.agent}/schedules")
        return re.search(r"/runs/([0-9a-f-]{36})", listed)

    run = old.server.wait_for_run(wait_until(scheduled)[1])
    assert (run["status"], run["usage"]["requests"]) == ("completed", 0)


@pytest.mark.parametrize("name", ["finished", "workbook", "analysis"])
def test_a_finished_run_opens_with_its_trace_and_files(old, name):
    before = getattr(old, name)
    run = old.server.api("GET", f"/runs/{before['run']}").json()
    assert (run["status"], run["usage"]["requests"]) == ("completed", before["usage"]["requests"])
    assert run["outputs"][0]["text"] == before["outputs"][0]["text"]
    for file in before["outputs"][0]["files"]:
        assert old.server.api("GET", f"/files/{file['id']}").content == Path(file["path"]).read_bytes()
        page(old, f"/files/{file['id']}/preview")
    events = old.server.api("GET", f"/runs/{run['run']}/events").json()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    for path in ("", "/trace/outline", "/everything.zip", *(f"/steps/{step}" for step in run["steps"])):
        page(old, f"/runs/{run['run']}{path}")


def test_the_lists_and_settings_open(old):
    for path in ("/", "/runs", "/inbox", "/documents", "/evaluations", f"/agents/{old.agent}/history"):
        page(old, path)
    assert "inhouse" in page(old, "/settings")
    assert "Ticket triage" in page(old, f"/agents/{old.agent}/edit")


def test_a_citation_still_opens_at_its_quote(old):
    link = re.search(r'href="(/documents/[^"]*K300001[^"]*)"', page(old, f"/runs/{old.analysis['run']}"))[1]
    assert re.search(r"<mark[^>]*>[^<]*K300001", page(old, html.unescape(link)))


def test_the_same_files_again_find_their_saved_answers(old):
    since = len(old.model.requests())
    for name in ("finished.csv", "workbook.xlsx"):
        assert old.server.wait_for_run(old.server.start_run(old.agent, tickets=old.files / name))["error"] is None
    assert markers_sent(old, since) == []
    inputs = ["--input", f"documents=@{old.files}/report.txt", "--input", "goal=List the facts.", "--out", old.folder]
    again = json.loads(old.server.command("run", old.files / "analysis.json", *inputs, "--json").stdout)
    assert again["status"] == "completed"
    assert again["usage"]["requests"] <= 1 < old.analysis["usage"]["requests"]  # only the answer is written anew


def test_a_pending_correction_reaches_the_file(old):
    since, address = len(old.model.requests()), f"/runs/{old.finished['run']}"
    page(old, address)
    headers = {"X-CSRFToken": next(value for name, value in old.browser.cookies.items() if "csrf" in name)}
    assert old.browser.post(f"{old.server.url}{address}/batches/{old.batch}/rebuild", headers=headers).ok
    rows = csv_rows(first_file(old, old.server.wait_for_run(old.finished["run"])))[1:]
    assert [row[2] for row in rows] == ["other" if n == 1 else CATEGORIES[n % 5] for n in range(30)]
    assert markers_sent(old, since) == []


def test_a_waiting_run_goes_on_from_its_question(old):
    since, run_id = len(old.model.requests()), old.waiting["run"]
    assert "Who is the memo for?" in page(old, "/inbox")
    assert old.server.api("POST", f"/runs/{run_id}/answer", json={"step": "reader", "value": "Legal"}).ok
    run = old.server.wait_for_run(run_id)
    assert (run["status"], run["steps"]["memo"]) == ("completed", "completed"), run
    assert "put the buyer at risk" not in json.dumps(old.model.requests()[since:])


def test_a_stopped_run_asks_only_its_missing_rows(old):
    since, run_id = len(old.model.requests()), old.stopped["run"]
    assert 0 < old.rows_before_the_stop < STOPPED_ROWS
    assert old.server.api("POST", f"/runs/{run_id}/resume", json={"max_tokens": 1_000_000}).ok
    rows = csv_rows(first_file(old, old.server.wait_for_run(run_id)))[1:]
    assert [row[2] for row in rows] == [CATEGORIES[n % 5] for n in range(STOPPED_ROWS)]
    assert len(markers_sent(old, since)) == STOPPED_ROWS - old.rows_before_the_stop


def test_an_evaluation_opens_and_compares_with_a_new_one(old):
    before = old.evaluation
    stored = old.server.api("GET", f"/evaluation-runs/{before['eval_run']}").json()
    assert stored["results"][0]["rows"] == before["results"][0]["rows"]
    assert "9 of 10 rows passed" in page(old, f"/evaluations/runs/{before['eval_run']}")
    assert "K100003" in page(old, f"/evaluations/runs/{before['eval_run']}?q=k100003")
    after = json.loads(old.server.command("eval", before["set"], "--json").stdout)
    assert (after["results"][0]["passed"], after["results"][0]["total"]) == (9, 10)
    assert "No difference" in page(old, f"/evaluations/compare?run={before['eval_run']}&run={after['eval_run']}")
    page(old, f"/evaluations/sets/{before['set']}")


def test_a_backup_restores(old, tmp_path):
    restored = Server(tmp_path / "home", "")
    assert restored.command("restore", old.folder / "backup.zip").returncode == 0
    since = len(old.model.requests())
    run = json.loads(
        restored.command("resume", old.stopped["run"], "--max-tokens", 10**6, "--out", tmp_path, "--json").stdout
    )
    assert (run["status"], run["outputs"][0]["data"]["rows"]) == ("completed", STOPPED_ROWS)
    assert len(markers_sent(old, since)) == STOPPED_ROWS - old.rows_before_the_stop


@pytest.mark.services
def test_a_backup_moves_to_postgresql(old, tmp_path):
    with services.postgres() as database:
        moved = Server(tmp_path / "home", "", {"BRANCHLINE_DATABASE_URL": database.url})
        done = moved.command("restore", old.folder / "backup.zip")
        assert done.returncode == 0, done.stderr
        since = len(old.model.requests())
        resumed = moved.command("resume", old.stopped["run"], "--max-tokens", 10**6, "--out", tmp_path, "--json")
    run = json.loads(resumed.stdout)
    assert (run["status"], run["outputs"][0]["data"]["rows"]) == ("completed", STOPPED_ROWS)
    assert len(markers_sent(old, since)) == STOPPED_ROWS - old.rows_before_the_stop
