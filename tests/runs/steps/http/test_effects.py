"""Effects happen once: across resumes, corrections, Stop and tool calls, and never in a trial."""

import threading
from collections import Counter

import pytest
from django.db import connection

from designer.models import Agent
from runs.engine.control import stop_run
from runs.engine.start import start_run
from runs.engine.whole_job import start_whole_job
from runs.models import Run
from runs.steps.contract.results import RunOptions
from tests.runs.inspecting.test_grid import correct
from tests.support.agents import agent, calls, last_told, question, says, writer
from tests.support.engine import finish, queue_agent, resume, run_agent, tickets_csv, triage, upload
from tests.support.outside import for_each, http, numbered, receipts, table_of

pytestmark = pytest.mark.django_db(transaction=True)


def post(server, **settings):
    return http(server.url, **{"method": "POST", "body": {"id": "{{row.id}}"}} | settings)


def arrived(server):
    return Counter(seen.json["id"] for seen in server.seen)


def test_each_row_is_sent_once_with_a_key_and_a_receipt(user, desk, client):
    server = desk(lambda seen: (201, {"ticket": f"T{seen.json['id']}"}))
    rows = upload(user, "rows.csv", "id,note\n1,x\n2,x\n2,x\n")
    run = run_agent(user, for_each(post(server, pick={"ticket": "/ticket"})), {"rows": rows})

    assert (run.status, run.error) == ("completed", None)
    assert [(row["status"], row["ticket"]) for row in table_of(run)] == [("201", "T1"), ("201", "T2"), ("201", "T2")]
    keys = {seen.headers["Idempotency-Key"] for seen in server.seen}
    assert len(keys) == 3 and keys == {each["key"] for each in receipts(run)}
    assert resume(run, redo=["call"]).status == "completed"
    assert arrived(server) == {"1": 1, "2": 2}
    client.force_login(user)
    assert "Sent by “call”</dt><dd>3<" in client.get(f"/runs/{run.pk}").text


def test_a_resume_repeats_only_what_is_known_to_have_had_no_effect(user, desk):
    trouble = {"1": None, "2": (500, {}), "3": (401, {}), "4": (504, {}), "5": (422, {"error": "No title"})}
    server = desk(lambda seen: trouble.get(seen.json["id"], {}))
    run = run_agent(user, for_each(post(server)), numbered(user, 6))
    assert run.status == "completed_with_warnings"
    assert run.warnings[0].startswith("It is unknown whether 2 sends of “call” arrived: row 1, row 4.")
    assert [row["status"] for row in table_of(run)] == ["", "500", "401", "504", "422", "200"]
    assert "No title" in table_of(run, 1)[4]["reason"]

    trouble.clear()
    resume(run)
    assert arrived(server) == {"1": 1, "2": 1, "3": 2, "4": 1, "5": 1, "6": 1}
    resume(run, resend_unknown=True)
    assert arrived(server) == {"1": 2, "2": 1, "3": 2, "4": 2, "5": 1, "6": 1}
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == 6
    assert [row["id"] for row in table_of(run, 1)] == ["2", "5"]
    assert not any("unknown" in warning for warning in run.warnings)


def test_a_single_send_that_is_cut_off_ends_with_a_warning(user, desk):
    replies = [None, {"done": True}]
    server = desk(lambda seen: replies.pop(0))
    run = run_agent(user, agent(post(server, body={"id": 1})))
    assert (resume(run).status, len(server.seen)) == ("completed_with_warnings", 1)
    assert f"arrived: POST {server.url}" in run.warnings[0]
    assert (resume(run, resend_unknown=True).status, run.outputs[0]["text"]) == ("completed", '{"done": true}')


def test_a_busy_server_gets_the_send_again_under_its_key(user, desk):
    replies = [(429, {}, {"Retry-After": "0"}), (503, {}, {"Retry-After": "0"}), {}]
    server = desk(lambda seen: replies.pop(0))
    run = run_agent(user, agent(post(server, body={"id": 1})))
    assert (run.status, [each["status"] for each in receipts(run)]) == ("completed", ["unsent", "unsent", "sent"])
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == 1


