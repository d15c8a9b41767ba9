import asyncio
import json
import os
import subprocess
import sys

import psutil
import pytest

from designer.llm.client import connect
from designer.llm.local.catalog import local_target
from designer.llm.types import ModelError, RequestFailed, Tool
from tests.support.asking import Recorder, ask, question
from tests.support.endpoint import Raw

CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "enum": ["Oslo", "Lima", "Cairo"]}},
    "required": ["city"],
    "additionalProperties": False,
}
ORDER = question("Which city is named in this order?\nPlease send two lamps to Lima.", schema=CITY, max_tokens=30)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Gives the model's process, and ends it after the test."""

    def host():
        return psutil.Process(json.loads(next(tmp_path.glob("local-model/*/state.json")).read_text())["pid"])

    monkeypatch.setenv("BRANCHLINE_HOME", str(tmp_path))
    yield host
    for child in psutil.Process().children():
        if child.status() != psutil.STATUS_ZOMBIE and str(tmp_path) in " ".join(child.cmdline()):
            child.kill()


@pytest.mark.local_model
def test_the_real_model_answers_is_shared_and_comes_back_after_a_crash(local_model, home):
    seen = Recorder()

    async def main():
        async with connect(local_target(), seen) as client, connect(local_target()) as second:
            assert client.model.small and "demo model" in client.model.notice
            assert json.loads((await client.ask(ORDER)).text) == {"city": "Lima"}
            first_host = home()
            assert {c.laddr.ip for c in first_host.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}

            tool = Tool("get_weather", "Gives the weather in a city.", CITY)
            reply = await second.ask(question("Use get_weather for Oslo.", tools=(tool,), max_tokens=40))
            assert [(c.name, json.loads(c.arguments)) for c in reply.tool_calls] == [("get_weather", {"city": "Oslo"})]
            with pytest.raises(RequestFailed, match="too long"):
                await second.ask(question("word " * 10_000))
            assert home() == first_host

            first_host.kill()
            assert json.loads((await client.ask(ORDER)).text) == {"city": "Lima"}
            assert home() != first_host

    asyncio.run(main())
    assert "Starting SmolLM2-360M-Instruct" in seen.statuses


USER = """
import asyncio
from designer.llm.client import connect
from designer.llm.local.catalog import local_target

async def main():
    async with connect(local_target()) as client:
        print(client.model.name, client.model.notice, flush=True)
        await asyncio.sleep(300)

asyncio.run(main())
"""


@pytest.mark.local_model
def test_it_falls_back_to_the_demo_model_and_ends_when_its_user_is_killed(local_model, home, endpoint, tmp_path):
    hub = {"HF_ENDPOINT": endpoint(Raw(403, "")).url, "HF_HUB_CACHE": str(tmp_path), "BRANCHLINE_LOCAL_MODEL": ""}
    with subprocess.Popen(
        [sys.executable, "-c", USER], env=os.environ | hub, stdout=subprocess.PIPE, text=True
    ) as user:
        try:
            name, _, notice = user.stdout.readline().partition(" ")
            assert name == "SmolLM2-360M-Instruct"
            assert "Qwen3-4B-GGUF could not be downloaded (the hub answered HTTP 403). This run used a" in notice
            host = home()
        finally:
            user.kill()
    psutil.wait_procs([host], timeout=10)
    assert not host.is_running() or host.status() == psutil.STATUS_ZOMBIE


def test_a_model_that_was_asked_for_by_name_is_never_replaced(endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_ENDPOINT", endpoint(Raw(403, "")).url)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", "Qwen/Qwen3-4B-GGUF")
    with pytest.raises(ModelError, match=r"could not be downloaded \(the hub answered HTTP 403\)"):
        ask(local_target())


@pytest.mark.local_model
def test_a_damaged_file_is_reported(monkeypatch, tmp_path):
    (tmp_path / "broken.gguf").write_bytes(b"not a model")
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", str(tmp_path / "broken.gguf"))
    with pytest.raises(ModelError, match="could not be loaded"):
        ask(local_target())
