import pytest

from tests.support.browser import assert_accessible, assert_fits

pytestmark = pytest.mark.browser

PASSWORD = "plum rafter window"


def check(page):
    assert_accessible(page)
    size = page.viewport_size
    page.set_viewport_size({"width": 320, "height": 700})
    assert_fits(page)
    page.set_viewport_size(size)


def test_an_invited_colleague_runs_a_shared_agent(serve, shared_simulator, open_page):
    from playwright.sync_api import expect

    server = serve(shared_simulator.env)
    admin, colleague = open_page(server), open_page(server, sign_in=False, color_scheme="dark")
    admin.goto("/people")
    admin.get_by_role("button", name="Invite", exact=True).click()
    admin.get_by_label("User name").fill("analyst")
    check(admin)
    admin.get_by_role("button", name="Make their link").click()
    link = admin.get_by_label("Their link").input_value()
    check(admin)
    admin.get_by_role("button", name="Done").click()
    expect(admin.get_by_role("row", name="analyst")).to_contain_text("Invited")
    admin.get_by_label("More for analyst").click()
    check(admin)
    admin.get_by_role("button", name="Make an admin").click()
    expect(admin.get_by_role("row", name="analyst")).to_contain_text("Admin")

    colleague.goto(link)
    check(colleague)
    for label in ("New password", "New password again"):
        colleague.get_by_label(label, exact=True).fill(PASSWORD)
    colleague.get_by_role("button", name="Set password").click()
    expect(colleague.get_by_text("No agents yet")).to_be_visible()
    colleague.get_by_label("Main menu").click()
    colleague.wait_for_load_state("networkidle")
    colleague.get_by_role("button", name="Sign out").click()

    admin.goto("/examples")
    admin.get_by_role("region", name="Ticket triage").locator(".button").first.click()
    expect(admin.locator("#run-form")).to_be_visible()  # htmx has started
    admin.get_by_role("button", name="Share").click()
    admin.get_by_label("Person", exact=True).select_option(label="analyst")
    admin.get_by_role("button", name="Add", exact=True).click()
    expect(admin.get_by_label("analyst")).to_have_value("run")
    check(admin)
    admin.get_by_role("button", name="Done").click()

    colleague.goto(admin.url)
    check(colleague)
    colleague.get_by_label("User name").fill("analyst")
    colleague.get_by_label("Password").fill(PASSWORD)
    colleague.get_by_role("button", name="Sign in").click()
    colleague.get_by_role("button", name="sample").click()
    expect(colleague.get_by_text("tickets.csv").first).to_be_visible()
    check(colleague)
    colleague.get_by_role("button", name="Run", exact=True).click()
    expect(colleague.locator("#heading")).to_contain_text("Completed")
    expect(colleague.get_by_role("link", name="Evaluations")).to_have_count(0)

    admin.get_by_role("button", name="Share").click()
    admin.get_by_label("analyst").select_option(label="Remove")
    expect(admin.get_by_label("Person", exact=True)).to_be_visible()
    assert colleague.request.get(admin.url).status == 404


def test_the_account_token_and_reference_pages(page):
    from playwright.sync_api import expect

    page.goto("/account")
    check(page)
    page.goto("/tokens")
    page.get_by_label("Name of the new token").fill("Nightly import")
    page.get_by_role("button", name="Make a token").click()
    assert page.get_by_label("Your new token").input_value().startswith("bl_")
    check(page)
    page.get_by_role("button", name="Revoke Nightly import").click()
    page.get_by_role("button", name="Revoke token").click()
    expect(page.get_by_role("row", name="Nightly import")).to_have_count(0)
    page.goto("/api/v1/docs")
    page.locator("#shapes ~ section").evaluate_all("all => all.slice(2).forEach(each => each.remove())")  # all alike
    check(page)
