"""Our MCP server: its handlers in this process, and then both transports under the TypeScript clients."""

import asyncio
import base64
import json
import uuid

import pytest
from django.utils.timezone import now
from mcp import Client, MCPError, StdioServerParameters

from designer.api.mcp import local_entry, tool_name
from designer.models import Agent, Share, StoredFile
from runs.mcp.caller import Caller
from runs.mcp.server import server_for
from runs.models import Run
from tests.support.agents import agent, question
from tests.support.engine import example, finish, rows_of, run_agent, tickets_csv, upload
from tests.support.mcp import typescript_call
from tests.support.server import wait_until

in_process = pytest.mark.django_db(transaction=True)
COPY = agent(
    {"id": "copy", "type": "table", "source": "{{rows}}", "operations": [{"op": "dedupe"}]},
    inputs={"rows": "file"},
    outputs=[("copy", "table")],
)
ROWS = {"name": "rows.csv", "text": "id,city\n1,Zürich\n"}


def note(content):
    return {"id": "note", "type": "write_file", "file_name": "note.md", "content": content}


def saved(user, document):
    return tool_name(Agent.objects.create_from(document, user))


def ask(user, method, *arguments, **options):
    async def go():
        async with Client(server_for(Caller(user, "http://here", **{"on_worker": False} | options))) as client:
            try:
                return await getattr(client, method)(*arguments)
            except MCPError as error:
                return error

    return asyncio.run(go())


def call(user, tool, arguments, **options):
    return ask(user, "call_tool", tool, arguments, **options)


def refusal(result):
    assert result.is_error
    return result.content[0].text


@in_process
def test_a_caller_is_offered_the_agents_that_they_may_run(user, stranger):
    shared, private, archived = (Agent.objects.create_from(COPY, user) for _ in range(3))
    for each in (shared, archived):
        Share.objects.create(agent=each, user=stranger, role=Share.Role.RUN)
    Agent.objects.filter(pk=archived.pk).update(archived_at=now())
    offered = [tool for tool in ask(stranger, "list_tools").tools if tool.name.startswith("test_")]
    assert [(tool.name, tool.input_schema["required"]) for tool in offered] == [(tool_name(shared), ["rows"])]
    for each in (private, archived):
        assert "There is no tool" in refusal(call(stranger, tool_name(each), {"rows": ROWS}))
    assert not Run.objects.exists()


@in_process
def test_a_file_goes_in_and_the_result_links_to_what_came_out(user, stranger):
    tool = saved(user, COPY)
    Agent.objects.update(name="Renamed since the client listed it")
    encoded = {"name": "rows.csv", "base64": base64.b64encode(ROWS["text"].encode()).decode()}
    for given in (ROWS, encoded, upload(user, "rows.csv", ROWS["text"]).id):
        result = call(user, tool, {"rows": given})
        assert result.structured_content["status"] == "completed"
        assert "1,Zürich" in ask(user, "read_resource", result.content[1].uri).contents[0].text
    [file], run = result.structured_content["outputs"][0]["files"], result.structured_content["run"]
    assert file["url"] == f"http://here/api/v1/files/{file['id']}"
    assert "1,Zürich" in call(user, "read_file", {"file": file["id"]}).structured_content["text"]
    assert call(user, "list_runs", {}).structured_content["runs"][0]["run"] == run
    assert file["id"] in call(user, "list_documents", {}).content[0].text

    assert "There is no file" in str(ask(stranger, "read_resource", result.content[1].uri))
    assert "There is no file" in refusal(call(stranger, "read_file", {"file": file["id"]}))
    for name in ("get_run", "stop_run", "resume_run"):
        assert "There is no run" in refusal(call(stranger, name, {"run": run}))


@in_process
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "“rows” is missing"),
        ({"rows": ROWS, "more": 1}, "no input “more”"),
        ({"rows": {"name": "a.csv", "base64": "?"}}, "not valid base64"),
        ({"rows": {"text": "a"}}, "needs its “name”"),
        ({"rows": "rows.csv"}, "A path can’t be read here"),
        ({"rows": 7}, "A file is needed"),
    ],
)
def test_bad_arguments_start_nothing_and_leave_no_file(user, arguments, words):
    assert words in refusal(call(user, saved(user, COPY), arguments))
    assert not Run.objects.exists() and not StoredFile.objects.exists()


