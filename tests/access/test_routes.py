"""Every route and socket in the URL map, as everyone who could come to it. The rules are in route_table.py."""

import json
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from designer.accounts.invitations import new_link
from designer.accounts.sign_in import link_path
from designer.accounts.tokens import create_token
from designer.files.store import store
from designer.models import Agent, Connection, Credential, RemoteMcpServer, Worker
from designer.project.api import openapi_schema
from designer.project.asgi import application
from evaluations.models import EvaluationRun, EvaluationSet
from evaluations.sets.editing import evaluator_id
from runs.engine.start import start_run
from runs.models import Schedule, Trigger
from runs.pages.grid.batches import batches_of
from runs.routing import websocket_urlpatterns
from runs.triggers.saving import Chosen, save_trigger
from tests.access.route_table import (
    ADMINS,
    ANYONE,
    BODIES,
    EDITORS,
    ROUTES,
    RUN_CONTROLLERS,
    RUN_READERS,
    RUNNERS,
    SOCKETS,
)
from tests.support.agents import question
from tests.support.documents import pdf_bytes
from tests.support.engine import example, finish, tickets_csv, upload
from tests.support.evaluations import expected_csv, run_eval, triage_set

pytestmark = pytest.mark.django_db(transaction=True)

REFUSALS = {401: "sign in", 403: "forbidden", 404: "hidden"}
SIGNED_OUT = {"stranger", "deactivated"}
# No reply may hold these words, unless it goes to one of these people.
SECRETS = {"SECRET-AGENT": RUNNERS | RUN_READERS, "SECRET-DRAFT": EDITORS, "SECRET-RUN": RUN_READERS}
SECRETS |= {"SECRET-SET": EDITORS, "SECRET-FILE": RUNNERS, "SECRET-TRIGGER": RUN_CONTROLLERS, "SECRET-KEY": set()}


