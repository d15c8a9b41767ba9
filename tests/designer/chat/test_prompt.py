"""What the chat's model is told."""

import pytest
from django.utils import timezone

from designer.chat.builder import answer
from designer.chat.instructions import instructions
from designer.chat.tools import brief_tools
from designer.chat.work import Work
from designer.definition.checker import check
from designer.definition.steps import STEP_TYPES
from designer.files.store import store
from designer.llm.tokens import estimate_request
from designer.llm.types import Request
from designer.models import StoredFile
from tests.support.agents import calls, says
from tests.support.chat import CONTRACT_REQUEST, CONTRACT_REVIEW
from tests.support.endpoint import completion, running_endpoint
from tests.support.engine import tickets_csv

BLANK = {"format": 1, "name": "Untitled", "inputs": [], "steps": [], "edges": [], "outputs": []}


def chat(user, message="Hello", attached=()):
    work = Work(BLANK)
    answer(work, message, user, attached=attached)
    return work


def test_it_is_told_the_date_the_limits_and_the_layout_of_workbooks(simulator, user):
    model = simulator(script=[says("Well?")])
    chat(user)
    prompt = model.requests()[0]["messages"][0]["content"]
    wanted = [f"Today is {timezone.localdate()}.", "What an agent can't do", "say plainly what is left out", "a sheet"]
    assert [words for words in wanted if words not in prompt] == []


def test_the_model_and_the_user_both_hear_of_a_sample_that_was_not_seen(simulator, user, stranger):
    model = simulator(script=[says("Well?")])
    broken = store(b"%PDF-1.4 broken", "broken.pdf", owner=user, kind=StoredFile.Kind.INPUT)
    theirs = store(b"a,b\n1,2\n", "secret.csv", owner=stranger, kind=StoredFile.Kind.INPUT)
    more = [store(b"a\n1\n", f"{n}.csv", owner=user, kind=StoredFile.Kind.INPUT) for n in range(6)]
    work = chat(user, attached=[str(file.pk) for file in (broken, theirs, *more)])
    notes = " ".join(words for kind, words in work.log if kind == "note")
    prompt = model.requests()[0]["messages"][0]["content"]
    assert all(words in notes for words in ("did not see broken.pdf", "not shared with you", "first 6 of 8"))
    assert (prompt.count("It can't be read"), "2 more sample files" in prompt) == (2, True)
    assert "secret" not in prompt + notes


@pytest.fixture
def ollama(simulator, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_PROVIDER", "ollama")
    return lambda *script: simulator(script=list(script), context=4_096)


def test_an_agent_is_built_within_ollamas_default_context(ollama, user):
    model = ollama(*CONTRACT_REVIEW)
    work = chat(user, CONTRACT_REQUEST)
    assert (work.error, len(work.document["steps"]), check(work.document)) == ("", 5, [])
    assert "status_400" not in model.stats()


@pytest.mark.parametrize("name", STEP_TYPES)
def test_in_a_small_context_it_can_read_each_types_settings(ollama, user, name):
    model = ollama(calls("read_step_type", type=name), says("Well?"))
    assert chat(user).error == ""
    told = model.requests()[-1]["messages"][-1]["content"]
    needed = STEP_TYPES[name].model_construct(id="", type=name).missing()
    assert needed and all(f"\n  {setting}" in told for setting in needed)
    assert STEP_TYPES[name].advice in told


def test_the_short_instructions_leave_a_thousand_tokens_of_a_small_context_to_work_in():
    fixed = Request([{"role": "system", "content": instructions(brief=True)}], tools=brief_tools())
    assert estimate_request(fixed) < 1_750, "Move what concerns one type of step to its `advice`."


def test_reading_every_type_at_once_shows_those_that_fit_and_keeps_the_sample(ollama, user, monkeypatch):
    sample = store(tickets_csv(50).encode(), "tickets.csv", owner=user, kind=StoredFile.Kind.INPUT)
    reads = [{"function": {"name": "read_step_type", "arguments": {"type": name}}} for name in STEP_TYPES]
    with running_endpoint(completion(None, tool_calls=reads), completion("Well?")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("BRANCHLINE_MODEL", "qwen3:4b-instruct")
        assert chat(user, CONTRACT_REQUEST, attached=[str(sample.pk)]).error == ""
    system, _, _, first, *_, last = (message["content"] for message in server.bodies[-1]["messages"])
    assert "tickets.csv" in system and first.startswith("agent: ") and last.startswith("No room")