@in_process
def test_paths_are_read_only_under_the_named_folder(user, tmp_path):
    tool, folder = saved(user, COPY), tmp_path / "open"
    folder.mkdir()
    for path in (folder / "in.csv", tmp_path / "out.csv"):
        path.write_text("a\n1\n")
    (folder / "link.csv").symlink_to(tmp_path / "out.csv")
    assert call(user, tool, {"rows": "in.csv"}, folder=folder).structured_content["status"] == "completed"
    for name in ("../out.csv", "link.csv", str(tmp_path / "out.csv")):
        assert "is outside" in refusal(call(user, tool, {"rows": name}, folder=folder))


@in_process
def test_a_waiting_run_is_answered_once(user):
    document = agent(
        question(answer="choice", choices=["Legal", "Sales"]), note("For {{ask}}"), outputs=[("note", "file")]
    )
    waiting = call(user, saved(user, document), {}).structured_content
    [asked] = waiting["questions"]
    assert (waiting["status"], asked["choices"]) == ("waiting", ["Legal", "Sales"])
    answer = {"run": waiting["run"], "step": "ask", "key": asked["key"]}
    assert "Legal" in refusal(call(user, "answer_question", answer | {"value": "Nobody"}))
    assert "key" in refusal(call(user, "answer_question", answer | {"key": "", "value": "Sales"}))
    done = call(user, "answer_question", answer | {"value": "Sales"})
    assert ask(user, "read_resource", done.content[1].uri).contents[0].text.strip() == "For Sales"
    assert "already been answered" in refusal(call(user, "answer_question", answer | {"value": "Legal"}))


@in_process
def test_rows_are_reviewed_with_an_edited_table(user):
    document = agent(question(answer="rows", source="{{rows}}"), inputs={"rows": "file"}, outputs=[("ask", "table")])
    waiting = call(user, saved(user, document), {"rows": ROWS}).structured_content
    edited = {"name": "rows.csv", "text": "id,city,decision\n1,Zürich,reject\n"}
    answer = {"run": waiting["run"], "step": "ask", "key": waiting["questions"][0]["key"], "value": edited}
    done = call(user, "answer_question", answer)
    assert "Zürich,reject" in ask(user, "read_resource", done.content[1].uri).contents[0].text


@in_process
@pytest.mark.parametrize("answered", ["parent", "child"])
def test_an_agent_that_calls_another_runs_without_a_worker(user, no_worker, answered):
    child = Agent.objects.create_from(agent(question()), user)
    parent = agent({"id": "child", "type": "run_agent", "agent": str(child.pk)})
    waiting = call(user, saved(user, parent), {}).structured_content
    if answered == "child":
        waiting = call(user, "get_run", {"run": str(Run.objects.get(agent=child).pk)}).structured_content
    [asked] = waiting["questions"]
    answer = {"run": waiting["run"], "step": asked["step"], "key": asked["key"], "value": "Fine"}
    assert call(user, "answer_question", answer).structured_content["outputs"][0]["text"] == "Fine"