def all_routes(resolver=None, prefix="/", namespace="", parameters=()):
    """Each route's name, and its path's parameters."""
    for entry in (resolver or get_resolver()).url_patterns:
        path, named = prefix + str(entry.pattern), (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from all_routes(entry, path, f"{entry.namespace}:" if entry.namespace else namespace, named)
        else:
            yield namespace + entry.name if entry.name else path, named


def credentials_of(person):
    browser = Client()
    browser.force_login(person)
    return SimpleNamespace(session=browser.session.session_key, token=create_token(person))


@pytest.fixture
def world(simulator, tmp_path, monkeypatch):
    simulator()
    monkeypatch.setattr(default_storage, "delete", lambda name: None)  # a rollback wouldn't bring a blob back
    people = {role: User.objects.create_user(role, is_staff=role in ADMINS) for role in ["owner", *ANYONE - {"owner"}]}
    owner, starter = people["owner"], people["starter"]

    path = triage_set(tmp_path, tickets_csv(3), expected_csv(3, wrong=[1]))
    for _ in range(2):
        run_eval(path)
    EvaluationSet.objects.update(name="SECRET-SET")
    evaluation, agent = EvaluationRun.objects.first(), Agent.objects.get()

    document = store(pdf_bytes("A page."), "SECRET-FILE.pdf", owner=owner, kind="document")
    definition = example("triage") | {"name": "SECRET-AGENT", "edges": [{"from": "triage", "to": "ask"}]}
    definition["steps"].append(question(prompt="Is {{tickets.name}} right?", assignee="assignee"))
    definition["inputs"][0]["sample"] = [str(document.pk)]
    agent.publish(definition, owner)
    agent.save_draft(definition | {"description": "SECRET-DRAFT"}, agent.draft_version, owner)
    for role, level in {"editor": "edit", "deactivated": "edit", "runner": "run", "starter": "run"}.items():
        agent.shares.create(user=people[role], role=level)
    tickets = upload(starter, "SECRET-RUN.csv", tickets_csv(3))
    run = finish(start_run(agent.revision, starter, {"tickets": tickets}, origin="web", on_worker=False))
    assert run.status == "waiting"

    connection = Connection(pk=1, name="spare", provider="openai", base_url="http://127.0.0.1:1/v1")
    connection.set_key("SECRET-KEY")
    connection.save()
    connection.offered.create(pk=1, name="spare")
    RemoteMcpServer.objects.create(pk=1, name="spare")
    credential = Credential(pk=1, name="desk", owner=owner, kind="bearer", hosts="desk.test")
    credential.set_secret("SECRET-KEY")
    credential.save()
    credential.shared_with.add(people["editor"])
    Worker.objects.beat("1@here")

    callers = {role: credentials_of(person) for role, person in people.items()}
    callers["stranger"] = SimpleNamespace(session="", token="")
    User.objects.filter(username="deactivated").update(is_active=False)

    trigger = Trigger(owner=starter, agent=agent, kind="webhook")
    secret = save_trigger(trigger, Chosen(name="SECRET-TRIGGER"))

    invited = User.objects.create_user("invited")
    values = {
        "agent_id": agent.pk,
        "revision_id": agent.revision_id,
        "file_id": document.pk,
        "run_id": run.pk,
        "span": batches_of(run)[0].span,
        "step_id": "triage",
        "schedule_id": Schedule.objects.create(owner=starter, agent=agent, cron="0 9 * * *", zone="UTC").pk,
        "trigger_id": trigger.pk,
        "secret": secret,
        "set_id": evaluation.set_id,
        "case_id": evaluation.set.cases.get().pk,
        "evaluator_id": evaluator_id(evaluation.set.evaluators[0]),
        "evaluation_id": evaluation.pk,
        "person_id": invited.pk,
        "token_id": owner.api_tokens.get().pk,
        **{"pk": 1, "number": 1, "at": 1, "kind": "csv", "name": "tickets"},
    }
    instead = {
        "join": {"key": new_link(invited).rpartition("/")[2]},
        "sign-in-link": {"key": link_path().rpartition("/")[2]},
        "run-part": {"name": "summary"},
        "run-table-excel": {"file_id": tickets.id},
        "trigger-new": {"kind": "webhook"},
        "evaluator-new": {"kind": "csv_exact_match"},
    }
    queries = {
        "model-list": "?provider=azure",  # which is answered with no request
        "evaluation-compare": "?" + "&".join(f"run={each.pk}" for each in EvaluationRun.objects.all()),
        "documents-picker": f"?chosen={document.pk},{tickets.id}",
        "runs-progress": f"?run={run.pk}",
        "run-form": f"?from={run.pk}",
        "run-detail": "?seq=1",
        "run-calls": "?until=9",
    }

    def url(name, parameters):
        known = values | instead.get(name, {})
        assert not (unknown := set(parameters) - set(known)), f"Add {unknown} to `values`, for {name}."
        path = name if name.startswith("/") else reverse(name, kwargs={key: known[key] for key in parameters})
        return path + queries.get(name, "")

    return SimpleNamespace(callers=callers, url=url, run=run)


def methods_of(name):
    if not name.startswith("api:"):
        return ["GET", "POST"]
    operations = (each for path in openapi_schema()["paths"].values() for each in path.items())
    return [method.upper() for method, operation in operations if f"api:{operation['operationId']}" == name] or ["GET"]


def ask(client, caller, name, method, url):
    """The reply and its text. Whatever it changed is undone."""
    client.cookies.clear()
    with transaction.atomic():
        if name.startswith("api:"):
            headers = {"Authorization": f"Bearer {caller.token}"} if caller.token else {}
            response = client.generic(
                method, url, json.dumps(BODIES.get(name, {})), "application/json", headers=headers
            )
        else:
            client.cookies[settings.SESSION_COOKIE_NAME] = caller.session
            response = client.generic(method, url)
        text = response.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    return response, text


def outcome(response):
    if response.get("Location", "").startswith("/sign-in?next="):
        return "sign in"
    return "a server error" if response.status_code >= 500 else REFUSALS.get(response.status_code, "allowed")


def expected(role, allowed):
    if role in allowed:
        return "allowed"
    return "sign in" if role in SIGNED_OUT else "forbidden" if allowed == ADMINS else "hidden"


def test_the_table_knows_every_route_and_socket():
    assert {name for name, _ in all_routes()} ^ set(ROUTES) == set(), "Bring tests/access/route_table.py up to date."
    assert {str(entry.pattern) for entry in websocket_urlpatterns} == set(SOCKETS)


def test_every_route_lets_in_exactly_whom_the_table_says(world, client):
    wrong, client.raise_request_exception = [], False
    for name, parameters in all_routes():
        url, rule, served = world.url(name, parameters), ROUTES[name], False
        for method in methods_of(name):
            allowed = rule[method] if isinstance(rule, dict) else rule
            for role, caller in world.callers.items():
                response, text = ask(client, caller, name, method, url)
                if response.status_code == 405:
                    break
                served = True
                if outcome(response) != expected(role, allowed):
                    wrong.append(f"{method} {name} as {role}: {response.status_code}, not {expected(role, allowed)}")
                leaked = [secret for secret, readers in SECRETS.items() if secret in text and role not in readers]
                wrong += [f"{method} {name} as {role} shows {secret}" for secret in leaked]
        assert served, f"{name} takes neither GET nor POST."
    assert not wrong, "\n".join(wrong)


@async_to_sync
async def handshake(path, headers):
    scope = {"type": "websocket", "path": path, "query_string": b"", "extensions": {"websocket.http.response": {}}}
    pairs = [(name.encode(), value.encode()) for name, value in ({"host": "localhost:8000"} | headers).items()]
    socket = ApplicationCommunicator(application, scope | {"headers": pairs})
    await socket.send_input({"type": "websocket.connect"})
    answer = await socket.receive_output(20)
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(20)
    return "allowed" if answer["type"] == "websocket.accept" else REFUSALS[answer["status"]]


def test_every_socket_lets_in_exactly_whom_the_table_says_and_only_from_our_pages(world):
    for route, allowed in SOCKETS.items():
        path = "/" + route.replace("<uuid:run_id>", str(world.run.pk))
        for role, caller in world.callers.items():
            cookie = {"cookie": f"{settings.SESSION_COOKIE_NAME}={caller.session}"}
            assert handshake(path, {"authorization": f"Bearer {caller.token}"}) == expected(role, allowed), role
            assert handshake(path, cookie | {"origin": "http://localhost:8000"}) == expected(role, allowed), role
            for origin in ("http://localhost:9000", "https://elsewhere.example", "null"):
                assert handshake(path, cookie | {"origin": origin}) == "forbidden", role
