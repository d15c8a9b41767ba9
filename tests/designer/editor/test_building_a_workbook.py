"""The weekly triage job, built from an empty canvas through the interface alone, and then run."""

import openpyxl
import pytest
from playwright.sync_api import expect

from designer.editor.words import word_for
from designer.examples import examples
from tests.support.editor import Editor
from tests.support.endpoint import running_endpoint
from tests.support.example_model import answer_as_a_competent_model, connection_to

pytestmark = pytest.mark.browser


@pytest.fixture
def editor(serve, open_page):
    with running_endpoint(answer_as_a_competent_model) as endpoint:
        yield Editor(open_page(serve(connection_to(endpoint))))


def add_operation(editor, op):
    editor.press("Add operation")
    editor.press(word_for(op))


def test_a_workbook_with_a_computed_priority_and_a_chart_needs_no_json(editor):
    example, page = examples()["weekly-triage"], editor.page
    labelled, priority, *_ = example.document["steps"]
    editor.new("Triage")
    editor.press("Data manager")
    editor.press("Add file input")
    expect(editor.field("Name")).to_be_focused()
    editor.field("Name").fill("tickets")
    editor.keys("Enter")
    expect(editor.node(":inputs")).to_contain_text("tickets")

    editor.press("Add step")
    editor.pick("Batch transform", "Label")
    editor.choose("Source file", "tickets")
    editor.field("Attach a sample file").set_input_files(example.folder / "tickets.csv")
    expect(editor.panel).to_contain_text("24 rows")
    editor.field("Task").fill(labelled["task"])
    editor.field("Name", editor.group("Column 1")).fill("topic")
    editor.choose("Type", "Choice", editor.group("Column 1"))
    editor.field("Choices").fill("\n".join(labelled["columns"][0]["choices"]))

    editor.press("Add next step")
    editor.pick("Table", "Priority")
    expect(editor.field("Source").locator("option:checked")).to_have_text("Label")
    add_operation(editor, "compute")
    editor.field("New column").fill("priority")
    editor.field("Formula").fill(priority["operations"][0]["formula"])

    editor.press("Add next step")
    editor.pick("Table", "Counts")
    add_operation(editor, "group")
    editor.field("By").fill("priority")
    editor.press("Add value")
    editor.field("Name", editor.group("Value 1")).fill("tickets")

    editor.press("Add next step")
    editor.pick("Write file", "Workbook")
    editor.field("File name").fill("triage.xlsx")
    editor.field("Content").fill("# Tickets\n\n{{priority}}\n\n# Summary\n\n{{counts}}")
    editor.panel.get_by_text("Add a chart").click()
    expect(editor.field("Column of labels")).to_have_value("priority")
    editor.field("Chart title").fill("Tickets by priority")
    editor.press("Insert chart")

    editor.press("Add output")
    editor.field("Output name").fill("Workbook")
    editor.choose("Format", "File")
    editor.field("Description").fill("The week's triage")
    editor.choose("Comes from step", "Workbook")
    editor.press("Save")
    expect(page.locator("#save-state")).to_have_text("Saved as revision 2")

    editor.press("Run")
    editor.press("Use the sample")
    expect(page.get_by_role("cell", name="W-4101")).to_be_visible()
    editor.press("Run")
    expect(page.locator("#heading [data-status]")).to_have_attribute("data-status", "completed", timeout=90_000)
    expect(page.locator(".chart-group")).to_have_text(["P1 6", "P3 15", "P2 3"], use_inner_text=True)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download triage.xlsx").first.click()
    with download.value.path().open("rb") as file:
        book = openpyxl.load_workbook(file)
    assert (book.sheetnames, len(book["Summary"]._charts)) == (["Tickets", "Summary"], 1)
