import json

import pytest

from designer.models import StoredFile
from evaluations.models import EvaluationRun, EvaluationSet
from runs.models import Run
from tests.support.engine import content_of, example, run_agent, tickets_csv, upload
from tests.support.evaluations import (
    EXACT,
    OUTPUT,
    expected_csv,
    files_set,
    rows_in,
    run_eval,
    statuses,
    triage_set,
    write_set,
)

pytestmark = pytest.mark.django_db(transaction=True)


def labelled_tickets(count, label="SECRET"):
    header, *rows = tickets_csv(count).splitlines()
    return "\n".join([f"{header},category", *(f"{row},{label}" for row in rows)]) + "\n"


def test_the_report_and_the_gate(tmp_path, simulator):
    simulator()
    path = triage_set(tmp_path, tickets_csv(199), expected_csv(199, wrong=range(58)))
    status, report = run_eval(path, "--min-pass", 0.9)
    (result,) = report["results"]
    assert (status, report["status"], report["model"]) == (1, "completed", "sim")
    assert (result["evaluator"], result["passed"], result["total"]) == ("csv_exact_match", 141, 199)
    assert result["interval"] == pytest.approx([0.642, 0.767], abs=0.0005)
    row = result["rows"][0]
    assert [row[name] for name in ("case", "row", "key", "status")] == ["March", 1, "T-0", "failed"]
    assert (row["expected"], row["actual"]) == ({"category": "delivery"}, {"category": "billing"})
    assert row["input"] == {"message": "My order K100000 has not arrived."}
    assert row["latency_ms"] >= 0 and row["pack"] > 1 and row["tokens"] > 0 and row["trace"]["row"] == 1
    status, words = run_eval(path, "--min-pass", 0.7, as_json=False)
    assert status == 0 and "141 of 199 rows passed (70.9%)" in words


def test_it_asks_afresh_unless_told_to_reuse(tmp_path, simulator):
    model = simulator()
    path = triage_set(tmp_path, tickets_csv(5), expected_csv(5))
    asked = []
    for flags in ([], [], ["--reuse"], ["--reuse"]):
        assert run_eval(path, *flags)[0] == 0
        asked.append(model.stats()["requests"])
    assert asked[:2] == [1, 2] and asked[3] == asked[2]
    assert EvaluationSet.objects.get().runs.count() == 4
    assert StoredFile.objects.filter(name="in.csv").count() == 1


def test_expected_columns_never_reach_the_model(tmp_path, simulator):
    model = simulator()
    _, report = run_eval(triage_set(tmp_path, labelled_tickets(3), labelled_tickets(3)))
    assert "SECRET" not in json.dumps(model.requests())
    assert statuses(report) == ["failed"] * 3
    assert report["results"][0]["notes"] == ["Hidden from the agent: “category” in in.csv."]


@pytest.mark.parametrize("found_by_hash", [True, False])
def test_a_batchs_own_output_is_scored_with_no_request(tmp_path, simulator, user, found_by_hash):
    model = simulator()
    run = run_agent(user, example("triage"), {"tickets": upload(user, "in.csv", labelled_tickets(4))})
    made = content_of(run.outputs[0]["files"][0]) + b"\n" * (not found_by_hash)
    _, report = run_eval(files_set(tmp_path, labelled_tickets(4, "billing"), made))
    assert statuses(report) == ["passed", "failed", "failed", "failed"]
    assert "category_2" in report["results"][0]["notes"][0]
    assert (rows_in(report)[0]["latency_ms"] is not None) == found_by_hash
    assert (model.stats()["requests"], report["model"]) == (1, "sim" if found_by_hash else None)


def test_the_formula_guard_is_not_a_difference(tmp_path, simulator, user):
    simulator()
    tickets = "id,message\nT-0,=SUM(1) K100000\n"
    run = run_agent(user, example("triage"), {"tickets": upload(user, "in.csv", tickets)})
    made = content_of(run.outputs[0]["files"][0])
    assert b"'=SUM" in made
    assert statuses(run_eval(files_set(tmp_path, tickets, made, [EXACT | {"columns": ["message"]}]))[1]) == ["passed"]


def test_a_failed_run_gives_errors_and_can_be_resumed(tmp_path, simulator, monkeypatch):
    simulator(poison="order")
    status, report = run_eval(triage_set(tmp_path, tickets_csv(3), expected_csv(3)), "--min-pass", 0)
    assert (status, statuses(report)) == (3, ["error"] * 3)
    simulator()
    status, resumed = run_eval("--resume", report["eval_run"], "--min-pass", 1)
    assert (status, statuses(resumed), Run.objects.count()) == (0, ["passed"] * 3, 1)


def test_a_row_without_an_answer_never_passes_an_empty_expected_cell(tmp_path, simulator):
    simulator(poison="K100001")
    status, report = run_eval(triage_set(tmp_path, tickets_csv(2), "id,category\nT-0,billing\nT-1,\n"))
    assert (status, statuses(report)) == (3, ["passed", "error"])


@pytest.mark.parametrize(("file", "found"), [("*-billing.csv", ["passed"]), ("*.pdf", ["error"])])
def test_one_of_several_files_is_chosen(tmp_path, simulator, file, found):
    simulator()
    agent = example("triage")
    agent["steps"][0]["split_by"] = "category"
    evaluator = {"type": "csv_exact_match", "columns": ["category"], "key": "id"}
    settings = {"agent": agent, "line_by_line": True, "output": OUTPUT, "file": file, "file_type": "csv"}
    _, report = run_eval(triage_set(tmp_path, tickets_csv(3), expected_csv(1), [evaluator], **settings))
    assert statuses(report) == found


