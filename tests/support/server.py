"""A real `branchline serve`, in a process and a data folder of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests
from filelock import FileLock

from tests.support.simulator import running_simulator

ROOT = Path(__file__).resolve().parents[2]
BRANCHLINE = [sys.executable, str(ROOT / "manage.py")]


def wait_until(condition, timeout=60, message="The condition never held."):
    """The first true value that `condition()` gives."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, message
        time.sleep(0.05)
    return value


def environment(home, env=None):
    inherited = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    return inherited | {"BRANCHLINE_HOME": str(home)} | (env or {})


def prepare_home(home, env=None):
    """Migrate a data folder, and return an API token for its first user."""
    return subprocess.check_output([*BRANCHLINE, "token"], env=environment(home, env), text=True).strip()


class Server:
    def __init__(self, home, token, env=None, program=BRANCHLINE):
        self.program = program
        self.home, self.token, self.env = home, token, environment(home, env)
        self.port = 0
        self.process = None
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {token}"

    @property
    def log(self):
        return (self.home / "serve.log").read_text()

    def start(self):
        """Returns once a worker answers. After a stop it takes the same port again."""
        command = [*self.program, "serve", "--no-browser", "--port", str(self.port)]
        with (self.home / "serve.log").open("w") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log, cwd=self.home)

        def printed_link():
            assert self.process.poll() is None, self.log
            return re.search(r"(http://[^/]+:(\d+))/sign-in/\S+(?=\n)", self.log)

        found = wait_until(printed_link, message="serve printed no link.")
        self.link, self.url, self.port = found[0], found[1], int(found[2])
        wait_until(lambda: self.http.get(f"{self.url}/healthz").ok, message="No worker answered.")
        return self

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, *, kill=False):
        if self.process.poll() is not None:
            return
        children = self.children()
        self.process.kill() if kill else self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(3)
        self.process.terminate()  # a second signal gives up the replies that are still on their way
        self.process.wait(20)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()

    def restart(self, *, kill=False):
        self.stop(kill=kill)
        return self.start()

    def command(self, *arguments):
        """Another `branchline` command on the same data folder."""
        return subprocess.run([*self.program, *map(str, arguments)], env=self.env, capture_output=True, text=True)

    def api(self, method, path, **options):
        """A `requests` response; `path` follows /api/v1."""
        return self.http.request(method, f"{self.url}/api/v1{path}", timeout=90, **options)

    def _json(self, method, path, **options):
        response = self.api(method, path, **options)
        assert response.ok, response.text
        return response.json()

    def create_agent(self, document):
        """Its id. `document` is the agent, or the name of one in tests/agents."""
        if isinstance(document, str):
            document = json.loads((ROOT / "tests" / "agents" / f"{document}.json").read_text(encoding="utf-8"))
        return self._json("POST", "/agents", json=document)["id"]

    def start_run(self, agent_id, **inputs):
        """Its id. An input is text, a Path, `(name, bytes)`, or a list of files."""
        parts = [
            (name, _part(item))
            for name, value in inputs.items()
            for item in (value if isinstance(value, list) else [value])
        ]
        return self._json("POST", f"/agents/{agent_id}/runs", files=parts)["run"]

    def wait_for_run(self, run_id, timeout=60):
        """The run's JSON, once it has settled."""

        def settled():
            run = self._json("GET", f"/runs/{run_id}?wait=2")
            return run["status"] not in ("queued", "running") and run

        return wait_until(settled, timeout, "The run never settled.")


def _part(value):
    if isinstance(value, Path):
        return value.name, value.read_bytes()
    return value if isinstance(value, tuple) else (None, str(value))


@pytest.fixture(scope="session")
def _template(tmp_path_factory, worker_id):
    """A migrated data folder and its API token, made once for all of the workers."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    folder, token = shared / "migrated", shared / "token"
    with FileLock(shared / "migrated.lock"):
        if not token.exists():
            token.write_text(prepare_home(folder))
    return folder, token.read_text()


@pytest.fixture
def migrated_home(_template, tmp_path):
    """A data folder for a command in another process, which then needn't migrate it."""
    return shutil.copytree(_template[0], tmp_path / "home")


@pytest.fixture(scope="session")
def start_server(_template, tmp_path_factory):
    """Starts a server on a copy of a migrated folder. The caller stops it: this is for fixtures of a wider scope."""
    template, token = _template
    started = []

    def start(env=None):
        home = shutil.copytree(template, tmp_path_factory.mktemp("home"), dirs_exist_ok=True)
        started.append(Server(home, token, env))
        return started[-1].start()

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def serve(start_server):
    """`serve(env)` starts a server for this test. It inherits the environment, and so a simulator started earlier."""
    started = []

    def start(env=None):
        started.append(start_server(env))
        return started[-1]

    yield start
    for server in started:
        server.stop()
        print(server.log)


@pytest.fixture(scope="session")
def shared_simulator(tmp_path_factory):
    with running_simulator(tmp_path_factory.mktemp("simulator") / "requests.jsonl") as simulator:
        yield simulator


@pytest.fixture(scope="session")
def server(start_server, shared_simulator):
    """One server on a plain simulator, shared because starting takes seconds. It holds other tests' data too."""
    return start_server(shared_simulator.env)
