"""A score is credited to what earned it, and compared only with its like."""

import io
import json

import openpyxl
import pytest
from django.urls import reverse

from evaluations.evidence import failing_evidence
from evaluations.models import EvaluationRun, EvaluationSet
from evaluations.running.advance import advance
from tests.support.agents import agent
from tests.support.engine import tickets_csv, triage
from tests.support.evaluations import EXACT, OUTPUT, expected_csv, files_set, run_eval, triage_set, write_set

pytestmark = pytest.mark.django_db(transaction=True)

BY_POSITION = {name: value for name, value in EXACT.items() if name != "key"}


def latest():
    return EvaluationRun.objects.first()


def compared(client, evaluator=1):
    runs = [run.pk for run in EvaluationRun.objects.all()[:2]]
    return client.get(reverse("evaluation-compare"), {"run": runs, "evaluator": evaluator})


def mixed_set(folder, brought):
    cases = [
        {"name": "Run", "inputs": {"tickets": "@in.csv"}, "expected": {OUTPUT: "@half.csv"}},
        {"name": "Brought", "expected": {OUTPUT: "@all.csv"}, "actual": {OUTPUT: "@out.csv"}},
    ]
    files = {"in.csv": tickets_csv(10), "half.csv": expected_csv(10, range(5)), "all.csv": expected_csv(30)}
    return write_set(folder, cases, files=files | {"out.csv": brought})


def test_a_finished_output_is_not_credited_to_the_agent(signed_in, tmp_path, simulator):
    simulator()
    run_eval(mixed_set(tmp_path, expected_csv(30, wrong=range(20))))
    status, report = run_eval(mixed_set(tmp_path, expected_csv(30)), "--min-pass", 0.8)
    (result,) = report["results"]
    assert (result["passed"], result["total"], result["agent"]["passed"], result["agent"]["total"]) == (35, 40, 5, 10)
    assert status == 1 and "own score is 5 of 10" in result["notes"][0]
    assert '"headline">5 of 10 rows passed (50%)' in signed_in.get(latest().get_absolute_url()).text
    page = compared(signed_in)
    assert (page.context["comparison"].verdict, page.context["changes"]) == ("same", ["Finished output changed"])
    chart = signed_in.get(latest().set.get_absolute_url()).context["charts"][0]
    assert [point.words for point in chart.points] == ["50%", "50%"]


def test_no_revision_is_named_when_the_agent_did_not_run(signed_in, tmp_path):
    for task in ("Sort them.", "Sort them well."):
        _, report = run_eval(files_set(tmp_path, expected_csv(3), expected_csv(3), agent=triage(task=task)))
    assert (report["revision"], report["results"][0]["agent"]) == (None, None)
    assert compared(signed_in).context["changes"] == []
    assert "Revision" not in signed_in.get(latest().get_absolute_url()).text


def test_rows_that_do_not_pair_give_no_verdict(signed_in, tmp_path):
    run_eval(files_set(tmp_path, expected_csv(20), expected_csv(20, range(9)), [BY_POSITION]))
    run_eval(files_set(tmp_path, expected_csv(20), expected_csv(20)))
    page = compared(signed_in)
    assert page.context["comparison"].verdict == "unknown"
    assert "No difference" not in page.text and "by position, and the later one by “id”" in page.text


def test_positions_in_different_inputs_do_not_pair(signed_in, tmp_path, simulator):
    simulator()
    run_eval(triage_set(tmp_path, tickets_csv(10, first=1), expected_csv(10), [BY_POSITION]))
    run_eval(triage_set(tmp_path, tickets_csv(10), expected_csv(10), [BY_POSITION]))
    assert compared(signed_in).context["comparison"].verdict == "unknown"


def test_a_renamed_case_still_pairs(signed_in, tmp_path):
    _, report = run_eval(files_set(tmp_path, expected_csv(20), expected_csv(20, range(9))))
    case = EvaluationSet.objects.get().cases.get()
    case.name, case.actual = "April", case.expected
    case.save()
    run_eval(report["set"])
    comparison = compared(signed_in).context["comparison"]
    assert (comparison.fixed, comparison.unpaired, comparison.verdict) == (9, 0, "better")


