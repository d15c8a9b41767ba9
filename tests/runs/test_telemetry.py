"""Runs as OpenTelemetry traces, as a collector receives them."""

import json
import subprocess
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils.timezone import now

from designer.errors import UserError
from designer.operations.environment import traces_have_content, traces_url
from runs.engine.control import answer_question, delete_run, mark_deleted, stop_run
from runs.engine.sweeper import recover_runs
from runs.journal.events import RunStarted, StageStarted, StepStarted
from runs.journal.trace import append_events
from runs.models import Run, TraceExport
from runs.steps import table
from runs.telemetry import sending
from runs.telemetry.collector import Collector
from runs.telemetry.sending import send_traces
from tests.support.agents import agent, calls, question, saves, says, writer
from tests.support.calling import asker, call, for_each, labeller, noter, saved, start_on_worker, work
from tests.support.collector import running_collector
from tests.support.engine import queue_agent, resume, run_agent, tickets_csv, triage, upload
from tests.support.server import BRANCHLINE, environment, wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


@pytest.fixture
def collector(settings, monkeypatch):
    with running_collector() as running:
        settings.TRACES_URL = running.url
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", running.url)
        monkeypatch.setattr("runs.telemetry.outbox._send_soon", lambda: None)
        yield running


def tickets(user, count):
    return {"tickets": upload(user, "tickets.csv", tickets_csv(count))}


def test_a_run_arrives_with_its_real_times_and_tokens(user, simulator, collector, monkeypatch):
    simulator(latency=0.05)
    for name, value in {
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic%20abc",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_SERVICE_NAME": "agents",
        "OTEL_RESOURCE_ATTRIBUTES": "team=support",
    }.items():
        monkeypatch.setenv(name, value)
    run = run_agent(user, triage(rows_per_request=2), tickets(user, 4))
    assert (send_traces(), send_traces()) == (1, 0)

    (request,), (root,), chats = collector.requests, collector.named("invoke_agent"), collector.named("chat")
    assert (request.path, request.headers["Authorization"]) == ("/v1/traces", "Basic abc")
    assert (root.trace, root.resource["service.name"], root.resource["team"]) == (run.pk.hex, "agents", "support")
    assert [line.index(line.strip()) for line in collector.outline()] == [0, 2, *[4] * run.request_count]
    assert root.end == pytest.approx(run.events.latest("seq").at.timestamp(), abs=1e-5)
    assert all(root.start < chat.start < chat.end - 0.04 < root.end for chat in chats)
    for name, total in (("input", run.prompt_tokens), ("output", run.completion_tokens)):
        assert sum(span.attributes.get(f"gen_ai.usage.{name}_tokens", 0) for span in collector.spans) == total
    assert chats[0].attributes["gen_ai.provider.name"] == "openai_compatible"


@pytest.mark.parametrize("has_content", [False, True])
def test_what_people_and_models_wrote_goes_only_if_asked_for(
    user, simulator, collector, settings, monkeypatch, has_content
):
    settings.TRACES_HAVE_CONTENT = has_content
    script = [calls("keep", content="PRIVATE-argument"), calls("PRIVATE_tool"), saves("PRIVATE-made.docx")]
    simulator(script=[*script, says("PRIVATE-reply \0 \ud83d")])
    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-sent-anywhere")
    tool = {"id": "keep", "type": "write_file", "tool_of": "write", "file_name": "a.txt"}
    sort = {"id": "sort", "type": "table", "source": "{{rows}}", "operations": [{"op": "top", "count": 1}]}
    steps = [question(prompt="Is {{note}} right?"), writer(prompt="Read {{note}} {{ask}}"), tool, sort]
    document = agent(*steps, inputs={"note": "text", "rows": "file"}, outputs=[("write", "file"), ("sort", "table")])
    inputs = {"note": "PRIVATE-input", "rows": upload(user, "PRIVATE-name.csv", "id\nPRIVATE-cell\n")}
    monkeypatch.setattr(table, "RUNNER", failing(table.RUNNER))
    run = resume(run_agent(user, document, inputs), answers={"ask": "PRIVATE-answer"})
    assert run.status == "failed" and "PRIVATE-error" in run.error
    send_traces()

    sent = b"".join(request.body for request in collector.requests)
    assert (b"PRIVATE" in sent, b"sk-never" in sent) == (has_content, False)
    tools = [span.name.split()[1] for span in collector.named("execute_tool")]
    assert tools == ["keep", "PRIVATE_tool" if has_content else "unknown", "save_file"]
    assert collector.named("invoke_agent")[-1].attributes["error.type"] == "failed"
    if has_content:
        kinds = ("input", "name", "answer", "argument", "made", "reply", "error")
        assert [kind for kind in kinds if f"PRIVATE-{kind}".encode() not in sent] == []
        messages = json.loads(collector.named("chat")[1].attributes["gen_ai.input.messages"])
        assert [message["parts"][-1]["type"] for message in messages[-2:]] == ["tool_call", "tool_call_response"]


