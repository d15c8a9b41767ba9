import json
import threading
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils.timezone import now

from designer.chat.builder import answer
from designer.chat.work import Work
from designer.examples import examples
from designer.llm.local.catalog import DEMO
from designer.models import Agent, ChatTurn
from evaluations.models import EvaluationRun
from tests.support.agents import calls, last_told, says
from tests.support.chat import CONTRACT_REQUEST, CONTRACT_REVIEW, TABLE
from tests.support.engine import example, run_agent, tickets_csv, upload
from tests.support.evaluations import expected_csv, run_eval, triage_set
from tests.support.server import wait_until

pytestmark = pytest.mark.django_db(transaction=True)
HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def no_answer_outlives_its_test():
    yield
    ChatTurn.objects.update(stop_requested=True)
    wait_until(lambda: not any(thread.name == "chat" for thread in threading.enumerate()))


def answered():
    wait_until(lambda: not ChatTurn.objects.filter(status="running").exists())
    return ChatTurn.objects.last()


@pytest.fixture
def post(signed_in, triage):
    return lambda name, **fields: signed_in.post(reverse(name, args=[triage.pk]), fields, headers=HTMX)


@pytest.fixture
def say(signed_in, triage, post):
    def say_and_wait(message, **fields):
        assert post("chat", message=message, **fields).status_code == 200
        answered()
        return signed_in.get(reverse("chat", args=[triage.pk])).json()

    return say_and_wait


def test_a_follow_up_builds_on_the_open_proposal_and_a_question_leaves_it_open(say, simulator, triage):
    model = simulator(script=[TABLE, says("Added."), says("Why?"), calls("set_agent", name="Sorted"), says("Named.")])
    first = say("Add a table.")["proposal"]
    assert say("Hm.")["proposal"] == first
    assert say("Name it.")["proposal"] == first | {"name": "Sorted"}
    assert [turn.decision for turn in ChatTurn.objects.all()] == ["replaced", "", "open"]
    system, *told = [message["content"] for message in model.requests()[3]["messages"]]
    assert '"name":"Rows"' in system
    assert (told[:2], told[3:]) == (["Add a table.", "Added."], ["Why?", "Name it."])
    assert "not applied yet" in told[2]
    assert Agent.objects.get().draft == triage.draft


def test_the_agent_that_the_chat_built_runs(simulator, user):
    simulator(script=CONTRACT_REVIEW)
    work = Work({"format": 1})
    answer(work, CONTRACT_REQUEST, user)
    simulator()
    run = run_agent(user, work.document, {"contracts": [upload(user, "a.txt", "Clause K100000 caps liability.")]})
    assert (run.status, [output["name"] for output in run.outputs]) == ("completed", ["No issues"])


def test_a_proposal_that_clashes_with_the_draft_is_refused_with_the_reason(say, post, simulator, triage, user):
    simulator(script=[calls("set_step", id="triage", task="Theirs."), says("Done.")])
    basis = say("Reword it.")["html"].partition('data-basis="')[2][:16]
    triage.save_draft(triage.draft | {"steps": [triage.draft["steps"][0] | {"task": "Mine."}]}, 1, user)
    state = post("chat-decide", turn=answered().pk, choice="apply", basis=basis, version=2).json()
    assert (state["outdated"], state["proposal"], "applied" in state) == (True, None, False)
    assert "the same settings have been changed" in state["html"]


def test_a_discarded_proposal_can_come_back_until_the_conversation_is_cleared(say, post, simulator):
    simulator(script=[TABLE, says("Done.")])
    proposal, turn = say("Add a table.")["proposal"], answered().pk
    assert post("chat-decide", turn=turn, choice="discard").json()["proposal"] is None
    assert post("chat-decide", turn=turn, choice="reopen").json()["proposal"] == proposal
    assert post("chat-clear").json()["proposal"] is None
    assert "is gone" in post("chat-decide", turn=turn, choice="reopen").text


def test_one_message_is_answered_at_a_time_and_stop_ends_a_stall(post, simulator):
    simulator(latency=600)
    assert post("chat", message="One").json()["stream"]
    assert "still answering" in post("chat", message="Two").text
    post("chat-stop")
    assert (answered().status, answered().proposal) == ("stopped", None)


def test_the_stream_carries_text_as_it_arrives(async_client, user, triage):
    turn = triage.chat_turns.create(author=user, message="Hello", base={}, typing="Half a <i>")
    async_client.force_login(user)

    @async_to_sync
    async def listen():
        events = aiter((await async_client.get(reverse("chat-stream", args=[triage.pk]))).streaming_content)
        heard = [await anext(events)]
        for change in ({"typing": "Half a **word**"}, {"status": "done"}):
            await ChatTurn.objects.filter(pk=turn.pk).aupdate(**change)
            heard.append(await anext(events))
        return [json.loads(event.removeprefix(b"data: ")) for event in heard]

    first, second, last = listen()
    assert "Half a &lt;i&gt;" in first["html"]
    assert "<strong>word</strong>" in second["html"]
    assert last == {"ended": True}


def test_a_reply_cut_short_by_a_restart_keeps_its_edits(signed_in, user, triage):
    proposal = triage.draft | {"name": "Halfway"}
    left = {"base": triage.draft, "proposal": proposal, "decision": "open", "alive_at": now() - timedelta(minutes=1)}
    triage.chat_turns.create(author=user, message="Hello", **left)
    state = signed_in.get(reverse("chat", args=[triage.pk])).json()
    assert (state["stream"], state["proposal"]) == (None, proposal)
    assert "stopped during this reply" in state["html"]
    assert 'data-say="Go on."' in state["html"]


