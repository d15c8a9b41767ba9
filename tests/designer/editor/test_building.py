"""Whole agents, built from an empty canvas through the interface alone, and then run."""

import json

import pytest
from playwright.sync_api import expect

from designer.definition.parsing import parse
from tests.support.browser import assert_accessible
from tests.support.editor import Editor
from tests.support.engine import example

pytestmark = pytest.mark.browser


def meaning(document):
    agent = parse(document)
    return (
        agent.name,
        agent.inputs,
        {step.id: step.settings() for step in agent.steps},
        set(agent.edges),
        [output.model_copy(update={"position": None}) for output in agent.outputs],
    )


def add_input(editor, name, description, button="Add input"):
    editor.press("Data manager")
    editor.press(button)
    expect(editor.field("Name")).to_be_focused()
    editor.field("Name").fill(name)
    editor.field("Description").fill(description)
    expect(editor.node(":inputs")).to_contain_text(name)


def fill_row(editor, row, name, kind, description):
    editor.field("Name", editor.group(row)).fill(name)
    editor.field("Description", editor.group(row)).fill(description)
    editor.choose("Type", kind, editor.group(row))


def add_output(editor, name, kind, description, source):
    editor.press("Add output")
    expect(editor.field("Output name")).to_have_value("")
    editor.field("Output name").fill(name)
    editor.choose("Format", kind)
    editor.field("Description").fill(description)
    editor.choose("Comes from step", source)


def save(editor):
    editor.press("Save")
    expect(editor.page.locator("#save-state")).to_have_text("Saved as revision 2")
    expect(editor.page.locator("#problems-button")).to_be_hidden()


def test_an_agent_with_a_tool(serve, simulator, open_page):
    scores = json.dumps({key: {"score": 50, "recommended": True} for key in ("r1", "r2")})
    simulator(script=[{"tool": "score_leads", "arguments": {}}, {"text": scores}, {"text": "Scored."}])
    page = open_page(serve())
    editor, wanted = Editor(page).new("Lead scoring"), example("agent-with-tool")
    assistant, tool = wanted["steps"]
    add_input(editor, "input-csv", "A CSV of leads", "Add file input")

    page.locator('#palette [data-key="agent"]').click()
    editor.name_step("Assistant")
    editor.field("Instructions").fill(assistant["instructions"])
    editor.field("Prompt").fill("Score the leads in ")
    page.keyboard.type("{{na")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(1)
    page.keyboard.press("Enter")
    page.keyboard.type(".")

    editor.drag(page.locator('#palette [data-key="batch_transform"]'), editor.node("assistant"))
    editor.name_step("Score leads")
    editor.choose("Source file", "input-csv")
    editor.field("Task").fill(tool["task"])
    fill_row(editor, "Column 1", "recommended", "Yes or no", "Whether sales should call this week")
    editor.press("Add column")
    fill_row(editor, "Column 2", "score", "Whole number", "0 (never) to 99 (certain)")
    editor.press("Move column 2 up")
    expect(editor.field("Name", editor.group("Column 1"))).to_have_value("score")
    assert_accessible(page)

    add_output(editor, "Scored leads", "File", "The leads with a score and a recommendation", "Assistant")
    save(editor)
    assert meaning(editor.draft()) == meaning(wanted)

    editor.press("Run")
    leads = {"name": "leads.csv", "mimeType": "text/csv", "buffer": b"company,size\nAcme,120\nBolt,8\n"}
    page.locator("#run-form [type=file]").set_input_files(leads)
    expect(page.get_by_role("cell", name="Acme")).to_be_visible()
    editor.press("Run")
    expect(page.locator("#heading [data-status]")).to_have_attribute("data-status", "completed")
    with page.expect_download() as download:
        page.locator(".run-output a[download]").first.click()
    assert download.value.path().read_text("utf-8").splitlines()[0] == "company,size,score,recommended"


def test_a_review_with_a_branch_and_a_question(serve, simulator, open_page):
    memo = [{"tool": "save_file", "arguments": {"name": "memo.docx", "content": "# Risks"}}, {"text": "Saved."}]
    simulator(script=[{"text": '{"risky": true}'}, *memo, *memo])
    page = open_page(serve())
    editor, wanted = Editor(page).new("Clause review"), example("review")
    prompts = {step["id"]: step.get("prompt") for step in wanted["steps"]}
    add_input(editor, "clause", "The clause to review")

    editor.press("Add step")
    editor.pick("Agent", "Assess")
    editor.field("Prompt").fill(prompts["assess"])
    editor.press("Add field")
    fill_row(editor, "Field 1", "risky", "Yes or no", "True if a lawyer should look at it")

    editor.press("Add next step")
    editor.pick("Branch", "Route")
    editor.field("Path name", editor.group("Path 1")).fill("issues")
    editor.field("Path name", editor.group("Otherwise")).fill("clean")
    page.keyboard.press("Enter")
    editor.choose("Field", "Assess › risky")
    editor.choose("Value", "Yes")
    assert_accessible(page)

    editor.press("Add a step on path clean")
    editor.pick("Agent", "All clear")
    editor.field("Prompt").fill(prompts["all_clear"])
    editor.press("Fit")
    editor.press("Add a step on path issues")
    editor.pick("Question", "Reader")
    editor.field("Question").fill(prompts["reader"])
    editor.choose("Kind of answer", "Choice")
    editor.field("Choices").fill("Legal\nSales")
    editor.press("Add next step")
    editor.pick("Agent", "Memo")
    editor.field("Prompt").fill(prompts["memo"])

    add_output(editor, "Memo", "File", "A Word memo on the risks", "Memo")
    add_output(editor, "All clear", "Text", "A note that no issues were found", "All clear")
    expect(editor.node(":output:0")).to_contain_text("On path issues")
    expect(editor.panel).to_contain_text("Delivered when Route takes clean.")
    save(editor)
    assert meaning(editor.draft()) == meaning(wanted)

    editor.press("Debug")
    dock = page.locator("#debug")
    dock.get_by_label("Clause").fill("The buyer pays for everything.")
    editor.press("Run the draft")
    expect(editor.node("reader")).to_have_attribute("data-status", "waiting")
    expect(editor.node("all_clear")).to_have_attribute("data-status", "skipped")
    expect(page.locator('.link-label[data-state="taken"]:visible')).to_have_text("Risky is yes")
    assert_accessible(page)
    dock.get_by_label("Legal").check()
    editor.press("Send answer")
    expect(editor.node("memo")).to_have_attribute("data-status", "completed")
    expect(dock.get_by_role("tab", name="Paths")).to_contain_text("1 of 2 tested")
    dock.get_by_role("tab", name="Results").click()
    expect(dock.get_by_role("link", name="Download memo.docx").first).to_be_visible()

    editor.select("memo")
    editor.field("Prompt").fill("A shorter memo for {{reader}}: {{clause}}")
    expect(dock.get_by_role("tab", name="Paths")).to_contain_text("0 of 2 tested")
    editor.panel.get_by_role("tab", name="Last run").click()
    expect(page.locator("#panel-last-run")).to_contain_text("The buyer pays for everything.")
    editor.press("Run again from this step")
    expect(editor.node("assess")).to_contain_text("reused")
    expect(dock.get_by_role("tab", name="Paths")).to_contain_text("1 of 2 tested")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert_accessible(page)
