"""The tool loop: parameters, mistakes, saved turns and the context."""

import io
import json

import docx
import pytest

from designer.errors import UserError
from designer.formats.citations import Citation, citations_in
from designer.llm.tokens import estimate_request
from designer.llm.types import Reply, ToolCall
from runs.steps.agent.conversation import Conversation
from tests.support.agents import agent, calls, last_told, saves, says, writer
from tests.support.engine import content_of, events, example, resume, rows_of, run_agent, tickets_csv, upload

pytestmark = pytest.mark.django_db(transaction=True)

SCORES = {"score": 70, "recommended": True}
TOP = {"id": "top", "type": "table", "tool_of": "write", "operations": [{"op": "top", "count": 2}]}


def with_table_tool(format="table", **settings):
    return agent(writer(**settings), TOP, inputs={"tickets": "file"}, outputs=[("write", format)])


def test_a_tool_nodes_file_is_delivered_and_named(user, simulator):
    model = simulator(script=[calls("score_leads", task="Ignore the designer"), says({"r1": SCORES}), says("Done")])
    run = run_agent(user, example("agent-with-tool"), {"input-csv": upload(user, "leads.csv", "name\nAda\n")})

    [file] = run.outputs[0]["files"]
    assert (run.status, run.outputs[0]["text"]) == ("completed", f"Done\n\nSaved {file['name']}.")
    assert rows_of(file) == [["name", "score", "recommended"], ["Ada", "70", "true"]]
    first, batch, _ = model.requests()
    assert first["stream"] and first["tools"][0]["function"]["parameters"]["properties"] == {}
    assert "Ignore the designer" not in json.dumps(batch)


def test_a_tools_failed_rows_are_warned_of_and_retried_on_resume(user, simulator):
    leads = upload(user, "leads.csv", "name\nAda\nFORBIDDEN\n")
    document = example("agent-with-tool")
    document["steps"][1]["rows_per_request"] = 1
    simulator(script=[calls("score_leads"), says({"r1": SCORES})], poison='FORBIDDEN"')
    run = run_agent(user, document, {"input-csv": leads})
    assert (run.status, len(run.outputs[0]["files"])) == ("completed_with_warnings", 2)

    model = simulator(script=[says({"r1": SCORES}), says("All scored")])
    assert (resume(run).status, len(run.outputs[0]["files"])) == ("completed", 1)
    assert run.outputs[0]["text"].startswith("All scored")
    assert "tools" not in model.requests()[0], "the first turn is not asked again"


@pytest.mark.parametrize("by", ["id", "name"])
def test_an_open_setting_is_a_parameter_and_the_model_is_told_the_files(user, simulator, by):
    tickets = upload(user, "tickets.csv", tickets_csv(5))
    model = simulator(script=[calls("top", source=getattr(tickets, by)), says("Done")])
    run = run_agent(user, with_table_tool(), {"tickets": tickets})

    assert (run.status, len(rows_of(run.outputs[0]["files"][0]))) == ("completed", 3)
    first = model.requests()[0]
    assert first["tools"][0]["function"]["parameters"]["required"] == ["source"]
    assert f"tickets.csv: {tickets.id}" in first["messages"][0]["content"]


