import json
import sys

from tests.support import mcp_desk
from tests.support.agents import agent
from tests.support.server import wait_until


def test_a_call_under_way_when_the_worker_is_killed_is_unknown_and_not_made_again(serve, tmp_path, received):
    desk = {"command": sys.executable, "args": ["-I", mcp_desk.__file__], "env": {"DESK": str(tmp_path)}}
    (tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"desk": desk}}))
    server = serve({"BRANCHLINE_MCP_SERVERS": str(tmp_path / "servers.json")})
    step = {"id": "add", "type": "mcp", "server": "desk", "tool": "tickets.add", "for_each": "{{rows}}"}
    step["arguments"] = {"title": "{{row.title}}"}
    saved = server.create_agent(agent(step, inputs={"rows": "file"}, outputs=[("add", "table")]))
    run = server.start_run(saved, rows=("rows.csv", b"title\nfirst\nslow\nlast\n"))
    wait_until(lambda: len(received()) == 2, timeout=60)
    server.restart(kill=True)
    report = server.wait_for_run(run, timeout=120)

    assert [call["title"] for call in received()] == ["first", "slow", "last"]
    assert report["status"] == "completed_with_warnings" and "arrived: row 2." in " ".join(report["warnings"])