def test_a_row_that_an_earlier_step_changes_is_not_sent_twice(user, desk):
    """The lookup fails for one row at first, so the resume gives the sending step another table."""
    broken = {"/2"}
    source = desk(lambda seen: (404, {}) if seen.path in broken else {"team": "billing"})
    server = desk()
    look = http(source.url + "/{{row.id}}", "look", for_each="{{rows}}", pick={"team": "/team"})
    send = post(server, for_each="{{look}}", body={"id": "{{row.id}}", "team": "{{row.team}}"})
    run = run_agent(user, agent(look, send, inputs={"rows": "file"}, outputs=[("call", "table")]), numbered(user, 3))
    broken.clear()
    resume(run)

    assert (arrived(server), len(source.seen)) == ({"1": 1, "2": 1, "3": 1}, 4)
    assert [row["team"] for row in table_of(run)] == ["billing"] * 3
    [warning] = run.warnings
    assert warning.startswith("1 row changed after “call” had sent") and warning.endswith("row 2.")


def test_a_row_that_was_refused_is_sent_once_it_has_changed(user, desk):
    broken = {"/2"}
    source = desk(lambda seen: (404, {}) if seen.path in broken else {"team": "billing"})
    server = desk(lambda seen: {} if seen.json["team"] else (422, {}))
    look = http(source.url + "/{{row.id}}", "look", for_each="{{rows}}", pick={"team": "/team"})
    send = post(server, for_each="{{look}}", body={"id": "{{row.id}}", "team": "{{row.team}}"})
    run = run_agent(user, agent(look, send, inputs={"rows": "file"}, outputs=[("call", "table")]), numbered(user, 2))
    broken.clear()
    assert (resume(run).status, arrived(server)) == ("completed", {"1": 1, "2": 2})


def test_a_row_that_newly_passes_a_filter_is_the_only_one_sent(user, desk):
    broken = {"/1"}
    source = desk(lambda seen: (404, {}) if seen.path in broken else {"team": "billing"})
    server = desk()
    look = http(source.url + "/{{row.id}}", "look", for_each="{{rows}}", pick={"team": "/team"})
    only = {"op": "filter", "column": "team", "test": "==", "value": "billing"}
    keep = {"id": "keep", "type": "table", "source": "{{look}}", "operations": [only]}
    document = agent(
        look, keep, post(server, for_each="{{keep}}"), inputs={"rows": "file"}, outputs=[("call", "table")]
    )
    run = run_agent(user, document, numbered(user, 3))
    broken.clear()
    assert (resume(run).status, arrived(server)) == ("completed", {"1": 1, "2": 1, "3": 1})


def test_stop_waits_for_the_sends_on_their_way(user, desk):
    stopped, asked = threading.Event(), threading.Lock()

    def reply(seen):
        if asked.acquire(blocking=False):
            stop_run(Run.objects.get())
            while not Run.objects.get().events.filter(type="replies.awaited").exists():
                stopped.wait(0.02)
            connection.close()
            stopped.set()
        stopped.wait(30)
        return {}

    server = desk(reply)
    run = finish(queue_agent(user, for_each(post(server)), numbered(user, 12)))
    assert (run.status, run.warnings) == ("stopped", [])
    assert 0 < len(server.seen) == run.sends.filter(status="sent").count() <= 4
    assert (resume(run).status, set(arrived(server).values()), len(server.seen)) == ("completed", {1}, 12)


@pytest.mark.parametrize(
    ("origin", "options", "sent"),
    [("evaluation", {"send": True}, 0), ("debug", {}, 0), ("debug", {"send": True}, 2), ("web", {"rehearse": True}, 0)],
)
def test_a_trial_shows_what_it_would_send(user, desk, origin, options, sent):
    server = desk()
    revision = Agent.objects.create_from(for_each(post(server)), user).revision
    options = RunOptions(**options)
    run = finish(start_run(revision, user, numbered(user, 2), origin=origin, options=options, on_worker=False))
    assert (run.status, len(server.seen), bool(run.notices)) == ("completed", sent, not sent)
    shown = sorted((each["status"], each["content"].splitlines()[-1]) for each in receipts(run))
    assert shown == [("sent" if sent else "held", f'{{"id": "{n}"}}') for n in (1, 2)]


