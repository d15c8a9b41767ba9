"""A rehearsal's quote against what the whole job then pays, and what it says where it can't tell."""

import json

import pytest

from designer.models import ConnectedModel, Connection
from runs.models import Correction
from runs.steps.contract.samples import unseen_kinds
from tests.support.agents import agent, branch, calls, question, rule, says, writer
from tests.support.endpoint import Raw, completion, running_endpoint
from tests.support.engine import events, resume, run_agent, tickets_csv
from tests.support.jobs import (
    ANALYSIS,
    JOBS,
    TRIAGE,
    batch,
    documents,
    job,
    lookups,
    only,
    rehearse,
    table,
    used,
    whole_job,
)

pytestmark = pytest.mark.django_db(transaction=True)

AGAIN = batch("again", "{{triage}}")


def assert_holds(rehearsal, within=0.15):
    whole = whole_job(rehearsal)
    assert (rehearsal.status, whole.status) == ("completed", "completed")
    assert rehearsal.estimate["tokens"] == pytest.approx(used(rehearsal, whole), rel=within)
    assert rehearsal.estimate["remaining_tokens"] == pytest.approx(used(whole), rel=within)
    return whole


def answering(row):
    """An endpoint's reply that gives every row the same answer, and counts tokens as the simulator does."""

    def reply(body):
        if "input" in body:
            return Raw(200, {"output": [], "usage": {"input_tokens": 8_000, "output_tokens": 200}})
        text = json.dumps(dict.fromkeys(body["response_format"]["json_schema"]["schema"]["properties"], row))
        return completion(
            text, usage={"prompt_tokens": len(json.dumps(body)) // 4, "completion_tokens": len(text) // 4}
        )

    return reply


@pytest.mark.parametrize("shape", JOBS)
def test_the_quote_is_within_15_percent(user, simulator, shape):
    simulator()
    assert_holds(rehearse(user, *JOBS[shape]()))


def test_lookups_are_quoted_for_the_rows_that_code_cant_settle(user, monkeypatch):
    with running_endpoint(answering({"supplier": None})) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("BRANCHLINE_MODEL", "mock")
        assert_holds(rehearse(user, *lookups(0.5)), within=0.05)


def test_web_grounded_rows_are_quoted_and_their_sample_is_not_searched_twice(user, simulator, monkeypatch):
    simulator()
    results = [
        {"url": f"https://example.org/{n}", "title": "Acme", "content": "It makes anvils. " * 40} for n in range(4)
    ]
    with running_endpoint(Raw(200, {"results": results})) as searxng:
        monkeypatch.setenv("BRANCHLINE_SEARCH_URL", searxng.url)
        rehearsal = rehearse(user, *job(TRIAGE | {"web_search": True}, content=tickets_csv(250)))
        assert_holds(rehearsal, within=0.05)
    assert len(searxng.calls) == 250
    assert rehearsal.estimate["caveats"] == [
        "“triage” will make 150 more web searches. Their time, and any fee for a search, are left out."
    ]


def test_an_endpoints_own_searches_are_quoted_without_those_of_a_comparison(user):
    with running_endpoint(answering({"category": "other", "ref": "A"})) as server:
        connection = Connection.objects.create(name="mock", provider="openai", base_url=server.url)
        ConnectedModel.objects.create(connection=connection, name="searcher")
        step = TRIAGE | {"web_search": True, "model": "mock:searcher"}
        rehearsal = rehearse(user, *job(step, content=tickets_csv(150)), compare_packs=True)
        whole = whole_job(rehearsal)
    assert rehearsal.estimate["tokens"] == pytest.approx(3 * used(whole), rel=0.02)


def test_rows_are_counted_once_and_each_step_has_its_line(user, simulator, monkeypatch):
    simulator()
    monkeypatch.setenv("BRANCHLINE_PRICES", "1,4")
    document, inputs = job(TRIAGE, AGAIN, batch("beside", "{{tickets}}"))
    rehearsal = rehearse(user, document, inputs)
    quote = rehearsal.estimate
    assert (quote["rows"], quote["sample_rows"], quote["requests"], quote["caveats"]) == (1_000, 100, 120, [])
    assert [(line["step"], line["rows"]) for line in quote["steps"]] == [
        ("triage", 1_000),
        ("again", 1_000),
        ("beside", 1_000),
    ]
    assert quote["tokens"] == sum(line["tokens"] for line in quote["steps"])
    assert quote["cost"] == pytest.approx(rehearsal.cost + whole_job(rehearsal).cost, rel=0.02)


def test_a_correction_in_the_sample_does_not_count_the_next_batch_twice(user, simulator):
    simulator()
    rehearsal = rehearse(user, *job(TRIAGE, AGAIN))
    before, row = (
        rehearsal.estimate["tokens"],
        rehearsal.rows.get(batch=events(rehearsal, "batch.started")[0]["data"]["parent"], number__lte=10),
    )
    Correction.objects.create(run=rehearsal, batch=row.batch, number=row.number, column=1, value="mine", author=user)
    assert resume(rehearsal, redo=["triage"]).estimate["tokens"] == pytest.approx(before, rel=0.02)


def test_a_rehearsal_that_was_resumed_counts_all_that_it_paid(user, simulator):
    simulator()
    rehearsal = rehearse(user, *job(TRIAGE | {"rows_per_request": 10}, content=tickets_csv(200)), max_tokens=3_500)
    assert (rehearsal.status, rehearsal.estimate) == ("stopped", None)
    assert_holds(resume(rehearsal, max_tokens=100_000), within=0.03)


def test_a_fresh_rehearsals_sample_is_paid_for_once(user, simulator):
    simulator()
    document, inputs = job(TRIAGE, content=tickets_csv(300))
    whole_job(rehearse(user, document, inputs))
    rehearsal = rehearse(user, document, inputs, fresh=True)
    whole = assert_holds(rehearsal, within=0.03)
    assert (rehearsal.request_count, whole.request_count, whole.rows.filter(reused=True).count()) == (4, 8, 100)


def test_the_whole_job_keeps_what_an_agent_step_told_the_batch_and_asks_people_again(user, simulator):
    simulator(script=[says("These rules."), says({"r1": {"category": "other", "ref": "A"}})])
    step = TRIAGE | {"context": "{{write}}", "rows_per_request": 1}
    rehearsal = rehearse(user, *job(question(), writer(), step, content=tickets_csv(110)), answers={"ask": "Go"})
    whole = whole_job(rehearsal)
    assert whole.status == "waiting"
    assert (resume(whole, answers={"ask": "Go"}).status, whole.request_count) == ("completed", 10)


def test_an_analysis_of_the_rows_is_scaled_up_and_called_rough(user, simulator):
    simulator()
    rehearsal = rehearse(user, *job(TRIAGE, ANALYSIS, content=tickets_csv(400), output="text"))
    assert_holds(rehearsal, within=0.3)  # longer notes need more rounds of combining, which the sample can't show
    assert rehearsal.estimate["caveats"] == [
        "“read” read only the sample's rows. Its part is scaled up by their size, so it is rough."
    ]


def test_a_table_that_will_outgrow_a_prompt_is_announced_before_it_is_paid_for(user, simulator):
    simulator()
    rehearsal = rehearse(user, *job(TRIAGE, writer(prompt="Report on {{triage}}"), output="text"))
    (caveat,) = rehearsal.estimate["caveats"]
    assert "are too long for a prompt to sim, so it will fail" in caveat
    assert "too long for this prompt" in whole_job(rehearsal).error


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([table(only("none such")), batch("again", "{{some}}")], "No row of the sample reached “again”"),
        ([table(only("billing")), batch("again", "{{some}}")], "is judged from 15 rows, so its part is rough"),
        ([question(), AGAIN], "“again” has not run to its end yet"),
        ([batch("again", "{{tickets}}", context="{{triage}}")], "The instructions of “again” draw on the sample"),
    ],
)
def test_what_cant_be_quoted_is_said(user, simulator, steps, words):
    simulator()
    (caveat,) = rehearse(user, *job(TRIAGE, *steps)).estimate["caveats"]
    assert words in caveat


