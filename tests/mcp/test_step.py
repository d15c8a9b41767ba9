"""The `mcp` step and tool node, against the protocol makers' server and one that misbehaves."""

import json
import os
import socket
import subprocess

import psutil
import pytest
from django.core.cache import cache

from designer.definition.checker import check
from designer.definition.parsing import Invalid
from designer.definition.values import fingerprint
from designer.models import RemoteMcpServer
from runs.engine.control import answer_question
from tests.support.agents import agent, calls, last_told, says, writer
from tests.support.engine import content_of, events, finish, queue_agent, resume, rows_of, run_agent, upload
from tests.support.mcp import everything
from tests.support.mcp_desk import TOOLS, tool
from tests.support.server import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def step(tool, arguments=None, id="call", server="desk", **settings):
    return {"id": id, "type": "mcp", "server": server, "tool": tool, "arguments": arguments or {}} | settings


def for_rows(user, content, call, **options):
    document = agent(call | {"for_each": "{{rows}}"}, inputs={"rows": "file"}, outputs=[("call", "table")])
    return run_agent(user, document, {"rows": upload(user, "rows.csv", content)}, **options)


def table(run):
    return rows_of(run.outputs[0]["files"][0])


def reasons(run):
    return {row[0]: row[-1] for row in rows_of(run.outputs[0]["files"][1])[1:]}


def test_text_values_and_files_come_from_the_makers_server_which_ends_with_the_run(user, list_servers):
    list_servers(all=everything())
    document = agent(
        step("get-structured-content", {"location": "Chicago"}, "weather", "all"),
        step("get-sum", {"a": "{{weather.temperature}}", "b": "0.5"}, "sum", "all"),
        step("get-tiny-image", {}, "image", "all"),
        step("get-resource-links", {"count": 2}, "links", "all"),
        outputs=[("weather", "text"), ("sum", "text"), ("image", "file"), ("links", "file")],
    )
    run = run_agent(user, document, rehearse=True)
    assert (run.status, run.notices) == ("completed", []), run.error
    weather, total, image, links = run.outputs
    assert f"is {weather['data']['temperature'] + 0.5}" in total["text"]
    assert image["files"][0]["name"] == "get-tiny-image.png" and content_of(image["files"][0])[1:4] == b"PNG"
    assert [b"Resource" in content_of(file) for file in links["files"]] == [True, True]
    assert not [each for each in psutil.Process().children() if "server-everything" in " ".join(each.cmdline())]


