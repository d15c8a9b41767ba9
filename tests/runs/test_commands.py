import csv
import json
import math
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command

from designer.models import Agent, StoredFile
from runs.models import Run
from tests.support.engine import AGENTS, example, tickets_csv
from tests.support.server import BRANCHLINE, environment, wait_until
from tests.support.simulator import running_simulator

pytestmark = pytest.mark.django_db(transaction=True)

TRIAGE = str(AGENTS / "triage.json")


@pytest.fixture
def branchline(capsys, tmp_path, monkeypatch, user):
    """Call a command in this process, from a folder that holds tickets.csv; gives its exit status and output."""
    monkeypatch.chdir(tmp_path)
    Path("tickets.csv").write_text(tickets_csv(30))

    def call(*arguments):
        try:
            call_command(*arguments)
            status = 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments else out + err

    return call


def read(path):
    with Path(path).open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_comparing_packs_says_how_often_the_answers_agree(branchline, simulator):
    simulator()
    status, said = branchline("run", TRIAGE, "--input", "tickets=@tickets.csv", "--compare-packs")
    assert status == 0
    assert "30 of 30 rows got the same answer alone as with 25 rows a request.\n  category: 30 of 30 rows" in said


def test_a_rehearsal_and_a_budget_stop_each_print_a_command_that_goes_on(branchline, simulator):
    model = simulator()
    Path("tickets.csv").write_text(tickets_csv(400))
    options = "--rehearse", "--fresh", "--max-tokens", "8000"
    _, said = branchline("run", TRIAGE, "--input", "tickets=@tickets.csv", *options)
    quote = Run.objects.get().estimate
    assert f"The whole job: 400 rows, about {quote['tokens']:,} tokens" in said
    assert f"Still to pay for: {quote['remaining_tokens']:,} tokens, cost unknown." in said
    *whole_job, enough = re.search("To run the whole job: branchline (.*)", said)[1].split()
    assert (whole_job[2:], int(enough)) == (["--whole-job", "--max-tokens"], math.ceil(quote["tokens"] * 1.5))

    status, said = branchline(*whole_job, "8000")
    go_on = re.search("To go on: branchline (.*)", said)[1].split()
    assert (status, go_on[2:]) == (1, ["--max-tokens", enough])
    status, said = branchline(*whole_job, enough)
    assert (status, Run.objects.count()) == (2, 2)
    assert [branchline(*go_on, *more)[0] for more in (["--whole-job"], [])] == [2, 0]
    assert (len(read("out/tickets-triage.csv")), model.stats()["markers_repeated"]) == (400, 0)


def test_the_command_says_what_its_quote_could_not_do(branchline, simulator):
    simulator()
    Path("letters.json").write_text(json.dumps(example("triage") | {"inputs": [{"name": "tickets", "type": "files"}]}))
    Path("a.txt").write_text("Order K100001 is late.")
    _, said = branchline("run", "letters.json", "--input", "tickets=@a.txt", "--compare-packs")
    assert "Note: “triage” has no pack sizes to compare" in said


def test_run_prints_its_json_and_writes_the_file(branchline, simulator):
    simulator()
    status, result = branchline("run", TRIAGE, "--input", "tickets=@tickets.csv", "--out", "done", "--json")
    (output,) = result["outputs"]
    assert (status, result["status"], result["error"], result["question"]) == (0, "completed", None, None)
    assert result["steps"] == {"triage": "completed"}
    assert (output["data"]["rows"], output["data"]["failed"]) == (30, 0)
    assert output["files"][0]["path"] == str(Path("done/tickets-triage.csv"))
    assert "tickets-triage.csv" in output["text"]
    assert [row["ref"] for row in read("done/tickets-triage.csv")] == [f"K{100000 + n}" for n in range(30)]

    status, lines = branchline("trace", result["run"])
    trace = [json.loads(line) for line in lines.splitlines()]
    assert [list(event) for event in trace] == [["seq", "at", "type", "step", "data"]] * len(trace)
    assert (status, trace[-1]["type"], trace[-1]["seq"]) == (0, "run.finished", len(trace))


