"""What holds for a step that sends holds for a step whose called agent sends."""

import pytest
from django.urls import reverse

from runs.engine.control import resume_run, stop_run
from tests.support.agents import agent, calls, question, says, writer
from tests.support.calling import call, saved, start_on_worker, work
from tests.support.engine import run_agent, tickets_csv, upload
from tests.support.outside import http, table_of

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


def poster(user, server):
    return saved(user, agent(http(server.url, method="POST", body={"note": "{{note}}"}), inputs={"note": "text"}))


def posted(server):
    return sorted(seen.json["note"] for seen in server.seen if seen.method == "POST")


def going_through(user, server, *before, cell="id"):
    table, note = f"{{{{{before[-1]['id']}}}}}", f"{{{{row.{cell}}}}}"
    step = call(poster(user, server), for_each=table, inputs={"note": note})
    return agent(*before, step, inputs={"rows": "file"}, outputs=[("call", "table")])


def rows(user, count):
    return {"rows": upload(user, "tickets.csv", tickets_csv(count))}


def fetch(server):
    return http(server.url + "?id={{row.id}}", "fetch", for_each="{{rows}}", pick={"word": "/word"})


@pytest.mark.parametrize(("verdict", "sent"), [("approve", ["Hello"]), ("reject", [])])
def test_a_rejection_holds_back_an_agent_that_sends(user, desk, verdict, sent):
    server = desk(lambda seen: {})
    document = agent(question(answer="approval"), call(poster(user, server), inputs={"note": "Hello"}))
    run = run_agent(user, document, answers={"ask": verdict})
    assert (posted(server), run.status) == (sent, "completed" if sent else "completed_with_warnings")


@pytest.mark.parametrize(("verdict", "sent"), [("approve", ["Hello"]), ("reject", [])])
def test_a_draft_that_was_rejected_in_a_child_holds_back_the_callers_send(user, desk, simulator, verdict, sent):
    server = desk(lambda seen: {})
    simulator(script=[says("Hello")])
    child = saved(user, agent(writer(), question(answer="approval", review="write"), outputs=[("write", "text")]))
    send = http(server.url, "send", method="POST", body={"note": "{{call}}"})
    run = run_agent(user, agent(call(child), send), answers={"call": verdict})
    assert (posted(server), run.status) == (sent, "completed" if sent else "completed_with_warnings")


@pytest.mark.parametrize(("verdict", "sent"), [("approve", ["T-0", "T-1"]), ("reject", [])])
def test_rejected_rows_reach_no_agent_that_sends(user, desk, verdict, sent):
    server = desk(lambda seen: {})
    document = going_through(user, server, question(answer="rows", source="{{rows}}"))
    run = run_agent(user, document, rows(user, 2), answers={"ask": verdict})
    assert (posted(server), run.status, len(table_of(run)), bool(run.notices)) == (sent, "completed", 2, not sent)


REVIEW = question(answer="rows", source="{{rows}}")
REJECTED = {"op": "filter", "column": "decision", "test": "==", "value": "reject"}


def shaped(operation, source="{{ask}}"):
    return {"id": "keep", "type": "table", "source": source, "operations": [operation]}


def post_each(server, table="{{rows}}", id="call", note="{{row.id}}"):
    return http(server.url, id, method="POST", for_each=table, body={"note": note})


def taking_rows(*steps):
    return agent(*steps, inputs={"rows": "file"}, outputs=[("call", "table")])


def run_rejecting_b(user, document, asker="ask"):
    answers = {asker: upload(user, "answer.csv", "id,decision\na,approve\nb,reject\n")}
    return run_agent(user, document, {"rows": upload(user, "rows.csv", "id\na\nb\n")}, answers=answers)


@pytest.mark.parametrize(("operation", "sent"), [({"op": "dedupe"}, "a"), (REJECTED, "b")])
@pytest.mark.parametrize("through_another", [False, True])
def test_an_agent_that_sends_gets_rejected_rows_only_if_they_were_picked_out(
    user, desk, operation, sent, through_another
):
    child = saved(user, taking_rows(post_each(server := desk(lambda seen: {}))))
    if through_another:
        child = saved(user, taking_rows(call(child, inputs={"rows": "{{rows}}"})), "Between")
    run = run_rejecting_b(user, taking_rows(REVIEW, shaped(operation), call(child, inputs={"rows": "{{keep}}"})))
    assert (posted(server), run.status) == ([sent], "completed")
    assert ("without the 1 row rejected" in " ".join(run.notices)) == (sent == "a")


def test_rejected_rows_are_left_out_of_a_table_that_is_handed_over_as_text(user, desk):
    step = call(poster(user, server := desk(lambda seen: {})), inputs={"note": "Rows: {{ask}}"})
    run_rejecting_b(user, agent(REVIEW, step, inputs={"rows": "file"}))
    assert posted(server) == ["Rows: id,decision\na,approve\n"]