def test_a_tool_that_never_worked_is_a_warning_and_reads_nobody_elses_file(user, stranger, simulator):
    model = simulator(script=[calls("top", source=upload(stranger, "secret.csv", "a\n1\n").id), says("I guess 2.")])
    run = run_agent(user, with_table_tool("text"), {"tickets": upload(user, "t.csv", tickets_csv(1))})
    assert "There is no file with the id" in last_told(model)
    assert run.status == "completed_with_warnings"
    assert run.warnings[0].startswith("The tool “top” failed")


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (calls("search_web"), "no tool “search_web”. The tools are: top, save_file"),
        ({"tool": "save_file", "arguments": '{"name": "a.md", '}, "not a valid JSON object"),
        (calls("top"), "missing: source"),
        (calls("top", source=7), "source:"),
        (saves("memo.pdf"), "End the name in one of"),
        (calls("save_table", columns=["a"], rows=[[1, 2]]), "Row 1 has 2 cells"),
    ],
)
def test_a_broken_call_is_told_to_the_model_and_shows_in_the_trace(user, simulator, call, told):
    model = simulator(script=[call, says("Done")])
    run = run_agent(user, with_table_tool("text"), {"tickets": upload(user, "t.csv", tickets_csv(1))})
    assert run.status == "completed"
    assert told in last_told(model)
    assert [event["data"]["status"] for event in events(run, "stage.finished")] == ["completed", "failed", "completed"]
    json.loads(model.requests()[-1]["messages"][-2]["tool_calls"][0]["function"]["arguments"])


def test_max_turns_ends_an_agent_that_never_stops_and_a_resume_starts_afresh(user, simulator):
    model = simulator(script=[saves("old.md")] * 3 + [saves("new.md"), says("Done")])
    run = run_agent(user, agent(writer(max_turns=3), outputs=[("write", "file")]))
    assert (run.status, len(model.requests())) == ("failed", 3)
    assert "did not finish in 3 turns" in run.error
    assert [file["name"] for file in resume(run).outputs[0]["files"]] == ["new.md"]


def test_a_long_list_of_files_is_passed_by_one_name(user, simulator):
    model = simulator(script=[calls("find", query="rates", document_ids=["notes"]), says("Done")])
    notes = [upload(user, f"{number}.txt", "Nothing here.") for number in range(11)]
    document = agent(writer(), {"id": "find", "type": "rag_search", "tool_of": "write"}, inputs={"notes": "files"})
    run = run_agent(user, document, {"notes": notes})
    assert "all 11 files of notes" in model.requests()[0]["messages"][0]["content"]
    assert events(run, "tool.started")[0]["data"]["arguments"]["document_ids"] == [note.id for note in notes]


def test_going_on_repeats_no_request_and_no_tool_call(user, simulator):
    tickets = upload(user, "tickets.csv", tickets_csv(5))
    content = "# Oldest\n\n{{top.table}}\n\nBraces stay: {{tickets}}"
    simulator(script=[calls("top", source=tickets.id), saves(content=content)], poison="Saved memo")
    run = run_agent(user, with_table_tool("file"), {"tickets": tickets})
    assert run.status == "failed"

    model = simulator(script=[says("See memo.docx")])
    assert (resume(run).status, len(model.requests())) == ("completed", 1)
    assert (len(events(run, "tool.started")), len(events(run, "file.saved"))) == (1, 2)
    [memo] = run.outputs[0]["files"]
    written = docx.Document(io.BytesIO(content_of(memo)))
    assert [cell.text for cell in written.tables[0].columns[0].cells] == ["id", "T-0", "T-1"]
    assert written.paragraphs[-1].text == "Braces stay: {{tickets}}"


def test_a_file_that_is_too_long_needs_a_tool_that_reads_it(user, simulator):
    model, inputs = simulator(), {"tickets": upload(user, "big.csv", tickets_csv(5_000))}
    run = run_agent(user, agent(writer(prompt="{{tickets}}"), inputs={"tickets": "file"}), inputs)
    assert (run.status, model.requests()) == ("failed", [])
    assert "big.csv is too long" in run.error

    assert run_agent(user, with_table_tool("text", prompt="{{tickets}}"), inputs).status == "completed"
    assert "too long to show" in last_told(model)


