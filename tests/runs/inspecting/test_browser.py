"""The run page in Chromium, through the real worker and socket."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.support.agents import agent, question, says, writer
from tests.support.browser import assert_accessible, assert_fits
from tests.support.engine import csv_rows, example, triage
from tests.support.run_page import new_tickets
from tests.support.simulator import running_simulator

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(start_server):
    """Its own, because one test restarts it, and some need a model that refuses a row."""
    with running_simulator(latency=0.2, speed=400, poison="POISON") as simulator:
        started = start_server(simulator.env)
        yield started
        started.stop()


def status(page):
    return page.locator("#heading .status")


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_bytes()


def fill_in_the_form(page, server, document, upload):
    page.goto(f"/agents/{server.create_agent(document)}/run")
    page.locator("input[type=file]").set_input_files({"name": upload[0], "mimeType": "text/csv", "buffer": upload[1]})
    expect(page.get_by_text("T-1", exact=True)).to_be_visible()


def tree(page):
    """Each entry's words and figures, and where its bars lie."""
    expect(page.locator("run-trace")).to_have_attribute("aria-busy", "false")
    read = """rows => rows.map(row => [
        row.innerText, [...row.querySelectorAll('.trace-bar')].map(bar => bar.style.cssText)
    ])"""
    return page.get_by_role("treeitem").evaluate_all(read)


def test_upload_run_see_rows_arrive_and_download_both_files(page, server):
    upload = new_tickets(200)
    fill_in_the_form(page, server, triage(rows_per_request=2), upload)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#row-table tbody tr").first).to_contain_text("is late")
    expect(status(page)).to_have_text("Completed", timeout=60_000)
    expect(page.locator("#chip-all")).to_have_text("All 200")
    assert downloaded(page, page.get_by_label("Download tickets.csv")) == upload[1]
    rows = csv_rows(downloaded(page, page.get_by_label("Download tickets-triage.csv")))
    assert len(rows) == 201 and all(row[3] in row[1] for row in rows[1:])
    assert_accessible(page)

    page.get_by_role("link", name="Trace").click()
    expect(page.locator(".trace-toolbar")).to_contain_text("100 model requests")
    page.get_by_role("tree").press("End")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("Saved tickets-triage.csv")
    assert page.get_by_role("treeitem").count() < 60


def test_watch_a_long_run_stop_it_take_the_finished_part_and_resume(serve, simulator, open_page):
    model = simulator(latency=0.2, rpm=120)  # the run can't end before it is stopped, however slow the browser is
    server = serve()
    page, run = open_page(server), server.start_run(server.create_agent("triage"), tickets=new_tickets(9_000))
    page.goto(f"/runs/{run}")
    expect(page.locator("#activity")).to_contain_text(re.compile(r"of 9,000 rows.* · about .* left"), timeout=60_000)
    finished = page.locator("#chip-all")
    expect(finished).not_to_have_text(finished.inner_text())

    with page.expect_response(re.compile("/stop$")):
        page.get_by_role("button", name="Stop").click()
    time.sleep(1)
    asked = model.stats()["requests"]
    expect(status(page)).to_have_text("Stopped")
    page.get_by_role("button", name="Resume").wait_for()
    page.reload()
    page.get_by_role("button", name="Download what is finished").click()
    part = csv_rows(downloaded(page, page.get_by_role("link", name="CSV", exact=True)))
    expect(finished).to_have_text(f"All {len(part) - 1:,}")
    assert model.stats()["requests"] == asked

    page.get_by_role("button", name="Resume").click()
    expect(finished).not_to_have_text(f"All {len(part) - 1:,}", timeout=60_000)


