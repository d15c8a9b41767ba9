import hashlib
import io
import json
import zipfile
from datetime import timedelta

import openpyxl
import pytest
from django.db.models import F
from django.urls import reverse

from runs.models import Run
from runs.pages.grid.batches import batches_of
from runs.pages.inspecting.attempts import working_time
from tests.support.agents import agent, calls, question, saves, says, writer
from tests.support.engine import content_of, csv_rows, events, example, finish, queue_agent, resume, run_agent, upload
from tests.support.jobs import JOBS, rehearse
from tests.support.run_page import parsed, tickets, words

pytestmark = pytest.mark.django_db(transaction=True)


def page_of(client, run, **query):
    return parsed(client.get(f"/runs/{run.pk}", query))


def detail(client, run, *chosen):
    return words(parsed(client.get(f"/runs/{run.pk}/trace/detail", {"seq": [event["seq"] for event in chosen]})))


def test_another_users_run_is_not_found(client, stranger, triaged):
    client.force_login(stranger)
    batch, file = f"batches/{batches_of(triaged)[0].span}", triaged.outputs[0]["files"][0]["id"]
    reads = ["parts/summary", "trace/outline", "trace/calls?until=9", "trace/detail?seq=1", "steps/triage"]
    reads += [
        "everything.zip",
        f"tables/{file}.xlsx",
        *(f"{batch}/{rest}" for rest in ("charts", "rows/1", "rows.csv")),
    ]
    writes = ["stop", "resume", "whole-job"]
    writes += [f"{batch}/{rest}" for rest in ("rows/1", "rebuild", "discard", "ask-again")]
    statuses = {client.get(f"/runs/{triaged.pk}/{path}").status_code for path in reads}
    statuses |= {client.post(f"/runs/{triaged.pk}/{path}").status_code for path in writes}
    assert statuses == {client.get(f"/runs/{triaged.pk}").status_code} == {404}


def test_the_page_leads_with_what_was_not_delivered(signed_in, user, simulator):
    simulator(script=[calls("report_warning", message="The contract was missing."), says("Sorry.")])
    page = page_of(signed_in, run_agent(user, agent(writer(), outputs=[("write", "file")])))
    outcome = words(page.get_element_by_id("outcome"))
    assert outcome.startswith("Not delivered: write file") and "The contract was missing." in outcome
    assert not words(page.get_element_by_id("outputs"))


def test_a_table_output_downloads_for_excel_with_its_types(signed_in, user, simulator):
    simulator()
    document = example("agent-with-tool")
    step = {name: value for name, value in document["steps"][1].items() if name != "tool_of"}
    document = agent(step, inputs={"input-csv": "file"}, outputs=[("score_leads", "table")])
    run = run_agent(user, document, {"input-csv": upload(user, "leads.csv", "id,note\n007,K100042\n")})
    link = page_of(signed_in, run).xpath("//*[@id='outputs']//a[contains(@href, '.xlsx')]/@href")[0]
    sheet = openpyxl.load_workbook(io.BytesIO(signed_in.get(link).getvalue())).active
    assert list(sheet.values)[1][:3] == ("007", "K100042", 42)


def test_every_event_of_every_kind_of_step_has_a_detail(signed_in, user, simulator):
    simulator(script=[says({"risky": True}), says("No file."), saves(), says("Here it is.")])
    review = run_agent(user, example("review"), {"clause": "All <b>risk</b>."}, {"reader": "Legal"})
    simulator()
    inputs = {"documents": [upload(user, "a.txt", "The fee is K100001 euros.")], "goal": "The fee?"}
    analysis = run_agent(user, example("analysis"), inputs)
    shown = {
        (event["type"], event["step"]): detail(signed_in, run, event)
        for run in (review, analysis)
        for event in events(run)
    }
    assert "All <b>risk</b>." in shown["step.started", "assess"]
    assert "“Assess: risky” (true) equals true" in shown["step.finished", "route"]
    assert "must be a file" in shown["check.failed", "memo"]
    assert "Answered by admin" in shown["question.answered", "reader"]
    file = review.outputs[0]["files"][0]
    assert f"{file['id']} · {file['mime_type']}" in shown["step.finished", "memo"]
    assert "Calls save_file" in shown["model.request", "memo"] and "Costunknown" in shown["model.request", "memo"]
    assert "Not made on this run's path: All clear." in words(page_of(signed_in, review))
    assert "Legal" in words(parsed(signed_in.get(f"/runs/{review.pk}/steps/memo")))
    assert "Sources and what was read" in words(page_of(signed_in, analysis).get_element_by_id("outputs"))


