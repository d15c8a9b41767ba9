"""Thinking, against mocks that refuse what docs/providers.md says each provider refuses."""

import json
from dataclasses import replace

import pytest

from designer.llm.types import Request, RequestFailed, Tool
from tests.support.asking import SCHEMA, Recorder, ask, question, target
from tests.support.endpoint import Raw, completion, error, events

TOOL = Tool("look_up", "Finds a price.", SCHEMA)
CALL = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"ref":"A"}'}}
OUTPUT = [
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"},
    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look_up", "arguments": '{"ref":"A"}'},
]
USAGE = {"input_tokens": 90, "output_tokens": 30, "input_tokens_details": {"cached_tokens": 40}}
NO_TOOLS = error(
    400,
    "Function tools with reasoning_effort are not supported for it in /v1/chat/completions. To use function tools, "
    "use /v1/responses or set reasoning_effort to 'none'.",
    param="reasoning_effort",
)


def named(server, provider, name, **sizes):
    where = target(server, provider)
    return replace(where, model=replace(where.model, name=name, **{"context_tokens": 200_000} | sizes))


def openai(efforts=("none", "low", "high"), responses=True):
    def reply(body):
        if "input" in body and not responses:
            return Raw(404, "404 page not found")
        effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
        if effort and effort not in efforts:
            return error(400, f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model.")
        if effort != "none" and "temperature" in body:
            return error(400, "Unsupported value: 'temperature'.")
        if "input" not in body:
            if any("response_items" in message for message in body["messages"]):
                return error(400, "Unknown parameter: 'messages[1].response_items'.")
            if "tools" not in body:
                return completion('{"ref": "x"}')
            return completion(None, tool_calls=[CALL]) if effort == "none" else NO_TOOLS
        if body["input"][-1].get("type") != "function_call_output":
            return Raw(200, {"output": OUTPUT, "usage": USAGE, "error": None})
        message = {"type": "message", "content": [{"type": "output_text", "text": "42 euros"}]}
        return events(
            *({"type": "response.output_text.delta", "delta": piece} for piece in ("42", " euros")),
            {"type": "response.completed", "response": {"output": [message], "usage": USAGE}},
            done=False,
        )

    return reply


def paths(server):
    return [path.removeprefix("/v1/") for path, _ in server.calls]


def next_turn(request, message):
    result = {"role": "tool", "tool_call_id": "c1", "content": "42"}
    return replace(request, messages=[*request.messages, message, result])


@pytest.mark.parametrize(
    ("provider", "name", "level", "fields", "cap"),
    [
        ("openai", "gpt-6-luna", "off", {"reasoning_effort": "none"}, 100),
        ("openai", "gpt-6-luna", "low", {"reasoning_effort": "low"}, 4_100),
        ("openai", "gpt-6-luna", "high", {"reasoning_effort": "high"}, 16_100),
        ("openai", "gpt-6-luna", None, {}, 8_100),
        ("openai", "gpt-4.1", "off", {}, 100),
        ("azure", "my-deployment", "off", {"reasoning_effort": "none"}, 100),
        ("gemini", "gemini-flash-latest", "low", {"reasoning_effort": "low"}, 4_100),
        ("openrouter", "openai/gpt-6-luna", "off", {"reasoning": {"effort": "none"}}, 100),
        ("anthropic", "claude-haiku-5-5", "off", {"thinking": {"type": "disabled"}}, 100),
        (
            "anthropic",
            "claude-haiku-5-5",
            "high",
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}},
            16_100,
        ),
        ("ollama", "qwen3:8b", "off", {"reasoning_effort": "none"}, 100),
        ("vllm", "qwen3", "off", {"chat_template_kwargs": {"enable_thinking": False}}, 100),
        ("other", "unknown", "off", {}, 100),
        ("other", "unknown", "low", {"reasoning_effort": "low"}, 4_100),
    ],
)
def test_each_provider_is_told_in_its_own_way_and_the_cap_has_room(endpoint, provider, name, level, fields, cap):
    server, seen = endpoint(completion()), Recorder()
    ask(named(server, provider, name), question(max_tokens=100, thinking=level), seen)
    (body,) = server.bodies
    sent = body.pop("max_tokens", None) or body.pop("max_completion_tokens")
    assert (sent, seen.attempts[0].request.max_tokens) == (cap, cap)
    assert {name: value for name, value in body.items() if name not in ("model", "messages")} == fields