@in_process
def test_a_long_run_gives_its_id_and_can_be_stopped_and_resumed(user, no_worker, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MCP_WAIT_SECONDS", "0")
    going = call(user, saved(user, COPY), {"rows": ROWS}, on_worker=True).structured_content
    run = {"run": going["run"]}
    assert going["status"] == "queued" and "get_run" in going["next"]
    assert not call(user, "stop_run", run).is_error
    assert call(user, "get_run", run).is_error
    call(user, "resume_run", run, on_worker=True)
    finish(Run.objects.get())
    assert call(user, "get_run", run).structured_content["outputs"][0]["delivered"]


@in_process
def test_what_is_too_long_for_a_result_is_named_and_a_file_is_read_in_parts(user):
    document = agent(note("{{words}}"), inputs={"words": "text"}, outputs=[("note", "file")])
    first = call(user, saved(user, document), {"words": "語" * 50_000}).structured_content
    run = Run.objects.get()
    run.outputs[0]["text"] = "語" * 10**6
    run.save()
    result = call(user, "get_run", {"run": first["run"]})
    assert len(result.model_dump_json().encode()) < 2**20
    assert "of its 1,000,000 characters" in result.structured_content["left_out"][0]
    file = first["outputs"][0]["files"][0]["id"]
    page = call(user, "read_file", {"file": file}).structured_content
    rest = call(user, "read_file", {"file": file, "start": page["next_start"]}).structured_content
    assert (page["text"] + rest["text"]).strip() == "語" * 50_000 and "next_start" not in rest


@pytest.mark.django_db
def test_the_agents_page_shows_the_lines_to_paste(signed_in, user, stranger):
    made = Agent.objects.create_from(COPY, user)
    Share.objects.create(agent=made, user=stranger, role=Share.Role.RUN)
    page = signed_in.get(made.get_absolute_url()).text
    assert "http://testserver/mcp" in page and tool_name(made) in page and "BRANCHLINE_HOME" in page
    signed_in.force_login(stranger)
    page = signed_in.get(made.get_absolute_url()).text
    assert "http://testserver/mcp" in page and "BRANCHLINE_HOME" not in page


def triage_call(server):
    agent_id = server.create_agent(example("triage"))
    tickets = {"name": "tickets.csv", "text": tickets_csv(30)}
    return {"tool": f"ticket_triage_{uuid.UUID(agent_id).hex[:8]}", "args": {"tickets": tickets}}


def assert_triaged(seen):
    assert seen["result"]["structuredContent"]["status"] == "completed"
    assert len(seen["resource"]["contents"][0]["text"].splitlines()) == 31
    assert seen["result"]["structuredContent"]["run"] in seen["progress"][0]["message"]


@pytest.mark.parametrize("sdk", [1, 2])
def test_the_typescript_clients_run_an_agent_over_http(server, sdk):
    assert_triaged(typescript_call(sdk=sdk, url=f"{server.url}/mcp", token=server.token, **triage_call(server)))


def test_the_pasted_local_settings_work_in_the_typescript_client(server, shared_simulator):
    entry = json.loads(local_entry())["mcpServers"]["branchline"]
    entry["env"] = shared_simulator.env | {"BRANCHLINE_HOME": str(server.home)}
    assert_triaged(typescript_call(sdk=2, stdio=entry, **triage_call(server)))


def test_the_endpoint_takes_only_a_token_and_no_other_sites_page(server):
    def post(**headers):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        headers["Accept"] = "application/json, text/event-stream"
        return server.http.post(f"{server.url}/mcp", json=ping, headers=headers)

    assert "get_run" in post().text
    for token in (None, "Bearer bl_wrong", f"Basic {server.token}"):
        refused = post(Authorization=token)
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert post(Origin="https://other.example").status_code == 403
    assert post(Host="other.example").status_code == 400
    assert server.http.get(f"{server.url}/mcp").status_code == 405


@in_process
def test_our_own_step_runs_an_agent_of_another_branchline(user, server, list_servers):
    call = triage_call(server)
    list_servers(other={"url": f"{server.url}/mcp", "headers": {"Authorization": f"Bearer {server.token}"}})
    step = {"id": "call", "type": "mcp", "server": "other", "tool": call["tool"], "arguments": call["args"]}
    run = run_agent(user, agent(step, outputs=[("call", "file")]))
    assert run.status == "completed", run.error
    assert len(rows_of(run.outputs[0]["files"][0])) == 31


def test_a_run_stops_and_keeps_its_paid_replies_when_the_local_client_leaves(server, simulator):
    model = simulator(latency=1)
    call = triage_call(server)
    environment = server.env | model.env | {"BRANCHLINE_MCP_WAIT_SECONDS": "0"}

    async def leave_early():
        command = StdioServerParameters(command=server.program[0], args=[*server.program[1:], "mcp"], env=environment)
        async with Client(command) as client:
            result = await client.call_tool(call["tool"], call["args"])
            await asyncio.to_thread(wait_until, model.requests)
            return result.structured_content["run"]

    run = server.wait_for_run(asyncio.run(leave_early()))
    assert run["status"] in ("stopped", "completed") and run["usage"]["requests"] == len(model.requests())


@in_process
def test_an_input_whose_default_is_empty_is_still_required(user):
    inputs = [{"name": "rows", "type": "files", "default": []}, {"name": "top", "type": "number", "default": 0}]
    name = saved(user, COPY | {"inputs": inputs})
    [tool] = [tool for tool in ask(user, "list_tools").tools if tool.name == name]
    assert tool.input_schema["required"] == ["rows"]
