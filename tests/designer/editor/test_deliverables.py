import pytest
from playwright.sync_api import expect

from tests.support.agents import agent
from tests.support.browser import assert_accessible, assert_fits
from tests.support.deliveries import word_paragraphs
from tests.support.editor import Editor
from tests.support.server import ROOT

pytestmark = pytest.mark.browser
INVOICES = b"supplier,invoice_no,total,paid\nAlder Freight,007,1200.5,900\nBolt,8,640,\nCobalt Analytics,9,310,310\n"


def test_a_template_is_uploaded_given_charts_and_filled_for_each_row(server, page):
    step = {"id": "forms", "type": "write_file", "file_name": "{{row.invoice_no}}.docx"}
    created = server.create_agent(agent(step, inputs={"invoices": "file"}, outputs=[("forms", "file")]))
    editor = Editor(page).open(created)
    editor.select("forms")
    editor.field("Upload a template").set_input_files(ROOT / "tests/runs/cases/template.docx")
    expect(editor.panel).to_contain_text("{{supplier}} has no value")
    editor.choose("For each row of", "invoices")
    editor.field("Attach a sample file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": INVOICES})
    expect(editor.panel).to_contain_text("No place lacks a value")

    for kind, columns in (("Bars", "total\npaid"), ("Line", "total\npaid"), ("Pie", "total")):
        editor.panel.get_by_text("Add a chart").click()
        expect(editor.field("Column of labels")).to_have_value("supplier")
        editor.panel.get_by_label("Kind of chart").select_option(label=kind)
        editor.panel.get_by_label("Columns of numbers").fill(columns)
        assert_accessible(page)
        editor.press("Insert chart")
    editor.press("Save")
    expect(page.locator("#save-state")).to_have_text("Saved as revision 2")

    editor.press("Run")
    page.get_by_role("button", name="Use the sample").click()
    expect(page.get_by_role("cell", name="Bolt")).to_be_visible()
    editor.press("Run")
    expect(page.locator("#heading [data-status]")).to_have_attribute("data-status", "completed", timeout=60_000)
    expect(page.locator(".run-output .file-chart")).to_have_count(3)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)
    page.set_viewport_size({"width": 320, "height": 700})
    assert_fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download 007.docx").first.click()
    assert word_paragraphs(download.value.path().read_bytes())[2] == "Invoice 007, total EUR 1200.5"
