"""The checker knows the called agent, whether it is saved or a file."""

import json
from contextlib import suppress

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils.timezone import now

from designer.chat.other_agents import describe_agents
from designer.editor.samples import examine_with_samples
from designer.models import Agent
from tests.support.agents import agent, writer
from tests.support.calling import call, for_each, labeller, noter, saved
from tests.support.engine import triage

pytestmark = pytest.mark.django_db(transaction=True)


def problems(document, user, agent_id=None):
    return {each.where: each.message for each in examine_with_samples(document, user, agent_id).problems}


@pytest.mark.parametrize(
    ("inputs", "where", "words"),
    [
        ({}, "note", "needs its input “note”"),
        ({"note": "x", "notes": "y"}, "notes", "has no input “notes”"),
        ({"note": "{{nothing}}"}, "note", "neither an input nor a step"),
        ({"note": "x", "count": "many"}, "count", "type number"),
        ({"note": "x", "scan": "scan.pdf"}, "scan", "a reference to a file"),
    ],
)
def test_inputs_must_be_the_childs(user, inputs, where, words):
    child = labeller()
    child["inputs"] += [{"name": n, "type": t, "required": False} for n, t in (("count", "number"), ("scan", "file"))]
    found = problems(agent(call(saved(user, child), inputs=inputs)), user)
    assert list(found) == [f"steps.call.inputs.{where}"] and words in found[f"steps.call.inputs.{where}"]


def test_outputs_and_parts_must_be_the_childs(user):
    step = call(saved(user, labeller()), inputs={"note": "x"})
    found = problems(agent(step, writer(prompt="{{call.ref}} {{call.reff}}"), outputs=[("call", "file")]), user)
    assert "Did you mean {{call.ref}}" in found["steps.write.prompt"] and "can't give" in found["outputs[0].format"]


def test_columns_are_followed_into_the_child_and_out_of_it(user):
    def table(id, source, *columns):
        return {"id": id, "type": "table", "source": source, "operations": [{"op": "select", "columns": list(columns)}]}

    child = saved(user, agent(table("pick", "{{rows}}", "b"), inputs={"rows": "file"}, outputs=[("pick", "table")]))
    steps = table("first", "{{rows}}", "a"), call(child, inputs={"rows": "{{first}}"}), table("last", "{{call}}", "c")
    found = problems(agent(*steps, inputs={"rows": "file"}, outputs=[("last", "table")]), user)
    assert "needs the column “b”" in found.pop("steps.call.inputs.rows") and "“c”" in found.popitem()[1]


def test_a_cycle_is_refused_in_the_draft_that_would_close_it(user):
    first = saved(user, agent(writer()), "First")
    second = saved(user, agent(call(first)), "Second")
    for called in (first, second):
        assert "would call itself" in problems(agent(call(called)), user, first.pk)["steps.call.agent"]


def test_depth_is_limited(user, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_CALL_DEPTH", "1")
    inner = saved(user, agent(writer()))
    assert not problems(agent(call(inner)), user)
    assert "MAX_CALL_DEPTH" in problems(agent(call(saved(user, agent(call(inner))))), user)["steps.call.agent"]


def test_a_child_that_is_missing_broken_or_archived_is_named(user, stranger):
    child = saved(user, agent(writer()))
    theirs = saved(stranger, agent(writer()), "Secret plan")
    broken = saved(user, agent(writer(prompt="")))
    cases = {theirs: "not shared", broken: "can't run", f"{child.pk}@9": "no revision 9", "a.json": "A path works"}
    for called, words in cases.items():
        [message] = problems(agent(call(called)), user).values()
        assert words in message and "Secret plan" not in message

    Agent.objects.filter(pk=child.pk).update(archived_at=now())
    findings = examine_with_samples(agent(call(child)), user)
    assert not findings.problems and "is archived" in findings.cautions[0].message


def test_the_panel_and_the_chat_know_the_users_other_agents(user, stranger, signed_in):
    child, _ = saved(user, triage(), "Triage"), saved(stranger, noter(), "Secret plan")
    parent = saved(user, agent(call(child, inputs={"old": "x"})), "Parent")
    posted = {"document": json.dumps(parent.draft), "subject": "call"}
    panel = signed_in.post(reverse("agent-panel", args=[parent.pk]), posted).content.decode()

    assert (
        "setting-inputs-tickets" in panel
        and "Triaged tickets" in panel
        and str(parent.pk) not in panel.split("<select")[1]
    )
    assert str(child.pk) in describe_agents(user) and "Secret plan" not in describe_agents(user) + panel


def command(capsys, *arguments):
    with suppress(SystemExit):
        call_command(*arguments, "--json")
    return json.loads(capsys.readouterr().out)


def test_a_file_calls_a_file_beside_it_with_no_worker(user, tmp_path, capsys):
    (tmp_path / "parts").mkdir()
    (tmp_path / "rows.csv").write_text("message\nHello\n")
    middle = agent(call("note.json", inputs={"note": "{{note}}"}), inputs={"note": "text"}, outputs=[("call", "file")])
    files = {"main.json": for_each("parts/middle.json"), "parts/middle.json": middle, "parts/note.json": noter()}
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))
    main = str(tmp_path / "main.json")
    run = ("run", main, "--input", f"rows=@{tmp_path / 'rows.csv'}", "--out", str(tmp_path / "out"))

    assert command(capsys, "validate", main)["problems"] == []
    assert [command(capsys, *run)["status"] for _ in range(2)] == ["completed"] * 2
    assert [each.revisions.count() for each in Agent.objects.all()] == [1, 1, 1]

    (tmp_path / "parts/note.json").write_text(json.dumps(agent(call("../main.json"))))
    assert "would call itself" in command(capsys, *run)["problems"][0]["message"]
    (tmp_path / "parts/note.json").unlink()
    assert "note.json can't be read" in command(capsys, "validate", main)["problems"][0]["message"]


def test_an_evaluation_scores_a_calling_agent_and_names_its_childs_model(user, simulator, tmp_path, capsys):
    model = simulator()
    case = {"name": "Late", "expected": {"call text": "ref: K100007"}}
    evaluators = [{"type": "text_contains", "output": "call text"}]
    files = {
        "child.json": labeller(),
        "main.json": agent(call("child.json", inputs={"note": "Order K100007 is late."})),
        "set.json": {"format": 1, "name": "Set", "agent": "main.json", "cases": [case], "evaluators": evaluators},
    }
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))
    report = command(capsys, "eval", str(tmp_path / "set.json"))

    assert (report["results"][0]["passed"], report["model"]) == (1, model.env["BRANCHLINE_MODEL"])


def test_the_canvas_is_given_the_names_of_called_agents_that_its_reader_may_see(user, stranger, signed_in):
    own, private = saved(user, noter(), "Note taker"), saved(stranger, noter(), "Secret plan")
    caller = saved(user, agent(call(own, inputs={"note": "a"})), "Caller")
    document = caller.revision.definition
    document["steps"].append(call(private, "other"))
    caller.revisions.update(definition=document)
    page = signed_in.get(caller.get_absolute_url()).text
    assert f'"{own.pk}": "Note taker"' in page and "Secret plan" not in page
