import json
import logging
import subprocess
import textwrap

import pytest

from designer.accounts.sign_in import link_path
from designer.operations.environment import MailServer, days_to_keep, mail_server, public_address, single_sign_on
from designer.operations.logs import JsonLine, logging_config
from designer.project.services import database
from tests.support.agents import agent, question
from tests.support.engine import run_agent
from tests.support.server import BRANCHLINE, environment

BEHIND_A_PROXY = """
    from django.core.management import call_command
    from django.test import Client

    call_command("check", deploy=True, fail_level="WARNING")
    client = Client(headers={"Host": "agents.example.com"})
    assert client.get("/icons.svg").url == "https://agents.example.com/icons.svg"
    assert "max-age" in client.get("/icons.svg", headers={"X-Forwarded-Proto": "https"})["Strict-Transport-Security"]
    assert client.get("/healthz").status_code == 503
"""


def test_the_deployment_check_is_clean_behind_a_tls_proxy(tmp_path):
    env = environment(tmp_path, {"BRANCHLINE_PUBLIC_URL": "https://agents.example.com/"})
    command = [*BRANCHLINE, "shell", "-v0", "-c", textwrap.dedent(BEHIND_A_PROXY)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "System check identified no issues (0 silenced)."), done.stderr


def test_a_mail_address_is_read():
    assert mail_server("smtps://a%40b:p%2Fw@mail.example.com") == MailServer(
        "smtps", "mail.example.com", 465, "a@b", "p/w"
    )


@pytest.mark.parametrize(
    ("read", "written"),
    [
        (mail_server, "mail.example.com"),
        (mail_server, "smtp://user:hunter2@host:port"),
        (mail_server, "smtp://user:25#hunter2@host"),
        (lambda url: database(url, None), "postgresql://user:hunter2@host/name?pool_size=2"),
        (days_to_keep, "0"),
        (days_to_keep, "a month"),
        (public_address, "agents.example.com"),
        (public_address, "https://example.com/agents"),
        (lambda kind: logging_config(kind, ""), "xml"),
        (lambda level: logging_config("", level), "loud"),
    ],
)
def test_a_wrong_setting_is_named_at_the_start(read, written):
    with pytest.raises(SystemExit, match=r"BRANCHLINE_\w+ must be") as refusal:
        read(written)
    assert "hunter2" not in str(refusal.value)


def sign_on(**changes):
    given = {"issuer": "https://login.test/a/", "client_id": "us", "client_secret": "hunter2", "domains": "a.test"}
    return single_sign_on({f"BRANCHLINE_OIDC_{name.upper()}": value for name, value in (given | changes).items()})


def test_single_sign_on_is_read_and_keeps_its_secret():
    assert single_sign_on({}) is None and "hunter2" not in repr(sign_on())
    assert sign_on(issuer="https://login.test/a/.well-known/openid-configuration") == sign_on()


@pytest.mark.parametrize(
    "wrong",
    [
        {"client_secret": " "},
        {"domains": ""},
        {"domains": ","},
        {"domains": "*.a.test"},
        {"issuer": "login.test"},
        {"issuer": "http://login.test"},
        {"issuer": "http://localhost.login.test"},
        {"issuer": "https://us:hunter2@login.test"},
        {"only": "yes"},
        {"session_hours": "0"},
        {"issuer": "", "client_id": "", "client_secret": "", "domains": "", "only": "1"},
    ],
)
def test_half_set_single_sign_on_is_named_at_the_start(wrong):
    with pytest.raises(SystemExit, match=f"BRANCHLINE_OIDC_{next(iter(wrong)).upper()}") as refusal:
        sign_on(**wrong)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.django_db(transaction=True)
def test_the_json_log_has_requests_and_runs_and_no_secret(client, user, caplog):
    for name in ("designer", "runs"):
        caplog.set_level(logging.INFO, name)
    client.get(link_path())
    client.get("/documents?q=private")
    run = run_agent(user, agent(question(prompt="private")))
    link, search, settled = (json.loads(JsonLine().format(record)) for record in caplog.records)
    assert (link["path"], link["status"]) == ("/sign-in/***", 302) and link_path() not in str(link)
    assert (search["path"], search["user"], search["level"]) == ("/documents", "admin", "info")
    assert (settled["run"], settled["status"]) == (str(run.pk), "waiting")
    assert "private" not in str([search, settled])
