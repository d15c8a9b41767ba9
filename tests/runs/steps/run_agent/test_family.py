"""What spans a run and its children: workers, Stop, the budget, Questions, effects, access and deletion."""

import io
import zipfile
from collections import Counter

import pytest
from django.urls import reverse

from designer.definition.parsing import Invalid
from designer.errors import Conflict
from designer.files.store import store
from designer.models import Share, StoredFile
from runs.engine.children import advance_all
from runs.engine.control import answer_question, delete_run, resume_run, stop_run
from runs.engine.privacy import audience_of
from runs.engine.start import start_run
from runs.engine.sweeper import recover_runs
from runs.engine.unknown_sends import count_unknown
from runs.models import Call, Run
from runs.pages.inbox.cards import open_questions
from tests.support.agents import agent, calls, question, says, writer
from tests.support.calling import asker, call, for_each, labeller, noter, saved, start_on_worker, work
from tests.support.engine import events, resume, run_agent, tickets_csv, upload
from tests.support.outside import http, table_of

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


def rows(user, count):
    return {"rows": upload(user, "tickets.csv", tickets_csv(count))}


def statuses(run):
    return Counter(run.children.values_list("status", flat=True))


def test_a_parent_holds_no_worker_and_queues_only_a_few_children(user):
    run = work(start_on_worker(user, for_each(saved(user, noter())), rows(user, 10)), most=1)
    assert (run.status, run.holder, statuses(run)) == ("running", "", {"queued": 4})

    recover_runs()
    assert statuses(work(run, most=3)) == {"completed": 3, "queued": 4} and run.attempt == 1
    assert work(run).status == "completed" and len(table_of(run)) == 10 and run.attempt == 2


