"""The jobs in docs/jobs, done as those pages say, on one server."""

import json
import re
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from designer.examples import examples
from tests.support.deliveries import excel_rows, word_paragraphs, word_table
from tests.support.documents import docx_bytes, pdf_bytes
from tests.support.endpoint import running_endpoint
from tests.support.engine import csv_rows
from tests.support.example_model import answer_as_a_competent_model, connection_to
from tests.support.server import ROOT

pytestmark = pytest.mark.browser
UNLIMITED = "The liability of the Customer is unlimited."


@pytest.fixture(scope="module")
def server(start_server):
    with running_endpoint(answer_as_a_competent_model) as endpoint:
        started = start_server(connection_to(endpoint))
        yield started
        started.stop()


def open_agent(page, name):
    page.goto("/agents")
    page.get_by_role("link", name="Examples").click()
    page.get_by_role("region", name=name).locator(".button").first.click()
    expect(page.locator("#run-form")).to_be_visible()
    expect_calm(page)


def expect_calm(page):
    """htmx has wired up all that it loaded."""
    expect(page.locator(".htmx-request, .htmx-settling, .htmx-added")).to_have_count(0)


def use_sample(page, name):
    with page.expect_response(re.compile("sample=1")):
        page.locator(f"#run-input-{name}_field").get_by_role("button", name="Use the sample").click()
    expect_calm(page)


def expect_status(page, status):
    expect(page.locator(f"#heading [data-status={status}]")).to_be_visible(timeout=90_000)


def run(page, status="completed"):
    page.get_by_role("button", name="Run", exact=True).click()
    expect_status(page, status)


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).first.click()
    return started.value.path()


def open_row(page, text):
    page.locator("#inspector").get_by_role("cell", name=text).first.click()
    return page.get_by_role("dialog")


def rebuild(page):
    page.get_by_role("button", name="Rebuild the file").click()
    page.get_by_role("button", name="Rebuild and redo later steps").click()
    expect(page.get_by_text("Version 2").first).to_be_visible(timeout=60_000)
    expect_status(page, "completed")


def drop(page, zone, path):
    """A real drag from the file manager, which Playwright itself can't make."""
    box, devtools = zone.bounding_box(), page.context.new_cdp_session(page)
    carried = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for phase in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": phase, "x": box["x"] + 20, "y": box["y"] + 20, "data": carried}
        )


def test_suppliers_are_matched_and_only_a_listed_name_can_be_put_in(page):
    folder = examples()["suppliers"].folder
    open_agent(page, "Supplier matching")
    page.get_by_label("Invoices", exact=True).set_input_files(folder / "invoices.csv")
    expect(page.locator(".file-card")).to_contain_text("15 rows")
    use_sample(page, "master")
    run(page)

    row = open_row(page, "Wrenfield Florists")
    row.get_by_label("master_name", exact=True).fill("Wrenfield Florists")
    row.get_by_role("button", name="Save and close").click()
    expect(row.locator(".field-error")).to_be_visible()
    row.get_by_label("master_name", exact=True).fill("Foxglove Garden Services")
    row.get_by_label("master_name_match").select_option("likely")
    row.get_by_role("button", name="Save and close").click()
    rebuild(page)

    rows = excel_rows(download(page, "Download Matched invoices for Excel").read_bytes())[1:]
    assert rows[0] == ["00411", "ALDER FREIGHT LTD.", 1240, "Alder Freight Ltd", "exact", "S001"]
    assert rows[8][3:] == ["Foxglove Garden Services", "likely", "S010"]
    listed = {name: code for code, name in csv_rows((folder / "master-list.csv").read_bytes())} | {None: None}
    assert len(rows) == 15 and all(listed[row[3]] == row[5] for row in rows)


