"""No edit is lost to a slow rename, upload or save."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import csv_file
from tests.support.editor import Editor

pytestmark = pytest.mark.browser
WOULD_ASK = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"


@pytest.fixture
def agent_id(server):
    return server.create_agent("review")


@pytest.fixture
def editor(page, agent_id):
    return Editor(page).open(agent_id)


def test_a_step_is_added_after_one_that_was_renamed_meanwhile(editor):
    editor.select("memo")
    with editor.holding("rename"):
        editor.field("Step name").fill("Letter")
        editor.node("memo").locator(".node-port").click()
    expect(editor.node("letter")).to_be_attached()
    editor.pick("Table")
    assert ("letter", "table", None) in editor.edges()


def test_an_edge_is_dragged_from_a_path_that_is_being_renamed(editor):
    editor.select("route")
    editor.field("Path name").first.fill("trouble")
    editor.drag(editor.node("route").locator(".node-port").first, editor.node("all_clear"))
    assert ("route", "all_clear", "trouble") in editor.edges()


def test_a_field_is_renamed_while_its_step_is(editor, page):
    editor.select("assess")
    with editor.holding("rename"):
        editor.field("Step name").fill("Judge")
        editor.field("Name").fill("unfair")
        editor.keys("Enter")
    expect(editor.node("judge")).to_be_attached()
    assert editor.steps()["route"]["paths"][0]["when"]["left"] == "{{judge.unfair}}"


def test_undo_takes_back_the_rename_and_not_the_edit_before_it(editor, page):
    editor.press("Data manager")
    editor.field("Description").fill("Kept")
    with page.expect_response("**/edit/rename"), editor.holding("rename"):
        editor.field("Name").fill("term")
        editor.press("Undo")
    assert editor.draft()["inputs"] == [{"name": "clause", "type": "text", "description": "Kept"}]


def test_two_quick_duplicates_get_names_of_their_own(editor, page):
    editor.select("memo")
    with editor.holding("rename"):
        editor.keys("Control+d", "Control+d")
    expect(editor.node("memo_2")).to_be_attached()
    assert [step["id"] for step in editor.draft()["steps"]][-2:] == ["memo_2", "memo_3"]


def test_a_sample_reaches_an_input_that_was_renamed_during_the_upload(editor, page):
    editor.press("Data manager")
    editor.press("Add file input")
    with page.expect_response("**/edit/samples"), editor.holding("samples"):
        editor.field("Attach a sample file").set_input_files(csv_file("s.csv", "n\n007\n"))
        editor.field("Name").last.fill("rows")
        editor.keys("Enter")
        expect(editor.node(":inputs")).to_contain_text("rows")
    assert editor.draft()["inputs"][1].get("sample")


def test_leaving_waits_for_a_rename(editor, page, agent_id):
    editor.press("Data manager")
    with editor.holding("rename"):
        editor.field("Name").fill("term")
        assert page.evaluate(WOULD_ASK)
        assert page.locator("#save-state").get_attribute("data-status") == "saving"
        page.locator("#agent-name").click()
    page.wait_for_url(f"**/agents/{agent_id}")
    assert page.request.get(f"/agents/{agent_id}/edit/draft").json()["document"]["inputs"][0]["name"] == "term"


def test_a_debug_run_waits_for_a_rename(editor, page):
    editor.press("Debug")
    page.locator("#run-form").get_by_label("Clause").fill("No refunds.")
    editor.select("assess")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url.rpartition("/")[2]))
    with editor.holding("rename"):
        editor.field("Name").fill("unfair")
        page.locator("#run-submit").click()
    expect(page.locator("run-trace")).to_be_attached()
    assert [name for name in sent if name != "panel"][:2] == ["rename", "draft"]


def test_an_undo_survives_a_reload_when_the_save_before_it_got_no_reply(editor, page, console_errors):
    editor.select("memo")
    before = editor.steps()["memo"]["prompt"]
    page.route("**/edit/draft", lambda route: route.abort())
    page.route("**/edit/draft", lambda route: (route.fetch(), route.abort()), times=1)
    editor.field("Prompt").fill("A mistake")
    expect(page.locator("#save-state")).to_have_attribute("data-status", "offline")
    editor.press("Undo")
    page.reload()
    editor.ready()
    page.unroute("**/edit/draft")
    assert editor.steps()["memo"]["prompt"] == before
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error]


def test_typing_while_two_drafts_are_combined_is_kept(editor, page, server, open_page, agent_id):
    editor.fall_behind(Editor(open_page(server)).open(agent_id))
    expect(page.locator("#conflict")).to_contain_text("Changed Prompt")
    with editor.holding("reconcile"):
        editor.press("Combine both")
        editor.field("Prompt").fill("Mine, and more")
    steps = editor.steps()
    assert (steps["assess"]["prompt"], steps["memo"]["prompt"]) == ("Mine, and more", "Theirs")


def test_undo_does_not_wipe_out_another_tabs_work(editor, page, server, open_page, agent_id):
    editor.select("assess")
    editor.field("Prompt").fill("Mine")
    editor.draft()
    other = Editor(open_page(server)).open(agent_id)
    other.select("memo")
    other.field("Prompt").fill("Theirs")
    other.draft()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#toasts")).to_contain_text("changed elsewhere")
    editor.select("route")
    editor.keys("Control+z")
    assert editor.steps()["memo"]["prompt"] == "Theirs"