def test_the_pace_goes_by_the_cap_that_is_sent(endpoint, monkeypatch):
    from designer.llm.pacing import Pacer

    demands, admit = [], Pacer.admit
    monkeypatch.setattr(Pacer, "admit", lambda self, demand: demands.append(demand) or admit(self, demand))
    ask(named(endpoint(completion()), "openai", "gpt-6-luna"), question(max_tokens=100, thinking="high"))
    assert [demand.reserved_tokens for demand in demands] == [16_100]


def test_a_model_that_cannot_stop_thinking_gets_its_lowest_level_from_then_on(endpoint):
    server = endpoint(openai(efforts=("low", "high")))
    for _ in range(2):
        ask(named(server, "openai", "gpt-6-astra"), question(schema=SCHEMA, max_tokens=100, thinking="off"))
    assert [body["reasoning_effort"] for body in server.bodies] == ["none", "minimal", "low", "low"]
    assert server.bodies[-1]["max_completion_tokens"] == 4_100


def test_a_vague_refusal_is_first_put_down_to_thinking_and_one_about_the_schema_never(endpoint):
    request = question(schema=SCHEMA, thinking="off")
    server = endpoint(*[error(400, "Request contains an invalid argument.")] * 2, completion())
    ask(named(server, "gemini", "gemini-flash-latest"), request)
    assert (server.bodies[-1]["reasoning_effort"], server.bodies[-1]["response_format"]["type"]) == (
        "low",
        "json_schema",
    )
    server = endpoint(error(400, "Invalid schema for response_format: in 'effort', too many values"), completion())
    ask(named(server, "openai", "gpt-6-luna"), request)
    assert server.bodies[-1]["reasoning_effort"] == "none"


def test_a_model_that_never_thinks_is_refused_once(endpoint):
    refusal = error(400, "Unrecognized request argument supplied: reasoning_effort")
    server = endpoint(lambda body: refusal if "reasoning_effort" in body else completion())
    for level in ("off", "high"):
        ask(named(server, "azure", "old"), question(max_tokens=100, thinking=level))
    assert [body["max_completion_tokens"] for body in server.bodies] == [100] * 3


def test_an_older_claude_gets_a_budget_in_place_of_adaptive_thinking(endpoint):
    server = endpoint(error(400, "adaptive thinking is not supported on this model"), completion())
    request = question(tools=(TOOL,), must_call=True, max_tokens=100, thinking="low")
    ask(named(server, "anthropic", "claude-haiku-4-5"), request)
    assert server.bodies[1]["thinking"] == {"type": "enabled", "budget_tokens": 2_000}
    assert "tool_choice" not in server.bodies[1]


def test_tools_without_thinking_need_one_request_to_chat_completions(endpoint):
    server = endpoint(openai())
    reply = ask(named(server, "openai", "gpt-6-luna"), question(tools=(TOOL,), thinking="off"))
    assert (reply.tool_calls[0].name, paths(server)) == ("look_up", ["chat/completions"])


@pytest.mark.parametrize(("provider", "name", "refusals"), [("openai", "gpt-6-luna", 0), ("azure", "mine", 1)])
def test_tools_with_thinking_go_through_responses_with_their_reasoning(endpoint, provider, name, refusals):
    server, seen = endpoint(openai()), Recorder()
    where, request = named(server, provider, name), question(tools=(TOOL,), max_tokens=100, stream=True)
    first = ask(where, request)
    last = ask(where, next_turn(request, json.loads(json.dumps(first.message))), seen)
    assert paths(server) == ["chat/completions"] * refusals + ["responses"] * 2
    assert [(call.id, call.arguments) for call in first.tool_calls] == [("c1", '{"ref":"A"}')]
    assert (seen.texts, last.text, last.prompt_tokens, last.cache_read_tokens) == (["42", " euros"], "42 euros", 90, 40)
    body = server.bodies[-1]
    assert body["input"][1:] == [*OUTPUT, {"type": "function_call_output", "call_id": "c1", "output": "42"}]
    assert (body["store"], body["max_output_tokens"], body["tools"][0]["strict"]) == (False, 8_100, False)