def failing(runner):
    async def fail(step, ctx):
        with ctx.stage("Read PRIVATE-stage.pdf"):
            ctx.note("PRIVATE-note", cell="PRIVATE-cell")
            raise UserError("PRIVATE-error")

    return replace(runner, run=fail)


def test_a_waiting_run_is_sent_and_its_resume_adds_to_the_trace(user, collector):
    run = run_agent(user, asker(), {"note": "this"})
    send_traces()
    assert collector.outline() == ["invoke_agent Test: waiting", "  ask: waiting"]
    resume(run, answers={"ask": "Yes"})
    send_traces()
    assert collector.outline()[2:] == ["  invoke_agent Test: completed", "    ask: completed"]


def test_a_run_that_is_stopped_before_it_starts_is_sent(user, collector):
    stop_run(start_on_worker(user, noter(), {"note": "a"}))
    send_traces()
    assert collector.outline() == ["invoke_agent Test: stopped"]


def test_a_stopped_batch_has_each_request_once(user, simulator, collector):
    simulator()
    run = run_agent(user, triage(rows_per_request=1), tickets(user, 30), max_tokens=5_000)
    send_traces()
    assert "budget.reached" in collector.named("invoke_agent")[0].events
    resume(run, max_tokens=10**6)
    send_traces()
    sent = sorted(span.attributes["branchline.request.id"] for span in collector.named("chat"))
    assert sent == sorted(run.requests.values_list("pk", flat=True)) and len(collector.outline()) == 34


@pytest.mark.parametrize("on_worker", [True, False])
def test_what_a_crash_left_open_ends_at_the_last_sign_of_life(user, collector, on_worker):
    run, long_ago = queue_agent(user, noter(), {"note": "a"}), now() - timedelta(days=1)
    step = StepStarted(span="a", step_type="write_file", name="save", inputs={})
    stage = StageStarted(span="b", parent="a", name="Search")
    started = RunStarted(agent="Test", revision=1, inputs={})
    append_events(run.pk, started.for_run(), step.for_step("save"), stage.for_step("save"))
    run.events.update(at=long_ago)
    Run.objects.update(status="running", lease_until=long_ago, on_worker=on_worker)
    recover_runs()
    work(run)
    send_traces()
    first = f"invoke_agent Test: {'interrupted' if on_worker else 'stopped'}"
    again = ["  invoke_agent Test: completed", "    save: completed"] if on_worker else []
    assert collector.outline() == [first, "  save: interrupted", "    Search: interrupted", *again]
    assert collector.named("invoke_agent")[0].end == pytest.approx(long_ago.timestamp(), abs=1e-5)


def test_called_runs_lie_under_the_step_that_called_them(user, simulator, collector):
    simulator()
    middle = agent(call(saved(user, labeller(), "Inner"), inputs={"note": "{{note}}"}), inputs={"note": "text"})
    rows = {"rows": upload(user, "tickets.csv", tickets_csv(2))}
    run = start_on_worker(user, for_each(saved(user, middle, "Middle")), rows)
    while work(run, most=1).is_active:
        send_traces()
    send_traces()
    child = ["invoke_agent Middle", "call", "invoke_agent Inner", "write", "Turn 1", "chat sim"]
    nested = [f"{'  ' * depth}{name}: completed" for depth, name in enumerate(["invoke_agent Test", "call", *child])]
    assert collector.outline() == nested + nested[2:]


def test_a_called_run_that_waits_goes_on_under_the_resumed_step(user, collector):
    run = run_agent(user, agent(call(saved(user, asker()), inputs={"note": "this"})))
    answer_question(run.children.get(), user, "ask", "Yes")
    assert work(run).status == "completed"
    send_traces()
    assert collector.outline() == [
        "invoke_agent Test: waiting",
        "  call: waiting",
        "    invoke_agent Child: waiting",
        "      ask: waiting",
        "  invoke_agent Test: completed",
        "    call: completed",
        "      invoke_agent Child: completed",
        "        ask: completed",
    ]