def test_a_request_shows_its_prompts_as_sent_and_the_outline_leaves_it_out(signed_in, triaged):
    answered = next(event for event in events(triaged, "model.request") if not event["data"]["error"])
    page = parsed(signed_in.get(f"/runs/{triaged.pk}/trace/detail", {"seq": answered["seq"]}))
    messages = [pre.text.removeprefix("\n") for pre in page.xpath("//details[contains(@class, 'message')]//pre")]
    assert messages[:2] in [[each["content"] for each in sent["messages"]] for sent in triaged.simulator.requests()]
    assert "r1" in json.loads(messages[2])

    outline = signed_in.get(f"/runs/{triaged.pk}/trace/outline").json()
    later = signed_in.get(f"/runs/{triaged.pk}/trace/calls", {"until": outline["last_seq"]}).json()
    assert not any(event["type"].startswith("model.") for event in outline["events"])
    together = sorted(outline["events"] + later["events"], key=lambda event: event["seq"])
    assert together == [event for event in events(triaged) if event["type"] != "progress"]


def test_the_files_of_one_output_come_as_one_zip(signed_in, user):
    step = {"id": "notes", "type": "write_file", "for_each": "{{rows}}", "file_name": "{{row.n}}.txt", "content": "Hi"}
    document = agent(step) | {
        "inputs": [{"name": "rows", "type": "file"}],
        "outputs": [{"name": "Q&A", "format": "file", "from": "notes"}],
    }
    run = run_agent(user, document, {"rows": upload(user, "rows.csv", b"n,m\nann,1\nbob,2\n")})
    [link] = page_of(signed_in, run).xpath("//a[contains(., 'Download all 2')]/@href")
    archive = zipfile.ZipFile(io.BytesIO(signed_in.get(link).getvalue()))
    assert {name: archive.read(name).strip() for name in archive.namelist()} == {"ann.txt": b"Hi", "bob.txt": b"Hi"}
    assert signed_in.get(reverse("run-zip", args=[run.pk]), {"output": "Other"}).status_code == 404


