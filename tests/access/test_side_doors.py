"""The less direct ways in which an agent's designer could come by its starter's private documents."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils.timezone import now

from designer.definition.parsing import Invalid
from designer.files.store import store
from designer.models import Agent, StoredFile
from evaluations.models import EvaluationRun, EvaluationSet
from evaluations.tasks import start_scheduled_evaluation
from runs.models import Run, Schedule
from tests.access.test_private_documents import SEARCH, analysis
from tests.access.test_sharing import browser_of, run_as, sees, shared
from tests.support.agents import agent, question, saves, says, writer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_worker")]


@pytest.fixture
def diary(stranger):
    return store(b"The depot K000001 is new.", "diary.txt", owner=stranger, kind="document")


def with_default(kind, file):
    return agent(analysis("{{which}}")) | {"inputs": [{"name": "which", "type": kind, "default": str(file.pk)}]}


def test_an_id_that_the_designer_made_a_texts_default_was_not_typed(simulator, user, stranger, diary):
    simulator()
    run = run_as(stranger, shared(with_default("text", diary), user), which=str(diary.pk))
    assert "diary.txt is private" in run.error and not sees(user, diary)


@pytest.mark.parametrize("kind", ["file", "files"])
def test_a_file_inputs_default_opens_only_the_agents_own_files(simulator, user, stranger, diary, kind):
    simulator()
    with pytest.raises(Invalid, match=r"diary\.txt is private"):
        run_as(stranger, shared(with_default(kind, diary), user))
    assert not sees(user, diary)
    assert run_as(user, shared(with_default(kind, diary), stranger)).status == "completed"


def test_an_agent_step_is_offered_the_documents_page_only_in_a_run_that_nobody_else_sees(simulator, user, stranger):
    pay = store(b"name,pay\nAda,K000001\n", "salaries.csv", owner=stranger, kind="document")
    document = agent(writer(), {"id": "read", "type": "information_analysis", "tool_of": "write"})
    for saved, offered in ((shared(document, user), False), (Agent.objects.create_from(document, stranger), True)):
        model = simulator(script=[saves("memo.md", f"{{{{{pay.pk}}}}}"), says("Done")])
        run = run_as(stranger, saved)
        assert ("salaries.csv" in json.dumps(model.requests()), run.files.exists()) == (offered, offered)


def test_restoring_a_draft_attaches_nothing_that_someone_else_wrote_in(user, stranger, diary):
    saved = shared(agent(analysis(diary.pk)), user, "edit")
    planted = saved.revision
    saved.publish(agent(question()), user)
    assert browser_of(stranger).post(reverse("agent-restore", args=[saved.pk, planted.pk])).status_code == 302
    saved.refresh_from_db()
    saved.publish(saved.draft, stranger)
    assert saved.draft == planted.definition and not sees(user, diary)


def test_run_again_shows_the_warning_once_the_agent_searches_everything(simulator, user, stranger, diary):
    simulator()
    saved, browser = shared(agent(writer()), user), browser_of(stranger)
    again = reverse("run-again", args=[run_as(stranger, saved).pk])
    saved.publish(agent(SEARCH), user)
    assert "may search everything" in browser.post(again, follow=True).text and Run.objects.count() == 1
    browser.post(reverse("run-again", args=[run_as(stranger, saved).pk]))
    assert Run.objects.count() == 3


def checked(saved, **inputs):
    made = EvaluationSet.objects.create(
        owner=saved.owner, agent=saved, name="Checks", evaluators=[{"type": "model_judge", "rubric": "It is right."}]
    )
    made.cases.create(name="One", inputs=inputs)
    return made


def test_an_evaluation_warns_before_it_searches_everything(simulator, user, stranger, diary):
    simulator()
    its_set, browser = checked(shared(agent(SEARCH), user, "edit")), browser_of(stranger)
    start = reverse("evaluation-start", args=[its_set.pk])
    for page in (browser.post(start), browser.get(reverse("evaluation-schedule", args=[its_set.pk]))):
        assert "may search everything" in page.text
    assert not EvaluationRun.objects.exists()
    assert browser.post(start, {"warned": "1"}).status_code == 302


def test_a_scheduled_evaluation_waits_for_its_owner_once_the_agent_searches_everything(
    simulator, user, stranger, diary
):
    simulator()
    its_set = checked(saved := shared(agent(writer()), user, "edit"))
    daily = {"when-repeat": "daily", "when-time": "06:00", "when-zone": "UTC"}
    browser_of(stranger).post(reverse("evaluation-schedule", args=[its_set.pk]), daily)
    saved.publish(agent(SEARCH), user)
    Schedule.objects.update(sent_at=now())
    start_scheduled_evaluation(str(Schedule.objects.get().pk))
    assert "may search all your Documents" in Schedule.objects.get().last_error
    assert not EvaluationRun.objects.exists()


def test_an_id_in_a_case_counts_only_if_the_agents_editors_have_the_document(simulator, user, stranger, diary):
    simulator()
    saved = shared(agent(analysis("{{which}}"), inputs={"which": "text"}), user, "edit")
    assert "diary.txt is private" in run_as(stranger, saved, "evaluation", which=str(diary.pk)).error
    run_as(stranger, saved, which=str(diary.pk))
    assert run_as(stranger, saved, "evaluation", which=str(diary.pk)).status == "completed"


def test_a_search_opens_neither_a_zip_nor_the_files_in_it(simulator, user, stranger):
    simulator()
    with ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr("diary.txt", "The depot K000001 is new.")
    store(packed.getvalue(), "all.zip", owner=stranger, kind="document")
    assert run_as(stranger, shared(agent(SEARCH), user)).private_files.get().file.name == "diary.txt"
    assert not StoredFile.objects.visible_to(user).exists()


def test_a_follow_up_question_opens_no_document(simulator, user, signed_in, stranger, diary):
    model = simulator()
    saved = Agent.objects.create_from(agent(writer()), stranger)
    saved.publish(agent(SEARCH, analysis(diary.pk)), user)
    run = run_as(stranger, saved)
    saved.shares.create(user=user, role="edit")
    asked = model.stats()["requests"]
    refused = signed_in.post(reverse("run-follow-up", args=[run.pk]), {"question": "What does it all say?"})
    assert "private to stranger" in refused.text
    assert (sees(user, diary), Run.objects.count(), model.stats()["requests"]) == (False, 1, asked)


@pytest.mark.parametrize("drafted", [False, True])
def test_an_assignee_gets_the_passages_behind_a_questions_citations(simulator, user, stranger, diary, drafted):
    tag = f'<citation id="{diary.pk}" name="diary.txt">[1]</citation>'
    simulator(script=[says("It is new. [1]"), says(f"A new depot. {tag}")])
    approver = User.objects.create_user("approver")
    reviewed = [writer(prompt="Reword {{find}}"), question(assignee="approver", answer="approval", review="write")]
    steps = reviewed if drafted else [question(assignee="approver", prompt="Is this so? {{find}}")]
    run_as(stranger, shared(agent(SEARCH, *steps), user))
    inbox = browser_of(approver).get("/inbox").text
    assert "The depot K000001 is new." in inbox and "Passages only" in inbox and "citations.js" in inbox
