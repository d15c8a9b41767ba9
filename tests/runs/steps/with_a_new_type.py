"""What a step type gets by describing itself. test_contract.py runs these in a process that has the type."""

import json

import pytest
from django.urls import reverse

from designer.chat.instructions import instructions
from designer.chat.tools import editing_tools
from designer.definition.checker import check
from designer.definition.parsing import Invalid
from designer.editor.catalogue import catalogue
from designer.editor.renaming import rename
from designer.models import Agent
from runs.models import Run
from tests.support.agents import agent, calls, last_told, says, writer
from tests.support.engine import finish, queue_agent, resume, run_agent
from tests.support.jobs import whole_job
from tests.support.new_step_type import CALLS

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def untouched_world():
    CALLS.clear()


def counter(**settings):
    return {"id": "count", "type": "counter", "counter": "cats"} | settings


def with_tool(action, **settings):
    return agent(writer(**settings), counter(tool_of="write", action=action, counter=""))


def test_it_is_in_the_palette_and_the_panel(signed_in, user):
    saved = Agent.objects.create_from(agent(counter()), user)
    assert (catalogue()["counter"]["section"], catalogue()["counter"]["isTool"]) == ("Other systems", True)
    assert "Look at a counter in another system" in signed_in.get(reverse("agent-edit", args=[saved.pk])).text
    posted = {"document": json.dumps(agent(counter())), "subject": "count"}
    panel = signed_in.post(reverse("agent-panel", args=[saved.pk]), posted, headers={"HX-Request": "true"}).text
    assert all(f'data-setting="{name}"' in panel for name in ("action", "labels", "counter"))


def test_the_chat_can_add_it():
    settings = next(tool for tool in editing_tools() if tool.name == "set_step").parameters["properties"]
    assert "counter" in settings["type"]["enum"] and settings["action"]["enum"] == ["look", "raise"]
    assert "counter: Look at a counter" in instructions()


def test_references_inside_a_dict_are_checked_renamed_and_resolved(user, signed_in):
    document = agent(counter(labels={"team": "{{team}}", "note": "For {{team}}"}), inputs={"team": "text"})
    run = run_agent(user, document, {"team": "billing"})
    assert (run.status, run.outputs[0]["text"]) == ("completed", "Call 1")
    assert CALLS == [("look", "cats", {"team": "billing", "note": "For billing"})]
    assert "Call 1" in signed_in.get(reverse("run", args=[run.pk])).text
    with pytest.raises(Invalid, match="no such team"):
        run_agent(user, document, {"team": "nobody"})
    assert rename(document, {"team": "desk"})["steps"][0]["labels"] == {"team": "{{desk}}", "note": "For {{desk}}"}
    assert [problem.where for problem in check(agent(counter(labels={"a": "{{lost}}"})))] == ["steps.count.labels.a"]


def test_a_rehearsal_holds_an_effect_back_and_its_whole_job_carries_it_out_once(user):
    rehearsal = run_agent(user, agent(counter(action="raise")), rehearse=True)
    assert (rehearsal.outputs[0]["text"], CALLS) == ("Would raise cats", [])
    assert "“count” was not carried out" in rehearsal.notices[0]
    assert rehearsal.estimate["remaining_tokens"] == 7
    assert "“count” may count otherwise." in rehearsal.estimate["caveats"]
    assert (whole_job(rehearsal).outputs[0]["text"], len(CALLS)) == ("Call 1", 1)


@pytest.mark.parametrize("origin", [Run.Origin.DEBUG, Run.Origin.EVALUATION])
@pytest.mark.parametrize(("action", "made"), [("raise", 0), ("look", 1)])
def test_other_trials_hold_back_only_effects(user, origin, action, made):
    run = queue_agent(user, agent(counter(action=action)))
    Run.objects.filter(pk=run.pk).update(origin=origin)
    assert (finish(run).status, len(CALLS)) == ("completed", made)


def test_a_whole_job_does_not_take_over_an_agent_whose_tool_was_held_back(user, simulator):
    simulator(script=[calls("count_dogs"), says("Done")] * 2)
    rehearsal = run_agent(user, with_tool("raise"), rehearse=True)
    assert (rehearsal.status, CALLS) == ("completed", [])
    assert rehearsal.estimate["remaining_tokens"] > 7, "the agent step's turns are paid again"
    assert (whole_job(rehearsal).status, CALLS) == ("completed", [("raise", "dogs", {})])


def test_a_tool_whose_result_may_not_be_reused_runs_for_each_call(user, simulator):
    model = simulator(script=[calls("count_cats"), calls("count_cats"), says("Done")])
    assert run_agent(user, with_tool("look")).status == "completed"
    assert last_told(model) == "Call 2"
    assert [tool["function"]["name"] for tool in model.requests()[0]["tools"]][:2] == ["count_cats", "count_dogs"]


def test_a_resumed_agent_does_not_repeat_its_calls_even_if_its_turns_are_asked_anew(user, simulator):
    simulator(script=[calls("count_cats"), calls("count_cats"), *[says("")] * 6])
    run = run_agent(user, with_tool("raise"))
    assert (run.status, len(CALLS)) == ("failed", 2)

    model = simulator(script=[calls("count_cats"), calls("count_cats"), says("Done")])
    assert (resume(run).status, len(CALLS), last_told(model)) == ("completed", 2, "Call 2")