def test_the_zip_holds_the_agent_the_trace_and_the_files_with_their_hashes(signed_in, triaged):
    archive = zipfile.ZipFile(io.BytesIO(signed_in.get(f"/runs/{triaged.pk}/everything.zip").getvalue()))
    sums = dict(reversed(line.split("  ")) for line in archive.read("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()[:-1]}
    assert json.loads(archive.read("agent.json")) == example("triage")
    assert list(map(json.loads, archive.read("trace.jsonl").splitlines())) == events(triaged)
    sent = [json.loads(line)["sent"]["messages"] for line in archive.read("requests.jsonl").splitlines()]
    assert sorted(map(str, sent)) == sorted(str(request["messages"]) for request in triaged.simulator.requests())
    files = json.loads(archive.read("run.json"))["files"]
    assert [file["name"] for file in files] == ["tickets.csv", "tickets-triage.csv", "tickets-triage-failed.csv"]
    assert all(
        archive.read(file["path"]) == content_of(file) and sums[file["path"]] == file["sha256"] for file in files
    )


def test_a_run_over_budget_offers_its_finished_part_and_a_higher_budget(signed_in, user, simulator):
    simulator()
    run = run_agent(user, example("triage"), {"tickets": upload(user, "t.csv", tickets(300))}, max_tokens=6_000)
    assert page_of(signed_in, run).get_element_by_id("id_max_tokens").value == "12000"
    part = signed_in.get(f"/runs/{run.pk}/batches/{batches_of(run)[0].span}/rows.csv")
    assert "partial" in part["Content-Disposition"] and 1 < len(csv_rows(part.getvalue())) < 301

    for wrong in ("-5", "lots", "9" * 30):
        assert b"Token budget" in signed_in.post(f"/runs/{run.pk}/resume", {"max_tokens": wrong}).content
    signed_in.post(f"/runs/{run.pk}/resume", {"max_tokens": "100000"})
    run.refresh_from_db()
    assert finish(run).status == "completed"


def test_the_whole_job_reuses_a_rehearsals_answers_and_keeps_its_corrections(signed_in, user, simulator):
    simulator()
    inputs = {"tickets": upload(user, "t.csv", tickets(300))}
    rehearsal = run_agent(user, example("triage"), inputs, rehearse=True, compare_packs=True)
    quote = words(page_of(signed_in, rehearsal).get_element_by_id("outcome"))
    assert f"Rows300 Tokens{rehearsal.estimate['tokens']:,} Costunknown" in quote
    assert "100 of 100 rows got the same answer" in quote
    batch = batches_of(rehearsal)[0]
    signed_in.post(f"/runs/{rehearsal.pk}/batches/{batch.span}/rows/{batch.rows.first().number}", {"cell-0-1": "mine"})

    signed_in.post(f"/runs/{rehearsal.pk}/whole-job")
    whole = batches_of(finish(Run.objects.exclude(pk=rehearsal.pk).get()))[0]
    assert (whole.counts["all"], whole.counts["reused"], whole.counts["pending"]) == (300, 100, 0)
    assert content_of(whole.run.outputs[0]["files"][0]).count(b",mine") == 1


def test_a_quote_shows_each_step_and_its_caveats_and_takes_a_budget(signed_in, user, simulator):
    simulator()
    rehearsal = rehearse(user, *JOBS["filter between"](), fresh=True)
    page, (first, second) = page_of(signed_in, rehearsal), rehearsal.estimate["steps"]
    lines = f"triage 1,000 {first['tokens']:,} unknown again 150 {second['tokens']:,} unknown"
    assert words(page.get_element_by_id("estimate-steps")).endswith(lines)
    assert "judged from 15 rows" in words(page.get_element_by_id("estimate-caveats"))
    assert page.get_element_by_id("id_max_tokens").value is None

    signed_in.post(f"/runs/{rehearsal.pk}/whole-job", {"max_tokens": "90000"})
    whole = finish(Run.objects.latest("created_at"))
    assert (whole.options["max_tokens"], batches_of(whole)[0].counts["reused"]) == (90_000, 100)
    signed_in.post(reverse("run-again", args=[whole.pk]))
    assert batches_of(finish(Run.objects.latest("created_at")))[0].counts["reused"] == 0


def test_only_the_budget_that_was_reached_is_raised(signed_in, user, simulator, monkeypatch):
    simulator()
    monkeypatch.setenv("BRANCHLINE_PRICES", "1,4")
    inputs = {"tickets": upload(user, "t.csv", tickets(300))}
    page = page_of(signed_in, run_agent(user, example("triage"), inputs, max_tokens=6_000, max_cost=2.5))
    assert [page.get_element_by_id(f"id_max_{name}").value for name in ("tokens", "cost")] == ["12000", "2.5"]


def test_working_time_leaves_out_a_wait_for_a_person(user):
    run = run_agent(user, agent(question()))
    run.events.update(at=F("at") - timedelta(days=3))
    assert timedelta() < working_time(resume(run, answers={"ask": "Yes"})) < timedelta(minutes=1)


def test_a_run_that_has_not_started_shows_and_stops(signed_in, user, simulator):
    simulator()
    run = queue_agent(user, example("triage"), {"tickets": upload(user, "t.csv", tickets(1))})
    assert "No rows yet" in words(page_of(signed_in, run))
    signed_in.post(f"/runs/{run.pk}/stop")
    page = page_of(signed_in, run, tab="rows")
    assert page.get_element_by_id("panel").get("data-tab") == "trace"
    assert "Resume" in words(page.get_element_by_id("controls"))


def test_half_a_character_in_a_reply_breaks_no_page(signed_in, user, simulator):
    simulator(script=[says("Half \ud83d and \0 nothing")])
    run = run_agent(user, agent(writer()))
    assert "Half" in words(page_of(signed_in, run).get_element_by_id("outputs"))
    assert all(detail(signed_in, run, event) for event in events(run))
    assert signed_in.get(f"/runs/{run.pk}/everything.zip").getvalue()


def test_a_draft_that_waits_for_approval_is_not_shown_as_an_output(signed_in, user, simulator):
    simulator(script=[says("A draft.")])
    run = run_agent(user, agent(writer(), question(answer="approval", review="write"), outputs=[("write", "text")]))
    assert not words(page_of(signed_in, run).get_element_by_id("outputs"))
    assert "A draft." in words(page_of(signed_in, resume(run, answers={"ask": "approve"})).get_element_by_id("outputs"))
