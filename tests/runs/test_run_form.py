import json
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils.timezone import now

from designer.files.store import store
from designer.models import Agent, StoredFile
from designer.operations.leftovers import remove_leftovers
from runs.engine.start import inputs_of
from runs.models import Run
from tests.support.engine import example, tickets_csv

HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def connection_that_is_never_called(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("BRANCHLINE_MODEL", "any")


@pytest.fixture
def agent(user):
    document = example("triage")
    document["inputs"] += [
        {"name": "note", "type": "text", "required": False, "sample": ["Be brief."]},
        {"name": "max_tokens", "type": "number", "default": 3},
        {"name": "urgent", "type": "boolean", "default": True},
        {"name": "extras", "type": "files", "required": False},
    ]
    return Agent.objects.create_from(document, user)


def csv_file(content=None, name="tickets.csv"):
    return SimpleUploadedFile(name, (tickets_csv(12) if content is None else content).encode())


def submit(client, agent, data, query=""):
    return client.post(reverse("run-form", args=[agent.pk]) + query, data, headers=HTMX)


def change(client, agent, name, data, query=""):
    return client.post(reverse("run-form-input", args=[agent.pk, name]) + query, data, headers=HTMX).text


def files_on(html, name="tickets"):
    return re.findall(rf'type="hidden" name="input-{name}" value="([^"]+)"', html)


def test_each_input_reaches_the_run_with_its_type(signed_in, agent):
    data = {"input-tickets": csv_file(), "input-note": "a\r\nb", "input-max_tokens": "2.5", "max_tokens": "900"}
    response = submit(signed_in, agent, data | {"fresh": "on"})
    run = Run.objects.get()
    assert response["HX-Redirect"] == run.get_absolute_url()
    given = inputs_of(run)
    assert given.pop("tickets").name == "tickets.csv"
    assert given == {"note": "a\nb", "max_tokens": 2.5, "urgent": False, "extras": None}
    assert (run.options["max_tokens"], run.options["fresh"], run.options["rehearse"]) == (900, True, False)


@pytest.mark.parametrize(("action", "compares"), [("rehearse", False), ("compare", True)])
def test_rehearsing(signed_in, agent, action, compares):
    submit(signed_in, agent, {"input-tickets": csv_file(), "action": action})
    options = Run.objects.get().options
    assert (options["rehearse"], options["compare_packs"]) == (True, compares)


def test_an_error_stands_by_its_field_and_loses_nothing(signed_in, agent):
    response = submit(signed_in, agent, {"input-tickets": csv_file(), "input-note": "<mine>", "input-max_tokens": "x"})
    assert response.status_code == 422
    assert re.search(r'id="run-input-max_tokens_error".*“x” is not a number', response.text)
    assert "&lt;mine&gt;" in response.text
    assert not Run.objects.exists()
    submit(signed_in, agent, {"input-tickets": files_on(response.text)})
    assert inputs_of(Run.objects.get())["tickets"].name == "tickets.csv"


@pytest.mark.parametrize(
    ("data", "said"),
    [({}, "Choose a file."), ({"max_cost": "0"}, "Enter more than 0."), ({"max_cost": "nan"}, "Enter a number.")],
)
def test_a_bad_value_is_explained(signed_in, agent, data, said):
    assert said in submit(signed_in, agent, data).text


def test_a_money_budget_needs_a_known_price(signed_in, agent):
    assert "needs the price" in submit(signed_in, agent, {"input-tickets": csv_file(), "max_cost": "2"}).text


def test_a_dropped_file_shows_its_rows_and_what_was_passed_over(signed_in, agent):
    content = "Tickets for March\n\n" + tickets_csv(1200).replace("T-0", "<b>T-0")
    html = change(signed_in, agent, "tickets", {"input-tickets": csv_file(content)})
    assert "1,200 rows" in html
    assert "&lt;b&gt;T-0" in html
    assert "T-4" in html and "T-5" not in html
    assert StoredFile.objects.get().metadata["table"]["notes"][0] in html


def test_a_broken_file_says_why_once_and_starts_nothing(signed_in, agent):
    response = submit(signed_in, agent, {"input-tickets": csv_file('id,message\n1,fine\n2,"never closed\n')})
    assert response.status_code == 422
    assert response.text.lower().count("line 3") == 1
    assert not Run.objects.exists()


def test_an_oversized_file_names_the_limit(signed_in, agent, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_FILE_BYTES", "10")
    assert "tickets.csv is over the limit" in change(signed_in, agent, "tickets", {"input-tickets": csv_file()})
    assert "tickets.csv is over the limit" in submit(signed_in, agent, {"input-tickets": csv_file()}).text


def test_a_replaced_removed_or_abandoned_upload_is_deleted(signed_in, agent, user):
    first = files_on(change(signed_in, agent, "tickets", {"input-tickets": csv_file()}))
    (second,) = files_on(change(signed_in, agent, "tickets", {"input-tickets": [*first, csv_file(name="b.csv")]}))
    assert [file.name for file in StoredFile.objects.all()] == ["b.csv"]
    assert not files_on(change(signed_in, agent, "tickets", {"input-tickets": second}, f"?remove={second}"))
    assert not StoredFile.objects.exists()

    change(signed_in, agent, "tickets", {"input-tickets": csv_file(name="abandoned.csv")})
    submit(signed_in, agent, {"input-tickets": csv_file(name="used.csv")})
    StoredFile.objects.update(created_at=now() - timedelta(days=3))
    change(signed_in, agent, "tickets", {"input-tickets": csv_file(name="new.csv")})
    remove_leftovers()
    assert {file.name for file in StoredFile.objects.all()} == {"used.csv", "new.csv"}


def test_documents_are_added_to_a_list_and_survive_removal_from_it(signed_in, agent, user, stranger):
    mine, theirs = (str(store(b"x", "a.txt", owner=who, kind="document").pk) for who in (user, stranger))
    html = change(signed_in, agent, "extras", {"input-extras": csv_file(), "picked": [mine, mine, theirs, "junk"]})
    assert files_on(html, "extras")[1:] == [mine]
    change(signed_in, agent, "extras", {"input-extras": mine}, f"?remove={mine}")
    assert StoredFile.objects.filter(pk=mine).exists()


def test_a_list_of_files_is_counted_and_can_be_emptied_at_once(signed_in, agent):
    html = change(signed_in, agent, "extras", {"input-extras": [csv_file(name=f"{n}.csv") for n in range(3)]})
    assert "3 files" in html
    html = change(signed_in, agent, "extras", {"input-extras": files_on(html, "extras")}, "?remove=all")
    assert files_on(html, "extras") == [] and not StoredFile.objects.filter(name="0.csv").exists()


def test_a_text_input_can_take_its_sample(signed_in, agent):
    assert "Be brief.</textarea>" in change(signed_in, agent, "note", {}, "?sample=1")


def test_debug_runs_the_draft_and_remembers_its_inputs(signed_in, agent):
    agent.save_draft(agent.draft | {"description": "Unsaved"}, agent.draft_version, agent.owner)
    response = submit(signed_in, agent, {"input-tickets": csv_file(), "input-note": "Again"}, "?draft=1")
    run = Run.objects.get()
    assert (run.origin, run.revision.number, run.revision.definition["description"]) == ("debug", None, "Unsaved")
    assert json.loads(response["HX-Trigger"])["run-started"]["run"] == str(run.pk)
    later = signed_in.get(reverse("run-form", args=[agent.pk]), {"draft": 1}, headers=HTMX).text
    assert files_on(later) == [inputs_of(run)["tickets"].id]
    assert "Again</textarea>" in later


def test_an_agent_with_problems_lists_them_in_place_of_the_form(signed_in, agent, user):
    agent.publish(agent.draft | {"outputs": []}, user)
    html = signed_in.get(reverse("run-form", args=[agent.pk])).text
    assert "no output" in html
    assert "run-submit" not in html


def test_running_again_takes_the_same_inputs_to_the_current_revision(signed_in, agent, user):
    submit(signed_in, agent, {"input-tickets": csv_file(), "max_tokens": "500"})
    first = Run.objects.get()
    agent.publish(agent.draft | {"description": "Newer"}, user)
    signed_in.post(reverse("run-again", args=[first.pk]))
    second = Run.objects.exclude(pk=first.pk).get()
    assert (second.inputs, second.options, second.revision.number) == (first.inputs, first.options, 2)

    agent.publish(agent.draft | {"inputs": [*agent.draft["inputs"], {"name": "region"}]}, user)
    form = signed_in.post(reverse("run-again", args=[first.pk]), follow=True).text
    assert "“region” is missing" in form
    assert files_on(form) == [inputs_of(first)["tickets"].id]
    assert Run.objects.count() == 2


def test_a_stranger_finds_nothing(client, agent, stranger):
    client.force_login(stranger)
    assert submit(client, agent, {"input-tickets": csv_file()}).status_code == 404
    assert client.post(reverse("run-form-input", args=[agent.pk, "tickets"])).status_code == 404
    assert not StoredFile.objects.exists()


@pytest.mark.parametrize(("kind", "offered"), [("file", True), ("files", False)])
def test_comparing_packs_is_not_offered_for_documents(signed_in, user, kind, offered):
    saved = Agent.objects.create_from(example("triage") | {"inputs": [{"name": "tickets", "type": kind}]}, user)
    form = signed_in.get(reverse("run-form", args=[saved.pk])).text
    assert ('value="rehearse"' in form, 'value="compare"' in form) == (True, offered)
