import json
from pathlib import Path
from urllib.parse import urlencode

import pytest
from django.core.management import call_command
from django.http import QueryDict
from django.urls import reverse
from playwright.sync_api import expect

from designer.definition.parsing import parse
from evaluations.models import Case
from evaluations.pages.case_form import CaseForm, slot_name
from runs.pages.starting.form import field_name
from tests.support.agents import agent, question, says
from tests.support.browser import assert_accessible
from tests.support.engine import csv_rows, events, finish, rows_of, run_agent, upload
from tests.support.evaluations import run_eval
from tests.support.reviews import CLAIMS, LABELS, Grid, claims_review, file_review

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def waiting(user, simulator):
    simulator(script=[LABELS])
    return run_agent(user, claims_review(), {"claims": upload(user, "claims.csv", CLAIMS)})


def finished(run):
    run.refresh_from_db()
    return rows_of(finish(run).outputs[0]["files"][0])


def test_work_is_kept_until_every_row_is_decided_and_then_goes_into_the_table_and_the_trace(waiting, signed_in):
    grid = Grid(signed_in, waiting)
    grid.edit(1, 2, "1,200.50")
    grid.do("decide", decisions={1: "approve", 2: "reject", 99: "approve"})
    assert "1 row to go" in grid.finish()["refusal"]

    later = Grid(signed_in, waiting)
    assert later.shown["counts"] == {"all": 3, "open": 1, "approve": 1, "reject": 1, "edited": 1}
    assert later.look("show=open&search=HOT")["matching"] == [[3, ""]]
    later.do("decide", decisions={3: "approve"})
    assert later.finish() == {"finished": True}
    assert "no longer open" in grid.do("decide", decisions={1: "reject"})["closed"]

    assert [row[2:] for row in finished(waiting)[1:]] == [
        ["1200.50", "travel", "approve"],
        ["20", "travel", "reject"],
        ["30", "travel", "approve"],
    ]
    [reviewed] = events(waiting, "rows.reviewed")
    assert "1200.50" in signed_in.get(reverse("run-detail", args=[waiting.pk]), {"seq": reviewed["seq"]}).text
    assert not waiting.row_marks.exists()


def test_an_edit_is_checked_and_another_tabs_work_is_not_overwritten_unseen(waiting, signed_in):
    grid, other = Grid(signed_in, waiting), Grid(signed_in, waiting)
    assert "not a number" in grid.edit(1, 2, "ten")["refusal"]
    assert "not one of travel, other" in grid.edit(1, 3, "food")["refusal"]
    assert "can't be edited" in grid.edit(1, 0, "1")["refusal"]
    assert "every column" in grid.do("add")["refusal"]
    assert "not understood" in Grid(signed_in, waiting).do("decide", decisions={1: "maybe"})["closed"]

    grid.edit(1, 2, "11")
    assert "has become “11”" in other.edit(1, 2, "12")["refusal"]
    other.do("decide", decisions=dict.fromkeys((1, 2, 3), "approve"))
    assert "changed elsewhere" in grid.finish()["refusal"]
    assert grid.edit(1, 2, "10")["counts"]["edited"] == 0
    grid.finish()
    assert events(waiting, "question.answered")[0]["data"]["value"] == "approve"


def test_an_added_row_counts_unless_it_is_left_empty(user, signed_in):
    run = run_agent(user, file_review(), {"claims": upload(user, "themes.csv", "name\nLate\n")})
    grid = Grid(signed_in, run)
    for _ in range(2):
        grid.do("add")
    grid.edit(3, 0, "=Price")
    grid.do("decide", decisions={1: "reject"})
    grid.finish()
    assert finished(run) == [["name", "decision"], ["Late", "reject"], ["'=Price", "approve"]]


def test_a_row_brings_its_document_and_its_quote_is_locked(user, signed_in, simulator):
    simulator(script=[says({"r1": {"said": "Pay 40"}})])
    column = {"name": "said", "type": "quote"}
    read = {"id": "read", "type": "batch_transform", "source": "{{bills}}", "task": "Read.", "columns": [column]}
    rename = {"op": "rename", "names": {"document": "bill"}}
    tidy = {"id": "tidy", "type": "table", "source": "{{read}}", "operations": [rename]}
    steps = read, tidy, question(answer="rows", source="{{tidy}}")
    document = agent(*steps, inputs={"bills": "files"}, outputs=[("ask", "table")])
    shown = Grid(signed_in, run_agent(user, document, {"bills": [upload(user, "a.txt", "Pay 40 now.")]})).shown
    assert [(each["type"], each["editable"]) for each in shown["columns"]] == [
        ("document", False),
        ("quote", False),
        ("integer", False),
    ]
    assert "Pay 40 now." in signed_in.get(shown["rows"][0]["documents"][0]["preview"]).text


