import json

import pytest

from designer.llm.types import Request, Tool
from tests.support.asking import SCHEMA, Recorder, ask, ask_all, question, target
from tests.support.endpoint import Raw, completion, error, events

ANSWER = completion('{"ref": "x"}')
TOOL = Tool(
    "look_up",
    "Finds a price.",
    SCHEMA | {"properties": {"ref": {"$ref": "#/$defs/code"}}, "$defs": {"code": {"type": "string"}}},
)


@pytest.mark.parametrize(("dialect", "refusals"), [("openai", 0), ("no-schema", 1), ("reasoning", 1)])
def test_it_adapts_once_and_remembers(simulator, monkeypatch, dialect, refusals):
    monkeypatch.setattr("designer.llm.pacing.HEAD_START", 30)  # however busy the machine is
    server = simulator(dialect=dialect)
    ask(target(server))
    for _ in range(2):
        replies = ask_all(target(server), [question(schema=SCHEMA, max_tokens=50)] * 20)
        assert {reply.text for reply in replies} == {'{"ref":"K123456"}'}
    assert server.stats().get("status_400", 0) == refusals


def test_requests_refused_together_step_down_only_once(simulator, monkeypatch):
    monkeypatch.setattr("designer.llm.pacing.HEAD_START", 0)
    replies = ask_all(target(simulator(dialect="no-schema")), [question(schema=SCHEMA)] * 20)
    assert {reply.text for reply in replies} == {'{"ref":"K123456"}'}


def test_with_no_response_format_at_all_the_schema_goes_in_the_prompt(endpoint):
    refusal = Raw(400, [{"error": {"message": "Unknown field response_format"}}])
    server, seen = endpoint(lambda body: refusal if "response_format" in body else ANSWER), Recorder()
    ask(target(server), question(schema=SCHEMA), seen)
    assert [body.get("response_format", {}).get("type") for body in server.bodies] == [
        "json_schema",
        "json_object",
        None,
    ]
    assert '"required":["ref"]' in seen.attempts[-1].sent[0]["content"]


def test_one_schema_over_the_limits_does_not_cost_the_others_theirs(endpoint):
    server = endpoint(error(400, "Invalid schema for response_format: at most 1000 enum values"), ANSWER)
    ask(target(server), question(schema=SCHEMA))
    ask(target(server), question(schema={"type": "object"}))
    assert [body["response_format"]["type"] for body in server.bodies] == ["json_schema", "json_object", "json_schema"]
    assert [server.bodies[n]["response_format"]["json_schema"]["strict"] for n in (0, 2)] == [True, False]


def test_a_schema_that_is_accepted_and_ignored_is_shown_from_then_on(endpoint):
    server = endpoint(completion("Sure!"), ANSWER)
    for _ in range(3):
        ask(target(server), question(schema=SCHEMA))
    assert ["JSON Schema" in str(body["messages"]) for body in server.bodies] == [False, True, True]


def test_a_cap_larger_than_the_context_leaves_is_dropped(endpoint):
    words = "'max_tokens' or 'max_completion_tokens' is too large: 900. This model's maximum context length is 1000"
    server = endpoint(error(400, words), ANSWER)
    ask(target(server), question(max_tokens=900))
    assert set(server.bodies[1]) == {"model", "messages"}


def test_a_model_that_spends_its_cap_on_reasoning_gets_more_room(endpoint):
    server = endpoint(completion("", "length", {"completion_tokens_details": {"reasoning_tokens": 50}}), ANSWER)
    assert ask(target(server, "openai"), question(max_tokens=50)).finish == "stop"
    assert [body["max_completion_tokens"] for body in server.bodies] == [50, 8_050]


@pytest.mark.parametrize(
    ("provider", "fields"),
    [
        ("openai", "response_format temperature max_completion_tokens"),
        ("azure", "response_format temperature max_completion_tokens"),
        ("anthropic", "temperature max_tokens"),
        ("gemini", "response_format max_tokens"),
        ("openrouter", "response_format temperature max_tokens"),
        ("ollama", "response_format temperature max_tokens"),
        ("vllm", "response_format temperature max_tokens"),
    ],
)
def test_each_preset_starts_with_its_providers_dialect(endpoint, provider, fields):
    server = endpoint(ANSWER)
    ask(target(server, provider), question(schema=SCHEMA, max_tokens=50))
    assert set(server.bodies[0]) == {"model", "messages", *fields.split()}


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def next_turn(request, reply):
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "42 euros"}
    return Request([*request.messages, reply.message, result], request.schema, request.tools)