def test_a_rehearsal_takes_a_sample_and_its_whole_job_sends_all(user, desk):
    server = desk()
    rehearsal = run_agent(user, for_each(post(server)), numbered(user, 45), rehearse=True)
    assert (len(table_of(rehearsal)), rehearsal.estimate["rows"], server.seen) == (20, 45, [])
    assert "it will send for about 45 rows" in rehearsal.estimate["caveats"][0]
    run = finish(start_whole_job(rehearsal, user, origin="web", on_worker=False))
    assert (run.status, len(arrived(server)), len(server.seen)) == ("completed", 45, 45)


def with_tool(server, **settings):
    return agent(writer(), http(server.url, method="POST", tool_of="write", **settings))


@pytest.mark.parametrize(("verdict", "sent", "told"), [("approve", 1, '{"ok": true}'), ("reject", 0, "rejected")])
def test_a_tools_call_waits_for_approval(user, desk, simulator, verdict, sent, told):
    server, model = desk(), simulator(script=[calls("call", body='{"id": "{{7}}"}'), says("Done")])
    run = run_agent(user, with_tool(server))
    [asked] = run.questions
    assert (run.status, asked["step"], server.seen) == ("waiting", "call", [])
    assert asked["sending"].startswith(f"POST {server.url}") and asked["sending"].endswith('{"id": "{{7}}"}')

    assert (resume(run, answers={"call": verdict}).status, len(server.seen)) == ("completed", sent)
    assert told in last_told(model) and len(model.requests()) == 2


def test_each_call_is_approved_by_itself(user, desk, simulator):
    server = desk()
    simulator(script=[calls("call", body="one"), calls("call", body="two"), says("Done")])
    run = run_agent(user, with_tool(server), answers={"call": "approve"})
    assert (run.status, [seen.body for seen in server.seen]) == ("waiting", [b"one"])
    assert resume(run, answers={"call": "approve"}).status == "completed"
    assert [seen.body for seen in server.seen] == [b"one", b"two"]


def test_a_model_cannot_repeat_an_unknown_send(user, desk, simulator):
    server = desk(lambda seen: None)
    simulator(script=[calls("call", body="one"), calls("call", body="one"), says("Done")])
    run = run_agent(user, with_tool(server, approve=False))
    assert (run.status, len(server.seen)) == ("completed_with_warnings", 1)


@pytest.mark.parametrize(
    ("verdict", "body", "sent"), [("approve", "Hi", 1), ("reject", "Hi", 0), ("reject", "{{ask}}", 1)]
)
def test_a_rejection_holds_back_a_send_that_does_not_look_at_it(user, desk, verdict, body, sent):
    server = desk()
    run = run_agent(user, agent(question(answer="approval"), post(server, body=body)), answers={"ask": verdict})
    assert (len(server.seen), run.status) == (sent, "completed" if sent else "completed_with_warnings")


@pytest.mark.parametrize(
    ("verdict", "cell", "sent"), [("approve", "id", 2), ("reject", "id", 0), ("reject", "decision", 2)]
)
def test_rows_that_a_reviewer_rejected_are_not_sent(user, desk, verdict, cell, sent):
    server, review = desk(), question(answer="rows", source="{{rows}}")
    send = post(server, for_each="{{ask}}", body={"id": f"{{{{row.{cell}}}}}"})
    document = agent(review, send, inputs={"rows": "file"}, outputs=[("call", "table")])
    run = run_agent(user, document, numbered(user, 2), answers={"ask": verdict})
    assert (run.status, len(server.seen), bool(run.notices)) == ("completed", sent, not sent)


def test_a_corrected_row_is_not_sent_again_where_the_file_had_a_column_of_that_name(user, desk, simulator, signed_in):
    simulator()
    server, document = desk(), triage()
    body = {"id": "{{row.message}}", "team": "{{row.category_2}}"}
    document["steps"].append(post(server, body=body, for_each="{{triage.table}}"))
    document["edges"] = [{"from": "triage", "to": "call"}]
    run = run_agent(user, document, {"tickets": upload(user, "in.csv", tickets_csv(3).replace("id,", "category,", 1))})
    correct(signed_in, run, "triage", {1: "other"})
    assert list(arrived(server).values()) == [1, 1, 1] and receipts(run)[-1]["status"] == "changed"