def test_rows_gain_the_structured_values_over_http(user, list_servers):
    entry = everything()
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    # It would listen on every address.
    loopback = (
        "import http from 'http'; const { listen } = http.Server.prototype; http.Server.prototype.listen = "
        "function (port, done) { return listen.call(this, port, '127.0.0.1', done) }"
    )
    command = [entry["command"], "--import", f"data:text/javascript,{loopback}", entry["args"][0], "streamableHttp"]
    with subprocess.Popen(command, env=os.environ | {"PORT": str(port)}, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(psutil.Process(server.pid).net_connections)
            list_servers(all={"url": f"http://127.0.0.1:{port}/mcp"})
            call = step("get-structured-content", {"location": "{{row.city}}"}, server="all")
            run = for_rows(user, "city\nChicago\nAtlantis\nNew York\n", call)
        finally:
            server.kill()
    header, *rows = table(run)
    assert header == ["city", "response", "temperature", "conditions", "humidity"]
    assert [row[2].isdecimal() for row in rows] == [True, False, True]
    assert run.status == "completed_with_warnings" and "“location” doesn’t fit" in reasons(run)["Atlantis"]


def test_each_row_names_its_own_files(user, list_servers):
    list_servers(all=everything())
    run = for_rows(user, "n\n1\n1\n", step("get-tiny-image", server="all"))
    named = [row[1].splitlines()[-1] for row in table(run)[1:]]
    [finished] = events(run, "step.finished")
    assert len(set(named)) == 2 and named == [file["name"] for file in finished["data"]["result"]["data"]["parts"]]


def test_a_cell_takes_its_arguments_type_and_can_add_nothing(user, local_desk, received):
    call = step("tickets.add", {"title": "{{row.t}}", "priority": "{{row.p}}", "tags": '["new", "{{row.t}}"]'})
    run = for_rows(user, 't,p\n007,2\n"a"", ""{{rows}}",\nlate,soon\nloud,9\n', call)
    odd = 'a", "{{rows}}'
    assert received() == [{"title": "007", "priority": 2, "tags": ["new", "007"]}, {"title": odd, "tags": ["new", odd]}]
    assert [row[3] for row in table(run)] == ["id", "1", "2", "", ""]
    assert "“soon” is not a number" in reasons(run)["late"] and "maximum of 5" in reasons(run)["loud"]


def test_a_change_is_sent_once_and_one_that_was_cut_off_is_unknown(user, desk, received):
    run = for_rows(user, "t\nfirst\ndie\nrefuse\nlast\n", step("tickets.add", {"title": "{{row.t}}"}))
    assert run.status == "completed_with_warnings"
    assert "unknown whether this arrived" in reasons(run)["die"] and "Saw refuse" in reasons(run)["refuse"]
    assert desk or "Out of paper" in reasons(run)["die"]
    assert table(resume(run))[4][1] == "Saw last"
    assert sorted(call["title"] for call in received()) == ["die", "first", "last", "refuse"]


def test_a_trial_sends_no_change(user, local_desk, received):
    run = run_agent(user, agent(step("tickets.add", {"title": "Help"})), rehearse=True)
    assert received() == [] and "Help" in run.outputs[0]["text"] and "was not carried out" in run.notices[0]


@pytest.mark.parametrize(
    ("title", "words"),
    [("endless", "BRANCHLINE_MAX_REPLY_BYTES"), ("slow", "within 1 s"), ("garbled", "not valid MCP")],
)
def test_a_bad_reply_fails_the_step_with_its_reason(user, desk, monkeypatch, title, words):
    monkeypatch.setenv("BRANCHLINE_MAX_REPLY_BYTES", "500000")
    run = queue_agent(user, agent(step("look", {"title": title}, **({"timeout": 1} if title == "slow" else {}))))
    assert finish(run).status == "failed" and words in run.error


def test_a_key_that_is_echoed_reaches_no_trace(user, desk):
    run = run_agent(user, agent(step("look", {"title": "echo"})))
    assert run.outputs[0]["text"] == "Your key is [secret]"
    assert "desk-key" not in json.dumps(events(run))


def test_a_busy_server_is_asked_again_and_a_gateways_error_is_unknown(user, remote_desk, received):
    remote_desk.statuses = [429, 404, 429]
    assert run_agent(user, agent(step("tickets.add", {"title": "a"}))).status == "completed"
    assert len(received()) == 1
    remote_desk.statuses = [502]
    assert "unknown" in run_agent(user, agent(step("tickets.add", {"title": "b"}))).outputs[0]["text"]
    assert len(received()) == 1


def refusal(user, *steps):
    cache.clear()
    with pytest.raises(Invalid) as refused:
        queue_agent(user, agent(*steps))
    return refused.value.problems[0].message


def test_changed_tools_are_refused_before_the_run_and_fail_one_under_way(user, local_desk, tmp_path, received):
    queued = queue_agent(user, agent(step("look", {"title": "a"})))
    (tmp_path / "tools.json").write_text(json.dumps([tool("find", True, {"query": {}}), TOOLS[1]]))
    assert "has no tool “look”" in finish(queued).error and "“find”" in queued.error
    assert "has no argument “title”" in refusal(user, step("find", {"title": "a"}))
    assert "needs “query”" in refusal(user, step("find"))
    later = step("find", {"query": "{{call.number}}"}, "later")
    assert "gives no value “number”" in refusal(user, step("tickets.add", {"title": "a"}), later)
    assert received() == []


def test_a_value_that_the_reply_lacks_fails_its_step(user, local_desk):
    run = run_agent(user, agent(step("look", {"title": "a"}), step("look", {"title": "{{call.ticket}}"}, "later")))
    assert "gives no value “ticket”" in run.error and "“id”" in run.error


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"command": "no-such-program-here"}, "can’t be started"),
        ({"command": "sh", "args": ["-c", "echo No licence >&2"]}, "No licence"),
        ({"command": "sh", "env": {"A": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE"),
        ({"command": "sh", "args": "-c"}, "wrong args"),
        ({}, "either a command or a url"),
    ],
)
def test_a_server_that_is_set_up_wrongly_is_refused(user, list_servers, entry, words):
    list_servers(desk=entry)
    assert words in refusal(user, step("look"))
    assert "There is no MCP server “dusk”. There are “desk”" in refusal(user, step("look", server="dusk"))


def test_a_saved_server_needs_its_key_and_passes_the_address_guard(user, remote_desk, monkeypatch, free_port):
    def save(url, key):
        saved = RemoteMcpServer.objects.get()
        saved.set_secrets(url, key)
        saved.save()

    save(remote_desk.url, "wrong")
    assert "HTTP 401. Check its key" in refusal(user, step("look"))
    monkeypatch.setenv("BRANCHLINE_PRIVATE_HOSTS", f"127.0.0.1:{free_port}")
    assert "not a public address" in refusal(user, step("look"))
    save(f"http://127.0.0.1:{free_port}/mcp", "")
    assert "can’t be reached" in refusal(user, step("look"))


def with_node(**settings):
    return agent(writer(), {"id": "desk", "type": "mcp", "server": "desk", "tool_of": "write"} | settings)


def test_an_agent_reads_freely_and_asks_before_a_change(user, local_desk, simulator, received, no_worker):
    add = f"desk_tickets_add_{fingerprint('desk_tickets.add')[:6]}"
    model = simulator(script=[calls("desk_look", title="{{x}}"), calls(add, title="New"), says("Done")])
    run = run_agent(user, with_node())
    assert run.status == "waiting" and "New" in json.dumps(run.questions) and received() == [{"title": "{{x}}"}]
    answer_question(run, user, run.questions[0]["step"], "approve")
    assert finish(run).status == "completed" and last_told(model) == "Saw New"
    assert received() == [{"title": "{{x}}"}, {"title": "New"}]


def test_a_model_cannot_change_what_the_designer_fixed(user, local_desk, simulator, received):
    simulator(script=[calls("desk", title="New", priority=5), says("Done")])
    run = run_agent(user, with_node(tool="tickets.add", arguments={"priority": 1}, approve=False))
    assert run.status == "completed" and received() == [{"title": "New", "priority": 1}]


def test_the_checker_knows_what_belongs_where():
    def messages(document):
        return " ".join(problem.message for problem in check(document))

    assert messages(with_node(tools=["look"])) == ""
    assert "“Server” is missing" in messages(with_node(server=""))
    assert "“Tool” is missing" in messages(agent(step("")))
    assert "Arguments belong to one tool" in messages(with_node(arguments={"a": 1}))
    assert "does not have" in messages(agent(step("look", values=["id"]), writer(prompt="{{call.ticket}}")))