def test_an_agent_file_is_kept_as_one_agent_that_can_be_run_by_id_and_revision(branchline, simulator):
    simulator()
    document = example("triage")
    for name in ("First", "First", "Second"):
        Path("agent.json").write_text(json.dumps(document | {"name": name}))
        assert branchline("run", "agent.json", "--input", "tickets=tickets.csv")[0] == 0
    agent = Agent.objects.get()
    assert (agent.name, agent.revision.number) == ("Second", 2)
    _, result = branchline("run", f"{agent.pk}@1", "--input", "tickets=@tickets.csv", "--json")
    assert Run.objects.get(pk=result["run"]).revision.number == 1
    assert branchline("run", f"{agent.pk}@9")[0] == 2


def test_failed_rows_exit_with_3_and_a_resume_asks_only_those(branchline, simulator, monkeypatch):
    with running_simulator(poison="K100007") as filtering:
        for name, value in filtering.env.items():
            monkeypatch.setenv(name, value)
        status, result = branchline("run", TRIAGE, "--input", "tickets=@tickets.csv", "--json")
    assert (status, result["status"]) == (3, "completed_with_warnings")
    assert sorted(path.name for path in Path("out").iterdir()) == ["tickets-triage-failed.csv", "tickets-triage.csv"]

    model = simulator(port=urlsplit(filtering.url).port)
    status, result = branchline("resume", result["run"], "--json")
    assert (status, result["warnings"], model.stats()["markers"]) == (0, [], 1)
    assert [path.name for path in Path("out").iterdir()] == ["tickets-triage.csv"]
    assert read("out/tickets-triage.csv")[7]["ref"] == "K100007"


def test_a_question_exits_with_4_and_resume_answers_it(branchline, simulator):
    memo = {"tool": "save_file", "arguments": {"name": "memo.md", "content": "# Risks"}}
    simulator(script=[{"text": '{"risky": true}'}, memo, {"text": "Wrote memo.md."}])
    status, result = branchline("run", str(AGENTS / "review.json"), "--input", "clause=Uncapped.", "--json")
    assert (status, result["question"]["step"], result["question"]["choices"]) == (4, "reader", ["Legal", "Sales"])
    status, refusal = branchline("resume", result["run"], "--answer", "reader=Finance", "--json")
    assert (status, refusal["status"]) == (2, "invalid")
    assert branchline("resume", result["run"], "--answer", "reader=Legal")[0] == 0
    assert Path("out/memo.md").read_text().strip() == "# Risks"


def test_a_result_never_overwrites_its_own_input(branchline, simulator):
    simulator()
    document = example("triage")
    document["steps"][0]["file_name"] = "tickets.csv"
    Path("agent.json").write_text(json.dumps(document))
    branchline("run", "agent.json", "--input", "tickets=@tickets.csv", "--out", ".")
    assert Path("tickets.csv").read_text() == tickets_csv(30)
    assert len(read("tickets (2).csv")) == 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", TRIAGE], "“tickets” is missing"),
        (["run", TRIAGE, "--input", "tickets=@absent.csv"], "absent.csv can't be taken in"),
        (["run", TRIAGE, "--input", "tickets=@."], "can't be taken in"),
        (["run", TRIAGE, "--input", "tickets"], "Write NAME=VALUE"),
        (["run", TRIAGE, "--input", "tickets=@scan.csv"], "PDF"),
        (["run", TRIAGE, "--input", "tickets=@tickets.csv", "--answer", "who=me"], "no Question “who”"),
        (["run", TRIAGE, "--input", "tickets=@tickets.csv", "--out", "tickets.csv/out"], "can't be written"),
        (["run", "absent.json"], "absent.json can't be read"),
        (["run", "tickets.csv"], "not valid JSON"),
        (["validate", "scan.csv"], "not valid JSON"),
        (["resume", "nonsense"], "no run with the id"),
    ],
)
def test_a_bad_call_exits_with_2_before_any_request_and_keeps_nothing(branchline, simulator, arguments, message):
    model = simulator()
    Path("scan.csv").write_bytes(b"%PDF-1.7\n")
    status, result = branchline(*arguments, "--json")
    assert (status, result["status"]) == (2, "invalid")
    assert message in result["problems"][0]["message"]
    assert (model.stats()["requests"], Run.objects.count(), StoredFile.objects.count()) == (0, 0, 0)