def test_filter_correct_several_rows_and_rebuild(page, server):
    run = server.start_run(server.create_agent("triage"), tickets=new_tickets(12, poisoned=[4]))
    server.wait_for_run(run)
    page.goto(f"/runs/{run}?batch=triage&row=3")
    drawer, rows = page.locator("#drawer"), page.locator("#row-table tbody tr")
    expect(drawer).to_contain_text(re.compile(r"for a request of \d+ rows?"))
    assert_accessible(page)
    drawer.get_by_label("category").select_option("billing")
    drawer.get_by_label("Next row").click()
    expect(drawer).to_contain_text("content filter")
    drawer.get_by_label("category").select_option("other")
    page.keyboard.press("Escape")
    expect(drawer.get_by_label("ref")).to_be_focused()  # leaving saves, and a failed row needs every cell
    page.keyboard.type("by hand")
    page.keyboard.press("Enter")
    expect(drawer.get_by_role("heading", name="Row 5")).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Rebuild the file…").click()
    expect(page.locator("#dialog tbody tr")).to_have_count(3)
    page.get_by_role("button", name="Rebuild", exact=True).click()
    expect(page.locator("#outputs")).to_contain_text("Version 2")
    fixed = csv_rows(downloaded(page, page.get_by_label("Download tickets-triage.csv").first))
    assert (fixed[3][2], fixed[4][2:]) == ("billing", ["other", "by hand"])

    page.locator("#charts").get_by_role("link", name="billing").click()
    expect(rows).to_have_count(3)
    page.get_by_label("Search the rows").fill("nothing like it")
    page.get_by_role("link", name="Clear filters").click()
    expect(rows).to_have_count(12)
    page.go_back()
    expect(page.get_by_label("Search the rows")).to_have_value("nothing like it")
    page.go_forward()

    page.get_by_label("Choose row 9").check()
    page.get_by_role("button", name="Ask 1 chosen row again").click()
    page.get_by_role("button", name="Ask again", exact=True).click()
    expect(rows.nth(8)).not_to_contain_text("rows")  # its latency is now that of a request of its own
    rows.nth(8).click()
    drawer.get_by_role("link", name="Open trace").click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("1 row")
    expect(page.get_by_role("tree")).to_contain_text("admin corrected 3 cells")


def test_the_trace_is_the_same_live_across_a_restart_and_afterwards(page, server, console_errors):
    steps = [question(), writer(prompt="Write to {{ask}}: K100089 is due.")]
    run = server.start_run(server.create_agent(agent(*steps)))
    page.goto(f"/runs/{run}?tab=canvas")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("AskNeeds an answer")

    server.stop()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    server.start()
    expect(page.locator("#connection")).to_be_empty()
    console_errors.clear()
    page.locator("#questions").get_by_role("textbox").fill("Sales")
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator("#outputs")).to_contain_text("K100089 is due.")
    expect(page.get_by_role("treeitem").first).not_to_contain_text("Running")
    live = tree(page)
    assert page.locator(".trace-sheet .hatched").count() == 1
    page.reload()
    assert tree(page) == live

    page.locator("#graph").get_by_text("Write", exact=True).first.click()
    expect(page.get_by_role("region", name="Detail")).to_contain_text("Sales")
    for key in ("ArrowRight", "ArrowRight"):
        page.get_by_role("tree").press(key)
    page.reload()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("Request 1")
    expect(page.get_by_role("region", name="Detail")).to_contain_text("Write to Sales")
    assert_accessible(page)


def test_a_failed_run_opens_on_its_failing_step_on_a_phone(open_page, server):
    run = server.start_run(server.create_agent(agent(writer("first"), writer("second", prompt="POISON"))))
    server.wait_for_run(run)
    page = open_page(server, color_scheme="dark", viewport={"width": 320, "height": 700})
    page.goto(f"/runs/{run}")
    expect(page.locator("#outcome")).to_contain_text("“Second” failed")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("SecondFailed")
    expect(page.get_by_role("region", name="Detail")).to_contain_text("content filter")
    assert_fits(page)
    assert_accessible(page)


def activity_after_each(page, events):
    """The events are handed over directly, a second apart."""
    page.goto("/runs")
    return page.evaluate(
        """async (events) => {
            const root = document.createElement("div");
            const take = (await import("/static/runs/page/activity.js")).showActivity(document.body.appendChild(root));
            return events.map(([type, data], second) => {
                take({ type, data, step: "write", at: new Date(second * 1000).toISOString() });
                return root.innerText.split(/\\s+/).join(" ");
            });
        }""",
        events,
    )