def test_a_dropped_folder_of_sixty_contracts_gives_sixty_rows_and_a_memo(page, tmp_path):
    capped = {f"{n}.txt": f"Total liability shall not exceed £{n},000." for n in range(1, 58)}
    for name, clause in capped.items():
        (tmp_path / name).write_text(f"{clause}\nIt is governed by the law of Ireland.", encoding="utf-8")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (older := tmp_path / "older").mkdir()
    (older / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")
    (older / "open.pdf").write_bytes(pdf_bytes("It is governed by the law of Spain.", UNLIMITED))
    (older / "silent.docx").write_bytes(docx_bytes("<w:p><w:r><w:t>Fees are due monthly.</w:t></w:r></w:p>"))

    open_agent(page, "Contract table and memo")
    drop(page, page.locator(".dropzone"), tmp_path)
    expect(page.get_by_text("60 files")).to_be_visible(timeout=60_000)
    run(page, "completed_with_warnings")
    expect(page.locator("#outcome")).to_contain_text("broken.pdf is damaged")

    rows = excel_rows(download(page, "Download contract-terms.xlsx").read_bytes())[1:]
    assert [(row[0], row[4]) for row in rows[:57]] == list(capped.items())
    assert rows[57:] == [
        ["broken.pdf", None, None, None, None, None],
        ["open.pdf", "Spain", "uncapped", "unlimited", UNLIMITED, 2],
        ["silent.docx", None, "not stated", "not stated", None, None],
    ]
    memo = download(page, "Download uncapped-liability.docx").read_bytes()
    assert (
        word_paragraphs(memo)[1] == "Liability is uncapped in 1 of 60 contracts. Contracts that could not be read: 1."
    )
    assert word_table(memo)[1:] == [["open.pdf", "Spain", UNLIMITED, "2"]]

    page.get_by_placeholder("Search the rows").fill("Spain")
    page.goto(open_row(page, "open.pdf").get_by_role("link", name="Show it in the document").get_attribute("href"))
    expect(page.locator("mark")).to_have_text(UNLIMITED)
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()


def test_the_feedback_reports_counts_follow_a_corrected_label(page):
    def counts():
        report = download(page, "Download feedback-report.docx").read_bytes()
        return {label: int(count) for label, count, _ in word_table(report)[1:]}

    open_agent(page, "Feedback themes report")
    use_sample(page, "feedback")
    run(page)
    assert counts() == {"delivery": 5, "quality": 5, "price": 4, "support": 4}

    row = open_row(page, "Postage costs")
    row.get_by_label("label", exact=True).select_option("delivery")
    row.get_by_role("button", name="Save and close").click()
    rebuild(page)
    assert counts() == {"delivery": 6, "quality": 5, "support": 4, "price": 3}


def test_a_memo_is_sent_back_once_and_then_approved_from_the_inbox(page):
    open_agent(page, "Memo with approval")
    use_sample(page, "points")
    run(page, "waiting")
    expect(page.get_by_role("heading", name="Memo to all staff")).to_have_count(1)
    page.get_by_text("Ask for changes").click()
    page.get_by_label("What should change?").fill("Add: The car park stays open.")
    page.get_by_role("button", name="Send back").click()
    expect(page.get_by_role("region", name="The draft")).to_contain_text("The car park stays open.")

    page.goto("/inbox")
    expect(page.get_by_text("Draft 2")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing more to answer")).to_be_visible()
    page.get_by_role("link", name="Open run").click()
    expect_status(page, "completed")
    assert word_paragraphs(download(page, "Download memo.docx").read_bytes())[-2:] == [
        "The support line stays open on working days from 9 to 1.",
        "The car park stays open.",
    ]


def test_the_documented_script_calls_a_saved_agent(page, server, tmp_path):
    open_agent(page, "Ticket triage")
    agent = re.search(r"/agents/(\S+)/runs", page.get_by_text("curl -X POST").inner_text())[1]
    page.get_by_role("main").get_by_role("link", name="API tokens").first.click()
    page.get_by_label("Name of the new token").fill("Nightly triage")
    page.get_by_role("button", name="Make a token").click()
    token = page.get_by_label("Your new token").input_value()

    manual = (ROOT / "docs" / "jobs" / "script-and-ci.md").read_text(encoding="utf-8")
    script = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    folder, result = examples()["triage"].folder, tmp_path / "triaged.csv"
    command = [sys.executable, "-c", script, server.url, agent, folder / "tickets.csv", result]
    subprocess.run(command, env=server.env | {"BRANCHLINE_TOKEN": token, "NO_PROXY": "127.0.0.1"}, check=True)
    expected = csv_rows((folder / "tickets-expected.csv").read_bytes())
    assert [[row[0], *row[2:]] for row in csv_rows(result.read_bytes())] == expected


def test_an_exported_set_gates_a_change_to_the_agent(page, server, tmp_path):
    open_agent(page, "Ticket triage")
    page.get_by_role("link", name="Evaluations").click()
    page.get_by_role("link", name="Twenty model-labelled tickets").click()
    with zipfile.ZipFile(download(page, "Export")) as exported:
        exported.extractall(tmp_path)
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_text("20 of 20 rows passed")).to_be_visible(timeout=60_000)

    passing = server.command("eval", tmp_path / "set.json", "--min-pass", 0.9)
    assert passing.returncode == 0, passing.stdout + passing.stderr
    agent = json.loads((tmp_path / "agent.json").read_bytes())
    agent["steps"][0]["columns"][0]["choices"].remove("account")
    (tmp_path / "agent.json").write_text(json.dumps(agent))
    failing = server.command("eval", tmp_path / "set.json", "--min-pass", 0.9)
    assert failing.returncode == 1
    assert "16 of 20 rows passed" in failing.stdout and "(key T-4): Expected “account”, got “other”." in failing.stdout


def test_weekly_triage_charts_its_topics_and_delivers_the_workbook(page):
    open_agent(page, "Weekly triage workbook")
    use_sample(page, "tickets")
    run(page)

    expect(page.get_by_role("figure", name="Tickets by topic")).to_contain_text("refund")
    summary = {row[0]: row[1:3] for row in excel_rows(download(page, "Download weekly-triage.xlsx").read_bytes())}
    assert (summary["refund"], summary["P1"]) == ([6, 2125.79], [6, 5304.97])
