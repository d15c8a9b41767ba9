"""A search of someone's Documents page shows other people the passages, and never the documents."""

from importlib import import_module
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.urls import reverse

from designer.errors import UserError
from designer.files.library import discard
from designer.files.store import store
from designer.models import Agent
from runs.engine.start import start_run
from runs.models import Schedule
from runs.triggers.rules import revision_to_run
from tests.access.test_sharing import browser_of, run_as, sees, shared
from tests.support.agents import agent, question, writer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]

SEARCH = {"id": "find", "type": "rag_search", "query": "depot"}


@pytest.fixture
def diary(stranger):
    return store(b"The depot K000001 is new.", "diary.txt", owner=stranger, kind="document")


def analysis(document_id):
    return {"id": "read", "type": "information_analysis", "intent": "Sum up", "document_ids": [str(document_id)]}


def test_naming_someone_elses_document_by_its_id_does_not_open_it(simulator, user, stranger, diary):
    model = simulator()
    run = run_as(stranger, shared(agent(analysis(diary.pk)), user))
    assert run.status == "failed" and "diary.txt is private" in run.error
    assert not sees(user, diary) and not model.requests()


def test_nor_does_it_open_when_its_owner_saves_a_draft_that_someone_else_put_it_in(user, stranger, diary):
    saved = shared(agent(analysis(diary.pk)), user, "edit")
    saved.save_draft(saved.draft | {"name": "Renamed"}, saved.draft_version, stranger)
    saved.snapshot(saved.draft, stranger)
    saved.publish(saved.draft, stranger)
    assert not sees(user, diary)


def test_a_document_whose_id_its_owner_types_is_given(simulator, user, stranger, diary):
    simulator()
    saved = shared(agent(analysis("{{which}}"), inputs={"which": "text"}), user)
    assert run_as(stranger, saved, which=str(diary.pk)).status == "completed"
    assert sees(user, diary)


def test_the_form_warns_the_owner_too_and_names_who_will_see_the_run(simulator, signed_in, user, stranger):
    simulator()
    User.objects.create_user("Approver")
    saved = Agent.objects.create_from(agent(SEARCH), user)
    form, schedules = (reverse(route, args=[saved.pk]) for route in ("run-form", "agent-schedules"))
    share = saved.shares.create(user=stranger, role="run")
    assert "see your run" not in signed_in.get(form).text

    share.role = "edit"
    share.save()
    saved.publish(agent(SEARCH, question(assignee="approver")), user)
    for page in (signed_in.get(form).text, signed_in.get(schedules).text):
        assert "stranger</strong> can see your run" in page and "Approver</strong> may be asked" in page
        assert "may search everything on your Documents page" in page
    assert "Approver" not in signed_in.get(f"{form}?draft=1").text
    assert "admin</strong> can see your run" in browser_of(stranger).get(form).text


@pytest.fixture
def searched(simulator, user, stranger, diary):
    simulator()
    User.objects.create_user("approver")
    return run_as(stranger, shared(agent(SEARCH, question(assignee="approver")), user))


def test_the_editor_and_the_assignee_see_the_passages_and_not_the_document(searched, stranger, diary):
    download = reverse("file-download", args=[diary.pk])
    for _ in ("before it is deleted", "and after"):
        for person in User.objects.exclude(pk=stranger.pk):
            browser = browser_of(person)
            assert "The depot K000001 is new." in browser.get(f"/api/v1/runs/{searched.pk}/events").text
            assert browser.get(download).status_code == 404
            shown = browser.get(reverse("run-step", args=[searched.pk, "find"])).text
            assert "diary.txt" in shown and f"/documents/{diary.pk}?page" not in shown
            with ZipFile(BytesIO(browser.get(reverse("run-zip", args=[searched.pk])).getvalue())) as everything:
                assert not [name for name in everything.namelist() if "diary" in name]
        assert browser_of(stranger).get(download).status_code == 200
        discard(diary)


def test_the_upgrade_closes_the_documents_that_earlier_searches_opened(searched, user, stranger, diary):
    given = store(b"The depot K000002 is old.", "given.txt", owner=stranger, kind="document")
    other = run_as(stranger, shared(agent(SEARCH, inputs={"file": "file"}), user), file=given.ref)
    for run in (searched, other):
        run.private_files.all().delete()
        run.files.add(diary)
    import_module("runs.migrations.0003_close_searched_documents").close_searched_documents(apps, None)
    assert (sees(user, diary), sees(user, given), discard(diary)) == (False, True, False)


def test_a_search_in_a_called_agent_is_warned_of_and_holds_up_a_schedule(simulator, user, stranger):
    simulator()
    child = shared(agent(writer()), user)
    parent = shared(agent({"id": "call", "type": "run_agent", "agent": str(child.pk)}), user)
    schedule = Schedule.objects.create(owner=stranger, agent=parent, cron="0 9 * * *", zone="UTC")
    assert revision_to_run(schedule) == parent.revision

    child.publish(agent(SEARCH), user)
    assert "may search everything" in browser_of(stranger).get(reverse("run-form", args=[parent.pk])).text
    with pytest.raises(UserError, match="one that it calls"):
        revision_to_run(schedule)


@pytest.mark.parametrize("searched_before", [True, False])
def test_run_again_warns_of_a_search_in_a_called_agent_only_if_it_is_new(
    simulator, user, stranger, diary, searched_before
):
    simulator()
    child = shared(agent(SEARCH if searched_before else writer()), user)
    parent = shared(agent({"id": "call", "type": "run_agent", "agent": str(child.pk)}), user)
    earlier = start_run(parent.revision, stranger, {}, origin="web")
    child.publish(agent(SEARCH) | {"name": "Searcher"}, user)
    answer = browser_of(stranger).post(reverse("run-again", args=[earlier.pk]))
    assert (parent.runs.count(), "?from=" in answer.url) == (1 + searched_before, not searched_before)


def test_a_citation_opens_the_document_or_else_the_passages_that_its_reader_may_see(searched, user, stranger, diary):
    address = reverse("cited-document", args=[diary.pk])
    assert browser_of(stranger).get(address).url == reverse("document", args=[diary.pk])
    for person in User.objects.exclude(pk=stranger.pk):
        shown = browser_of(person).get(address).text
        assert "The depot K000001 is new." in shown and searched.get_absolute_url() in shown
    refused = browser_of(User.objects.create_user("outsider")).get(address)
    assert (refused.status_code, "private" in refused.text, "diary" in refused.text) == (404, True, False)