def test_only_the_last_failed_turn_offers_to_try_again(signed_in, user, triage):
    for message in ("First", "Second"):
        triage.chat_turns.create(author=user, message=message, base=triage.draft, status="failed", error="No answer.")
    html = signed_in.get(reverse("chat", args=[triage.pk])).json()["html"]
    assert 'data-say="Second">Try again' in html
    assert html.count("Try again") == 1


def test_another_editor_has_a_conversation_of_their_own(say, simulator, client, triage, stranger):
    simulator(script=[says("Well?")])
    assert "In private" in say("In private")["html"]
    triage.shares.create(user=stranger, role="edit")
    client.force_login(stranger)
    assert "In private" not in client.get(reverse("chat", args=[triage.pk])).json()["html"]


def test_an_empty_or_unreadable_attachment_is_named(say, post, simulator):
    model = simulator(script=[says("Well?")])
    assert "a.csv is empty" in post("chat", message="See", files=SimpleUploadedFile("a.csv", b"")).text
    say("See \0this", files=SimpleUploadedFile("b.csv", b'id\n"never closed\n'))
    assert "attached in this chat. It can't be read." in model.requests()[0]["messages"][0]["content"]


def test_the_new_agent_page_says_that_the_demo_model_is_too_small(signed_in, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", DEMO.name)
    page = signed_in.get(reverse("agent-new")).text
    assert "too small" in page
    assert "too small" in signed_in.post(reverse("agent-describe"), {"message": "Sort tickets"}, headers=HTMX).text


def test_the_gallery_offers_every_example_and_then_the_users_own_copy(signed_in, stranger):
    theirs = examples()["triage"].copy_for(stranger)
    page = signed_in.get(reverse("examples")).text
    assert all(each.document["name"] in page for each in examples().values()) and str(theirs.pk) not in page
    response = signed_in.post(reverse("agent-from-example"), {"example": "reviews"})
    copy = Agent.objects.exclude(pk=theirs.pk).get()
    assert (response.url, copy.origin, copy.files.count()) == (copy.get_absolute_url(), "example:reviews", 1)
    assert copy.get_absolute_url() in signed_in.get(reverse("examples")).text


def test_the_gallery_says_which_example_suits_the_local_model(signed_in, simulator, monkeypatch):
    simulator()
    assert "small model" not in signed_in.get(reverse("examples")).text
    monkeypatch.setenv("BRANCHLINE_MODEL", "local")
    assert "Start with “Review sentiment”" in signed_in.get(reverse("examples")).text


def test_fix_with_chat_brings_a_runs_failed_rows_and_its_file(signed_in, simulator, user):
    simulator(poison="K100001")
    run = run_agent(user, example("triage"), {"tickets": upload(user, "march.csv", tickets_csv(3))})
    model = simulator(script=[says("Row 2 trips a filter.")])
    response = signed_in.post(reverse("run-fix", args=[run.pk]), headers=HTMX)
    assert response["HX-Redirect"] == f"/agents/{run.agent_id}/edit?chat=1"
    assert answered().evidence["url"] == run.get_absolute_url()
    assert 'Row 2 ["T-1","My order K100001 has not arrived."] failed: ' in last_told(model)
    assert '["id","message"]' in model.requests()[0]["messages"][0]["content"]


def test_fix_with_chat_brings_a_runs_error_and_asks_no_model_about_a_good_run(signed_in, simulator, user):
    simulator()
    good = run_agent(user, example("triage"), {"tickets": upload(user, "a.csv", tickets_csv(1))})
    simulator(poison="K100005")
    bad = run_agent(user, example("triage"), {"tickets": upload(user, "b.csv", tickets_csv(1, first=5))})
    model = simulator(script=[says("I see.")])
    for run in (good, bad):
        signed_in.post(reverse("run-fix", args=[run.pk]))
        answered()
    assert (bad.status, model.stats()["requests"]) == ("failed", 1)
    assert f"Error: {bad.error}" in last_told(model)


def test_fix_with_chat_brings_an_evaluations_failing_rows(signed_in, simulator, tmp_path):
    simulator()
    run_eval(triage_set(tmp_path, tickets_csv(4), expected_csv(4, wrong=[2])))
    model = simulator(script=[says("One label looks wrong.")])
    signed_in.post(reverse("evaluation-fix", args=[EvaluationRun.objects.get().pk]))
    assert answered().evidence["title"] == "Evaluation: 3 of 4 passed"
    assert "K100002" in last_told(model)
    assert "K100001" not in last_told(model)


@pytest.mark.parametrize("route", ["evaluation-fix", "run-fix"])
def test_fix_with_chat_sends_no_withheld_column(signed_in, simulator, tmp_path, route):
    simulator(poison="K100001")
    tickets = "id,message,email\n" + "".join(f"T-{n},Order K10000{n} is late.,p{n}@example.com\n" for n in range(3))
    expected = "id,category,email\n" + "".join(f"T-{n},none,P{n}@example.com\n" for n in range(3))
    agent = example("triage")
    agent["steps"][0]["use_columns"] = ["Message"]
    every_column = {"type": "csv_exact_match", "key": "id", "line_by_line": True}
    run_eval(triage_set(tmp_path, tickets, expected, [every_column], agent=agent))
    evaluation = EvaluationRun.objects.get()
    model = simulator(script=[says("I see.")])
    signed_in.post(
        reverse(route, args=[evaluation.pk if route == "evaluation-fix" else evaluation.trials.get().run_id])
    )
    answered()
    sent = json.dumps(model.requests())
    assert "K100001" in sent and "@example.com" not in sent
