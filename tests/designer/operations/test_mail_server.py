"""Both kinds of e-mail, a step's and a notice about a run, through aiosmtpd with encryption and sign-in."""

import subprocess
from contextlib import ExitStack
from email import message_from_bytes, policy
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from designer.models import Agent
from designer.operations.environment import mail_server
from designer.outside.mail import Mailer, MailFailed
from runs.engine.start import start_run
from runs.models import Mail
from runs.upkeep.mail import send_due_mail
from tests.support.agents import agent, question
from tests.support.engine import finish, run_agent
from tests.support.server import BRANCHLINE, environment
from tests.support.services import unused_ports
from tests.support.tls import server_context, write_certificate

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH"),
]

USER, PASSWORD = "agents@ours.test", "hunter2 #/:@%"
BODY = "Grüße\n.\n..and a line that starts with dots"
STEP = {"id": "mail", "type": "send_email", "to": "ana@ours.test", "subject": "Hi", "body": BODY}


@pytest.fixture
def post_office(tmp_path, settings, monkeypatch, user, no_worker):
    """Call it to start a server that takes nothing without a sign-in. `offers` is its scheme, if not the URL's."""
    certificate = write_certificate(tmp_path, "mail.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("BRANCHLINE_EMAIL_DOMAINS", "ours.test")
    user.email = "admin@ours.test"
    user.save()

    def start(scheme="smtp+starttls", *, offers=None, host="127.0.0.1", password=PASSWORD, refusal=None, **options):
        office, offers = SimpleNamespace(taken=[], sign_ins=[]), offers or scheme

        async def take(server, session, envelope):
            office.taken.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

        def check(server, session, envelope, mechanism, given):
            office.sign_ins.append(mechanism)
            is_right = (given.login.decode(), given.password.decode()) == (USER, PASSWORD)
            return AuthResult(success=is_right and not refusal, handled=False, message=refusal)

        options |= {
            "smtp+starttls": {"tls_context": server_context(certificate), "require_starttls": True},
            "smtps": {"ssl_context": server_context(certificate), "auth_require_tls": False},
            "smtp": {"auth_require_tls": False},
        }[offers]
        [port] = unused_ports(1)
        handler = SimpleNamespace(handle_DATA=take)
        options |= {"authenticator": check, "auth_required": True, "server_hostname": "mail.test", "ready_timeout": 30}
        controller = Controller(handler, "127.0.0.1", port, **options)
        controller.start()
        stack.callback(controller.stop)

        office.url = f"{scheme}://{quote(USER, safe='')}:{quote(password, safe='')}@{host}:{port}"
        _, settings.EMAIL_HOST, settings.EMAIL_PORT, *sign_in = mail_server(office.url)
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = sign_in
        settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = scheme == "smtp+starttls", scheme == "smtps"
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        return office

    with ExitStack() as stack:
        yield start


def send_a_notice(user):
    revision = Agent.objects.create_from(agent(question(prompt="Pay it?")), user).revision
    run = finish(start_run(revision, user, {}, origin="web"))
    send_due_mail()
    return Mail.objects.get(run=run)


@pytest.mark.parametrize(
    ("scheme", "mechanism"), [("smtp+starttls", "PLAIN"), ("smtp+starttls", "LOGIN"), ("smtps", "PLAIN")]
)
def test_both_kinds_arrive_after_signing_in(user, post_office, scheme, mechanism):
    office = post_office(scheme, auth_exclude_mechanism={"PLAIN", "LOGIN"} - {mechanism})
    assert run_agent(user, agent(STEP)).status == "completed"
    assert send_a_notice(user).due_at is None
    sent, notice = office.taken
    assert (sent["To"], sent.get_content().splitlines()) == ("ana@ours.test", BODY.splitlines())
    assert notice["To"] == user.email and "Pay it?" in notice.get_content()
    assert office.sign_ins == [mechanism] * 2


def test_the_documented_command_tries_the_settings(post_office, tmp_path):
    office = post_office()
    env = environment(tmp_path, {"BRANCHLINE_EMAIL_URL": office.url, "BRANCHLINE_EMAIL_FROM": f"Agents <{USER}>"})
    done = subprocess.run([*BRANCHLINE, "sendtestemail", "you@ours.test"], env=env, capture_output=True, text=True)
    assert [(each["From"], each["To"]) for each in office.taken] == [(f"Agents <{USER}>", "you@ours.test")], done.stderr


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"password": "hunter3"}, "refused the password"),
        ({"password": "hunter2ü"}, "plain ASCII"),
        ({"host": "localhost"}, "is not trusted"),
        ({"offers": "smtp"}, "doesn’t offer STARTTLS"),
        ({"scheme": "smtp", "offers": "smtp+starttls"}, "smtp+starttls://"),
    ],
)
def test_a_wrong_setting_is_named_and_the_notice_is_kept(user, post_office, caplog, fault, words):
    office = post_office(**fault)
    run = run_agent(user, agent(STEP))
    assert run.status == "failed" and words in run.error
    assert send_a_notice(user).due_at and "will be tried again" in caplog.text
    assert not office.taken and "hunter" not in caplog.text + run.error
    assert "password" in fault or not office.sign_ins


def test_a_sign_in_that_fails_for_now_is_not_blamed_on_the_password(post_office, settings):
    post_office(refusal="454 4.7.0 Temporary authentication failure")
    mailer = Mailer(settings.EMAIL_HOST, settings.EMAIL_PORT, True, False, USER, PASSWORD, USER, ["*"])
    with pytest.raises(MailFailed, match="454") as failure:
        mailer.send(["ana@ours.test"], "Hi", "", [], "key")
    assert failure.value.passing and not failure.value.left
