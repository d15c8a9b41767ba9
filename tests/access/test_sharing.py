import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import reverse
from django.utils.timezone import now

from designer.definition.parsing import Invalid
from designer.files.store import store
from designer.models import Agent, StoredFile
from runs.engine.start import start_run
from runs.models import Run, Schedule
from runs.report import run_json
from runs.triggers.schedules import fire, start_agent_run
from tests.support.agents import agent, question
from tests.support.engine import example, finish, tickets_csv, upload

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


@pytest.fixture
def colleague(user):
    return User.objects.create_user("Colleague")


def browser_of(person):
    browser = Client()
    browser.force_login(person)
    return browser


def shared(document, owner, role="run"):
    made = Agent.objects.create_from(document, owner)
    made.shares.create(user=None, role=role)
    return made


def run_as(person, saved, origin="web", **inputs):
    return finish(start_run(saved.revision, person, inputs, origin=origin))


def sees(person, file):
    return StoredFile.objects.visible_to(person).filter(pk=file.id).exists()


def test_the_dialog_gives_changes_and_takes_access(signed_in, user, colleague):
    saved = Agent.objects.create_from(agent(question()), user)

    def after(**change):
        assert signed_in.post(reverse("agent-share", args=[saved.pk]), change).status_code == 200
        return Agent.objects.visible_to(colleague).count(), Agent.objects.editable_by(colleague).count()

    assert after(person=colleague.pk, role="run") == (1, 0)
    assert after(everyone=1, role="edit") == (1, 1)
    assert after(everyone=1, role="") == (1, 0)
    assert after(person=colleague.pk, role="edit") == (1, 1)
    assert after(person=colleague.pk, role="") == (0, 0)
    for unclear in ({"person": "", "role": "edit"}, {"person": 999, "everyone": 1, "role": "edit"}):
        assert signed_in.post(reverse("agent-share", args=[saved.pk]), unclear).status_code == 400
    assert not saved.shares.exists()


def test_editors_take_over_sharing_from_a_deactivated_owner(user, colleague):
    shared(agent(question()), colleague, "edit")
    assert not Agent.objects.shareable_by(user).exists()
    User.objects.filter(pk=colleague.pk).update(is_active=False)
    assert Agent.objects.shareable_by(user).exists()


def test_several_reasons_give_one_row_that_can_be_locked_and_updated(user, colleague):
    saved = shared(agent(question(assignee="colleague"), inputs={"file": "file"}), user, "edit")
    saved.shares.create(user=colleague, role="edit")
    file = upload(user, "a.txt", "a")
    for _ in range(2):
        run_as(user, saved, file=file)
    for model, count in ((Agent, 1), (Run, 2), (StoredFile, 1)):
        with transaction.atomic():
            assert len(model.objects.visible_to(colleague).select_for_update()) == count
            assert model.objects.visible_to(colleague).update(created_at=now()) == count


def test_a_runner_sees_the_saved_revisions_documents_and_lists_only_their_own(user, colleague, stranger):
    kept, drafted, private = (store(b"a", f"{n}.txt", owner=user, kind="document") for n in range(3))
    saved = shared(agent(question(prompt=str(kept.pk))), user)
    saved.save_draft(agent(question(prompt=str(drafted.pk))), saved.draft_version, user)
    assert [sees(colleague, file) for file in (kept, drafted, private)] == [True, False, False]
    assert "0.txt" not in browser_of(colleague).get("/documents").text

    run_as(colleague, saved)
    saved.publish(saved.draft, user)
    assert [sees(stranger, file) for file in (kept, drafted)] == [False, True]
    assert sees(colleague, kept)  # their run is still on the old revision

    Agent.objects.create_from(agent(question(prompt=str(private.pk))), colleague)
    assert not sees(colleague, private)


def test_a_runs_files_follow_the_run(user, colleague, stranger):
    saved, file = shared(agent(question(), inputs={"file": "file"}), user), upload(colleague, "mine.txt", "a")
    assert not sees(user, file)
    run_as(colleague, saved, file=file)
    assert sees(user, file) and not sees(stranger, file)


