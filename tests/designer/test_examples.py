import io
import json
import re

import openpyxl
import pytest
from django.core.management import call_command

from designer.examples import examples
from evaluations.models import EvaluationSet
from runs.engine.start import start_run
from runs.models import Run
from tests.support.deliveries import excel_rows, word_paragraphs, word_table
from tests.support.document_parts import needs_tesseract
from tests.support.endpoint import running_endpoint
from tests.support.engine import content_of, csv_rows, finish, rows_of, upload
from tests.support.evaluations import run_eval
from tests.support.example_model import THEMES, answer_as_a_competent_model, connection_to
from tests.support.web_server import web_server

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def model(monkeypatch):
    with running_endpoint(answer_as_a_competent_model) as endpoint:
        for name, value in connection_to(endpoint).items():
            monkeypatch.setenv(name, value)
        yield endpoint


@pytest.fixture
def deliver(user):
    """Runs a copy on its samples, or on what `change` makes of them, and gives its outputs by name."""

    def run_example(slug, answers=None, change=dict):
        revision = examples()[slug].copy_for(user).revision
        inputs = change({item["name"]: item.get("sample") for item in revision.definition["inputs"]})
        run = finish(start_run(revision, user, inputs, origin=Run.Origin.COMMAND, answers=answers, on_worker=False))
        assert (run.status, run.error or None, run.warnings) == ("completed", None, [])
        return {output["name"]: output for output in run.outputs}

    return run_example


def sample(slug, name):
    return (examples()[slug].folder / name).read_bytes()


def table(output):
    return rows_of(output["files"][0])


def file(output):
    return content_of(output["files"][0])


def test_every_example_has_a_test_here():
    for slug in examples():
        assert any(name.startswith(f"test_{slug.replace('-', '_')}_") for name in globals()), slug


def test_reviews_keep_their_cells_and_gain_product_and_sentiment(deliver):
    rows = table(deliver("reviews")["Labelled reviews"])
    assert [row[:2] for row in rows] == csv_rows(sample("reviews", "reviews.csv"))
    assert [row[2] for row in rows[:3]] == ["product", "kettle", "headphones"]
    assert [row[3] for row in rows[1:]] == ["positive", "negative"] * 8


def test_triage_gives_the_expected_file(deliver):
    rows = table(deliver("triage")["Triaged tickets"])
    assert [[row[0], *row[2:]] for row in rows] == csv_rows(sample("triage", "tickets-expected.csv"))


@pytest.mark.parametrize("saved", [True, False], ids=["copied", "as a file"])
def test_triage_comes_with_its_evaluation_set(user, saved):
    example = examples()["triage"]
    which = EvaluationSet.objects.get(agent=example.copy_for(user)).pk if saved else example.folder / "evaluation.json"
    status, report = run_eval(which, "--min-pass", 1)
    assert status == 0
    scores = [(result["name"], result["passed"], result["total"]) for result in report["results"]]
    assert scores == [("Category", 20, 20), ("Order number", 20, 20)]


def test_each_copy_has_a_set_of_its_own(user):
    copies = [examples()[slug].copy_for(user) for slug in ("triage", "triage", "reviews")]
    assert [EvaluationSet.objects.filter(agent=copy).count() for copy in copies] == [1, 1, 0]


def test_weekly_triage_computes_priorities_and_charts_a_summary(deliver):
    book = openpyxl.load_workbook(io.BytesIO(file(deliver("weekly-triage")["Workbook"])))
    summary = {row[0]: row[1:3] for row in book["Summary"].values}
    priorities = {row[0]: row[-1] for row in book["All tickets"].values}
    assert (book.sheetnames, len(book["Summary"]._charts)) == (["Summary", "Urgent", "All tickets"], 1)
    assert [summary[name] for name in ("refund", "P1", "P2")] == [(6, 2125.79), (6, 5304.97), (3, 1511)]
    # At each threshold, just under one, and with no amount.
    assert [priorities[f"W-41{n}"] for n in ("14", "15", "20", "03", "06")] == ["P1", "P2", "P3", "P3", "P1"]
    assert book["Urgent"].max_row == 7


def test_leads_are_scored_through_the_agents_tool(deliver):
    output = deliver("leads")["Scored leads"]
    header, *rows = table(output)
    assert (header[-3:], len(rows)) == (["reason", "score", "call_this_week"], 10)
    to_call = [row[0] for row in rows if row[-2:] == ["85", "true"]]
    assert to_call == ["Alder Freight", "Cobalt Analytics", "Fenwick Marine", "Harbour Lane Hotels"]
    assert output["files"][0]["name"] in output["text"]