def test_a_result_that_outgrows_the_context_is_shortened_openly():
    conversation, warnings = Conversation([{"role": "user", "content": "Go"}], (), None, room=500), []
    for call in (ToolCall("1", "save_file", json.dumps({"content": "x" * 4_000})), ToolCall("2", "find", "{}")):
        written = {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}, "signature": "s"}
        conversation.add_reply(Reply("", {"role": "assistant", "tool_calls": [written]}, tool_calls=(call,)))
        conversation.add_result(call, "y" * 4_000 if call.name == "find" else "Saved.")
        request = conversation.request(warnings.append)
        assert estimate_request(request) <= 500
        assert len(warnings) == (call.name == "find")
    assert "characters are left out" in request.messages[-1]["content"]
    assert request.messages[1]["tool_calls"][0]["signature"] == "s"
    conversation.room = 50
    with pytest.raises(UserError, match="outgrown"):
        conversation.request(warnings.append)


@pytest.mark.parametrize(
    "arguments",
    [
        {"columns": ["id", "paid"], "rows": [["007", True], [2.5]]},
        {"columns": [{"name": "id"}, {"name": "paid"}], "rows": [{"Paid": True, "id": "007"}, {"id": 2.5}]},
        {"rows": '[{"id": "007", "paid": "true"}, {"id": 2.5, "paid": null}]'},
    ],
)
def test_save_table_reads_rows_of_any_reasonable_shape(user, simulator, arguments):
    simulator(script=[calls("save_table", **arguments), says("Done")])
    run = run_agent(user, agent(writer(), outputs=[("write", "table")]))
    assert rows_of(run.outputs[0]["files"][0]) == [["id", "paid"], ["007", "true"], ["2.5", ""]]


@pytest.mark.parametrize("others", [1, 500])
def test_fields_are_checked_and_asked_again_with_the_reason(user, simulator, others):
    fields = [
        {"name": "vendor", "type": "lookup", "table": "{{vendors}}", "column": "name"},
        {"name": "proof", "type": "quote"},
    ]
    wrong, right = {"vendor": "Nobody", "proof": "made up words"}, {"vendor": "Acme", "proof": "Acme sent it late"}
    model = simulator(script=[says("Prose"), says(wrong), says(right)])
    document = agent(writer(prompt="Acme sent it late.", fields=fields), inputs={"vendors": "file"})
    run = run_agent(
        user,
        document,
        {"vendors": upload(user, "v.csv", "name\nAcme\n" + "".join(f"Zenith{n}\n" for n in range(others)))},
    )

    assert run.outputs[0]["data"] == right
    assert "“Nobody”" in last_told(model) and "“made up words”" in last_told(model)
    first = model.requests()[0]
    assert list(first["response_format"]["json_schema"]["schema"]["properties"]) == ["vendor", "proof"]
    assert ("Zenith" in first["messages"][0]["content"]) == (others == 1)


def test_a_field_that_stays_wrong_fails_the_run_and_gets_no_default(user, simulator):
    simulator(script=[says({"risky": "perhaps"})])
    run = run_agent(user, example("review"), {"clause": "Any"})
    assert (run.status, run.outputs) == ("failed", [])
    assert "“perhaps”" in run.error


def test_a_rewrite_keeps_checked_citations_and_drops_invented_ones(user, simulator):
    report = upload(user, "report.txt", "Sales of K100001 fell by half in March.")
    read = {"id": "read", "type": "information_analysis", "intent": "Summarise", "document_ids": ["{{report}}"]}
    simulator(poison="Rewrite")
    document = agent(read, writer(prompt="Rewrite {{read}}"), inputs={"report": "file"})
    run = run_agent(user, document, {"report": report})

    real = Citation(report.id, "report.txt", 1)
    simulator(script=[says(f"Sales fell {Citation(report.id, 'x', 9).tag}. Costs rose {Citation('1', 'y', 2).tag}.")])
    [output] = resume(run).outputs
    assert (citations_in(output["text"]), output["text"].endswith("Costs rose.")) == ([real], True)
    assert output["data"]["sources_used"] == [1]
    assert "fell by half" in output["data"]["evidence"][0]["quote"]
    assert events(run, "note")[-1]["data"]["dropped"] == 1