def test_a_path_that_only_the_whole_job_may_take_is_said(user, simulator):
    simulator()
    document, inputs = job(TRIAGE, branch("size", ("large", rule("{{triage.rows}}", ">", 500)), "small"), AGAIN)
    document["edges"][-1]["path"] = "large"
    document["steps"].append(table(only("billing")))
    document["edges"].append({"from": "size", "to": "some", "path": "small"})
    document["outputs"].append({"name": "Billing", "format": "table", "from": "some"})
    (caveat,) = rehearse(user, document, inputs).estimate["caveats"]
    assert caveat.startswith("The sample's path skipped “again”")


def test_a_batch_that_is_an_agents_tool_is_quoted_and_then_done_in_full(user, simulator):
    call, rows = calls("triage", task="Sort."), says({"r1": {"category": "other", "ref": "A"}})
    simulator(script=[call, *[rows] * 100, says("Done."), call, *[rows] * 50, says("Done.")])
    tool = TRIAGE | {"tool_of": "write", "task": "", "rows_per_request": 1}
    rehearsal = rehearse(user, *job(writer(), tool, content=tickets_csv(150)))
    assert assert_holds(rehearsal).rows.count() == rehearsal.estimate["rows"] == 150
    assert rehearsal.estimate["caveats"][0].startswith("“write” chooses how to call “triage”.")


def test_a_sample_full_of_retries_is_said(user, simulator):
    simulator()  # in a pack, it never names a candidate
    (caveat,) = rehearse(user, *lookups(0.5)).estimate["caveats"]
    assert "of its sample's tokens on asking again" in caveat


def test_an_agent_without_a_batch_is_said_to_have_run_in_full(user, simulator):
    simulator()
    run = run_agent(user, agent(writer()), rehearse=True)
    assert (run.estimate["tokens"], run.estimate["remaining_tokens"]) == (used(run), 0)
    assert "ran in full" in run.estimate["caveats"][0]


def test_documents_have_no_packs_to_compare_and_each_other_batch_has_its_own_finding(user, simulator):
    simulator()
    steps = TRIAGE, AGAIN, batch("third", "{{again}}", rows_per_request=1)
    quote = rehearse(user, *job(*steps, content=documents(3)), compare_packs=True).estimate
    assert quote["caveats"] == ["“triage” has no pack sizes to compare: each document is a request of its own."]
    assert [(each["step"], each["quoted_pack"]) for each in quote["agreements"]] == [("again", 25), ("third", 1)]
    assert quote["agreement"] == quote["agreements"][0]


@pytest.mark.parametrize(("counts", "growth", "unseen"), [([1] * 100, 10, 900), ([20] * 5, 10, 0), ([1] * 100, 1, 0)])
def test_values_that_a_sample_missed(counts, growth, unseen):
    assert unseen_kinds(counts, growth) == pytest.approx(unseen)
