import asyncio
import socket
import threading
import time
from types import SimpleNamespace

import pytest

from designer.llm import client as client_module
from designer.llm import retries
from designer.llm.client import connect
from designer.llm.types import ModelError, RequestFailed
from tests.support.asking import KEY, SCHEMA, Recorder, ask, ask_all, question, target
from tests.support.endpoint import DROP, Raw, completion, error


def gemini(status, message, **details):
    return Raw(status, [{"error": {"code": status, "message": message, **details}}])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, f"Incorrect API key provided: {KEY}."), "OPENAI_API_KEY"),
        (error(401, "Incorrect API key provided: sk-very-********6789."), "OPENAI_API_KEY"),
        (gemini(400, "API key not valid. Please pass a valid API key."), "OPENAI_API_KEY"),
        (error(429, "You exceeded your current quota.", code="insufficient_quota"), "no quota"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), "no quota"),
        (error(402, "Insufficient credits"), "no quota"),
        (gemini(429, "Quota exceeded for metric: requests, limit: 0. Please retry in 45.5s."), "no quota"),
        (gemini(429, "Retry in 3s", details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), "no quota"),
        (error(429, "Slow down", {"retry-after": "86400"}), "1440 minutes"),
        (error(404, "The model `sim` does not exist", code="model_not_found"), "BRANCHLINE_MODEL"),
        (error(403, "Project has no access to it", code="model_not_found"), "BRANCHLINE_MODEL"),
        (error(404, "No such deployment", code="DeploymentNotFound"), "BRANCHLINE_MODEL"),
        (Raw(404, {"error": "model 'sim' not found"}), "BRANCHLINE_MODEL"),
        (Raw(404, "404 page not found"), "OPENAI_BASE_URL"),
        (Raw(200, "<!doctype html><title>Sign in</title>"), "a web page"),
        (Raw(403, "<html>Blocked</html>"), "a web page"),
        (Raw(302, "", {"location": "/login"}), "OPENAI_BASE_URL"),
        (Raw(200, {"status": "ok"}), "OPENAI_BASE_URL"),
    ],
)
def test_a_fault_of_the_setup_ends_everything_at_once_and_says_what_to_change(endpoint, reply, words):
    server, seen = endpoint(reply), Recorder()
    outcomes = ask_all(target(server, requests_at_once=1), [question()] * 20, seen)
    assert all(isinstance(outcome, ModelError) and words in str(outcome) for outcome in outcomes)
    assert len(server.bodies) == 1
    assert "sk-very" not in f"{outcomes} {seen.attempts}"


def test_nothing_listening():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match=r"nothing is listening.*OPENAI_BASE_URL"):
            ask(target(SimpleNamespace(url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")))


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (error(400, "Too many", code="context_length_exceeded"), "too_long"),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "too_long"),
        (error(400, "Too big", type="exceed_context_size_error"), "too_long"),
        (gemini(400, "The input token count (1200000) exceeds the maximum"), "too_long"),
        (error(429, "Request too large for sim on tokens per min (TPM)"), "too_long"),
        (Raw(413, "<html>Too large</html>"), "too_long"),
        (error(400, "The prompt was filtered", code="content_filter"), "filtered"),
        (error(403, "Your input was flagged"), "filtered"),
        (error(400, "Something odd in this one"), "unavailable"),
    ],
)
def test_a_fault_of_one_request_fails_it_alone(endpoint, reply, kind):
    server = endpoint(lambda body: reply if body["messages"][0]["content"] == "bad" else completion())
    failed, answered = ask_all(target(server), [question("bad"), question("good")])
    assert (type(failed), failed.kind, answered.text, len(server.bodies)) == (RequestFailed, kind, "Hello", 2)


@pytest.mark.parametrize(
    "reply",
    [
        DROP,
        error(500, "Oops"),
        error(529, "Overloaded"),
        Raw(502, "<html>Bad gateway</html>"),
        Raw(200, '{"choices": [{"mess'),
        Raw(200, '{"choi', {"content-length": 500}),
        Raw(200, {"choices": []}),
        error(200, "Provider returned error", code=502),
        error(429, "Slow down", {"retry-after-ms": "1"}),
        error(402, "In-flight budget", {"retry-after": "0.001"}),
    ],
)
def test_a_passing_fault_is_tried_again(endpoint, reply):
    seen = Recorder()
    assert ask(target(endpoint(*[reply] * 6, completion())), observer=seen).text == "Hello"
    assert (seen.sends, len(seen.waits), [bool(a.error) for a in seen.attempts]) == (7, 6, [True] * 6 + [False])


@pytest.mark.parametrize(
    "reply",
    [
        error(429, "Slow down", {"retry-after-ms": "50", "retry-after": "1"}),
        error(503, "Busy", {"retry-after": "0.05"}),
        gemini(429, "You exceeded your current quota. Please retry in 0.05s."),
    ],
)
def test_it_waits_as_told(endpoint, reply):
    seen = Recorder()
    ask(target(endpoint(reply, completion())), observer=seen)
    assert seen.waits == [pytest.approx(0.05)]


