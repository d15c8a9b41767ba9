"""Replies that go wrong. What goes wrong below a reply is the model client's to test."""

import asyncio
import json

import pytest

from designer.llm import retries
from runs.engine.context import RunContext
from runs.engine.row_book import RunRows
from runs.steps.batch_transform import feeding
from tests.support.batch import file_names, keyed, new_cells, notes, right_answer, table_of, user_prompts
from tests.support.endpoint import completion, error, running_endpoint
from tests.support.engine import resume, tickets_csv

GOOD = {"category": "billing", "ref": "A"}
BAD = {"category": "spam", "ref": "B"}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("designer.backoff.FIRST_WAIT", 0.001)


@pytest.mark.parametrize(("seed", "size"), [(1, "auto"), (2, "auto"), (3, 1)])
def test_every_row_is_right_through_a_fifth_of_faults(simulator, batch, seed, size):
    model = simulator(faults=0.2, seed=seed)
    count = 60 if size == 1 else 600
    run = batch(tickets_csv(count), rows_per_request=size)
    assert (run.status, new_cells(run)) == ("completed", [right_answer(n) for n in range(count)])
    assert model.stats()["faults"] > 0


def test_valid_rows_are_kept_and_the_rest_asked_again_with_the_reason(simulator, batch):
    model = simulator(script=[keyed(GOOD, BAD, ...), keyed(GOOD | {"ref": "B"}, GOOD | {"ref": "C"})])
    run = batch(tickets_csv(3))
    assert [cells[1] for cells in new_cells(run)] == ["A", "B", "C"]
    _, again = user_prompts(model)
    assert 'for r1: "category is “spam”, which is not one of billing' in again
    assert again.endswith('r1 "T-1","My order K100001 has not arrived."\nr2 "T-2","My order K100002 has not arrived."')


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "<think>r1 is {{}} hard</think>\n{}", "Here it is: {} Done."])
def test_json_is_found_in_its_wrapping(simulator, batch, wrapping):
    model = simulator(script=[{"text": wrapping.format(json.dumps({"r1": GOOD}))}])
    assert new_cells(batch(tickets_csv(1))) == [["billing", "A"]]
    assert model.stats()["requests"] == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (keyed(BAD), "category is “spam”"),
        ({"text": "I would rather not."}, "“I would rather not.”"),
        ({"text": ""}, "The reply was empty."),
        (keyed({"category": "billing"}), "ref is missing."),
    ],
)
def test_when_every_row_fails_the_run_fails_with_one_reason(simulator, batch, reply, reason):
    simulator(script=[reply])
    run = batch(tickets_csv(2))
    assert (run.status, run.outputs) == ("failed", [])
    assert run.error.startswith("Every row failed. Row 1: ")
    assert reason in run.error


def test_a_job_with_no_good_reply_gives_up_early(simulator, batch):
    model = simulator(script=[{"text": "No."}])
    run = batch(tickets_csv(20_000))
    assert run.status == "failed"
    assert "No row could be answered" in run.error and "“No.”" in run.error
    assert model.stats()["requests"] < 160  # one pass alone would be 800


def test_a_model_that_goes_bad_halfway_ends_the_step(simulator, batch, monkeypatch):
    monkeypatch.setattr("runs.steps.batch_transform.doubts._LATER", 3)
    monkeypatch.setattr(feeding, "_PACKS", 2)
    monkeypatch.setattr(feeding, "_PACKS_AT_FIRST", 1)
    simulator(script=[keyed(GOOD), keyed(BAD)])
    run = batch(tickets_csv(2_000), rows_per_request=1)
    assert run.status == "failed"
    assert run.error.count("rows failed one after another, so the batch stopped. Finished rows are kept.") == 1


def test_quick_refusals_do_not_end_a_job_whose_answers_are_still_coming(simulator, batch, monkeypatch):
    monkeypatch.setattr("runs.steps.batch_transform.doubts._UNPAID", 1)
    simulator(poison="K10000", latency=0.3)
    monkeypatch.setattr("runs.steps.batch_transform.doubts._AT_FIRST", 5)
    assert batch(tickets_csv(100), rows_per_request=1).outputs[0]["data"] == {"rows": 100, "failed": 10}


def test_a_row_that_the_model_refuses_fails_alone(simulator, batch, monkeypatch):
    def reply(body):
        prompt = body["messages"][-1]["content"]
        if "K100001" in prompt:
            return completion(None, refusal="I can't help with that.")
        return completion(keyed(*[GOOD] * prompt.count("T-"))["text"])

    simulator()
    with running_endpoint(reply) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        run = batch(tickets_csv(4))
    assert [cells[0] for cells in new_cells(run)] == ["billing", "", "billing", "billing"]
    assert table_of(run, 1)[1][-1] == "The model refused to answer: “I can't help with that.”"