def test_saved_answers_never_cross_between_people(simulator, user, colleague):
    model, saved = simulator(), shared(example("triage"), user)
    runs = [run_as(who, saved, tickets=upload(who, "a.csv", tickets_csv(3))) for who in (user, colleague, colleague)]
    assert [run.request_count for run in runs] == [1, 1, 0] and len(model.requests()) == 2
    assert run_json(runs[2])["usage"]["cost"] == 0
    assert {row.request for row in runs[2].rows.all()} == {runs[1].requests.get().pk}


def test_a_runner_gets_the_form_and_is_told_who_sees_the_run(user, colleague, simulator):
    simulator()
    saved = shared(agent({"id": "find", "type": "rag_search", "query": "Prices"}), user)
    browser = browser_of(colleague)
    page = browser.get(saved.get_absolute_url()).text + browser.get("/agents").text
    assert reverse("run-form", args=[saved.pk]) in page
    for route in ("agent-edit", "agent-evaluations", "agent-share", "agent-history", "agent-archive"):
        assert reverse(route, args=[saved.pk]) not in page
    form = browser.get(reverse("run-form", args=[saved.pk])).text
    assert "can see your run" in form and "may search everything on your Documents page" in form
    for route in ("run-form", "agent-export"):
        assert browser.get(reverse(route, args=[saved.pk]) + "?draft=1").status_code == 404


def test_who_lost_access_keeps_their_runs_and_starts_no_more(user, colleague):
    saved = shared(agent(question()), user)
    run, browser = run_as(colleague, saved), browser_of(colleague)
    with pytest.raises(Invalid, match="not shared"):
        start_run(saved.snapshot(agent(question(prompt="A draft")), user), colleague, {}, origin="debug")
    saved.shares.all().delete()
    assert browser.get(run.get_absolute_url()).status_code == 200
    assert browser.post(reverse("run-again", args=[run.pk])).status_code == 404
    assert "not shared" in browser.post(reverse("run-whole-job", args=[run.pk])).text
    assert Run.objects.count() == 1


def test_a_deactivated_persons_schedule_starts_nothing(signed_in, user, colleague):
    arguments = {"inputs": {}, "options": {}}
    saved = shared(agent(question()), user)
    schedule = Schedule.objects.create(owner=colleague, agent=saved, arguments=arguments, sent_at=now())
    signed_in.post(reverse("person-deactivate", args=[colleague.pk]))
    fire(schedule.pk, start_agent_run)
    assert not Run.objects.exists() and Schedule.objects.get().last_error


def test_an_assignee_sees_the_run_and_answers_only_their_own_question(user, colleague, stranger):
    steps = question("theirs", prompt="For you?", assignee=" colleague "), question("mine", prompt="For me?")
    run = run_as(user, Agent.objects.create_from(agent(*steps, edges=[]), user))
    browser, url = browser_of(colleague), f"/api/v1/runs/{run.pk}/answer"
    inbox = browser.get("/inbox").text
    assert "For you?" in inbox and "For me?" not in inbox and ">1<" in browser.get("/inbox/count").text
    assert "For you?" not in browser_of(stranger).get("/inbox").text

    assert browser.post(url, {"step": "mine", "value": "No"}, "application/json").status_code == 403
    assert browser.post(url, {"step": "theirs", "value": "Yes"}, "application/json").status_code == 200
    assert run.answers.get().author == colleague
    assert "Nothing needs an answer" in browser.get("/inbox").text
    assert browser.get(run.get_absolute_url()).status_code == 200


def test_an_unknown_assignee_is_refused_and_a_debug_run_asks_nobody(user, colleague):
    with pytest.raises(Invalid, match="assigned to “nobody”"):
        run_as(user, Agent.objects.create_from(agent(question(assignee="nobody")), user))
    run = run_as(user, Agent.objects.create_from(agent(question(assignee="colleague")), user), origin="debug")
    assert run.status == "waiting" and not Run.objects.visible_to(colleague).exists()