def test_action_items_become_rows_and_a_meeting_with_none_stays(deliver):
    assert [[row[0], *row[4:]] for row in table(deliver("action-items")["Action items"])] == [
        ["meeting", "owner", "due"],
        ["Launch planning", "Marketing", "2026-10-12"],
        ["Launch planning", "Finance", "2026-10-09"],
        ["Warehouse review", "", ""],
        ["Website check-in", "Design", "2026-10-14"],
        ["Website check-in", "Engineering", "2026-10-30"],
        ["Website check-in", "Support", ""],
        ["Supplier call", "Purchasing", "2026-10-23"],
        ["Safety walk", "Facilities", "2026-10-13"],
    ]


def test_urgent_tickets_are_only_listed_without_a_server(deliver):
    outputs = deliver("urgent-tickets")
    assert list(outputs) == ["Labelled messages", "Urgent messages", "Not sent"]
    assert [row[:3] for row in table(outputs["Labelled messages"])] == csv_rows(sample("urgent-tickets", "monday.csv"))
    assert [row[0] for row in table(outputs["Urgent messages"])[1:]] == ["M-101", "M-103", "M-106", "M-109"]


def test_urgent_tickets_are_posted_and_a_quiet_day_posts_none(deliver, user, monkeypatch):
    quiet = upload(user, "quiet.csv", b"id,customer,message\nM-1,Alder Freight,Thank you.\n")
    with web_server() as server:
        monkeypatch.setenv("BRANCHLINE_PRIVATE_HOSTS", server.host)
        deliver("urgent-tickets", change=lambda _: {"messages": quiet, "ticket_server": server.url})
        assert not server.seen
        outputs = deliver("urgent-tickets", change=lambda inputs: inputs | {"ticket_server": server.url})
    posted = {seen.json["reference"]: seen.json for seen in server.seen}
    assert sorted(posted) == [row[0] for row in table(outputs["Tickets"])[1:]] and len(server.seen) == 4
    assert posted["M-103"]["title"] == "Harbour Lane Hotels: can't pay"
    assert '"service unavailable"' in posted["M-103"]["description"]


def test_brief_cites_each_figure_to_its_own_report(deliver):
    text = deliver("brief")["Brief"]["text"]
    assert re.findall(r'(£\d\.\d|November).*name="(\w+)-quarter.md"', text) == [
        ("£4.2", "first"),
        ("£5.6", "second"),
        ("£5.1", "third"),
        ("November", "third"),
    ]


def test_clause_review_asks_who_reads_the_memo_on_a_risky_clause(deliver):
    outputs = deliver("clause-review", {"reader": "Sales"})
    assert list(outputs) == ["Memo"]
    assert word_paragraphs(file(outputs["Memo"]))[:2] == ["Memo for Sales", "The indemnity has no limit."]


def test_clause_review_passes_a_fair_clause_without_a_question(deliver):
    outputs = deliver("clause-review", change=lambda _: {"clause": "Either party may give 30 days' notice."})
    assert list(outputs) == ["All clear"]
    assert (outputs["All clear"]["text"][:20], outputs["All clear"]["files"]) == ("No issues were found", [])


def test_suppliers_get_their_ids_and_strangers_get_none(deliver):
    header, *rows = table(deliver("suppliers")["Matched invoices"])
    assert header == ["invoice", "supplier", "amount", "master_name", "master_name_match", "supplier_id"]
    assert [row[:3] for row in rows] == csv_rows(sample("suppliers", "invoices.csv"))[1:]
    assert (
        " ".join(row[5] or "-" for row in rows)
        == "S001 S002 S003 S005 S008 S007 S019 S016 - S015 S018 S012 S023 - S020"
    )
    assert [row[0] for row in rows if row[4] == "exact"] == ["00411", "00414", "00418"]
    assert [row[1] for row in rows if row[4] == "none"] == ["Wrenfield Florists", "Zephyr Drone Surveys"]


def test_contracts_give_a_table_and_a_memo_on_the_uncapped_one(deliver):
    outputs = deliver("contracts")
    header, *rows = excel_rows(file(outputs["Contract terms"]))
    assert header == ["document", "governing_law", "liability", "cap", "clause", "clause_page"]
    assert [row[1:4] for row in rows] == [
        ["England and Wales", "capped", "£250,000"],
        ["Scotland", "not stated", "not stated"],
        ["Germany", "uncapped", "unlimited"],
        ["Ireland", "capped", "the fees paid in the twelve months before the claim"],
    ]
    quoted = [row[4] and row[4] in sample("contracts", row[0]).decode() for row in rows]
    assert quoted == [True, None, True, True]
    memo = file(outputs["Memo"])
    assert word_paragraphs(memo)[1].startswith("Liability is uncapped in 1 of 4 contracts.")
    assert word_table(memo)[1:] == [["cobalt-analytics.md", "Germany", rows[2][4], "1"]]


