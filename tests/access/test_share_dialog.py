import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from playwright.sync_api import expect

from designer.models import Agent
from tests.access.test_sharing import browser_of
from tests.support.agents import agent, question
from tests.support.browser import assert_accessible


@pytest.fixture
def saved(user):
    return Agent.objects.create_from(agent(question()), user)


def roles(saved):
    return {str(share.user or "everyone"): share.role for share in saved.shares.all()}


def test_done_saves_the_chosen_person_and_only_the_lines_changed_in_that_dialog(signed_in, saved, stranger):
    url, other = reverse("agent-share", args=[saved.pk]), User.objects.create_user("other")
    stale = {f"role-{other.pk}": "edit", f"saved-{other.pk}": "edit"}  # since removed in another tab
    given = stale | {"role-everyone": "run", "saved-everyone": "", "person": stranger.pk, "role": "edit", "done": 1}
    assert signed_in.post(url, given | {"role": "boss"}).status_code == 400
    assert roles(saved) == {}
    assert signed_in.post(url, given).status_code == 204
    assert roles(saved) == {"everyone": "run", "stranger": "edit"}


def test_the_owner_hands_an_agent_over_and_stays_an_editor(signed_in, saved, stranger):
    saved.shares.create(user=stranger, role="edit")
    url = reverse("agent-owner", args=[saved.pk])
    assert browser_of(stranger).post(url, {"owner": stranger.pk}).status_code == 404
    assert signed_in.post(url, {"owner": User.objects.create_user("gone", is_active=False).pk}).status_code == 422
    signed_in.post(url, {"owner": stranger.pk})
    assert (Agent.objects.get().owner, roles(saved)) == (stranger, {"admin": "edit"})
    assert signed_in.get(url).status_code == 404


def test_an_admin_hands_over_only_the_shared_agents_of_someone_who_leaves(signed_in, user, stranger):
    private, shared = (Agent.objects.create_from(agent(question()), stranger) for _ in range(2))
    shared.shares.create(user=None, role="run")
    signed_in.post(reverse("person-deactivate", args=[stranger.pk]), {"owner": user.pk})
    assert dict(Agent.objects.values_list("pk", "owner")) == {private.pk: stranger.pk, shared.pk: user.pk}


@pytest.mark.browser
def test_nothing_is_shared_by_a_key_dropped_by_done_or_shown_as_saved_when_it_failed(page, server, console_errors):
    page.goto("/people")
    page.get_by_role("button", name="Invite", exact=True).click()
    page.get_by_label("User name").fill("sharing-partner")
    page.get_by_role("button", name="Make their link").click()
    expect(page.get_by_label("Their link")).to_be_visible()
    page.goto(f"/agents/{server.create_agent(agent(question()))}")
    expect(page.locator("#run-form")).to_be_visible()  # htmx has started
    share, done = (page.get_by_role("button", name=name, exact=True) for name in ("Share", "Done"))
    everyone, unsaved = page.get_by_label("Everyone"), page.get_by_text("Not saved yet").filter(visible=True)

    share.click()
    everyone.press("ArrowDown")
    expect(unsaved).to_have_count(1)
    assert_accessible(page)
    page.get_by_role("button", name="Discard").click()
    share.click()
    expect(everyone).to_have_value("")

    page.get_by_label("Person", exact=True).select_option(label="sharing-partner")
    page.get_by_label("What they can do").select_option("edit")
    done.click()
    expect(page.get_by_text("sharing-partner can edit it.")).to_be_visible()
    expect(page.locator("#run-form")).to_contain_text("sharing-partner can see your run")

    share.click()
    expect(page.get_by_label("sharing-partner")).to_have_value("edit")
    page.route("**/share", lambda route: route.fulfill(status=500))
    page.get_by_label("sharing-partner").select_option(label="Remove")
    expect(page.get_by_text("Something went wrong")).to_be_visible()
    expect(unsaved).to_have_count(1)
    console_errors.clear()
