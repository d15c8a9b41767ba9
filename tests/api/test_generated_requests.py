"""Requests that schemathesis makes up from the OpenAPI schema, fitting and not. API_EXAMPLES=300 is a longer run."""

import os

import pytest
from django.core.files.storage import default_storage
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from designer.accounts.tokens import create_token
from designer.files.store import store
from evaluations.models import EvaluationRun
from runs.models import Trigger
from tests.support.agents import agent, question
from tests.support.engine import run_agent, tickets_csv
from tests.support.evaluations import expected_csv, run_eval, triage_set

EXAMPLES = int(os.environ.get("API_EXAMPLES", 8))


@pytest.fixture
def ids(user, simulator, tmp_path):
    """Made-up ids would never get past the 404."""
    simulator()
    run_eval(triage_set(tmp_path, tickets_csv(2), expected_csv(2)))
    evaluation = EvaluationRun.objects.get()
    run = run_agent(user, agent(question()))
    file = store(b"Text", "a.txt", owner=user, kind="document")
    found = {"agent_id": run.agent_id, "run_id": run.pk, "file_id": file.pk}
    found["trigger_id"] = Trigger.objects.create(owner=user, agent=run.agent, kind="webhook").pk
    return found | {"set_id": evaluation.set_id, "evaluation_id": evaluation.pk}


@pytest.fixture
def undoable(monkeypatch):
    """Lets each request be rolled back, so that every one finds the same objects."""
    monkeypatch.setattr(default_storage, "delete", lambda name: None)
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.timeout(40 * EXAMPLES)
@pytest.mark.django_db(transaction=True)
def test_no_request_causes_a_server_error_or_an_undocumented_reply(user, ids, undoable):
    import schemathesis
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

    headers = {"Authorization": f"Bearer {create_token(user)}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application(), headers=headers)
    checks, statuses = [not_a_server_error, status_code_conformance, response_schema_conformance], set()

    for result in schema.get_all_operations():
        operation = result.ok()
        known = {each.name: str(ids[each.name]) for each in operation.path_parameters}
        modes = [operation.as_strategy(mode, path_parameters=known) for mode in schemathesis.GenerationMode]
        has_more_than_ids = operation.query or operation.body or operation.headers

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(modes) if has_more_than_ids else modes[0])
        def ask(case):
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            statuses.add(response.status_code)
            case.validate_response(response, checks=checks)

        ask()
    assert {200, 201, 202, 204, 422} <= statuses
