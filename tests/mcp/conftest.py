import json
import sys
import threading

import pytest
from django.core.cache import cache

from designer.models import RemoteMcpServer
from tests.support import mcp_desk


@pytest.fixture
def list_servers(tmp_path, monkeypatch):
    def write(**servers):
        (tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        monkeypatch.setenv("BRANCHLINE_MCP_SERVERS", str(tmp_path / "servers.json"))

    cache.clear()
    return write


@pytest.fixture
def local_desk(list_servers, tmp_path, monkeypatch):
    monkeypatch.setenv("THE_KEY", "desk-key-12345")
    env = {"DESK": str(tmp_path), "DESK_KEY": "${THE_KEY}"}
    list_servers(desk={"command": sys.executable, "args": ["-I", mcp_desk.__file__], "env": env})


@pytest.fixture
def remote_desk(list_servers, tmp_path, monkeypatch):
    with mcp_desk.http_server(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("BRANCHLINE_PRIVATE_HOSTS", f"127.0.0.1:{server.server_port}")
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        saved = RemoteMcpServer(name="desk")
        saved.set_secrets(server.url, "desk-key-12345")
        saved.save()
        yield server
        server.shutdown()


@pytest.fixture(params=["local_desk", "remote_desk"])
def desk(request, transactional_db):
    return request.getfixturevalue(request.param)


@pytest.fixture
def received(tmp_path):
    calls = tmp_path / "calls"
    return lambda: [json.loads(line) for line in calls.read_text().splitlines()] if calls.exists() else []