@pytest.mark.parametrize("one_sends_all", [False, True])
def test_an_agent_that_looks_at_the_decision_gets_every_row(user, desk, one_sends_all):
    server = desk(lambda seen: {})
    other = [post_each(server, id="all", note="all {{row.id}}")] * one_sends_all
    child = saved(user, taking_rows(shaped(REJECTED, "{{rows}}"), *other, post_each(server, "{{keep}}")))
    run = run_rejecting_b(user, taking_rows(REVIEW, call(child, inputs={"rows": "{{ask}}"})))
    assert (posted(server)[-1], "rows that were rejected" in " ".join(run.warnings)) == ("b", one_sends_all)


@pytest.mark.parametrize(
    "between",
    [
        shaped({"op": "select", "columns": ["id"]}),
        {"id": "keep", "type": "write_file", "file_name": "rows.xlsx", "content": "{{ask}}"},
    ],
)
def test_rejected_rows_that_cant_be_left_out_get_a_caution(user, desk, between):
    child = saved(user, taking_rows(post_each(desk(lambda seen: {}))))
    run = run_rejecting_b(user, taking_rows(REVIEW, between, call(child, inputs={"rows": "{{keep}}"})))
    assert "rows that were rejected" in run.warnings[0]


def test_rows_that_were_rejected_in_a_called_agent_are_not_sent_by_its_caller(user, desk):
    child = saved(user, agent(REVIEW, inputs={"rows": "file"}, outputs=[("ask", "table")]))
    steps = [call(child, "check", inputs={"rows": "{{rows}}"}), post_each(server := desk(lambda seen: {}), "{{check}}")]
    run = run_rejecting_b(user, taking_rows(*steps), "check")
    assert (posted(server), run.status) == (["a"], "completed")


def test_a_send_of_a_whole_reviewed_table_warns_of_its_rejected_rows(user, desk):
    send = http(desk(lambda seen: {}).url, method="POST", body={"note": "{{ask}}"})
    [warning] = run_rejecting_b(user, agent(REVIEW, send, inputs={"rows": "file"})).warnings
    assert "with the 1 row rejected in the review" in warning


def test_the_run_form_says_that_a_called_agent_sends(user, desk, signed_in):
    caller = saved(user, agent(call(poster(user, desk(lambda seen: {})), inputs={"note": "Hello"})), "Caller")
    assert "A run really sends" in signed_in.get(reverse("run-form", args=[caller.pk])).text


def test_a_row_that_is_dropped_before_its_turn_is_not_sent(user, desk):
    words = {"T-0": "yes", "T-1": "yes", "T-2": "yes"}
    server = desk(lambda seen: {"word": words.get(seen.path.rpartition("=")[2])})
    only = {"op": "filter", "column": "word", "test": "==", "value": "yes"}
    keep = {"id": "keep", "type": "table", "source": "{{fetch}}", "operations": [only]}
    run = work(start_on_worker(user, going_through(user, server, fetch(server), keep), rows(user, 3)), most=1)
    stop_run(run)
    assert work(run).status == "stopped"

    words["T-1"] = "no"
    run.results.filter(step="fetch").delete()
    resume_run(run, user, redo=["fetch"])
    assert (work(run).status, posted(server)) == ("completed", ["T-0", "T-2"])


@pytest.mark.parametrize(("later", "sent"), [("cab", "abc"), ("aB", "ab")])
def test_rows_that_steps_wrote_keep_their_children_when_they_move_or_change(user, desk, later, sent):
    words = dict(zip(("T-0", "T-1", "T-2"), "ab", strict=False))
    server = desk(lambda seen: {"word": words.get(seen.path.rpartition("=")[2], "-")})
    operations = [{"op": "filter", "column": "word", "test": "!=", "value": "-"}, {"op": "select", "columns": ["word"]}]
    keep = {"id": "keep", "type": "table", "source": "{{fetch}}", "operations": operations}
    run = work(start_on_worker(user, going_through(user, server, fetch(server), keep, cell="word"), rows(user, 3)))

    words.update(zip(("T-0", "T-1", "T-2"), later, strict=False))
    run.results.filter(step="fetch").delete()
    resume_run(run, user, redo=["fetch"])
    assert [row["word"] for row in table_of(work(run))] == list(later)
    assert (posted(server), bool(run.warnings)) == (list(sent), later == "aB")


def test_a_model_that_calls_again_after_an_unknown_send_sends_nothing(user, desk, simulator):
    server = desk(lambda seen: None)
    simulator(script=[calls("helper", note="Hello"), calls("helper", note="Hello"), says("Done.")])
    run = run_agent(user, agent(writer(), call(poster(user, server), "helper", tool_of="write", approve=False)))
    assert posted(server) == ["Hello"] and "It is unknown" in " ".join(run.warnings)