def test_an_evaluator_is_not_compared_with_one_of_another_column(signed_in, tmp_path):
    expected, actual = "id,a,b\n1,x,y\n2,x,y\n", "id,a,b\n1,-,y\n2,-,y\n"
    on_a, on_b = EXACT | {"columns": ["a"]}, EXACT | {"columns": ["b"]}
    run_eval(files_set(tmp_path, expected, actual, [on_a]))
    run_eval(files_set(tmp_path, expected, actual, [on_a, on_b]))
    assert "has no such evaluator" in compared(signed_in, evaluator=2).text
    assert signed_in.get(latest().get_absolute_url(), {"evaluator": 2}).context["change"] == ""
    for url in (latest().set.get_absolute_url(), reverse("evaluations")):
        listed = signed_in.get(url).text
        assert "0 of 2" in listed and "2 of 2" in listed and "2 of 4" not in listed


def test_a_run_that_the_provider_refused_is_not_worse(signed_in, tmp_path, simulator):
    simulator()
    path = triage_set(tmp_path, tickets_csv(20), expected_csv(20))
    run_eval(path)
    simulator(poison="My order")
    assert run_eval(path)[0] == 3
    page = compared(signed_in)
    assert page.context["comparison"].verdict == "unknown" and "20 rows had an error" in page.text
    assert signed_in.get(latest().get_absolute_url()).context["change"] == ""
    assert len(signed_in.get(latest().set.get_absolute_url()).context["charts"][0].points) == 1


def test_an_expected_file_in_another_order_is_noticed_and_paired_by_its_id(signed_in, tmp_path, simulator, monkeypatch):
    model = simulator()
    header, *rows = expected_csv(12).splitlines()
    _, report = run_eval(triage_set(tmp_path, tickets_csv(12), "\n".join([header, *rows[::-1]]), [BY_POSITION]))
    assert "“id” differs in 12 of 12 pairs" in report["results"][0]["notes"][0]
    assert "Pair by id" in signed_in.get(latest().get_absolute_url()).text

    asked = model.stats()["requests"]
    monkeypatch.setattr("evaluations.running.control.wake", lambda evaluation_id: None)
    signed_in.post(reverse("evaluation-pair-by-key", args=[latest().pk]))
    advance(latest().pk)
    result = latest().results.get()
    assert (result.passed, result.notes, model.stats()["requests"]) == (12, [], asked)
    assert EvaluationSet.objects.get().evaluators[0]["key"] == "id"
    assert signed_in.post(reverse("evaluation-pair-by-key", args=[latest().pk])).status_code == 400


@pytest.mark.parametrize(
    ("actual", "note"),
    [("id,category\n1,b\n2,b\n", None), ("ID,category\n7,a\n8,b\n", "belongs to this input")],
)
def test_ids_are_mentioned_only_when_they_differ(tmp_path, user, actual, note):
    notes = run_eval(files_set(tmp_path, "id,category\n1,a\n2,b\n", actual, [BY_POSITION]))[1]["results"][0]["notes"]
    assert (note in notes[0]) if note else notes == []


@pytest.mark.parametrize(
    ("search", "keys"), [("pack", ["2"]), ("row", []), ("ärger", ["1"]), ("STRASSE", ["2"]), ('"hi"', ["1"]), ("%", [])]
)
def test_search_looks_in_the_cells(signed_in, tmp_path, search, keys):
    table = 'id,category,text\n1,a,"Ärger ""hi"""\n2,b,A package for Straße 1\n'
    run_eval(files_set(tmp_path, table, table))
    rows = signed_in.get(latest().get_absolute_url(), {"q": search}).context["rows"]
    assert [row.data["key"] for _, row, *_ in rows] == keys


def test_a_judge_is_not_sent_withheld_columns(tmp_path, user, simulator):
    model = simulator()
    tickets = "id,message,email\nT-0,My order K100000 is late.,ann@example.com\n"
    judge = EXACT | {"type": "model_judge", "rubric": "It is right."}
    run_eval(triage_set(tmp_path, tickets, expected_csv(1), [judge], agent=triage(use_columns=["message"])))
    sent = json.dumps(model.requests())
    assert "It is right." in sent and "ann@example.com" not in sent


