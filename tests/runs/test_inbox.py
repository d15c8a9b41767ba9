import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from designer.models import StoredFile
from tests.support.agents import agent, question, saves, says, writer
from tests.support.engine import content_of, finish, run_agent, upload

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


def post(client, run, key=None, **data):
    data |= {"step": "ask", "key": key or run.questions[0]["key"]}
    response = client.post(reverse("run-question", args=[run.pk]), data, headers={"HX-Request": "true"})
    run.refresh_from_db()
    return response


def test_the_inbox_lists_my_open_questions_as_text(signed_in, user, stranger):
    run = run_agent(user, agent(question(prompt="Is <b>this</b> right?")))
    hidden = run_agent(stranger, agent(question(prompt="A secret?")))
    run_agent(user, agent(question(prompt="Answered?")), answers={"ask": "yes"})

    shown = signed_in.get(reverse("inbox")).text
    assert "Is &lt;b&gt;this&lt;/b&gt; right?" in shown
    assert "secret" not in shown and "Answered?" not in shown
    assert ">1<" in signed_in.get(reverse("inbox-count")).text
    assert signed_in.get(reverse("run-question", args=[hidden.pk])).status_code == 404
    assert post(signed_in, hidden, value="x").status_code == 404

    assert "question-answered" in post(signed_in, run, value="Yes").headers["HX-Trigger"]
    assert "Nothing needs an answer" in signed_in.get(reverse("inbox")).text


def test_a_bad_answer_is_explained_and_the_first_good_one_wins(signed_in, user):
    run = run_agent(user, agent(question(answer="number")))
    key = run.questions[0]["key"]
    refused = post(signed_in, run, value="many")
    assert (refused.status_code, run.status) == (422, "waiting")
    assert "“many” is not a number" in refused.text

    post(signed_in, run, value="0")
    assert "already been answered" in post(signed_in, run, key, value="7").headers["HX-Trigger"]
    assert finish(run).outputs[0]["text"] == "0"


def test_a_file_is_an_answer_and_a_late_one_is_not_kept(signed_in, user):
    run = run_agent(user, agent(question(answer="file"), outputs=[("ask", "file")]))
    key = run.questions[0]["key"]
    assert "needs a file" in post(signed_in, run).text
    post(signed_in, run, value=SimpleUploadedFile("rates.txt", b"first"))
    post(signed_in, run, key, value=SimpleUploadedFile("late.txt", b"second"))
    assert content_of(finish(run).outputs[0]["files"][0]) == b"first"
    assert not StoredFile.objects.filter(name="late.txt").exists()


def test_a_stale_page_cannot_approve_a_draft_that_it_never_showed(signed_in, user, simulator):
    simulator(script=[saves("a.md"), says("First **draft**"), says("Second draft")])
    run = run_agent(user, agent(writer(), question(answer="approval", review="write")))
    stale, shown = run.questions[0]["key"], signed_in.get(reverse("run-question", args=[run.pk])).text
    assert "First <strong>draft</strong>" in shown and "Download a.md" in shown

    assert post(signed_in, run, comment=" Approve").status_code == 422
    post(signed_in, run, comment="Shorter")
    shown = post(signed_in, finish(run), stale, value="approve").text
    assert run.status == "waiting"
    assert "Second draft" in shown and "Shorter" in shown


def test_a_card_says_what_its_run_is_about(signed_in, user):
    run_agent(user, agent(question(), inputs={"invoice": "file"}), {"invoice": upload(user, "acme-march.txt", "Due")})
    shown = signed_in.get(reverse("inbox")).text
    assert "acme-march.txt" in shown and "started by admin" in shown


def test_the_inbox_is_sent_only_the_cards_that_changed(signed_in, user, stranger):
    same, answered, deleted = (run_agent(user, agent(question(prompt=f"Number {n}?"))) for n in range(3))
    shown = re.findall(r'name="shown" value="([^"]+)"', signed_in.get(reverse("inbox")).text)

    def changes(*more):
        return signed_in.get(reverse("inbox"), {"changes": 1, "shown": [*shown, *more]}, headers={"HX-Request": "true"})

    assert changes("nonsense").status_code == 204
    post(signed_in, answered, value="Yes")
    deleted.delete()
    run_agent(user, agent(question(prompt="A new one?")))
    sent = changes(f"{run_agent(stranger, agent(question(prompt='A secret?'))).pk}:x").text
    assert "If it asks again" in sent and "has been deleted" in sent and "A new one?" in sent
    assert str(same.pk) not in sent and "secret" not in sent
