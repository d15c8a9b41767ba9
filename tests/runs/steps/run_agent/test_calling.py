"""What goes to a called agent and comes back: once, for each row or document, and as a tool."""

import pytest

from designer.models import StoredFile
from runs.engine.whole_job import start_whole_job
from runs.models import Run
from tests.support.agents import agent, branch, calls, last_told, rule, says, writer
from tests.support.calling import call, for_each, labeller, noter, saved
from tests.support.engine import content_of, events, finish, resume, run_agent, tickets_csv, triage, upload
from tests.support.outside import table_of

pytestmark = pytest.mark.django_db(transaction=True)


def tickets(user, count):
    return upload(user, "tickets.csv", tickets_csv(count))


def triaging(user):
    child = saved(user, triage(), "Triage")
    keep = {"id": "keep", "type": "table", "source": "{{call}}", "operations": [{"op": "top", "count": 3}]}
    steps = call(child, inputs={"tickets": "{{rows}}"}), keep
    return agent(*steps, inputs={"rows": "file"}, outputs=[("call", "file"), ("keep", "table")])


def test_a_child_is_a_run_of_its_own_whose_table_feeds_later_steps(user, simulator):
    model = simulator()
    run = run_agent(user, triaging(user), {"rows": tickets(user, 30)})

    assert (run.status, run.error) == ("completed", None)
    assert len(table_of(run)) == 30 and "category" in table_of(run)[0] and run.outputs[1]["data"] == {"rows": 3}
    child = run.children.get()
    assert (child.status, child.agent.name) == ("completed", "Triage")
    assert run.request_count == child.request_count == len(model.requests()) > 0
    assert run.prompt_tokens == child.prompt_tokens
    assert [event["data"]["run"] for event in events(run, "child.started")] == [str(child.pk)]
    assert not events(run, "run.resumed") and events(run)[-1]["type"] == "run.finished"
    assert [event["seq"] for event in events(run)] == list(range(1, run.last_seq + 1))
    assert list(Run.objects.listed()) == [run]


def test_a_childs_field_steers_a_branch(user, simulator):
    simulator()
    choice = branch("which", ("seven", rule("{{call.ref}}", "==", "K100007")), "other")
    note = {"id": "note", "type": "write_file", "file_name": "a.txt", "content": "{{call.ref}}"}
    edges = [("call", "which"), ("which", "note", "seven")]
    steps = call(saved(user, labeller()), inputs={"note": "Order {{order}} is late."}), choice, note
    document = agent(*steps, edges=edges, inputs={"order": "text"}, outputs=[("call", "text"), ("note", "file")])
    run = run_agent(user, document, {"order": "K100007"})

    assert run.outputs[0]["text"] == "ref: K100007"
    assert content_of(run.outputs[1]["files"][0]).strip() == b"K100007"


def test_each_row_gets_its_own_childs_answer(user, simulator):
    model = simulator()
    run = run_agent(user, for_each(saved(user, labeller())), {"rows": tickets(user, 9)})

    assert run.status == "completed"
    assert [(row["id"], row["ref"]) for row in table_of(run)] == [(f"T-{n}", f"K{100000 + n}") for n in range(9)]
    assert run.children.count() == run.request_count == len(model.requests()) == 9


def test_each_document_is_a_row_and_only_the_parent_delivers_files(user):
    letters = [upload(user, "a.txt", "First letter"), upload(user, "b.txt", "Second letter")]
    document = for_each(saved(user, noter()), {"note": "{{row.document}}"}, "files")
    document["outputs"][0]["format"] = "file"
    run = run_agent(user, document, {"rows": letters})

    assert table_of(run) == [{"document": f"{name}.txt", "save file": f"note ({name}).txt"} for name in "ab"]
    assert [file["name"] for file in run.outputs[0]["files"][1:]] == ["note (a).txt", "note (b).txt"]
    assert [content_of(file).strip() for file in run.outputs[0]["files"][1:]] == [b"First letter", b"Second letter"]

    run = run_agent(user, for_each(saved(user, noter())), {"rows": tickets(user, 3)})
    assert [row["save file"] for row in table_of(run)] == [f"note (row {number}).txt" for number in (1, 2, 3)]
    assert StoredFile.objects.filter(kind=StoredFile.Kind.DELIVERED, name__startswith="note").count() == 2


def test_a_row_that_fails_keeps_its_place_and_a_resume_tries_only_that_one(user, simulator):
    simulator(script=[says({"ref": "fine"}), says("no JSON")])
    rows = upload(user, "rows.csv", "id,message\n1,a\n2,\n3,b\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRANCHLINE_MAX_CALLS_AT_ONCE", "1")
        run = run_agent(user, for_each(saved(user, labeller())), {"rows": rows})

    assert run.status == "completed_with_warnings" and "2 of 3 rows failed" in run.warnings[0]
    assert [row["ref"] for row in table_of(run)] == ["fine", "", ""]
    assert "The input “note” is missing" in table_of(run, 1)[0]["reason"]

    model = simulator(script=[says({"ref": "later"})])
    assert [row["ref"] for row in table_of(resume(run))] == ["fine", "", "later"]
    assert len(model.requests()) == 1 and run.children.count() == 2