def test_an_evaluator_that_checks_only_finished_outputs_is_not_credited_to_the_agent(signed_in, tmp_path, simulator):
    simulator()
    document = triage()
    document["outputs"].append(document["outputs"][0] | {"name": "Copy"})
    cases = [
        {"name": "Run", "inputs": {"tickets": "@in.csv"}, "expected": {OUTPUT: "@all.csv"}},
        {"name": "Brought", "expected": {"Copy": "@all.csv"}, "actual": {"Copy": "@all.csv"}},
    ]
    files = {"in.csv": tickets_csv(3), "all.csv": expected_csv(3)}
    for _ in range(2):
        _, report = run_eval(
            write_set(tmp_path, cases, [EXACT, EXACT | {"output": "Copy"}], agent=document, files=files)
        )
    assert [bool(result["agent"]) for result in report["results"]] == [True, False]
    pages = [signed_in.get(latest().get_absolute_url(), {"evaluator": at}).text for at in (1, 2)]
    assert ["The agent was not run" in page for page in pages] == [False, True]
    assert "Revision" not in compared(signed_in, evaluator=2).text
    listed = signed_in.get(latest().set.get_absolute_url(), {"evaluator": 2})
    assert "without the finished outputs" not in listed.text
    assert listed.context["charts"][0].points[0].words == "100%, of finished outputs"


def test_rows_do_not_pair_across_different_keys(signed_in, tmp_path):
    expected, actual = "id,seat,category\n1,2,a\n2,1,b\n", "id,seat,category\n1,2,a\n2,1,-\n"
    for key in ("id", "seat"):
        run_eval(files_set(tmp_path, expected, actual, [EXACT | {"key": key}]))
    comparison = compared(signed_in).context["comparison"]
    assert (comparison.fixed, comparison.broken, comparison.verdict) == (0, 0, "unknown")


def test_another_order_is_noticed_when_the_id_is_among_the_compared_columns(tmp_path, user):
    both = BY_POSITION | {"columns": ["id", "category"]}
    _, report = run_eval(files_set(tmp_path, "id,category\n1,a\n2,b\n", "id,category\n2,b\n1,a\n", [both]))
    assert "Make “id” the evaluator's key" in report["results"][0]["notes"][0]


def test_a_check_of_a_whole_files_text_brings_no_withheld_column_to_the_chat(tmp_path, user, simulator):
    simulator()
    tickets = "id,message,email\nT-0,My order K100000 is late.,ann@example.com\n"
    case = {"name": "March", "inputs": {"tickets": "@in.csv"}, "expected": {OUTPUT: "refund"}}
    document, files = triage(use_columns=["message"]), {"in.csv": tickets}
    run_eval(write_set(tmp_path, [case], [{"type": "text_contains"}], agent=document, files=files))
    (evidence,) = failing_evidence(latest())
    assert evidence["rows"][0]["status"] == "failed" and "ann@example.com" not in json.dumps(evidence)


def test_an_agent_that_sends_mail_is_scored_where_no_mail_server_is_set_up(tmp_path, settings, monkeypatch):
    settings.EMAIL_HOST = ""
    monkeypatch.setenv("BRANCHLINE_EMAIL_DOMAINS", "ours.test")
    mail = {"id": "mail", "type": "send_email", "to": "ana@ours.test", "subject": "Hi", "body": "Hello"}
    held_back = {"type": "text_contains", "text": "Nothing was sent"}
    status, report = run_eval(write_set(tmp_path, [{"name": "One"}], [held_back], agent=agent(mail)))
    assert status == 0, report
    assert report["results"][0]["passed"] == 1


def test_a_score_says_which_sheet_of_a_workbook_it_covers(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("More")):
        sheet.append(["id", "category"])
        sheet.append(["T-0", "bug"])
    book.save(content := io.BytesIO())
    _, report = run_eval(files_set(tmp_path, "id,category\nT-0,bug\n", content.getvalue()))
    assert any("Only the sheet “Sheet”" in note for note in report["results"][0]["notes"])