def test_a_folder_gives_its_files_in_order_without_hidden_ones(branchline, simulator):
    simulator()
    agent = example("triage")
    agent["inputs"][0]["type"] = "files"
    Path("agent.json").write_text(json.dumps(agent))
    Path("mail/older").mkdir(parents=True)
    assert "holds no files" in branchline("run", "agent.json", "--input", "tickets=@mail")[1]
    for name in ("b.txt", "older/c.txt", "a.txt", ".DS_Store", "~$a.docx"):
        Path("mail", name).write_text("My order is late.")
    _, result = branchline("run", "agent.json", "--input", "tickets=@mail", "--json")
    rows = Path(result["outputs"][0]["files"][0]["path"]).read_text().splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["a.txt", "b.txt", "c.txt"]


def test_validate_passes_a_good_agent(branchline):
    assert branchline("validate", TRIAGE, "--json") == (0, {"problems": [], "cautions": []})


def test_demo_prints_its_table(branchline, simulator):
    simulator()
    status, shown = branchline("demo")
    assert status == 0
    assert "sentiment" in shown
    assert "kettle" in shown
    assert len(read("out/reviews-labelled.csv")) == 16


@pytest.mark.local_model
def test_the_real_local_model_fills_the_bundled_example_correctly_for_most_rows(branchline, local_model):
    products = (
        "kettle headphones backpack blender lamp umbrella grinder keyboard "
        "shoes toaster tent bottle chair printer blanket suitcase"
    )
    status, result = branchline("demo", "--json")
    rows = read(result["outputs"][0]["files"][0]["path"])
    assert status == 0
    assert "small" in result["notices"][0]
    assert sum(row["sentiment"] == ("positive", "negative")[n % 2] for n, row in enumerate(rows)) >= 12
    assert sum(name in row["product"].lower() for name, row in zip(products.split(), rows, strict=True)) >= 12


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_interrupted_command_resumes_and_pays_again_only_for_what_was_in_flight(
    tmp_path, migrated_home, simulator, ending
):
    model = simulator(latency=0.1)
    document = example("triage")
    document["steps"][0]["rows_per_request"] = 1
    (tmp_path / "agent.json").write_text(json.dumps(document))
    (tmp_path / "tickets.csv").write_text(tickets_csv(160))
    env = environment(migrated_home, {"BRANCHLINE_REQUESTS_AT_ONCE": "8"})
    options = {"cwd": tmp_path, "env": env, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    run = [*BRANCHLINE, "run", "agent.json", "--input", "tickets=@tickets.csv", "--json"]
    with subprocess.Popen(run, **options) as process:
        run_id = process.stderr.readline().split()[1]
        wait_until(lambda: model.stats()["markers"] >= 40)
        process.send_signal(getattr(signal, ending))
        printed, _ = process.communicate()
    if ending == "SIGINT":
        assert (process.returncode, json.loads(printed)["status"]) == (1, "stopped")

    resumed = subprocess.run([*BRANCHLINE, "resume", run_id, "--json"], **options)
    assert (resumed.returncode, json.loads(resumed.stdout)["status"]) == (0, "completed")
    assert [row["ref"] for row in read(tmp_path / "out/tickets-triage.csv")] == [f"K{100000 + n}" for n in range(160)]
    assert model.stats()["markers_repeated"] <= (0 if ending == "SIGINT" else 16)
