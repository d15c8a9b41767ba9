"""While the panel waits to be drawn again, each click and keystroke reaches the item that it was aimed at."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import csv_file
from tests.support.editor import Editor
from tests.support.engine import example
from tests.support.server import wait_until

pytestmark = pytest.mark.browser
STEP_IS_SAVED = "async () => !(await import('/static/designer/editor/store.js')).store.autosave.dirty"
RISKY = {"left": "{{assess.risky}}", "op": "==", "right": True}


@pytest.fixture
def editor(server, page):
    document = example("review")
    document["inputs"] += [{"name": "buyer", "type": "text"}, {"name": "seller", "type": "text"}]
    return Editor(page).open(server.create_agent(document))


@pytest.fixture
def inputs(editor):
    """The editor, with the Data manager open on three inputs."""
    editor.press("Data manager")
    expect(editor.field("Name").first).to_be_focused()
    return editor


def descriptions(editor):
    return {each["name"]: each.get("description") for each in editor.draft()["inputs"]}


def answered(page):
    """Ends once the page has had a panel from the server, and the chance to draw it."""
    return page.expect_event("requestfinished", lambda request: request.url.endswith("/edit/panel"))


def test_clicks_on_a_rule_all_count(editor):
    editor.select("route")
    editor.press("Add condition")
    expect(editor.field("Field")).to_have_count(2)
    with editor.holding("panel"):
        editor.field("Which conditions must hold").select_option("any")
        editor.press("Remove condition 2")
    assert editor.steps()["route"]["paths"][0]["when"] == RISKY

    expect(editor.field("Field")).to_have_count(1)
    with editor.holding("panel"):
        editor.press("Add condition")
        editor.press("Add condition")
        editor.field("Value").select_option(label="No")
    first, *others = editor.steps()["route"]["paths"][0]["when"]["all"]
    assert (first, len(others)) == (RISKY | {"right": False}, 2)


def test_typing_follows_its_row_through_a_removal_and_the_redraw(inputs, page):
    with inputs.holding("panel"):
        inputs.press("Remove input 1")
        inputs.field("Description").nth(1).click()
        page.keyboard.type("Who ys")
        inputs.keys("ArrowLeft", "ArrowLeft")
    expect(inputs.field("Name")).to_have_count(2)
    page.keyboard.type("pa")
    assert descriptions(inputs) == {"buyer": "Who pays", "seller": None}


def test_a_removed_row_takes_no_more_clicks_and_a_moved_one_does(inputs):
    with inputs.holding("panel"):
        inputs.panel.get_by_role("button", name="Remove input 1").dblclick()
        expect(inputs.field("Name").first).to_be_disabled()
        inputs.press("Move input 3 up")
        inputs.press("Move input 3 up")
    assert list(descriptions(inputs)) == ["seller", "buyer"]


def test_typing_follows_its_row_through_undo(inputs, page):
    inputs.field("Description").nth(1).fill("Who")
    inputs.press("Remove input 1")
    expect(inputs.field("Name")).to_have_count(2)
    with inputs.holding("panel"):
        inputs.press("Undo")
        inputs.field("Description").last.fill("Who sells")
    assert descriptions(inputs) == {"clause": "The clause to review", "buyer": "Who", "seller": "Who sells"}


def test_typing_does_not_bring_back_what_was_undone(editor, page):
    editor.select("reader")
    editor.field("Question").fill("A mistake")
    with editor.holding("panel"):
        editor.press("Undo")
        editor.field("Question").press("End")
        page.keyboard.type("!")
    assert editor.steps()["reader"]["prompt"] == "Who is the memo for?!"


def test_an_output_stays_selected_when_undo_renumbers_it(editor):
    editor.select(":output:0")
    editor.keys("Delete")
    editor.select(":output:0")
    expect(editor.field("Output name")).to_have_value("All clear")
    with editor.holding("panel"):
        editor.press("Undo", editor.page.locator("#toasts"))
        editor.field("Output name").fill("Fine")
    assert [output["name"] for output in editor.draft()["outputs"]] == ["Memo", "Fine"]


def test_one_steps_settings_never_stand_in_for_anothers(editor):
    editor.select("assess")
    expect(editor.field("Prompt")).to_be_visible()
    with editor.holding("panel"):
        editor.select("route")
        assert editor.field("Prompt").count() == editor.field("Step actions").count() == 0
        expect(editor.panel).to_contain_text("Route")


def test_typing_ahead_of_a_new_steps_panel_names_it(editor, page):
    editor.select("memo")
    with editor.holding("panel"):
        editor.keys("n")
        editor.pick("Agent")
        page.keyboard.type("Join inn")
        editor.keys("Backspace", "Enter")
        wait_until(lambda: page.evaluate(STEP_IS_SAVED))
        expect(page.locator("#save-state")).not_to_have_attribute("data-status", "saved")
    assert editor.steps()["join_in"]["name"] == "Join in"


def test_typing_ahead_goes_on_to_the_next_field_or_says_that_it_was_not_used(inputs, page):
    with inputs.holding("panel"):
        inputs.press("Add input")
        page.keyboard.type("price")
        inputs.keys("Tab", "Tab")
        page.keyboard.type("In eur")
    expect(inputs.field("Name")).to_have_count(4)
    page.keyboard.type("os")
    assert descriptions(inputs)["price"] == "In euros"

    with inputs.holding("panel"):
        inputs.press("Add input")
        page.keyboard.type("date")
        inputs.select("assess")
    expect(page.locator("#toasts")).to_contain_text("“date” was not entered")


def test_a_late_panel_does_not_take_the_focus_from_a_half_typed_name(inputs, page):
    with inputs.holding("panel"):
        inputs.press("Add input")
        inputs.field("Name").nth(1).fill("pur")
    expect(inputs.field("Name")).to_have_count(4)
    page.keyboard.type("chaser\n")
    assert list(descriptions(inputs)) == ["clause", "purchaser", "seller", "input"]


def test_a_redraw_keeps_a_line_that_has_just_been_begun(editor, page):
    editor.select("reader")
    editor.field("Question").fill("For whom?")
    drawn = editor.field("Choices").element_handle()
    with editor.holding("panel"):
        editor.press("Undo")
        editor.field("Choices").fill("Legal\n")
    drawn.wait_for_element_state("hidden")
    page.keyboard.type("Board")
    assert editor.steps()["reader"]["choices"] == ["Legal", "Board"]


def test_a_redraw_waits_for_a_press(inputs, page):
    with answered(page), inputs.holding("panel"):
        inputs.press("Remove input 3")
        inputs.panel.get_by_role("checkbox").first.hover()
        page.mouse.down()
    inputs.draft()
    page.mouse.up()
    assert inputs.draft()["inputs"][0]["required"] is False


def test_a_redraw_waits_for_an_open_menu(editor, page):
    editor.select("reader")
    with answered(page), editor.holding("panel"):
        editor.press("Disconnect Memo")
        editor.press("Connect to…")
    editor.draft()
    assert page.locator("#panel .menu:popover-open").count() == 1
    editor.press("All clear", editor.panel)
    assert ("reader", "all_clear", None) in editor.edges()
    editor.drawn()


def test_a_redraw_waits_for_an_open_list_of_choices(inputs, page):
    with answered(page), inputs.holding("panel"):
        inputs.press("Remove input 1")
        inputs.field("Type").last.click()
    inputs.draft()
    assert page.locator("#panel select:open").count() == 1
    inputs.keys("ArrowDown", "Enter")
    expect(inputs.field("Name")).to_have_count(2)
    assert [each["type"] for each in inputs.draft()["inputs"]] == ["text", "number"]


def test_a_redraw_waits_for_a_file_to_be_chosen(inputs, page):
    inputs.press("Add file input")
    expect(inputs.field("Name")).to_have_count(4)
    with answered(page), inputs.holding("panel"), page.expect_file_chooser() as chooser:
        inputs.press("Remove input 2")
        inputs.panel.get_by_text("Attach a sample file").click()
    inputs.draft()
    chooser.value.set_files(csv_file("s.csv", "n\n007\n"))
    expect(inputs.panel.get_by_role("cell", name="007")).to_be_visible()


def test_a_panel_that_cannot_be_drawn_again_still_takes_edits(inputs, page, console_errors):
    page.route("**/edit/panel", lambda route: route.abort())
    inputs.press("Remove input 1")
    expect(inputs.panel).to_contain_text("until Branchline answers again")
    inputs.field("Description").last.fill("Who sells")
    assert descriptions(inputs) == {"buyer": None, "seller": "Who sells"}
    page.unroute("**/edit/panel")
    inputs.field("Description").last.fill("Who is selling")
    expect(inputs.field("Name")).to_have_count(2)
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error and "htmx:" not in error]
