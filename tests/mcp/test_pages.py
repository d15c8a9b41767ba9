"""MCP servers on the Settings page, and the step's panel."""

import json

import pytest
from playwright.sync_api import expect

from designer.connections.mcp_servers import find_server
from designer.models import Agent, RemoteMcpServer
from tests.support.agents import agent, writer
from tests.support.browser import assert_accessible
from tests.support.editor import Editor
from tests.support.mcp import everything
from tests.support.mcp_desk import tool

STEP = {"id": "call", "type": "mcp", "server": "desk"}


@pytest.mark.django_db
def test_an_admin_adds_tries_edits_and_removes_a_server(signed_in, user, remote_desk):
    fields = {"name": "second", "url": f"{remote_desk.url}?path-secret", "key": "Bearer desk-key-12345"}
    assert signed_in.post("/settings/mcp/new", fields).status_code == 302
    saved = RemoteMcpServer.objects.get(name="second")
    edit = f"/settings/mcp/{saved.pk}"
    shown = signed_in.get("/settings").text + signed_in.get(edit).text + str(vars(saved))
    assert "second" in shown and "desk-key" not in shown and "path-secret" not in shown
    assert "tickets.add" in signed_in.post("/settings/mcp/tools", {"name": "second"}).text

    signed_in.post(edit, {"header": "X-Key"})
    assert find_server("second").headers == {"X-Key": "desk-key-12345"}
    signed_in.post(edit, {"url": remote_desk.url})
    assert find_server("second").headers == {}
    assert "Check its key" in signed_in.post("/settings/mcp/tools", {"name": "second"}).text

    Agent.objects.create_from(agent(STEP | {"server": "second", "tool": "look"}), user)
    assert "1 agent uses it" in signed_in.get(f"{edit}/remove").text
    signed_in.post(f"{edit}/remove")
    assert not RemoteMcpServer.objects.filter(name="second").exists()


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"url": "npx some-server"}, "no web address"),
        ({"url": "http://desk.test/mcp", "key": "a-key"}, "not sent unencrypted"),
        ({"url": "https://desk.test/mcp", "header": "X: y"}, "only the header’s name"),
        ({"url": "https://desk.test/mcp", "name": "desk"}, "has a server of this name"),
    ],
)
def test_a_wrong_server_is_not_saved(signed_in, local_desk, fields, words):
    assert words in signed_in.post("/settings/mcp/new", {"name": "new"} | fields).text
    assert not RemoteMcpServer.objects.exists()


@pytest.mark.django_db
def test_a_broken_file_is_explained_on_the_settings_page(signed_in, local_desk, tmp_path):
    (tmp_path / "servers.json").write_text('{"mcpServers": {,}}')
    assert "is not valid JSON" in signed_in.get("/settings").text


def panel(client, user, step):
    document = agent(writer(), step)
    made = Agent.objects.create_from(document, user)
    return client.post(f"/agents/{made.pk}/edit/panel", {"subject": "call", "document": json.dumps(document)}).text


@pytest.mark.django_db
def test_the_panel_shows_a_servers_words_as_text_and_says_what_has_changed(signed_in, user, local_desk, tmp_path):
    odd = {"a": {"description": "<b>bold</b>"}, "b": {"type": ["array", "null"]}, "c": True, "d": {"anyOf": 3}}
    (tmp_path / "tools.json").write_text(json.dumps([tool("find", True, odd, description="<script>")]))
    drawn = panel(signed_in, user, STEP | {"tool": "find", "arguments": {"old": 1}})
    assert "&lt;b&gt;bold" in drawn and "<script>" not in drawn and "Remove this setting" in drawn
    assert "has no tool “look”" in panel(signed_in, user, STEP | {"tool": "look"})
    assert "Tools to offer" in panel(signed_in, user, STEP | {"tool_of": "write"})
    away = panel(signed_in, user, STEP | {"server": "gone", "tool": "look", "arguments": {"title": "Kept"}})
    assert "There is no MCP server “gone”" in away and 'value="Kept"' in away


@pytest.mark.browser
def test_a_step_is_filled_in_from_the_tools_schema_and_runs(serve, open_page, list_servers):
    list_servers(everything=everything())
    server = serve()
    agent_id = server.create_agent(agent(STEP | {"server": "everything", "tool": "echo"}))
    editor = Editor(page := open_page(server)).open(agent_id)
    editor.select("call")
    editor.choose("Tool", "Get Sum Tool")
    editor.field("a").fill("2")
    editor.field("b").fill("40")
    expect(editor.panel.get_by_text("It is called in rehearsals too.")).to_be_visible()
    assert_accessible(page)
    document = editor.draft()
    assert document["steps"][0]["arguments"] == {"a": "2", "b": "40"}
    run = server.wait_for_run(server.start_run(server.create_agent(document)))
    assert run["outputs"][0]["text"] == "The sum of 2 and 40 is 42."
