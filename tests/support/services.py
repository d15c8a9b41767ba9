"""Real PostgreSQL, Redis and S3 servers on loopback.

`python -m tests.support.services pytest tests/runs` runs those tests on them, in place of the data folder.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from signal import SIGINT, SIGTERM

import pytest

from tests.support.server import wait_until


def program(name):
    """Its path. Debian keeps PostgreSQL's server off PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH.")
    return str(found)


def unused_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Service:
    def __init__(self, url, command, probe, folder, ending=SIGTERM, user=None):
        self.url, self.command, self.probe = url, [str(part) for part in command], probe
        self.folder, self.ending, self.user = Path(folder), ending, user

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder, user=self.user)
        wait_until(self._answers, timeout=120, message=f"{self.command[0]} never answered.")

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(Exception):
            self.probe()
            return True

    def stop(self):
        self.process.send_signal(self.ending)
        self.process.wait(60)

    @contextmanager
    def running(self):
        try:
            self.start()
            yield self
        finally:
            self.stop()


@contextmanager
def postgres():
    import psycopg

    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to run as root
    initdb, (port,) = program("initdb"), unused_ports(1)
    with tempfile.TemporaryDirectory(prefix="branchline-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        create = [initdb, "data", "-U", "branchline", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(create, cwd=folder, user=user, check=True, capture_output=True)
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        url = f"postgresql://branchline@127.0.0.1:{port}/postgres"
        with Service(url, command, lambda: psycopg.connect(url).close(), folder, SIGINT, user).running() as service:
            yield service


@contextmanager
def redis():
    from redis import Redis

    (port,) = unused_ports(1)
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    url = f"redis://127.0.0.1:{port}/0"
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(url, command, Redis.from_url(url).ping, folder).running() as it,
    ):
        yield it


@contextmanager
def s3():
    """SeaweedFS, which speaks the S3 protocol."""
    import boto3
    from botocore.config import Config

    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, unused_ports(len(names)), strict=True))
    command = [program("weed"), "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret", "region_name": "us-east-1"}
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1}), **keys)

    def probe():
        with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket="branchline")
        client.put_object(Bucket="branchline", Key="probe", Body=b"1")

    url = f"s3://key:secret@branchline/files?endpoint_url={endpoint}&region_name=us-east-1"
    with tempfile.TemporaryDirectory() as folder:
        identity = '{"name": "a", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}'
        Path(folder, "s3.json").write_text(f'{{"identities": [{identity}]}}')
        with Service(url, [*command, "-s3.config=s3.json"], probe, folder, ending=9).running() as service:
            yield service


@contextmanager
def all_services():
    """Each service by the variable that takes its address."""
    with postgres() as database, redis() as queue, s3() as storage:
        yield {"BRANCHLINE_DATABASE_URL": database, "BRANCHLINE_REDIS_URL": queue, "BRANCHLINE_STORAGE_URL": storage}


if __name__ == "__main__":
    with all_services() as services:
        status = subprocess.call(sys.argv[1:], env=os.environ | {f"TEST_{n}": s.url for n, s in services.items()})
    sys.exit(status)