def test_a_model_that_cannot_be_used_fails_the_parent_without_trying_every_row(user, simulator, desk, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", desk(lambda seen: (401, {"error": {"message": "Bad key"}})).url)
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    monkeypatch.setenv("BRANCHLINE_MODEL", "sim")
    run = run_agent(user, for_each(saved(user, labeller())), {"rows": tickets(user, 12)})

    assert (run.status, run.steps) == ("failed", {"call": "failed"}) and "key" in run.error
    assert run.children.count() <= 4

    simulator()
    assert resume(run).status == "completed" and len(table_of(run)) == 12


def test_a_childs_warnings_are_the_parents(user, simulator):
    simulator(script=[calls("report_warning", message="Page 3 is unreadable."), says("Partly done.")])
    run = run_agent(user, agent(call(saved(user, agent(writer())))))

    assert run.status == "completed_with_warnings"
    assert "In “Child”: Page 3 is unreadable." in run.warnings


def test_as_a_tool_its_open_inputs_are_the_parameters(user, simulator):
    child = agent(writer(prompt="{{tone}}: {{note}}"), inputs={"note": "text", "tone": "text"})
    model = simulator(script=[calls("helper", note="{{x}}", tone="rude"), says("From the child."), says("Done.")])
    tool = call(saved(user, child), "helper", tool_of="write", inputs={"tone": "kind"})
    run = run_agent(user, agent(writer(), tool))

    assert (run.status, run.outputs[0]["text"], run.request_count) == ("completed", "Done.", 3)
    offered = model.requests()[0]["tools"][0]["function"]
    assert list(offered["parameters"]["properties"]) == ["note"] and "Child" in offered["description"]
    assert run.children.get().inputs == {"note": "{{x}}", "tone": "kind"}
    assert last_told(model) == "From the child."
    assert "failed" not in {event["data"]["status"] for event in events(run, "stage.finished")}


def test_a_child_may_call_others(user, simulator):
    simulator()
    middle = agent(call(saved(user, labeller()), inputs={"note": "{{note}}"}), inputs={"note": "text"})
    run = run_agent(user, for_each(saved(user, middle, "Middle")), {"rows": tickets(user, 3)})

    assert [row["call text"] for row in table_of(run)] == [f"ref: K{100000 + n}" for n in range(3)]
    assert (Run.objects.count(), run.request_count) == (7, 3)


@pytest.mark.parametrize("rows_in_child", [True, False])
def test_a_rehearsal_estimates_the_children_of_the_whole_job(user, simulator, rows_in_child):
    simulator()
    document, rows = (triaging(user), 400) if rows_in_child else (for_each(saved(user, labeller())), 25)
    rehearsal = run_agent(user, document, {"rows": tickets(user, rows)}, rehearse=True)
    assert (rehearsal.estimate["rows"], rehearsal.estimate["caveats"]) == (rows, [])
    assert len(table_of(rehearsal)) == (100 if rows_in_child else 20)

    job = finish(start_whole_job(rehearsal, user, origin=Run.Origin.COMMAND, on_worker=False))
    assert len(table_of(job)) == rows
    spent = [run.prompt_tokens + run.completion_tokens for run in (rehearsal, job)]
    assert rehearsal.estimate["tokens"] == pytest.approx(sum(spent), rel=0.2)


def test_too_many_rows_are_refused_before_any_child_starts(user, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_CALLS", "5")
    run = run_agent(user, for_each(saved(user, noter())), {"rows": tickets(user, 6)})

    assert run.status == "failed" and "BRANCHLINE_MAX_CALLS" in run.error and not run.children.exists()


@pytest.mark.parametrize("order", [("call", "triage"), ("triage", "call")])
def test_a_sample_passes_between_a_batch_and_a_called_batch(user, simulator, order):
    simulator()
    first, second = order
    sources = {first: "{{rows}}", second: "{{" + first + "}}"}
    steps = {
        "call": call(saved(user, triage(task="Sort them another way.")), inputs={"tickets": sources["call"]}),
        "triage": triage(source=sources["triage"])["steps"][0],
    }
    document = agent(steps[first], steps[second], inputs={"rows": "file"}, outputs=[(second, "table")])
    rehearsal = run_agent(user, document, {"rows": tickets(user, 300)}, rehearse=True)

    assert (rehearsal.status, rehearsal.estimate["rows"]) == ("completed", 300)
    paid = rehearsal.prompt_tokens + rehearsal.completion_tokens
    assert rehearsal.estimate["tokens"] == pytest.approx(3 * paid, rel=0.25)