def test_extra_fields_go_back_as_received(endpoint):
    signature = {"google": {"thought_signature": "abc"}}
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "look_up", "arguments": "{oops"},
        "extra_content": signature,
    }
    server, request = (
        endpoint(completion(None, tool_calls=[call], reasoning_content="Hm."), ANSWER),
        question(tools=(TOOL,)),
    )
    reply = ask(target(server), request)
    ask(target(server), next_turn(request, reply))
    assert reply.tool_calls[0].arguments == "{oops"
    assert server.bodies[1]["messages"][1] == {
        "role": "assistant",
        "content": None,
        "tool_calls": [call],
        "reasoning_content": "Hm.",
    }


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "sim does not support tools"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        error(400, "Function calling with a response mime type: 'application/json' is unsupported"),
        error(400, "Function tools with reasoning_effort are not supported for sim in /v1/chat/completions."),
        error(404, "No endpoints found that support tool use."),
        error(500, "tools param requires --jinja flag"),
    ],
)
def test_refused_tools_go_through_the_reply_schema(endpoint, refusal):
    call, answer = '{"next": {"tool": "look_up", "arguments": {"ref": "A"}}}', '{"next": {"answer": {"ref": "42"}}}'
    server, request = endpoint(refusal, completion(call), completion(answer)), question(schema=SCHEMA, tools=(TOOL,))
    reply = ask(target(server), request)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("look_up", '{"ref":"A"}')]

    final = ask(target(server), next_turn(request, reply))
    assert (json.loads(final.text), final.tool_calls) == ({"ref": "42"}, ())
    sent = server.bodies[-1]
    assert "tools" not in sent
    assert [turn["role"] for turn in sent["messages"]] == ["system", "user", "assistant", "user"]
    assert json.loads(sent["messages"][2]["content"]) == json.loads(call)
    assert sent["messages"][3]["content"] == "Result of look_up:\n42 euros"
    schema = sent["response_format"]["json_schema"]["schema"]
    assert '"#/$defs/tool0_code"' in json.dumps(schema) and "tool0_code" in schema["$defs"]


def test_the_simulator_accepts_the_tool_schema_as_strict(simulator):
    assert ask(target(simulator(), "vllm"), question(schema=SCHEMA, tools=(TOOL,))).text == '{"ref":"K123456"}'


def test_text_streams_without_its_thinking(endpoint):
    pieces = ["<th", "ink>Hm.</think>", "One\u2028", "two"]
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 9}}
    seen = Recorder()
    reply = ask(
        target(endpoint(events(*(delta(content=p) for p in pieces), delta("stop"), usage))), question(stream=True), seen
    )
    assert (seen.texts, reply.text, reply.completion_tokens) == (pieces[2:], "One\u2028two", 9)


def test_streamed_tool_calls_are_put_together(endpoint):
    stream = events(
        delta(
            tool_calls=[
                {"index": 0, "id": "a", "function": {"name": "one", "arguments": ""}, "extra_content": {"s": 1}}
            ]
        ),
        delta(tool_calls=[{"index": 0, "function": {"arguments": '{"x"'}}]),
        delta(tool_calls=[{"index": 0, "id": None, "function": {"name": None, "arguments": ":1}"}}]),
        delta("tool_calls", tool_calls=[{"index": 0, "id": "b", "function": {"name": "two", "arguments": "{}"}}]),
    )
    reply = ask(target(endpoint(stream)), question(stream=True, tools=(TOOL,)))
    assert [(c.id, c.name, c.arguments) for c in reply.tool_calls] == [("a", "one", '{"x":1}'), ("b", "two", "{}")]
    assert reply.message["tool_calls"][0]["extra_content"] == {"s": 1}


@pytest.mark.parametrize(
    "first",
    [
        events(delta(content="Hel"), done=False),
        events(delta(content="Hel"), {"error": {"code": "server_error", "message": "Provider disconnected"}}),
        error(400, "Unknown field stream_options"),
        error(503, "Busy"),
    ],
)
def test_a_stream_that_fails_is_asked_again_and_a_whole_reply_will_do(endpoint, first):
    seen = Recorder()
    assert ask(target(endpoint(first, completion())), question(stream=True), seen).text == "Hello"
    assert (seen.texts[-1], len(seen.attempts)) == ("Hello", 2)