def test_an_outage_halfway_loses_and_doubles_nothing(user, simulator, collector, monkeypatch, signed_in, caplog):
    simulator()
    monkeypatch.setattr(sending, "_SPANS_A_REQUEST", 3)
    run_agent(user, triage(rows_per_request=1), tickets(user, 8))
    collector.statuses = [200, 503, 503]
    assert (send_traces(), send_traces(), collector.statuses) == (0, 0, [503])
    with pytest.raises(CommandError, match=r"1 run could not be sent yet.*HTTP 503"):
        call_command("telemetry")
    assert "unavailable (HTTP 503). 1 run is waiting" in signed_in.get(reverse("telemetry")).text
    assert caplog.text.count("HTTP 503") == 1

    TraceExport.objects.update(due_at=now())
    assert send_traces() == 1 and len(collector.outline()) == 10
    assert "Last sent" in (card := signed_in.get(reverse("telemetry")).text) and "503" not in card


def test_each_kind_of_failure_is_named_without_the_address(user, collector, monkeypatch, free_port, caplog):
    run_agent(user, noter(), {"note": "a"})

    def problem():
        assert send_traces(at_once=True) == 0
        return TraceExport.objects.get().problem

    collector.statuses = [302, 401]
    assert "HTTP 302" in problem() and "OTEL_EXPORTER_OTLP_HEADERS" in problem()
    collector.content_type = "text/html"
    assert "A web page" in problem()
    collector.may_answer.clear()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "10000")
    monkeypatch.setattr("runs.telemetry.collector._MOST_SECONDS", 0.05)
    assert "in time" in problem()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://me:hunter2@127.0.0.1:{free_port}/hunter2")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer hunter2")
    assert "can't be reached" in problem() and "hunter2" not in caplog.text
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    assert "gRPC" in problem()


def test_a_refused_held_or_deleted_run_holds_up_no_other(user, collector):
    refused, held, deleted, sound = (run_agent(user, noter(), {"note": "a"}) for _ in range(4))
    TraceExport.objects.filter(run=held).update(held_until=now() + sending.LEASE)
    delete_run(deleted)
    collector.statuses = [400]
    assert send_traces() == 1 and {span.trace for span in collector.spans} == {sound.pk.hex}
    assert {export.run for export in TraceExport.objects.unsent()} == {refused, held}


def test_a_run_that_is_deleted_while_it_is_being_sent_goes_no_further(user, collector, monkeypatch):
    run, send = run_agent(user, noter(), {"note": "a"}), Collector.send

    def send_then_delete(*arguments):
        send(*arguments)
        if len(collector.requests) == 1:
            mark_deleted(run)

    monkeypatch.setattr(sending, "_SPANS_A_REQUEST", 1)
    monkeypatch.setattr(Collector, "send", send_then_delete)
    assert (send_traces(), len(collector.requests)) == (0, 1)


def test_an_old_run_goes_only_once_it_is_resumed(user, collector, settings):
    settings.TRACES_URL = ""
    run = run_agent(user, asker(), {"note": "this"})
    settings.TRACES_URL = collector.url
    assert send_traces() == 0
    resume(run, answers={"ask": "Yes"})
    assert send_traces() == 1 and len(collector.outline()) == 4


def test_a_command_exits_before_the_collector_answers(collector, tmp_path):
    (tmp_path / "agent.json").write_text(json.dumps(noter()))
    collector.may_answer.clear()
    env = environment(tmp_path / "home", {"OTEL_EXPORTER_OTLP_TIMEOUT": "100", "PYTHONPROFILEIMPORTTIME": "1"})
    command = [*BRANCHLINE, "run", "agent.json", "--input", "note=a"]
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert collector.requests == [] and "opentelemetry" not in done.stderr
    collector.may_answer.set()
    wait_until(lambda: collector.requests)
    assert collector.outline() == ["invoke_agent Test: completed", "  save: completed"]


def test_it_is_off_unless_turned_on(user):
    on = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}
    assert traces_url(on) and not traces_have_content(on)
    assert not any(map(traces_url, [{}, on | {"OTEL_SDK_DISABLED": "TRUE"}, on | {"OTEL_TRACES_EXPORTER": "none"}]))
    run_agent(user, noter(), {"note": "a"})
    assert not TraceExport.objects.exists()