def test_contracts_give_no_memo_if_none_is_uncapped(deliver):
    outputs = deliver("contracts", change=lambda inputs: {"contracts": inputs["contracts"][:2]})
    assert list(outputs) == ["Contract terms"]
    assert [row[2] for row in excel_rows(file(outputs["Contract terms"]))[1:]] == ["capped", "not stated"]


def test_feedback_is_counted_by_code_and_each_label_has_its_own_themes(deliver):
    outputs = deliver("feedback")
    labels = [row[2] for row in table(outputs["Labelled comments"])[1:]]
    counts = {"delivery": 5, "quality": 5, "price": 4, "support": 4}
    assert {label: labels.count(label) for label in labels} == counts
    report = file(outputs["Report"])
    assert word_table(report)[1:] == [[label, str(count), THEMES[label]] for label, count in counts.items()]
    assert word_paragraphs(report)[1].startswith("18 comments from feedback.csv, by subject.")


def test_approval_delivers_the_draft_that_was_approved(deliver):
    outputs = deliver("approval", {"review": ["Add: The car park stays open.", "approve"]})
    paragraphs = word_paragraphs(file(outputs["Memo"]))
    assert paragraphs[2] == "The office closes from 24 December to 2 January."
    assert (paragraphs[-1], outputs["Decision"]["text"]) == ("The car park stays open.", "approve")


def test_approval_delivers_no_memo_after_a_rejection(deliver):
    outputs = deliver("approval", {"review": "reject"})
    assert {name: output["text"] for name, output in outputs.items()} == {"Decision": "reject"}


@pytest.mark.parametrize(
    "example",
    [pytest.param(each, id=slug, marks=[needs_tesseract] * (slug == "invoices")) for slug, each in examples().items()],
)
def test_the_command_line_runs_it_as_it_stands(example, user, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(example.folder)
    inputs = [
        f"--input={item['name']}={value}" for item in example.document["inputs"] for value in item.get("sample", [])
    ]
    asking = [step for step in example.document["steps"] if step["type"] == "question"]
    answers = [f"--answer={step['id']}={step.get('choices', ['approve'])[0]}" for step in asking]
    call_command("run", "agent.json", *inputs, *answers, f"--out={tmp_path}", "--json")
    result = json.loads(capsys.readouterr().out)
    assert result["status"] == "completed"
    delivered = {file["name"] for output in result["outputs"] for file in output["files"]}
    assert result["outputs"] and delivered == {path.name for path in tmp_path.iterdir()}


@needs_tesseract
@pytest.mark.parametrize(("answer", "reviewed"), [("reject", []), ("approve", ["BC-0388", "ST-5512"])])
def test_invoices_get_a_form_if_they_add_up_or_are_approved(deliver, answer, reviewed):
    outputs = deliver("invoices", {"review": answer})
    assert [row[1:5] for row in table(outputs["Reviewed invoices"])[1:]] == [
        ["BC-0388", "1934.20", "1394.20", "540.00"],
        ["ST-5512", "148.45", "123.45", "25.00"],
    ]
    forms = outputs["Approval forms"]["files"]
    assert [each["name"] for each in forms] == [
        f"approval-{n}.docx" for n in ["AF-1041", "CA-7730", "FG-2207", *reviewed]
    ]
    assert [row[1] for row in word_table(content_of(forms[0]))[1:]] == ["640.00", "57.60", "139.52", "837.12", "837.12"]
    assert ("a person reviewed it" in " ".join(word_paragraphs(content_of(forms[-1])))) == bool(reviewed)
    assert len(table(outputs["Line items"])) == 15


def test_themes_are_counted_from_every_labelled_answer(deliver):
    outputs = deliver("themes", {"themes": "approve"})
    labels = [row[-1] for row in table(outputs["Labelled answers"])[1:]]
    counts = word_table(file(outputs["Report"]))[1:]
    assert counts[0] == ["Meetings", "10", "25.0"]
    assert {theme: int(count) for theme, count, _ in counts} == {theme: labels.count(theme) for theme in labels}
