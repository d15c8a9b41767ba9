"""Reply caps, and the errors that are about them. The errors' words are the providers' own."""

from dataclasses import replace

import pytest

from designer.llm.faults import from_response
from designer.llm.types import NO_LIMIT, ModelError, RequestFailed
from tests.support.asking import Recorder, ask, question, target
from tests.support.endpoint import completion, error


def caps(server):
    return [body.get("max_tokens") or body.get("max_completion_tokens") for body in server.bodies]


def writer(tokens):
    def reply(body):
        written = min(tokens, body["max_tokens"])
        return completion("word" * written, "stop" if written == tokens else "length", {"completion_tokens": written})

    return reply


def with_credit(tokens, reply):
    words = "This request requires more credits, or fewer max_tokens."
    words += " You requested up to {} tokens, but can only afford {}."
    return lambda body: error(402, words.format(cap, tokens)) if (cap := body["max_tokens"]) > tokens else reply(body)


@pytest.mark.parametrize(
    ("grow_to", "sent", "finish"),
    [(NO_LIMIT, [500, 2_000, 8_000], "stop"), (1_000, [500, 1_000], "length"), (None, [500], "length")],
)
def test_a_cut_reply_is_asked_for_again_with_a_larger_cap(endpoint, grow_to, sent, finish):
    server, seen = endpoint(writer(3_000)), Recorder()
    assert ask(target(server), question(max_tokens=500, grow_to=grow_to), seen).finish == finish
    assert caps(server) == sent
    assert [attempt.reply.completion_tokens for attempt in seen.attempts] == [min(cap, 3_000) for cap in sent]


def test_a_cap_never_passes_a_limit_that_is_known(endpoint):
    server = endpoint(writer(3_000))
    where = target(server)
    where = replace(where, model=replace(where.model, max_output_tokens=1_000, knows_output_limit=True))
    assert ask(where, question(max_tokens=4_000, grow_to=NO_LIMIT)).finish == "length"
    assert caps(server) == [1_000]


def test_little_credit_still_buys_a_short_reply(endpoint):
    server = endpoint(with_credit(1_000, writer(50)))
    assert ask(target(server, "openrouter"), question(max_tokens=4_000)).finish == "stop"
    assert caps(server) == [4_000, 900]


@pytest.mark.parametrize("credit", [0, 1_000])
def test_credit_too_small_for_the_reply_ends_the_run_instead_of_cutting_it(endpoint, credit):
    with pytest.raises(ModelError, match="Add credit"):
        ask(target(endpoint(with_credit(credit, writer(3_000))), "openrouter"), question(max_tokens=4_000))


def test_a_cap_above_the_tokens_a_minute_is_lowered_but_a_prompt_above_them_fails(endpoint):
    refusal = error(429, "Request too large for it on tokens per min (TPM): Limit 10000, Requested 12000.")
    server = endpoint(refusal, completion())
    ask(target(server, "openai"), question(max_tokens=12_000))
    assert caps(server) == [12_000, 9_000]
    server = endpoint(refusal)
    with pytest.raises(RequestFailed) as failed:
        ask(target(server, "openai"), question(max_tokens=12_000))
    assert (failed.value.kind, len(server.bodies)) == ("too_long", 2)


def test_a_reply_that_openai_could_not_finish_gets_more_room_and_caps_stay(endpoint):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    server = endpoint(error(400, words), completion())
    for _ in range(2):
        ask(target(server, "azure"), question(max_tokens=100))
    assert caps(server) == [100, 8_100, 8_100]


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 4000 output tokens and your "
        "prompt contains at least 4193 input tokens, for a total of at least 8193 tokens.",
        "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens (5000 in the "
        "messages, 4000 in the completion).",
        "max_tokens is too large: 4000. This model supports at most 2048 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 2048]",
        "max_tokens (current value: 4000) must be between 0 and 2048",
        "`max_tokens` must be less than or equal to `2048`, the maximum value for `max_tokens` is less than the "
        "`context_window` for this model",
    ],
)
def test_a_cap_that_does_not_fit_is_left_out_of_that_request_alone(endpoint, words):
    server = endpoint(error(400, words), completion())
    for _ in range(2):
        ask(target(server, "vllm"), question(max_tokens=4_000))
    assert caps(server) == [4_000, None, 4_000]

    with pytest.raises(RequestFailed) as failed:
        ask(target(endpoint(error(400, words)), "vllm"), question(max_tokens=4_000))
    assert failed.value.kind == "too_long"


@pytest.mark.parametrize(
    ("ending", "kind", "wait"),
    [
        ("Please try again in 43.2s.", "rate_limit", 43.2),
        ("Please try again in 1m26.4s.", "rate_limit", 86.4),
        ("Please try again in 1h2m3s.", "fatal", 3_723),
        ("", "fatal", None),
    ],
)
def test_a_daily_limit_is_waited_for_if_the_wait_is_short(endpoint, ending, kind, wait):
    words = f"Rate limit reached on requests per day (RPD): Limit 2000, Used 2000, Requested 1. {ending}"
    fault = from_response(target(endpoint(completion())), 429, {}, words)
    assert (fault.kind, fault.wait, "Add credit" in str(fault)) == (kind, wait and pytest.approx(wait), False)
