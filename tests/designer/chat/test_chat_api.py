import json

import pytest

from designer.chat.builder import MOST_REPLIES
from designer.chat.context import as_evidence
from designer.files.store import store
from designer.llm.local.catalog import DEMO
from designer.llm.tokens import estimate_tokens
from designer.models import Agent, StoredFile
from tests.support.agents import agent, calls, last_told, says, writer
from tests.support.chat import TABLE, WRONG_TABLE
from tests.support.endpoint import completion, error, running_endpoint


@pytest.fixture
def chat(signed_in, triage):
    def post(message="Add a table.", to=triage, status=200, **more):
        body = {"message": message, **more}
        response = signed_in.post(f"/api/v1/agents/{to.pk}/chat", body, content_type="application/json")
        assert response.status_code == status, response.content
        return response.json()

    return post


@pytest.fixture
def endpoint(monkeypatch):
    def use(server):
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("BRANCHLINE_MODEL", "mock")

    return use


def test_an_edit_comes_back_as_a_proposal_and_nothing_is_saved(chat, simulator, triage):
    model = simulator(script=[TABLE, says("Done.")])
    before = Agent.objects.values().get()
    reply = chat()
    assert (reply["reply"], reply["problems"], reply["error"]) == ("Done.", [], None)
    assert reply["proposal"] == triage.draft | {"outputs": [*triage.draft["outputs"], TABLE["arguments"]]}
    assert model.stats()["requests"] == 2
    assert reply["usage"]["prompt_tokens"] == model.stats()["prompt_tokens"]
    assert Agent.objects.values().get() == before


def test_a_question_has_no_proposal_and_the_history_is_sent(chat, simulator):
    model = simulator(script=[says("Which column?")])
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    reply = chat(history=history, definition=agent(writer("elsewhere")))
    assert (reply["reply"], reply["proposal"], reply["problems"]) == ("Which column?", None, [])
    [request] = model.requests()
    assert request["messages"][1:3] == history
    assert '"id":"elsewhere"' in request["messages"][0]["content"]


def test_the_checkers_problems_go_back_for_repair(chat, simulator):
    model = simulator(script=[WRONG_TABLE, says("Done."), TABLE, says("Repaired.")])
    reply = chat()
    assert (reply["reply"], reply["problems"]) == ("Repaired.", [])
    assert reply["proposal"]["outputs"][1:] == [TABLE["arguments"]]
    assert "“triag”, which is not a step" in model.requests()[2]["messages"][-1]["content"]


def test_repair_ends_after_three_rounds(chat, simulator):
    model = simulator(script=[WRONG_TABLE, says("Done.")])
    reply = chat()
    assert [problem["where"] for problem in reply["problems"]] == ["outputs[1].from"]
    assert reply["proposal"]
    assert model.stats()["requests"] == 2 + 3


def test_problems_that_were_there_before_are_raised_once(chat, simulator):
    model = simulator(script=[calls("set_input", name="notes"), says("Added.")])
    assert len(chat(definition=agent(outputs=[]))["problems"]) == 2
    assert model.stats()["requests"] == 3


def test_a_wrong_argument_is_the_tools_result(chat, simulator):
    model = simulator(script=[calls("set_output", name="T", format="chart"), TABLE, says("Done.")])
    assert chat()["proposal"]
    told = model.requests()[1]["messages"][-1]
    assert told["role"] == "tool"
    assert "format: This should be 'text', 'file' or 'table'" in told["content"]


@pytest.mark.parametrize(
    ("script", "words", "requests"),
    [
        ([says("")], "was empty", 1),
        ([says({"name": "set_step", "arguments": {}})], "can't use tools", 1),
        ([calls("launch"), says("All done.")], "None of the model's edits", 2),
        ([TABLE], "kept repeating", 4),
        ([calls("set_input", name=f"x{number}") for number in range(99)], "did not finish", MOST_REPLIES),
    ],
)
def test_nonsense_gives_no_proposal_and_says_so(chat, simulator, script, words, requests):
    model = simulator(script=script)
    reply = chat()
    assert reply["proposal"] is None
    assert words in reply["reply"]
    assert reply["error"].endswith("The draft is unchanged.")
    assert model.stats()["requests"] == requests


def test_a_stall_ends_at_the_deadline(chat, simulator, monkeypatch):
    simulator(latency=600)
    monkeypatch.setenv("BRANCHLINE_CHAT_TIMEOUT", "1")
    assert "no answer for 1 s." in chat()["error"]