def test_a_judge_gives_its_reason_through_a_run(tmp_path, simulator):
    model = simulator()
    judge = EXACT | {"type": "model_judge", "rubric": "It names the right team. {{not_a_reference}}"}
    _, report = run_eval(triage_set(tmp_path, tickets_csv(4), expected_csv(4), [judge]))
    assert statuses(report) == ["passed", "failed", "passed", "failed"]
    assert "K100001" in rows_in(report)[1]["reason"]
    assert "{{not_a_reference}}" in json.dumps(model.requests()[-1])
    assert EvaluationRun.objects.get().results.get().judge_run.request_count == 1


ASKING = {
    "format": 1,
    "name": "Sizes",
    "inputs": [{"name": "amount", "type": "number"}],
    "steps": [
        {
            "id": "size",
            "type": "branch",
            "paths": [{"name": "big", "when": {"left": "{{amount}}", "op": ">", "right": 9}}, {"name": "small"}],
        },
        {"id": "why", "type": "question", "prompt": "Why?"},
        {"id": "say", "type": "agent", "prompt": "Order K100007 is for {{amount}}."},
    ],
    "edges": [
        {"from": "size", "to": "why", "path": "big"},
        {"from": "size", "to": "say", "path": "small"},
        {"from": "why", "to": "say"},
    ],
    "outputs": [{"name": "Reply", "format": "text", "from": "say"}],
}


def test_paths_texts_and_an_unanswered_question(tmp_path, simulator):
    simulator()
    cases = [
        {"inputs": {"amount": 1}, "expected": {"size": "big", "Reply": "K100007"}},
        {"inputs": {"amount": 20}, "answers": {"why": "Stock"}, "expected": {"size": "big", "Reply": "K5"}},
        {"inputs": {"amount": 30}, "expected": {"size": "big"}},
    ]
    evaluators = [{"type": "branch_path", "step": "size"}, {"type": "text_contains"}]
    status, report = run_eval(write_set(tmp_path, cases, evaluators, agent=ASKING))
    assert (status, statuses(report), statuses(report, 1)) == (3, ["failed", "passed", "error"], ["passed", "failed"])
    assert "“why” has no answer" in rows_in(report)[2]["reason"]
    assert not Run.objects.filter(status="waiting").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"evaluators": [EXACT | {"columns": ["team"]}]}, "no column “team”"),
        ({"evaluators": [EXACT | {"key": "number"}]}, "no column “number”"),
        ({"evaluators": [EXACT | {"output": "Other"}]}, "“Other”, which is absent"),
        ({"evaluators": [{"type": "exact"}]}, "csv_exact_match"),
        ({"evaluators": [{"type": "text_pattern", "pattern": "("}]}, "not a regular expression"),
        ({"evaluators": [{"type": "text_pattern", "pattern": "(a{1000}){300}"}]}, "repeats over"),
        ({"evaluators": []}, "no evaluator"),
        ({"cases": []}, "no case"),
        ({"cases": [{"inputs": {"tickets": "@absent.csv"}}]}, "absent.csv can't be read"),
        ({"cases": [{"expected": {OUTPUT: "@expected.csv"}}]}, "“tickets” is missing"),
        ({"cases": [{"inputs": {"tickets": "@in.csv"}}]}, "No case has an expected value"),
        ({"agent": "absent.json"}, "absent.json can't be read"),
        ({"format": 2}, "should be 1"),
    ],
)
def test_a_bad_set_is_refused_before_any_run(tmp_path, monkeypatch, change, words):
    path = triage_set(tmp_path, tickets_csv(2), expected_csv(2))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    status, report = run_eval(path)
    assert (status, report["status"], Run.objects.count()) == (2, "invalid", 0)
    assert words in report["problems"][0]["message"]


def test_a_gate_does_not_fall_back_on_the_local_model(tmp_path, monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "BRANCHLINE_MODEL", "BRANCHLINE_LOCAL_MODEL"):
        monkeypatch.delenv(name, raising=False)
    status, report = run_eval(triage_set(tmp_path, tickets_csv(2), expected_csv(2)), "--min-pass", 0.5)
    assert status == 2 and "BRANCHLINE_LOCAL_MODEL" in report["problems"][0]["message"]
    assert run_eval(files_set(tmp_path, expected_csv(2), expected_csv(2)), "--min-pass", 1)[0] == 0


def test_with_nothing_expected_the_input_files_columns_are(tmp_path, simulator):
    model = simulator()
    files = {"in.csv": labelled_tickets(2, "billing")}
    _, report = run_eval(write_set(tmp_path, [{"inputs": {"tickets": "@in.csv"}}], files=files))
    assert statuses(report) == ["passed", "failed"]
    assert "billing" not in model.requests()[0]["messages"][-1]["content"]


def test_a_row_finds_its_trace_after_a_sort(tmp_path, simulator):
    simulator()
    agent = example("triage")
    operations = [{"op": "sort", "by": ["id"], "descending": True}]
    agent["steps"].append({"id": "sorted", "type": "table", "source": "{{triage}}", "operations": operations})
    agent["edges"] = [{"from": "triage", "to": "sorted"}]
    agent["outputs"][0] |= {"from": "sorted", "format": "table"}
    _, report = run_eval(triage_set(tmp_path, tickets_csv(3), expected_csv(3), agent=agent))
    assert [(row["status"], row["trace"]["row"]) for row in rows_in(report)] == [("passed", n) for n in (1, 2, 3)]
