"""The editor in a browser: gestures, keys, the panel, and that no work is lost."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.agents import agent, writer
from tests.support.browser import assert_accessible, assert_fits
from tests.support.editor import Editor
from tests.support.engine import example

pytestmark = pytest.mark.browser


@pytest.fixture
def agent_id(server):
    return server.create_agent("review")


@pytest.fixture
def editor(page, agent_id):
    return Editor(page).open(agent_id)


def test_dragging_connecting_and_inserting(editor, page):
    edges = editor.edges()
    editor.drag(editor.node("reader").locator(".node-port"), editor.node("assess"))
    expect(page.locator("#toasts")).to_contain_text("That would make a loop")
    editor.drag(editor.node("reader").locator(".node-port"), editor.node("all_clear"))
    assert editor.edges() == edges | {("reader", "all_clear", None)}
    editor.press("Undo")

    before = editor.node("memo").bounding_box()
    editor.drag(editor.node("memo"), by=(0, -120))
    editor.draft()
    page.reload()
    assert editor.ready().steps()["memo"]["position"]["y"] < editor.steps()["reader"]["position"]["y"] - 100
    editor.press("Tidy")
    assert editor.node("memo").bounding_box() == before

    line = page.locator(".link-edge .link-hit").first.bounding_box()
    page.mouse.move(line["x"] + line["width"] / 2, line["y"] + line["height"] / 2)
    editor.press("Insert a step here")
    editor.pick("Table")
    assert editor.edges() == edges - {("assess", "route", None)} | {("assess", "table", None), ("table", "route", None)}
    editor.press("Undo")
    assert editor.edges() == edges


def test_a_box_selects_and_a_dropped_tool_attaches(editor, page):
    first, last = editor.node("reader").bounding_box(), editor.node("memo").bounding_box()
    page.mouse.move(first["x"] + 10, first["y"] - 40)
    page.keyboard.down("Shift")
    page.mouse.down()
    page.mouse.move(last["x"] + 20, last["y"] + 10, steps=2)
    page.mouse.up()
    page.keyboard.up("Shift")
    expect(page.locator(".node.selected")).to_have_count(2)
    editor.keys("Control+d")
    expect(editor.node("memo_2")).to_be_attached()
    editor.keys("Control+z", "Escape", "n")
    editor.pick("Write file")
    editor.press("Close the panel")
    editor.press("Fit")
    editor.drag(editor.node("write_file"), editor.node("assess"))
    assert editor.steps()["write_file"]["tool_of"] == "assess"
    editor.select("write_file")
    editor.choose("Where it runs", "In the flow")
    assert "tool_of" not in editor.steps()["write_file"]


def test_the_keyboard_alone(editor, page):
    editor.keys("ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "Control+c", "Control+v")
    expect(editor.node("memo_2")).to_be_attached()
    assert "{{reader_2}}" in editor.steps()["memo_2"]["prompt"]
    assert ("reader_2", "memo_2", None) in editor.edges()
    editor.keys("Delete")
    assert "memo_2" not in editor.steps()
    editor.keys("Control+z", "Control+Shift+z", "Control+k")
    editor.pick("reader")
    expect(editor.field("Step name")).to_have_value("Reader")
    editor.keys("F2")
    editor.name_step("Audience")
    assert "{{audience}}" in editor.steps()["memo"]["prompt"]
    editor.keys("Escape", "Delete")
    assert ("route", "memo", "issues") in editor.edges()
    editor.keys("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()


def test_a_problem_leads_to_its_field_and_typing_keeps_the_caret(editor, page):
    editor.select("assess")
    editor.field("Prompt").fill("")
    expect(editor.node("assess")).to_contain_text("1 problem")
    editor.press("Close the panel")
    editor.press("1 problem")
    page.locator("#problems button").click()
    expect(editor.field("Prompt")).to_be_focused()
    expect(editor.field("Prompt")).to_have_attribute("aria-invalid", "true")
    page.keyboard.type("Is it?")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#problems-button")).to_be_hidden()
    page.keyboard.type(" fair")
    assert editor.steps()["assess"]["prompt"] == "Is it fair?"


def test_renaming_an_input_a_field_and_a_path(editor, page):
    editor.press("Data manager")
    editor.field("Name").fill("memo")
    page.keyboard.press("Enter")
    expect(page.locator("#toasts")).to_contain_text("already in use")
    editor.field("Name").fill("contract term")
    editor.select("assess")
    expect(editor.field("Prompt")).to_have_value("Does this clause put the buyer at risk?\n\n{{contract_term}}")
    editor.field("Name").fill("unfair")
    editor.select("route")
    expect(editor.field("Field")).to_have_value('"{{assess.unfair}}"')
    editor.field("Path name").first.fill("trouble")
    editor.press("Add condition")
    editor.panel.get_by_label("Which conditions must hold").select_option("any")
    expect(page.locator(".link-label", has_text="Unfair is yes or")).to_be_attached()
    editor.press("Remove condition 2")
    assert editor.steps()["route"]["paths"][0] == {
        "name": "trouble",
        "when": {"left": "{{assess.unfair}}", "op": "==", "right": True},
    }
    assert ("route", "reader", "trouble") in editor.edges()


def test_a_table_step_with_a_sample(page):
    editor = Editor(page).new("Counts")
    page.locator('#palette [data-key="table"]').click()
    editor.choose("Source", "A new file input…")
    editor.field("Attach a sample file").set_input_files(
        {"name": "s.csv", "mimeType": "", "buffer": b"team,n\nA,007\n"}
    )
    expect(editor.panel.get_by_role("cell", name="007")).to_be_visible()
    for operation in ("Filter rows", "Rename columns", "Group and count"):
        editor.press("Add operation")
        editor.press(operation)
        expect(editor.panel.locator(".card-title").last).to_contain_text(operation)
    editor.field("Column").fill("n")
    editor.field("Value").fill("007")
    editor.field("Old name 1").fill("team")
    editor.field("New name 1").fill("squad")
    editor.press("Add value")
    editor.field("Name").fill("rows")
    editor.press("squad")
    assert editor.steps()["table"]["operations"] == [
        {"op": "filter", "column": "n", "value": "007"},
        {"op": "rename", "names": {"team": "squad"}},
        {"op": "group", "values": [{"name": "rows"}], "by": ["squad"]},
    ]
    editor.press("Add operation")
    editor.press("SQL query")
    expect(editor.panel.get_by_text("the table so far is source")).to_be_visible()
    editor.choose("Table 1", "input_file")
    assert editor.steps()["table"]["operations"][-1]["tables"] == {"input_file": "{{input_file}}"}
    assert_accessible(page)


def test_edits_survive_a_dropped_network_and_a_reload(editor, page, console_errors):
    editor.select("assess")
    page.route("**/edit/draft", lambda route: route.abort())
    editor.field("Prompt").fill("Typed offline")
    expect(page.locator("#save-state")).to_have_text("Offline: kept in this browser")
    page.reload()
    expect(editor.field("Prompt")).to_have_value("Typed offline")
    page.unroute("**/edit/draft")
    assert editor.steps()["assess"]["prompt"] == "Typed offline"
    assert page.evaluate("Object.keys(localStorage).filter(key => key.startsWith('draft'))") == []

    # The server takes a save, but its reply is lost.
    page.route("**/edit/draft", lambda route: (route.fetch(), route.abort()), times=1)
    editor.field("Prompt").fill("First")
    expect(page.locator("#save-state")).to_have_attribute("data-status", "offline")
    editor.field("Prompt").fill("Second")
    assert editor.steps()["assess"]["prompt"] == "Second"
    console_errors[:] = [error for error in console_errors if "ERR_FAILED" not in error]


def test_a_stale_tab_is_told_and_both_tabs_work_is_kept(editor, page, server, open_page, agent_id):
    editor.fall_behind(Editor(open_page(server)).open(agent_id))
    expect(page.locator("#conflict")).to_contain_text("Changed Prompt of the Agent step “Memo”.")
    assert_accessible(page)
    editor.press("Combine both")
    steps = editor.steps()
    assert (steps["assess"]["prompt"], steps["memo"]["prompt"]) == ("Mine", "Theirs")


def test_markup_shows_as_text_on_accessible_pages(server, page):
    markup = "<img src=x></script><b>bold</b>"
    document = example("review") | {"name": markup, "description": markup}
    document["steps"][1]["paths"][0]["when"]["right"] = document["outputs"][0]["name"] = markup
    document["steps"][0] |= {"name": markup, "prompt": markup}
    agent_id = server.create_agent(document)
    for path in ("", "/history", "/edit#assess"):
        page.goto(f"/agents/{agent_id}{path}")
        expect(page.locator('[data-key="assess"] .node-title')).to_have_text(markup)
        page.wait_for_load_state("networkidle")
        assert page.locator("main :is(img, b)").count() == 0
        assert_accessible(page)
    expect(Editor(page).field("Prompt")).to_have_value(markup)
    page.goto("/agents/new")
    assert_accessible(page)


def test_an_agents_page_shows_every_step(server, open_page, agent_id):
    page = open_page(server, viewport={"width": 1280, "height": 720})
    page.goto(f"/agents/{agent_id}")
    expect(page.locator(".node")).to_have_count(8)
    expect(page.get_by_role("button", name="Outline")).to_have_attribute("aria-pressed", "false")
    for node in page.locator(".node").all():
        expect(node).to_be_in_viewport(ratio=0.99)

    ids = [f"step{number}" for number in range(12)]
    page.goto(f"/agents/{server.create_agent(agent(*map(writer, ids), edges=list(pairwise(ids))))}")
    expect(page.get_by_role("button", name="Outline")).to_have_attribute("aria-pressed", "true")
    assert_accessible(page)


@pytest.mark.parametrize("path", ["", "/edit"])
def test_two_fingers_zoom_around_their_middle_and_move_no_step(server, open_page, agent_id, path):
    page = open_page(server, has_touch=True)
    page.goto(f"/agents/{agent_id}{path}")
    node, touch = page.locator('.node[data-key="assess"]'), page.context.new_cdp_session(page)
    if path:
        Editor(page).ready()
    before = node.bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    for kind, reach in (("touchStart", 30), ("touchMove", 45), ("touchMove", 60)):
        fingers = [{"id": 0, "x": x - reach, "y": y}, {"id": 1, "x": x + reach, "y": y}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    after = node.bounding_box()
    assert after["width"] == pytest.approx(2 * before["width"], abs=2)
    assert after["x"] + after["width"] / 2 == pytest.approx(x, abs=2)
    assert "position" not in page.request.get(f"/agents/{agent_id}/edit/draft").text()


def test_a_phone_edits_through_the_outline(server, open_page, agent_id):
    page = open_page(server, viewport={"width": 320, "height": 700}, color_scheme="dark")
    page.goto(f"/agents/{agent_id}")
    assert_fits(page)
    page.get_by_role("button", name="Other ways to edit").click()
    page.get_by_role("link", name="Edit manually").click()
    editor = Editor(page).ready()
    expect(editor.node("reader")).to_contain_text("After Route: Risky is yes")
    assert_fits(page)
    assert_accessible(page)
    editor.select("reader")
    editor.press("Connect to…")
    editor.press("All clear", editor.panel)
    assert ("reader", "all_clear", None) in editor.edges()
    assert_accessible(page)