def test_a_download_and_streamed_text_show_as_they_happen(page):
    """The simulator downloads nothing and streams all at once."""
    shown = activity_after_each(
        page,
        [
            ["step.started", {"name": "Write"}],
            ["model.status", {"message": "Downloading the model", "done": 2**27, "total": 2**29}],
            ["model.request", {"request": "a"}],
            ["model.text", {"request": "b", "text": "Dear "}],
            ["model.text", {"request": "b", "text": "<b>Sales"}],
            ["model.request", {"request": "b", "error": "The connection dropped."}],
            ["model.text", {"request": "c", "text": "Hello"}],
        ],
    )
    assert shown[1] == "Write Downloading the model: 25%"
    assert shown[3:] == ["Write Dear ", "Write Dear <b>Sales", "Write", "Write Hello"]


@pytest.mark.parametrize(("learns", "end"), [(False, "left"), (True, "left if every row has to be asked")])
def test_the_time_left_of_a_batch_that_learns_says_what_it_assumes(page, learns, end):
    start = [["step.started", {"name": "Label"}], ["batch.started", {"learns": learns}], ["model.request", {}]]
    progress = [["progress", {"done": done, "total": 100}] for done in (10, 20, 30)]
    assert activity_after_each(page, start + progress)[-1].endswith(f"10 rows a second · about 7.0 s {end}")


def test_rehearse_then_run_the_whole_job_and_raise_its_budget(page, server):
    fill_in_the_form(page, server, triage() | {"budget": {"max_tokens": 12_000}}, new_tickets(600))
    page.get_by_role("button", name="Rehearse", exact=True).click()
    expect(page.locator(".estimate")).to_contain_text("more than this run's budget")
    expect(page.locator("#chip-all")).to_have_text("All 100")
    quoted = int(page.locator(".estimate dd").nth(1).inner_text().replace(",", ""))
    sample = server.wait_for_run(page.url.rpartition("/")[2])["usage"]
    assert_accessible(page)

    page.get_by_label("Token budget").fill("5000")
    page.get_by_role("button", name="Run the whole job").click()
    expect(page.locator("#outcome")).to_contain_text("The budget of 5,000 tokens has been reached")
    page.get_by_label("Token budget").fill("90000")
    page.get_by_role("button", name="Resume with this budget").click()
    expect(status(page)).to_have_text("Completed")
    expect(page.locator("#chip-reused")).to_have_text("Reused 100")
    rest = server.wait_for_run(page.url.rpartition("/")[2])["usage"]
    paid = sum(usage["prompt_tokens"] + usage["completion_tokens"] for usage in (sample, rest))
    assert quoted == pytest.approx(paid, rel=0.15)


def test_markup_from_a_model_or_a_file_runs_nothing_and_loads_nothing(serve, simulator, open_page):
    markup = "<img src=/bait onerror=\"document.title='ran'\"><script>document.title='ran'</script> ![a](/bait)"
    simulator(script=[says({"r1": {"category": "other", "ref": markup}}), says(markup)])
    server = serve()
    inputs = {"tickets": "file", "pages": "files"}
    document = agent(example("triage")["steps"][0] | {"name": markup}, writer(), inputs=inputs)
    picture = b"<svg xmlns='http://www.w3.org/2000/svg'><image href='/bait'/></svg>"
    pages = [("page.html", markup.encode()), ("picture.svg", picture)]
    table = markup.replace('"', '""')
    run = server.start_run(
        server.create_agent(document), tickets=("t.csv", f'"{table}"\n"{table}"\n'.encode()), pages=pages
    )
    assert server.wait_for_run(run)["status"] == "completed"

    page, fetched = open_page(server), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"/runs/{run}?row=1")
    expect(page.locator("#drawer").get_by_label("ref")).to_have_value(markup)
    page.keyboard.press("Escape")
    expect(page.locator("#row-table td.new").last).to_have_text(markup)
    for name, content in pages:
        page.get_by_label(f"Preview {name}").click()
        expect(page.locator("#drawer h2")).to_have_text(name)
        page.keyboard.press("Escape")
        assert downloaded(page, page.get_by_label(f"Download {name}")) == content
    page.get_by_role("link", name="Trace").click()
    for index in range(len(tree(page))):
        with page.expect_response(re.compile("/trace/detail")):
            page.get_by_role("treeitem").nth(-1 - index).click()
    assert not [url for url in fetched if url.endswith("/bait")] and page.title() != "ran"