def test_an_endpoint_that_stays_unavailable_fails_the_run_resumably(simulator, batch, monkeypatch):
    model = simulator()
    with running_endpoint(error(500, "Boom")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        run = batch(tickets_csv(20))
    assert run.status == "failed" and "Boom" in run.error
    assert len(server.bodies) <= 5 * retries.TRIES
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert new_cells(resume(run)) == [right_answer(n) for n in range(20)]


def test_a_small_budget_still_buys_rows_and_a_resume_buys_the_rest(simulator, batch):
    model = simulator()
    run = batch(tickets_csv(200), {"max_tokens": 2_500})
    assert run.status == "stopped" and run.rows.count() >= 10
    assert run.prompt_tokens + run.completion_tokens <= 2_500
    assert new_cells(resume(run, max_tokens=100_000)) == [right_answer(n) for n in range(200)]
    assert model.stats()["markers_repeated"] == 0


def test_a_filtered_row_fails_alone_and_a_resume_asks_only_it(simulator, batch):
    model = simulator(poison="K100030")
    run = batch(tickets_csv(60))
    assert run.status == "completed_with_warnings"
    assert new_cells(run) == [["", ""] if n == 30 else right_answer(n) for n in range(60)]
    assert file_names(run) == ["tickets-triage.csv", "tickets-triage-failed.csv"]
    header, failed = table_of(run, 1)
    assert (header, failed[0], failed[2]) == (["id", "message", "row", "reason"], "T-30", "31")
    assert "filter" in failed[3]
    assert run.outputs[0]["data"] == {"rows": 60, "failed": 1}
    assert run.warnings[0].startswith("1 of 60 rows failed, and is listed in tickets-triage-failed.csv.")
    asked = model.stats()["requests"]
    assert resume(run).status == "completed_with_warnings"
    assert (model.stats()["requests"], model.stats()["markers_repeated"]) == (asked + 1, 0)


@pytest.mark.parametrize("words", [3_000, 30_000])
def test_a_row_that_is_too_long_fails_alone(simulator, batch, words):
    simulator(context=2_000)  # less than the 16,000 that we assume
    run = batch(tickets_csv(30) + f"T-30,{'long ' * words}\n" + tickets_csv(30, first=31).partition("\n")[2])
    assert new_cells(run) == [["", ""] if n == 30 else right_answer(n) for n in range(61)]
    assert "context" in table_of(run, 1)[1][-1]


def test_packs_shrink_to_an_endpoint_that_cuts_replies_short(simulator, batch, monkeypatch):
    monkeypatch.setattr(feeding, "_PACKS", 4)
    monkeypatch.setattr(feeding, "_PACKS_AT_FIRST", 4)
    simulator(max_output=150)
    run = batch(tickets_csv(400))
    assert new_cells(run) == [right_answer(n) for n in range(400)]
    assert "later ones held 12 rows" in notes(run)


def test_the_output_cap_grows_when_it_cuts_a_reply(simulator, batch):
    model = simulator(script=[{"text": f"<think>{'hm ' * 2_000}</think>{json.dumps({'r1': GOOD})}"}])
    assert new_cells(batch(tickets_csv(1))) == [["billing", "A"]]
    caps = [request["max_tokens"] for request in model.requests()]
    assert caps[0] < 300 and caps[-1] > 1_500 and len(caps) <= 3


def test_a_task_that_leaves_no_room_is_said_to(simulator, batch, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_CONTEXT_TOKENS", "1000")
    model = simulator()
    run = batch(tickets_csv(1), task="word " * 350, context="word " * 350)
    assert "leaves no room for a row" in run.error
    assert model.stats()["requests"] == 0


def test_a_stalled_request_holds_up_no_other_row(simulator, batch, monkeypatch):
    monkeypatch.setattr(feeding, "_CHUNK_ROWS", 50)
    monkeypatch.setattr(feeding, "_WINDOW_ROWS", 100)
    simulator()
    exchange, record_row, settled, ahead = RunContext.exchange, RunRows.record, [], []
    read = feeding.next_chunk

    async def first_is_last(ctx, request, rows):
        while "K100000" in request.messages[-1]["content"] and len(settled) < 975:
            await asyncio.sleep(0.01)
        return await exchange(ctx, request, rows=rows)

    def watch_reading(rows):
        chunk = read(rows)
        ahead.append(chunk[-1][0] - len(settled) if chunk else 0)
        return chunk

    monkeypatch.setattr(RunContext, "exchange", first_is_last)
    monkeypatch.setattr(RunRows, "record", lambda ctx, row: (settled.append(row.number), record_row(ctx, row)))
    monkeypatch.setattr(feeding, "next_chunk", watch_reading)
    assert new_cells(batch(tickets_csv(1_000))) == [right_answer(n) for n in range(1_000)]
    assert settled[-25:] == list(range(1, 26))
    assert max(ahead) <= 150
