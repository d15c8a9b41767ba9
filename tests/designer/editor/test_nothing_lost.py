"""No edit is lost, and what the editor says of a change is true."""

import json

import pytest
from django.urls import reverse

from designer.chat.proposals import standing
from designer.editor.changes import describe_changes
from designer.editor.merging import merge
from designer.models import Agent, ChatTurn
from tests.support.agents import agent, question, writer
from tests.support.columns import RISK, batch, keep, of_rows, table
from tests.support.engine import upload

pytestmark = pytest.mark.django_db


def with_inputs(names, **more):
    return agent(writer(), inputs=dict.fromkeys(names, "text")) | more


def test_combining_keeps_either_sides_reorder():
    base, reordered, added = with_inputs("abc"), with_inputs("cab"), with_inputs("axbcd", name="New")
    assert merge(base, reordered, added) == merge(base, added, reordered) == with_inputs("caxbd", name="New")
    assert merge(base, reordered, with_inputs("bac")) is None


def test_a_put_keeps_the_draft_that_it_replaces(signed_in, user):
    saved = Agent.objects.create_from(with_inputs("a"), user)
    saved.save_draft(with_inputs("ab"), saved.draft_version, user)
    for name in ("One", "Two"):
        put = signed_in.put(f"/api/v1/agents/{saved.pk}", with_inputs("a", name=name), content_type="application/json")
        assert put.status_code == 200
    assert [kept.definition for kept in saved.revisions.filter(number=None)] == [with_inputs("ab")]
    page = signed_in.get(reverse("agent-history", args=[saved.pk])).text
    assert "Replaced from outside the editor" in page
    assert "Added the input “b”." in page


def test_history_reaches_every_draft_and_says_what_each_changed(signed_in, user):
    saved = Agent.objects.create_from(with_inputs("a", name="v0"), user)
    for number in range(1, 24):
        saved.snapshot(with_inputs("a", name=f"v{number}"), user)
    url = reverse("agent-history", args=[saved.pk])
    assert "?drafts=2" in signed_in.get(url).text
    oldest = signed_in.get(url, {"drafts": 2}).text
    assert "from “v0” to “v1”" in oldest
    assert "Tried in a run" in oldest


def test_a_change_that_matters_is_never_called_a_rearrangement():
    joined, split = (agent(question(answer="choice", choices=choices)) for choices in (["a, b"], ["a", "b"]))
    [change] = describe_changes(joined, split)
    assert (change.words, change.before, change.after) == (
        "Changed Choices of the Question step “Ask”.",
        '"a, b"',
        '"a"\n"b"',
    )
    joined, split = (of_rows(batch(columns=[RISK | {"choices": each}])) for each in (["a, b"], ["a", "b"]))
    assert "Changed Choices of “risk”" in describe_changes(joined, split)[0].words
    assert list(map(str, describe_changes(with_inputs("ab"), with_inputs("ba")))) == ["Reordered the inputs: b, a."]
    twice = [agent(writer(), outputs=[("write", "text")] * count) for count in (1, 2)]
    assert "does the same" not in describe_changes(*twice)[0].words


def test_changes_name_steps_and_files_as_people_do(user, stranger):
    file = upload(user, "march.csv", "a\n1\n")
    before = agent(writer("s1", name="Draft it"), writer("s2", name="Polish it"), inputs={"rows": "file"})
    after = json.loads(json.dumps(before))
    after["inputs"][0] |= {"sample": [file.id], "type": "files"}
    after["outputs"][0]["from"] = "s1"
    assert list(map(str, describe_changes(before, after, user))) == [
        "Changed Type of the input “rows” from “file” to “Several files”.",
        "Changed Sample of the input “rows” from empty to “march.csv”.",
        "Changed Comes from step of the output “s2 text” from “Polish it” to “Draft it”.",
    ]
    assert "march" not in str(describe_changes(before, after, stranger))


def test_a_proposal_is_called_applied_only_while_the_draft_has_it(signed_in, user):
    base, proposal = with_inputs("a"), with_inputs("ab", name="New")
    assert standing(base, proposal, with_inputs("abc", name="New")) == "applied"
    assert standing(base, proposal, with_inputs("ab")) == "changed"
    saved = Agent.objects.create_from(base, user)
    ChatTurn.objects.create(agent=saved, author=user, base=base, proposal=proposal, status="done", decision="applied")
    html = signed_in.get(reverse("chat", args=[saved.pk])).json()["html"]
    assert "Not in the draft" in html
    assert "Applied" not in html


def test_an_agent_that_was_never_saved_is_shown_by_its_draft(signed_in, user):
    saved = Agent.objects.create_from({"format": 1, "name": "Untitled agent"}, user)
    saved.save_draft(with_inputs("a", name="Ticket triage"), saved.draft_version, user)
    for url in (reverse("agents"), saved.get_absolute_url()):
        page = signed_in.get(url).text
        assert "Ticket triage" in page
        assert "Untitled agent" not in page
        assert "No steps yet" not in page
    assert f"{reverse('agent-export', args=[saved.pk])}?draft=1" in page
    saved.publish(saved.draft, user)
    saved.save_draft(with_inputs("a", name="Not yet"), saved.draft_version, user)
    assert Agent.objects.get().name == "Ticket triage"


def test_the_panel_offers_the_columns_and_choices_that_reach_each_operation(signed_in, user):
    group = {"op": "group", "by": ["risk_2"], "values": [{"name": "n"}]}
    document = of_rows(batch(), table(keep("risk_2"), group, keep("")))
    document["inputs"][0]["sample"] = [upload(user, "rows.csv", "id,risk\n1,old\n").id]
    saved = Agent.objects.create_from(document, user)
    fields = {"document": json.dumps(document), "subject": "pick"}
    html = signed_in.post(reverse("agent-panel", args=[saved.pk]), fields).text

    def offered(setting):
        options = html.split(f'<datalist id="setting-operations-{setting}-list">')[1].split("</datalist>")[0]
        return options.split('"')[1::2]

    assert offered("0-column") == ["id", "risk", "risk_2"]
    assert offered("0-value") == ["high", "low"]
    assert offered("2-column") == ["risk_2", "n"]