def test_an_outage_is_ridden_out_once_the_endpoint_has_answered(endpoint, monkeypatch):
    async def ask_twice(server):
        async with connect(target(server)) as client:
            await client.ask(question())
            return await client.ask(question())

    assert asyncio.run(ask_twice(endpoint(completion(), *[DROP] * 15, completion("Back")))).text == "Back"
    monkeypatch.setattr(retries, "OUTAGE_SECONDS", 0.1)
    with pytest.raises(ModelError, match="Resume when it is back"):
        asyncio.run(ask_twice(endpoint(completion(), DROP)))


def test_a_request_that_always_fails_is_given_up_and_ten_in_a_row_end_the_run(endpoint):
    outcomes = ask_all(target(endpoint(error(500, "Oops"))), [question()] * 12)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["ModelError"] * 3 + ["RequestFailed"] * 9


def test_a_stalled_request_is_sent_again_once_like_ones_have_been_quick(endpoint, monkeypatch):
    monkeypatch.setattr(client_module, "LEAST_PATIENCE", 0.3)
    over, seen = threading.Event(), Recorder()
    server = endpoint(*[completion()] * 10, lambda _: over.wait(60) and DROP, completion())
    replies = ask_all(target(server, requests_at_once=1), [question()] * 11, seen)
    over.set()
    assert [reply.text for reply in replies] == ["Hello"] * 11
    assert "gave no answer" in seen.attempts[10].error


def test_a_request_in_a_slow_servers_queue_is_not_timed_out(endpoint, monkeypatch):
    monkeypatch.setattr(client_module.Client, "_patience", lambda *_: (2, 2))
    one_slot, seen = threading.Lock(), Recorder()

    def work(_):
        with one_slot:
            time.sleep(0.7)
        return completion()

    ask_all(target(endpoint(work)), [question()] * 4, seen)
    assert [attempt.error for attempt in seen.attempts] == [""] * 4
    assert seen.attempts[-1].seconds > 2


@pytest.mark.parametrize(
    ("reply", "text", "finish"),
    [
        (completion(None), "", "stop"),
        (completion('{"r1":', "length"), '{"r1":', "length"),
        (completion(None, refusal="I can’t."), "I can’t.", "refusal"),
        (completion(None, "content_filter"), "", "refusal"),
        (completion("<think>Hm.</think>\nYes"), "Yes", "stop"),
        (completion([{"type": "text", "text": "In parts"}]), "In parts", "stop"),
    ],
)
def test_a_poor_reply_is_left_to_the_caller(endpoint, reply, text, finish):
    answer = ask(target(endpoint(reply)))
    assert (answer.text, answer.finish) == (text, finish)
    assert answer.prompt_tokens > 0  # estimated, as the endpoint gave none


def test_thinking_that_shows_only_in_the_total_is_counted(endpoint):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    assert ask(target(endpoint(completion(usage=usage)))).completion_tokens == 105


@pytest.mark.parametrize(("text", "read"), [("word " * 5_000, 4_096), ("word " * 20_000, 3_000)])
def test_a_silently_cut_prompt_is_reported_with_what_it_cost(endpoint, text, read):
    seen = Recorder()
    with pytest.raises(RequestFailed, match=f"read {read:,} of about") as raised:
        ask(target(endpoint(completion(usage={"prompt_tokens": read}))), question(text), seen)
    assert (raised.value.kind, seen.attempts[0].reply.prompt_tokens) == ("too_long", read)


@pytest.mark.parametrize(
    ("text", "read"), [("word " * 4_000, 4_096), ("a" + " " * 50_000, 500), ("日本語" * 2_000, 1_500)]
)
def test_a_prompt_that_packs_well_is_not_taken_for_cut(endpoint, text, read):
    assert ask(target(endpoint(completion(usage={"prompt_tokens": read}))), question(text)).text == "Hello"


def test_every_request_comes_through_the_simulators_faults(simulator):
    seen, numbers = Recorder(), range(100_000, 100_060)
    replies = ask_all(target(simulator(faults=0.3)), [question(f"K{n}", schema=SCHEMA) for n in numbers], seen)
    for number, reply in zip(numbers, replies, strict=True):
        spoilt = reply.finish == "length" or reply.text.startswith(("Sorry", "{}"))  # the caller's to judge
        assert spoilt or reply.text == f'{{"ref":"K{number}"}}'
    assert seen.sends == len(seen.attempts) > 60


def test_a_proxy_is_not_used_for_a_server_on_this_machine(endpoint, monkeypatch):
    proxy = endpoint(DROP)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
    assert (ask(target(endpoint(completion()))).text, proxy.bodies) == ("Hello", [])


def test_broken_text_can_be_sent(endpoint):
    server = endpoint(completion())
    ask(target(server), question("a\ud800\0é"))
    assert server.bodies[0]["messages"][0]["content"] == "a?\0é"
