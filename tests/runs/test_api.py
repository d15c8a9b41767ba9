import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from designer.accounts.tokens import create_token
from designer.models import StoredFile
from runs.models import Run
from tests.support.engine import example, finish, tickets_csv

pytestmark = pytest.mark.django_db(transaction=True)


class Api:
    def __init__(self, user):
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {create_token(user)}"})

    def __call__(self, method, path, body=None, **headers):
        text = "" if body is None else body if isinstance(body, str) else json.dumps(body)
        return self.client.generic(method, f"/api/v1{path}", text, "application/json", headers=headers)

    def start(self, agent_id, content=None, **headers):
        form = {"tickets": SimpleUploadedFile("résumé.csv", content or tickets_csv(3).encode())}
        return self.client.post(f"/api/v1/agents/{agent_id}/runs", form, headers=headers)


@pytest.fixture
def api(user, monkeypatch):
    monkeypatch.setattr("runs.engine.queue.wake_worker", lambda *call: None)
    return Api(user)


@pytest.fixture
def agent_id(api):
    return api("POST", "/agents", example("triage")).json()["id"]


def test_saving_makes_revisions_and_a_stale_save_is_refused(api, agent_id):
    renamed = example("triage") | {"name": "Renamed"}
    saved = api("PUT", f"/agents/{agent_id}", renamed, **{"If-Match": "1"})
    assert saved.json() == {"id": agent_id, "revision": 2, "definition": renamed, "problems": [], "cautions": []}
    assert api("PUT", f"/agents/{agent_id}", example("triage"), **{"If-Match": "1"}).status_code == 409
    assert api("GET", f"/agents/{agent_id}").json() == saved.json()
    assert api("GET", "/agents").json() == [saved.json()]


def test_a_list_is_paged_through_its_headers(api):
    ids = [api("POST", "/agents", example("triage")).json()["id"] for _ in range(3)]
    first = api("GET", "/agents?limit=2")
    assert (first["X-Total-Count"], "limit=2&offset=2" in first["Link"]) == ("3", True)
    assert [agent["id"] for agent in first.json() + api("GET", "/agents?limit=2&offset=2").json()] == ids[::-1]


def test_a_document_with_problems_saves_and_cannot_run(api):
    saved = api("POST", "/agents", example("triage") | {"outputs": []}).json()
    refused = api.start(saved["id"])
    assert saved["problems"]
    assert (refused.status_code, refused.json()["status"]) == (422, "invalid")
    assert refused.json()["problems"] == saved["problems"]
    assert not StoredFile.objects.exists()


@pytest.mark.parametrize("body", ["{", "[]", '{"format": 2}', '{"name": NaN}', "[" * 100_000])
def test_what_is_no_agent_document_is_refused(api, body):
    assert api("POST", "/agents", body).status_code == 422


def test_a_run_is_started_followed_and_downloaded(api, agent_id, simulator):
    simulator()
    started = api.start(agent_id)
    assert (started.status_code, started.json()["status"]) == (202, "queued")
    run = finish(Run.objects.get())
    result = api("GET", f"/runs/{run.pk}?wait=5").json()
    assert (result["status"], "estimate" in result, result["error"]) == ("completed", False, None)
    download = api("GET", f"/files/{result['outputs'][0]['files'][0]['id']}")
    assert download.getvalue().decode().splitlines()[1].endswith(",K100000")
    assert "r%C3%A9sum%C3%A9-triage.csv" in download["Content-Disposition"]
    trace = api("GET", f"/runs/{run.pk}/events").json()
    assert api("GET", f"/runs/{run.pk}/events?after=2").json() == trace[2:]
    assert trace[-1]["type"] == "run.finished"


def test_the_same_idempotency_key_gives_the_same_run(api, agent_id, simulator):
    simulator()
    runs = [api.start(agent_id, **{"Idempotency-Key": key}).json()["run"] for key in ("a", "a", "b")]
    assert runs[0] == runs[1] != runs[2]
    assert (Run.objects.count(), StoredFile.objects.count()) == (2, 2)


def test_stop_and_resume_with_a_budget(api, agent_id, simulator):
    simulator()
    run_id = api.start(agent_id).json()["run"]
    assert api("POST", f"/runs/{run_id}/resume").status_code == 409
    assert api("POST", f"/runs/{run_id}/stop").json()["status"] == "stopped"
    assert api("POST", f"/runs/{run_id}/resume", {"max_tokens": -1}).status_code == 422
    assert api("POST", f"/runs/{run_id}/resume", {"max_tokens": 5}).json()["status"] == "queued"
    assert "budget of 5 tokens" in finish(Run.objects.get()).error


def test_the_first_answer_wins(api, simulator):
    simulator(script=[{"text": '{"risky": true}'}])
    agent_id = api("POST", "/agents", example("review")).json()["id"]
    api("POST", f"/agents/{agent_id}/runs", {"clause": "Uncapped."})
    run = finish(Run.objects.get())
    answers = [api("POST", f"/runs/{run.pk}/answer", {"step": "reader", "value": to}) for to in ("?", "Legal", "Sales")]
    assert [answer.status_code for answer in answers] == [400, 200, 409]
    assert run.answers.get().value == "Legal"


def test_no_token_is_401_and_anothers_object_is_404(api, agent_id, stranger, simulator):
    simulator()
    run_id = api.start(agent_id).json()["run"]
    routes = [
        *((method, f"/agents/{agent_id}") for method in ("GET", "PUT")),
        *((method, f"/agents/{agent_id}/runs") for method in ("GET", "POST")),
        *(("GET", f"/runs/{run_id}{rest}") for rest in ("", "/events")),
        *(("POST", f"/runs/{run_id}/{verb}") for verb in ("stop", "resume", "answer")),
        ("GET", f"/files/{StoredFile.objects.get().pk}"),
    ]
    other, nobody = Api(stranger), Client(enforce_csrf_checks=True)
    for method, path in routes:
        assert other(method, path, {"step": "a", "value": "b"}).status_code == 404, path
        assert nobody.generic(method, f"/api/v1{path}").status_code == 401, path
    assert other("GET", "/agents").json() == []


def test_a_browsers_session_reads_freely_but_writes_only_with_the_csrf_token(user):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(user)
    assert browser.get("/api/v1/agents").status_code == 200
    assert browser.post("/api/v1/agents", example("triage"), "application/json").status_code == 403