def test_the_sweep_goes_on_where_a_process_died_after_a_childs_end(user, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("runs.engine.children.follow", lambda run: None)
        run = work(start_on_worker(user, for_each(saved(user, noter())), rows(user, 2)))
        for _ in ("start them", "wake the parent"):
            assert run.status == "running"
            advance_all()
            work(run)
    assert run.status == "completed"


def test_stop_and_resume_span_the_children(user):
    run = work(start_on_worker(user, for_each(saved(user, noter())), rows(user, 8)), most=3)
    stop_run(run)
    assert (work(run).status, statuses(run)) == ("stopped", {"completed": 2, "stopped": 4})
    assert events(run)[-1]["type"] == "run.finished"

    with pytest.raises(Conflict, match="Resume that one"):
        resume_run(run.children.last(), user)
    resume_run(run, user)
    assert (work(run).status, statuses(run)) == ("completed", {"completed": 8})


def test_the_budget_is_for_the_whole_family(user, simulator):
    model = simulator()
    document = for_each(saved(user, labeller()))
    alone = run_agent(user, document, rows(user, 1), max_tokens=1)
    needed = events(alone, "budget.reached")[0]["data"]["needed"]
    assert (alone.status, alone.request_count) == ("stopped", 0)

    most = needed + 1_000
    run = run_agent(user, document, rows(user, 12), max_tokens=most)
    assert run.status == "stopped" and f"The budget of {most:,} tokens" in run.error
    assert 0 < run.request_count < 12 and run.prompt_tokens + run.completion_tokens <= most

    assert resume(run, max_tokens=most * 20).status == "completed"
    assert run.request_count == len(model.requests()) == 12


def test_a_childs_own_budget_holds_where_the_run_has_none(user, simulator):
    simulator()
    run = run_agent(user, agent(call(saved(user, agent(writer()) | {"budget": {"max_tokens": 5}}))))
    assert run.status == "failed" and "Give this run a budget" in run.error
    assert resume(run, max_tokens=10**6).status == "completed"


def test_a_childs_question_is_answered_on_either_run_and_listed_once(user, stranger):
    run = work(start_on_worker(user, for_each(saved(user, asker(assignee=stranger.username))), rows(user, 2)))
    first, second = run.children.order_by("created_at")
    assert run.status == "waiting" and "K100000" in run.questions[0]["prompt"]
    assert run.questions[0]["asker"]["run"] == str(first.pk)
    assert open_questions(user) == open_questions(stranger) == {first.pk: 1, second.pk: 1}
    assert not Run.objects.visible_to(stranger).filter(pk=run.pk).exists()

    answer_question(first, stranger, "ask", "one")
    assert work(run).status == "waiting" and "K100001" in run.questions[0]["prompt"]
    answer_question(run, user, "call", "two")
    assert [row["ask text"] for row in table_of(work(run))] == ["one", "two"]


def test_a_command_answers_a_grandchilds_question_by_the_calling_step(user):
    middle = agent(call(saved(user, asker(answer="number")), inputs={"note": "it"}))
    run = run_agent(user, agent(call(saved(user, middle, "Middle"))))
    assert (run.status, run.questions[0]["step"]) == ("waiting", "call")

    with pytest.raises(Invalid):
        resume(run, answers={"call": "many"})
    assert resume(run, answers={"call": "12"}).outputs[0]["text"] == "12"


def test_stopping_a_waiting_parent_takes_its_childrens_questions_back(user):
    run = work(start_on_worker(user, for_each(saved(user, asker())), rows(user, 2)))
    stop_run(run)
    assert statuses(run) == {"stopped": 2} and not open_questions(user)

    resume_run(run, user)
    assert work(run).status == "waiting" and len(open_questions(user)) == 2


def test_the_parents_own_question_stays_open_while_children_work(user):
    steps = call(saved(user, noter()), inputs={"note": "x"}), question()
    run = work(start_on_worker(user, agent(*steps, edges=[], outputs=[("call", "file"), ("ask", "text")])), most=1)
    answer_question(run, user, "ask", "yes")
    assert work(run).status == "completed" and run.outputs[1]["text"] == "yes"


def sender(server):
    step = http(server.url, "send", method="POST", body={"id": "{{row.id}}"}, for_each="{{rows}}")
    return agent(step, inputs={"rows": "file"}, outputs=[("send", "table")])


def sending_parent(user, server, *before):
    step = call(saved(user, sender(server)), inputs={"rows": "{{%s}}" % (before[0]["id"] if before else "rows")})
    return agent(*before, step, inputs={"rows": "file"}, outputs=[("call", "table")])


@pytest.mark.parametrize("trial", [{"rehearse": True}, {"origin": Run.Origin.DEBUG}, {"origin": "evaluation"}])
def test_a_trials_children_send_nothing(user, desk, trial):
    server = desk(lambda seen: {})
    run = work(start_on_worker(user, sending_parent(user, server), rows(user, 2), **trial))
    assert run.status == "completed" and not server.seen and run.notices


def test_a_child_whose_table_has_grown_sends_only_the_new_rows(user, desk):
    broken = {"T-1"}
    server = desk(lambda seen: (404, {}) if seen.path.rpartition("=")[2] in broken else {"ok": "yes"})
    fetch = http(server.url + "?id={{row.id}}", "fetch", for_each="{{rows}}", pick={"ok": "/ok"})
    only = {"op": "filter", "column": "ok", "test": "==", "value": "yes"}
    document = sending_parent(
        user, server, {"id": "keep", "type": "table", "source": "{{fetch}}", "operations": [only]}
    )
    document["steps"].insert(0, fetch)
    document["edges"].append({"from": "fetch", "to": "keep"})
    run = run_agent(user, document, rows(user, 3))
    assert len(table_of(run)) == 2

    broken.clear()
    assert resume(run).status == "completed" and len(table_of(run)) == 3
    assert sorted(seen.json["id"] for seen in server.seen if seen.method == "POST") == ["T-0", "T-1", "T-2"]


def test_a_childs_unknown_send_is_listed_and_sent_again_only_on_request(user, desk):
    dropped = {"T-1"}
    server = desk(lambda seen: None if seen.json["id"] in dropped else {})
    run = run_agent(user, sending_parent(user, server), rows(user, 2))
    dropped.clear()
    assert "It is unknown" in " ".join(resume(run).warnings) and (count_unknown(run), len(server.seen)) == (1, 2)
    assert (resume(run, resend_unknown=True).status, len(server.seen)) == ("completed", 3)


@pytest.mark.parametrize(("verdict", "sent"), [("approve", 1), ("reject", 0)])
def test_a_tool_whose_agent_sends_waits_for_approval(user, desk, simulator, verdict, sent):
    server = desk(lambda seen: {})
    simulator(script=[calls("helper", note="Hello"), says("Done.")])
    child = saved(user, agent(http(server.url, method="POST", body="{{note}}"), inputs={"note": "text"}))
    run = run_agent(user, agent(writer(), call(child, "helper", tool_of="write")))
    assert run.status == "waiting" and run.questions[0]["sending"] == "note: Hello" and not server.seen
    assert (resume(run, answers={"helper": verdict}).status, len(server.seen)) == ("completed", sent)


def test_a_run_keeps_the_revision_that_it_started_with(user):
    child = saved(user, noter())
    run = start_on_worker(user, for_each(child), rows(user, 1))
    child.publish(asker() | {"name": "Renamed"}, user)
    assert work(run).status == "completed" and run.children.get().revision.number == 1


def test_a_child_that_is_unshared_midway_fails_the_run_until_it_is_shared_again(user, stranger):
    child = saved(stranger, noter())
    with pytest.raises(Invalid, match="not shared with"):
        start_on_worker(user, for_each(child), rows(user, 6))
    share = Share.objects.create(agent=child, user=user, role=Share.Role.RUN)
    run = work(start_on_worker(user, for_each(child), rows(user, 6)), most=1)
    assert audience_of(run.agent, run.definition, user).editors == [stranger.username]
    assert not Run.objects.visible_to(stranger).filter(pk=run.pk).exists()

    Share.objects.all().delete()
    assert work(run).status == "failed" and "no longer shared" in run.error and run.children.count() == 4
    share.save()
    resume_run(run, user)
    assert work(run).status == "completed"


@pytest.mark.parametrize("kind", ["file", "text"])
def test_an_editor_cannot_hand_the_starters_private_document_to_a_child(user, stranger, kind):
    secret = store(b"a\nsecret\n", "pay.csv", owner=user, kind=StoredFile.Kind.DOCUMENT)
    step = {"id": "read", "type": "table", "source": "{{doc}}", "operations": [{"op": "top", "count": 1}]}
    child = saved(stranger, agent(step, inputs={"doc": kind}, outputs=[("read", "table")]))
    parent = saved(stranger, agent(call(child, inputs={"doc": str(secret.pk)}), outputs=[("call", "table")]))
    Share.objects.bulk_create(Share(agent=each, user=user, role=Share.Role.RUN) for each in (child, parent))
    run = work(start_run(parent.revision, user, {}, origin=Run.Origin.WEB))

    assert run.status == "failed" and "private" in run.error
    assert not StoredFile.objects.visible_to(stranger).filter(pk=secret.pk).exists()


def test_children_are_deleted_with_their_parent_and_never_alone(user):
    middle = agent(
        call(saved(user, noter()), inputs={"note": "{{note}}"}), inputs={"note": "text"}, outputs=[("call", "file")]
    )
    run = run_agent(user, for_each(saved(user, middle, "Middle")), rows(user, 2))
    with pytest.raises(Conflict, match="Delete that one"):
        delete_run(run.children.first())
    assert delete_run(run)
    assert not (Run._base_manager.exists() or Call.objects.exists() or StoredFile.objects.exists())


def test_the_pages_link_parent_and_children_and_lists_leave_children_out(user, stranger, signed_in):
    run = work(start_on_worker(user, for_each(saved(user, noter())), rows(user, 2)))
    child = run.children.order_by("created_at").first()

    def shows(url, text, **query):
        return text in signed_in.get(url, query).content.decode()

    assert shows(run.get_absolute_url(), f"?parent={run.pk}") and shows(run.get_absolute_url(), "2 completed")
    assert shows(child.get_absolute_url(), run.get_absolute_url()) and not shows(child.get_absolute_url(), "Delete…")
    listed = [shows(reverse("runs"), str(child.pk), **query) for query in ({}, {"origin": "web"})]
    assert listed == [False, False]
    assert shows(reverse("runs"), str(child.pk), parent=run.pk) and shows(
        reverse("runs"), str(child.pk), origin="agent"
    )

    entry, seq = reverse("run-detail", args=[run.pk]), events(run, "child.started")[0]["seq"]
    assert shows(entry, child.get_absolute_url(), seq=seq)
    Share.objects.create(agent=run.agent, user=stranger, role=Share.Role.EDIT)
    signed_in.force_login(stranger)
    assert shows(entry, "can open it", seq=seq) and signed_in.get(child.get_absolute_url()).status_code == 404


def test_the_zip_of_a_run_holds_its_children(user, signed_in):
    run = work(start_on_worker(user, for_each(saved(user, noter())), rows(user, 2)))
    content = signed_in.get(reverse("run-zip", args=[run.pk])).getvalue()
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    assert {f"called/{child.pk}/trace.jsonl" for child in run.children.all()} < set(names)


def test_a_childs_rows_are_reviewed_on_the_parents_page(user, signed_in):
    review = question(answer="rows", source="{{rows}}")
    child = saved(user, agent(review, inputs={"rows": "file"}, outputs=[("ask", "table")]))
    document = agent(call(child, inputs={"rows": "{{rows}}"}), inputs={"rows": "file"}, outputs=[("call", "table")])
    run = work(start_on_worker(user, document, rows(user, 2)))
    assert "Asked by" in signed_in.get(reverse("run-question", args=[run.pk])).text

    answer_question(run, user, "call", "approve")
    assert [row["decision"] for row in table_of(work(run))] == ["approve"] * 2