def test_broken_arguments_are_told_and_extra_fields_go_back(chat, endpoint):
    call = {"id": "1", "function": {"name": "set_step", "arguments": '{"id": "x'}, "signature": "abc"}
    with running_endpoint(completion(None, "length", tool_calls=[call]), completion("What is it for?")) as server:
        endpoint(server)
        assert chat()["reply"] == "What is it for?"
    said, told = server.bodies[1]["messages"][-2:]
    assert (said["tool_calls"][0]["function"]["arguments"], said["tool_calls"][0]["signature"]) == ("{}", "abc")
    assert "cut off" in told["content"]


def test_a_model_without_tool_calls_edits_through_its_reply(chat, endpoint):
    replies = [completion(json.dumps({"next": each})) for each in (TABLE, {"answer": "Done."})]
    with running_endpoint(error(400, "This model does not support tools."), *replies) as server:
        endpoint(server)
        assert chat()["proposal"]["outputs"][1] == TABLE["arguments"]


@pytest.mark.parametrize("local_model", ["", DEMO.name])
def test_the_demo_model_says_that_it_is_too_small_before_any_download(chat, monkeypatch, local_model):
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", local_model)
    monkeypatch.setattr("designer.llm.local.catalog.on_disk", lambda source: None)
    monkeypatch.setattr("designer.chat.builder.connect", None)
    reply = chat()
    assert reply["proposal"] is None
    assert "too small" in reply["reply"]


def test_the_model_sees_a_samples_columns_and_first_rows_but_no_one_elses_file(chat, simulator, user, stranger):
    model = simulator(script=[says("Well?")])
    rows = "id,complaint\n" + "".join(f"{number},text {number}\n" for number in range(50))
    mine = store(rows.encode(), "mine.csv", owner=user, kind=StoredFile.Kind.INPUT)
    theirs = store(b"private,words\n1,2\n", "theirs.csv", owner=stranger, kind=StoredFile.Kind.INPUT)
    inputs = [{"name": "a", "type": "files", "sample": [str(mine.pk), str(theirs.pk)]}, {"type": "file", "sample": 3}]
    chat(definition=agent(writer()) | {"inputs": inputs})
    prompt = model.requests()[0]["messages"][0]["content"]
    assert '50 rows. Its columns and first rows:\n["id","complaint"]\n["0","text 0"]' in prompt
    assert "text 3" not in prompt
    assert "private" not in prompt


def test_the_instructions_and_tools_leave_most_of_a_small_context_free(chat, simulator):
    model = simulator(script=[says("Well?")])
    chat()
    assert estimate_tokens(json.dumps(model.requests()[0], separators=(",", ":"))) < 0.45 * 16_000


def test_a_long_conversation_and_a_big_draft_are_made_to_fit(chat, simulator):
    script = [calls("read_step", id="s7"), calls("set_step", id="s7", name="Seven"), says("Done.")]
    model = simulator(script=script, context=16_000)
    big = agent(*(writer(f"s{number}", prompt=f"Prompt {number}. " + "word " * 400) for number in range(40)))
    history = [{"role": role, "content": "talk " * 900} for _ in range(20) for role in ("user", "assistant")]
    reply = chat(definition=big, history=history)
    assert reply["proposal"]["steps"][7] == big["steps"][7] | {"name": "Seven"}
    assert len(reply["notes"]) == 2
    assert "Prompt 7." in model.requests()[1]["messages"][-1]["content"]
    assert model.stats()["requests"] == 3


def test_many_long_edits_are_folded_into_the_draft(chat, simulator):
    edits = [calls("set_step", id="triage", task=f"Try {number}. " + "word " * 1_200) for number in range(12)]
    model = simulator(script=[*edits, says("Done.")], context=12_000)
    assert chat()["proposal"]["steps"][0]["task"].startswith("Try 11.")
    assert last_told(model) == "Changed the step “Triage”."


def test_long_evidence_and_one_long_reply_fit_a_context_of_8000(chat, simulator, monkeypatch):
    model = simulator(script=[calls("set_step", id="triage", task="word " * 900), says("Done.")])
    monkeypatch.setenv("BRANCHLINE_CONTEXT_TOKENS", "8192")
    reply = chat("Fix it." + as_evidence("A failing row.\n" * 1_000))
    assert (reply["error"], reply["proposal"]["steps"][0]["task"]) == (None, "word " * 900)
    assert "only the start" in reply["notes"][0]
    assert "Changed the step" in last_told(model)


def test_what_cannot_fit_is_refused_before_any_request(chat, simulator, monkeypatch):
    model = simulator()
    monkeypatch.setenv("BRANCHLINE_CONTEXT_TOKENS", "2000")
    assert "larger context" in chat()["error"]
    assert model.stats()["requests"] == 0


def test_bad_calls_are_refused(chat, stranger):
    chat(" ", status=400)
    chat("x" * 20_001, status=400)
    chat(None, status=422)
    chat(to=Agent.objects.create_from(agent(writer()), stranger), status=404)
