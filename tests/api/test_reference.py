import html
import json
import os
import re
import shutil
import subprocess

import pytest
from jsonschema_rs import Draft202012Validator

from designer.definition.steps import STEP_TYPES
from designer.examples import examples
from tests.support.agents import agent, question


def test_the_page_shows_every_operation_and_links_only_to_what_it_has(signed_in):
    schema, page = signed_in.get("/api/v1/openapi.json").json(), signed_in.get("/api/v1/docs").text
    names = [operation["operationId"] for path in schema["paths"].values() for operation in path.values()]
    assert len(names) == len(set(names)) and "/api/v1/runs/{run_id}" in schema["paths"]
    assert {*names, *re.findall(r'<a href="#([^"]+)"', page)} <= set(re.findall(r' id="([^"]+)"', page))
    assert set(re.findall(r'schemas/(\w+)"', json.dumps(schema))) <= set(schema["components"]["schemas"])
    assert all(f"shape-{kind.__name__}" in page for kind in STEP_TYPES.values())


def test_the_agent_schema_takes_the_examples_and_refuses_a_misspelt_setting(signed_in):
    validator = Draft202012Validator(signed_in.get("/api/v1/agent.schema.json").json())
    for example in examples().values():
        validator.validate(json.loads((example.folder / "agent.json").read_text(encoding="utf-8")))
    assert not validator.is_valid(agent(question(asignee="someone")))


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("GET", "/api", 404), ("POST", "/api/v2/x", 404), ("GET", "/api/v1/runs/7", 404), ("PUT", "/api/v1/agents", 405)],
)
def test_a_wrong_path_or_method_is_refused_in_json(client, db, method, path, status):
    response = client.generic(method, path)
    assert response.status_code == status and response.json()["detail"]


def test_a_crash_is_reported_in_json(signed_in, monkeypatch):
    monkeypatch.setattr("designer.api.files.kept_files", None)
    signed_in.raise_request_exception = False
    response = signed_in.get("/api/v1/documents")
    assert response.status_code == 500 and "log" in response.json()["detail"]


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="It needs curl and a POSIX shell.")
def test_the_curl_line_on_an_agents_page_starts_a_run_with_its_values_intact(server, tmp_path):
    awkward = """@it's "$HOME" `pwd`; <a> \\"""
    document = agent(question(), inputs={"rows": "file", "-né": "text", "count": "number", "sure": "boolean"})
    document["inputs"][1]["default"] = awkward
    document["inputs"] += [{"name": "more", "type": "files", "required": False}, {"name": "note"}]
    agent_id = server.create_agent(document)
    server.http.get(server.link)
    page = server.http.get(f"{server.url}/agents/{agent_id}").text
    server.http.cookies.clear()
    assert f"<code>{agent_id}</code>" in page

    (tmp_path / "rows.csv").write_text("id\n1\n")
    command = html.unescape(re.search(r'<pre id="curl"[^>]*>(.*?)</pre>', page, re.DOTALL)[1])
    env = {"PATH": os.environ["PATH"], "BRANCHLINE_TOKEN": server.token}
    started = json.loads(subprocess.run(["sh", "-c", command], cwd=tmp_path, env=env, capture_output=True).stdout)
    assert server.wait_for_run(started["run"])["status"] == "waiting"
    given = server.api("GET", f"/runs/{started['run']}/events").json()[0]["data"]["inputs"]
    assert (given["-né"], given["count"], given["sure"], given["rows"]["name"]) == (awkward, 1, True, "rows.csv")
