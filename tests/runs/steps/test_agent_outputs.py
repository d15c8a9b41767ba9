"""An agent step can't finish with the wrong kind of deliverable."""

import pytest

from designer.llm.dialects import Dialect, adapt, write_body
from designer.llm.types import Model, Request, Tool
from tests.support.agents import agent, calls, last_told, saves, says, writer
from tests.support.engine import content_of, events, example, resume, rows_of, run_agent, tickets_csv, upload

pytestmark = pytest.mark.django_db(transaction=True)

TABLE = calls("save_table", columns=["team", "count"], rows=[["billing", 3]])
NOTE = {"id": "note", "type": "write_file", "tool_of": "write", "file_name": "note.txt", "content": "Hello"}


def promising(*formats, tools=()):
    return agent(writer(), *tools, outputs=[("write", format) for format in formats])


def names(output):
    return [file["name"] for file in output["files"]]


@pytest.mark.parametrize(
    ("format", "first", "second", "reason", "files"),
    [
        ("text", [saves(), says("Saved.")], [says("Done")], "the file memo.docx was saved", []),
        ("text", [says("")], [says("Done")], "there is none", []),
        ("file", [says("Here it is.")], [saves(), says("Done: memo.docx")], "no file was saved", ["memo.docx"]),
        ("file", [saves(content=" "), says("Saved.")], [saves(), says("Done")], "no file was saved", ["memo.docx"]),
        ("table", [says("| a |\n|-|\n| 1 |")], [TABLE, says("Done")], "no table was saved", ["write table.csv"]),
    ],
)
def test_a_mismatch_is_explained_and_put_right(user, simulator, format, first, second, reason, files):
    model = simulator(script=first + second)
    run = run_agent(user, promising(format))

    assert (run.status, names(run.outputs[0])) == ("completed", files)
    assert run.outputs[0]["text"].startswith("Done")
    [failed] = events(run, "check.failed")
    assert reason in failed["data"]["reasons"][0]
    assert reason in model.requests()[len(first)]["messages"][-1]["content"]
    assert len(model.requests()) == len(first + second)


def test_after_two_retries_the_run_fails_and_a_resume_asks_anew(user, simulator):
    model = simulator(script=[says("No file.")] * 3 + [saves(), says("Done")])
    run = run_agent(user, promising("file"))
    assert (run.status, run.outputs, len(model.requests())) == ("failed", [], 3)
    assert "must be a file" in run.error

    assert resume(run).status == "completed"
    assert run.outputs[0]["text"] == "Done\n\nSaved memo.docx."


def test_a_rejected_tries_file_stays_in_the_trace_only(user, simulator):
    simulator(script=[saves("old.md"), says("Done"), TABLE, saves("new.md"), says("Done")])
    run = run_agent(user, promising("file", "table"))
    assert names(run.outputs[0]) == ["new.md"]
    assert rows_of(run.outputs[1]["files"][0]) == [["team", "count"], ["billing", "3"]]
    assert "old.md" in [event["data"]["name"] for event in events(run, "file.saved")]


def test_saving_a_name_again_replaces_the_file(user, simulator):
    simulator(script=[saves("a.txt", "one"), saves("a.txt", "two"), says("See a.txt")])
    text, file = run_agent(user, promising("text", "file")).outputs
    assert (text["text"], [content_of(each) for each in file["files"]]) == ("See a.txt", [b"two"])


def test_a_tools_file_survives_a_retry(user, simulator):
    simulator(script=[calls("note"), says("Done"), TABLE, says("Done")])
    run = run_agent(user, promising("file", "table", tools=[NOTE]))
    assert (run.status, names(run.outputs[0]), len(events(run, "tool.started"))) == ("completed", ["note.txt"], 1)


def test_a_tools_file_is_working_material_for_text(user, simulator):
    simulator(script=[calls("note"), says("Done")])
    run = run_agent(user, promising("text", tools=[NOTE]))
    assert (run.status, run.outputs[0]["text"], names(run.outputs[0])) == ("completed", "Done", [])
    assert not events(run, "check.failed")


@pytest.mark.parametrize("then", [[says("Sorry.")], []], ids=["and stops", "and never stops"])
def test_a_reported_warning_skips_the_check_and_lists_what_is_missing(user, simulator, then):
    simulator(script=[calls("report_warning", message="The clause is blank."), *then])
    run = run_agent(user, promising("file"))
    assert run.status == "completed_with_warnings"
    assert run.warnings == ["The clause is blank.", "The output “write file” was not delivered."]


def test_the_model_is_told_each_outputs_name_and_description(user, simulator):
    model = simulator(script=[says({"risky": True}), saves(), says("Done")])
    run = run_agent(user, example("review"), {"clause": "The buyer pays all."}, {"reader": "Legal"})

    assert (run.status, run.steps["all_clear"], names(run.outputs[0])) == ("completed", "skipped", ["memo.docx"])
    system, prompt = model.requests()[1]["messages"]
    assert "“Memo” (A Word memo on the risks)" in system["content"]
    assert prompt["content"].startswith("Write a one-page memo for Legal")
    assert "Saved memo.docx" in last_told(model)


def test_only_the_taken_paths_output_is_checked(user, simulator):
    model = simulator()
    run = run_agent(user, example("review"), {"clause": "Clause K100001 is fair."})
    assert (run.status, len(model.requests())) == ("completed", 2)
    assert [(output["name"], output["text"]) for output in run.outputs] == [("All clear", "Clause K100001 is fair.")]


@pytest.mark.parametrize("name", ["review", "agent-with-tool"])
def test_a_model_that_only_talks_is_made_to_call_a_tool(user, simulator, name):
    model = simulator()
    if name == "review":
        run = run_agent(user, example(name), {"clause": "Clause K100002 is harsh."}, {"reader": "Sales"})
    else:
        run = run_agent(user, example(name), {"input-csv": upload(user, "leads.csv", tickets_csv(3))})
    assert (run.status, len(run.outputs[0]["files"])) == ("completed", 1)
    assert [request["tool_choice"] for request in model.requests() if "tool_choice" in request] == ["required"]


def test_an_endpoint_that_cannot_force_a_call_keeps_its_tools():
    request = Request([], tools=(Tool("save", "", {}),), must_call=True)
    model = Model("", "", "")
    better = adapt(Dialect(), write_body(request, model, Dialect()), "This model does not support tool_choice.")
    assert write_body(request, model, better).keys() & {"tools", "tool_choice"} == {"tools"}


@pytest.mark.parametrize("first", [[], [calls("save_table", columns=["Kind"], rows=[["Hinge"]])]])
def test_the_model_is_asked_for_the_table_that_a_later_step_reads(user, simulator, first):
    sort = {"id": "sort", "type": "table", "source": "{{write.table}}", "operations": [{"op": "sort", "by": ["fault"]}]}
    table = calls("save_table", columns=["Fault"], rows=[["Screen"], ["Hinge"]])
    model = simulator(script=[*first, says("Screen and hinge"), table, says("Done")])
    run = run_agent(user, agent(writer(), sort, outputs=[("sort", "table")]))
    assert (run.status, rows_of(run.outputs[0]["files"][0])) == ("completed", [["Fault"], ["Hinge"], ["Screen"]])
    assert "must include “fault”" in model.requests()[-2]["messages"][-1]["content"]
