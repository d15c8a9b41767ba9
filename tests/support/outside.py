"""Fixtures and short ways for steps that call other systems."""

from contextlib import ExitStack

import pytest

from designer.models import Credential
from tests.support.agents import agent
from tests.support.engine import events, rows_of, upload
from tests.support.web_server import web_server


@pytest.fixture
def desk(monkeypatch):
    """Call it with a `reply`, for a loopback server that the address guard lets through."""
    hosts = []
    with ExitStack() as stack:

        def start(*reply):
            server = stack.enter_context(web_server(*reply))
            hosts.append(server.host)
            monkeypatch.setenv("BRANCHLINE_PRIVATE_HOSTS", ",".join(hosts))
            return server

        yield start


def http(url, id="call", **settings):
    return {"id": id, "type": "http", "url": url} | settings


def for_each(step):
    """An agent that is just this step, over the input `rows`."""
    return agent(step | {"for_each": "{{rows}}"}, inputs={"rows": "file"}, outputs=[(step["id"], "table")])


def numbered(user, count):
    return {"rows": upload(user, "rows.csv", "id,note\n" + "".join(f"{n},x\n" for n in range(1, count + 1)))}


def table_of(run, file=0):
    header, *rows = rows_of(run.outputs[0]["files"][file])
    return [dict(zip(header, row, strict=True)) for row in rows]


def receipts(run):
    return [event["data"] for event in events(run, "effect.receipt")]


def save_credential(owner, hosts, secret, kind="bearer", label="", name="desk"):
    credential = Credential(name=name, owner=owner, kind=kind, hosts=hosts, label=label)
    credential.set_secret(secret)
    credential.save()
    return credential