def test_a_terminal_gets_the_table_as_a_file_and_hands_it_back(tmp_path, monkeypatch, capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            call_command(*arguments, "--json")
            raise SystemExit(0)
        return stop.value.code, json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    Path("a.json").write_text(json.dumps(file_review(editable=["note"])))
    Path("in.csv").write_text("id;note\n007;Taxi\n")
    status, report = call("run", "a.json", "--input", "claims=@in.csv")
    table = Path(report["question"]["files"][0]["path"])
    assert (status, table.read_text()) == (4, "id;note;decision\n007;Taxi;\n")

    status, refusal = call("resume", report["run"], "--answer", f"ask=@{table}")
    assert status == 2 and "has no decision" in refusal["problems"][0]["message"]
    table.write_text("id;note;decision\n007;Cab;reject\n")
    assert call("resume", report["run"])[0] == 4  # and the edits are not written over
    status, report = call("resume", report["run"], "--answer", f"ask=@{table}")
    assert (status, Path(report["outputs"][0]["files"][0]["path"]).read_text()) == (0, table.read_text())
    assert "Cab" in table.read_text()


def test_a_cases_form_takes_a_word_or_a_table(user):
    document = parse(file_review())
    given = {field_name("claims"): upload(user, "in.csv", CLAIMS).id, f"{slot_name('answers', 'ask')}-all": "reject"}
    table = upload(user, "edited.csv", CLAIMS)
    for more, answer in (({}, "reject"), ({slot_name("answers", "ask"): table.id}, table)):
        form = CaseForm(Case(), document, user, QueryDict(urlencode(given | more)))
        assert form.is_valid(), form.errors
        assert form.content["answers"] == {"ask": answer}


def test_an_evaluation_case_answers_with_a_word_or_a_table(tmp_path):
    reviewed = "id,decision\n1,approve\n2,reject\n"
    files = {"in.csv": "id\n1\n2\n", "out.csv": reviewed, "odd.csv": "id\n1\n", "a.json": json.dumps(file_review())}
    common = {"inputs": {"claims": "@in.csv"}, "expected": {"ask table": "@out.csv"}}
    cases = [common | {"name": each, "answers": {"ask": each}} for each in ("@out.csv", "approve", "@odd.csv")]
    check = {"type": "csv_exact_match", "output": "ask table", "columns": ["decision"], "line_by_line": True}
    files["set.json"] = json.dumps(
        {"format": 1, "name": "Set", "agent": "a.json", "cases": cases, "evaluators": [check]}
    )
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    _, report = run_eval(tmp_path / "set.json")
    rows = report["results"][0]["rows"]
    assert [row["status"] for row in rows[:5]] == ["passed", "passed", "passed", "failed", "error"]
    assert "odd.csv lacks 1 row" in json.dumps(report)


@pytest.mark.browser
def test_rows_are_reviewed_by_keyboard_in_the_inbox_and_finished_on_the_run_page(server, page):
    claims = "id,note\n" + "".join(f"{n},Claim {n}\n" for n in range(1, 61))
    run = server.start_run(server.create_agent(file_review(editable=["note"])), claims=("claims.csv", claims.encode()))
    server.wait_for_run(run)
    page.goto("/inbox")
    grid = page.locator(f"#card-{run} row-review")
    grid.get_by_role("gridcell", name="Claim 1", exact=True).click()
    for key in ("a", "r", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Fare, a return")
    page.keyboard.press("Enter")
    expect(grid.get_by_role("button", name="Edited 1")).to_be_visible()
    for key in ("Shift+ArrowDown", "Shift+ArrowDown", "r", "Control+z"):
        page.keyboard.press(key)
    expect(grid.get_by_role("status")).to_have_text("58 rows to decide. Your work is saved as you go.")
    assert_accessible(page)

    page.goto(f"/runs/{run}")
    page.get_by_role("button", name="Approve 58 undecided").click()
    page.get_by_role("button", name="Finish review").click()
    expect(page.get_by_text("59 approved, 1 rejected, 1 cell edited").first).to_be_visible()
    [file] = server.wait_for_run(run)["outputs"][0]["files"]
    rows = csv_rows(server.api("GET", f"/files/{file['id']}").content)
    assert rows[1:4] == [["1", "Claim 1", "approve"], ["2", "Claim 2", "reject"], ["3", "Fare, a return", "approve"]]