def test_a_request_to_responses_has_the_shape_that_the_sdk_declares(endpoint):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
    from pydantic import TypeAdapter

    server = endpoint(openai())
    request = question(schema=SCHEMA, tools=(TOOL,), max_tokens=100, stream=True, thinking="high")
    edited = {"role": "assistant", "content": "Looking.", "tool_calls": [CALL], "response_items": OUTPUT}
    ask(named(server, "openai", "gpt-6-luna"), next_turn(request, edited))
    (body,) = server.bodies
    declared = TypeAdapter(ResponseCreateParamsStreaming)
    parsed = declared.validate_python(body)
    assert (set(parsed), list(parsed["tools"]), parsed["text"]) == (set(body), body["tools"], body["text"])
    assert parsed["input"] == body["input"]
    assert [item.get("type") for item in body["input"]] == [None, None, "function_call", "function_call_output"]


def test_without_responses_tools_stay_native_and_thinking_goes_unless_it_was_asked_for(endpoint):
    server = endpoint(openai(responses=False))
    where = named(server, "openai", "gpt-6-luna")
    earlier = {"role": "assistant", "content": None, "tool_calls": [CALL], "response_items": OUTPUT}
    assert ask(where, next_turn(question(tools=(TOOL,)), earlier)).tool_calls
    ask(where, question(tools=(TOOL,), thinking="high"))
    assert paths(server) == ["responses", "chat/completions", "chat/completions"]
    assert [(body["reasoning_effort"], "tools" in body) for body in server.bodies[1:]] == [
        ("none", True),
        ("high", False),
    ]


def test_a_cut_or_failed_response_is_asked_for_again(endpoint):
    failed = {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oops"}}}
    cut = {
        "output": OUTPUT[:1],
        "incomplete_details": {"reason": "max_output_tokens"},
        "usage": {"output_tokens": 8_100},
    }
    server = endpoint(events(failed, done=False), events(done=False), Raw(200, cut), openai())
    assert ask(named(server, "openai", "gpt-6-luna"), question(tools=(TOOL,), max_tokens=100, stream=True)).tool_calls
    assert [body["max_output_tokens"] for body in server.bodies] == [8_100, 8_100, 8_100, 32_100]


def test_streamed_reasoning_details_go_back_as_whole_blocks(endpoint):
    kind = {"type": "reasoning.text", "format": "anthropic-claude-v1"}
    sealed = {"type": "reasoning.encrypted", "data": "abc", "index": 1}
    pieces = [
        kind | {"index": 0, "text": "Let", "signature": ""},
        kind | {"index": 0, "text": " me see."},
        kind | {"index": 0, "signature": "Et8B"},
        sealed,
    ]
    chunks = [{"choices": [{"delta": {"reasoning_details": [piece]}}]} for piece in pieces]
    server = endpoint(events(*chunks, {"choices": [{"delta": {"tool_calls": [CALL]}}]}), completion())
    request = question(tools=(TOOL,), stream=True)
    ask(target(server, "openrouter"), next_turn(request, ask(target(server, "openrouter"), request).message))
    whole = kind | {"index": 0, "text": "Let me see.", "signature": "Et8B"}
    assert server.bodies[1]["messages"][1]["reasoning_details"] == [whole, sealed]


def thinker(tokens, **shown):
    def reply(body):
        cap = body.get("max_tokens") or body["max_completion_tokens"]
        if cap < tokens:
            return completion("", "length", {"completion_tokens": cap}, **shown)
        return completion("Yes", usage={"completion_tokens": tokens}, **shown)

    return reply


def test_thinking_that_shows_nowhere_gets_room_and_so_do_later_requests(endpoint):
    server = endpoint(thinker(1_500))
    for _ in range(2):
        assert ask(named(server, "anthropic", "alias"), question(max_tokens=256, thinking="off")).text == "Yes"
    assert [body["max_tokens"] for body in server.bodies] == [256, 4_256, 4_256]


@pytest.mark.parametrize(("provider", "context", "thought"), [("ollama", 4_096, 2_500), ("azure", 16_000, 9_000)])
def test_a_guessed_reply_limit_does_not_hold_thinking_back(endpoint, provider, context, thought):
    where = named(endpoint(thinker(thought, reasoning="Hm")), provider, "mine", context_tokens=context)
    assert ask(where, question(max_tokens=256, thinking="off")).text == "Yes"


def test_thinking_that_fills_the_context_is_named_as_the_cause(endpoint):
    where = named(endpoint(thinker(9_000, reasoning="Hm")), "ollama", "qwen3:4b", context_tokens=4_096)
    with pytest.raises(RequestFailed, match=r"qwen3:4b spent all 4,0\d\d tokens of its reply on thinking"):
        ask(where, Request([{"role": "user", "content": "Hello"}], max_tokens=256, thinking="off"))
