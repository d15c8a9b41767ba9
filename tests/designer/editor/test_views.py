import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils.html import escape
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from designer.definition.steps import STEP_TYPES
from designer.examples import examples
from designer.models import Agent
from tests.support.engine import example, upload

pytestmark = pytest.mark.django_db


@pytest.fixture
def agent(user):
    return Agent.objects.create_from(example("review"), user)


def post(client, name, agent, **fields):
    data = {key: json.dumps(value) if isinstance(value, dict) else value for key, value in fields.items()}
    return client.post(reverse(name, args=[agent.pk]), data, headers={"HX-Request": "true"})


def panel(client, agent, document, subject):
    return post(client, "agent-panel", agent, document=document, subject=subject).text


def imported(client, content):
    return client.post(reverse("agent-upload"), {"file": SimpleUploadedFile("agent.json", content)})


def test_a_draft_saves_with_its_problems_and_only_save_publishes_it(signed_in, agent):
    document = example("review")
    del document["steps"][0]["prompt"]
    state = post(signed_in, "agent-draft", agent, document=document, version=1).json()
    assert [problem["place"] for problem in state["problems"]] == [["steps", "assess", "prompt"]]
    assert (state["revision"], state["published"]) == (1, False)
    state = post(signed_in, "agent-draft", agent, document=document, version=state["version"], publish=1).json()
    assert (state["revision"], state["published"]) == (2, True)


def test_the_editors_commands_are_in_no_other_pages_menu(signed_in, agent):
    command = 'data-command="agent-settings"'
    assert command in signed_in.get(reverse("agent-edit", args=[agent.pk])).text
    Agent.objects.update(revision=None)
    page = signed_in.get(agent.get_absolute_url()).text
    assert "?draft=1" in page
    assert command not in page


def test_a_stale_tab_overwrites_nothing_and_both_drafts_are_kept(signed_in, agent):
    base = example("review")
    first, second = base | {"name": "First"}, base | {"name": "Second"}
    post(signed_in, "agent-draft", agent, document=first, version=1)
    refused = post(signed_in, "agent-draft", agent, document=second, version=1, publish=1)
    assert (refused.status_code, refused.json()["document"], refused.json()["revision"]) == (409, first, 1)
    for _ in range(2):
        assert post(signed_in, "agent-reconcile", agent, base=base, document=second).json()["merged"] is None
    assert [kept.definition for kept in agent.revisions.filter(number=None).order_by("pk")] == [first, second]


def test_a_retry_after_a_lost_reply_is_no_conflict(signed_in, agent):
    document = example("review") | {"name": "Once"}
    assert [post(signed_in, "agent-draft", agent, document=document, version=1).status_code for _ in "12"] == [200] * 2


def test_history_says_what_changed_and_restoring_keeps_the_draft(signed_in, agent, user):
    first = agent.revision
    agent.publish(example("review") | {"name": "Second"}, user)
    assert "from “Clause review” to “Second”" in signed_in.get(reverse("agent-history", args=[agent.pk])).text
    agent.save_draft(example("triage"), agent.draft_version, agent.owner)
    signed_in.post(reverse("agent-restore", args=[agent.pk, first.pk]))
    agent.refresh_from_db()
    assert (agent.draft, agent.revision.number) == (first.definition, 2)
    assert agent.revisions.get(number=None).definition == example("triage")


def test_export_import_and_duplicate_carry_the_whole_document(signed_in, agent):
    exported = signed_in.get(reverse("agent-export", args=[agent.pk]))
    assert 'filename="Clause review.json"' in exported["Content-Disposition"]
    imported(signed_in, exported.content)
    signed_in.post(reverse("agent-duplicate", args=[agent.pk]))
    copies = [each.draft for each in Agent.objects.order_by("created_at")]
    assert copies == [example("review"), example("review"), example("review") | {"name": "Clause review (copy)"}]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{"format": 1,\n "name": }', ["line 2, column 10", "not valid JSON"]),
        (b'{"format": 2}', ["format 2", "Upgrade"]),
        (b" " * (2 * 2**20 + 1), ["2,097,152 bytes"]),
        (b"\xff\xfe\xfa", ["not JSON text"]),
        (b'{"format": 1, "steps": [{"id": "a", "type": "agent", "promt": ""}]}', ["steps.a", "Did you mean “prompt”"]),
    ],
    ids=["broken", "newer", "too large", "binary", "misshapen"],
)
def test_a_bad_import_is_refused_with_its_place_and_reason(signed_in, content, said):
    response = imported(signed_in, content)
    assert response.status_code == 422
    assert [words for words in said if words not in response.text] == []
    assert not Agent.objects.exists()


@pytest.mark.parametrize("kind", STEP_TYPES)
def test_the_panel_has_a_control_for_every_setting(signed_in, agent, kind):
    step = {"id": "it", "type": kind} | ({"tool_of": "boss"} if STEP_TYPES[kind].is_tool else {})
    modes = {"question": [{"answer": "approval", "choices": ["a"]}, {"answer": "rows"}], "http": [{"method": "POST"}]}
    html = "".join(panel(signed_in, agent, {"steps": [step | mode]}, "it") for mode in modes.get(kind, [{}]))
    from_a_server = ("tool", "arguments", "tools", "values") if kind == "mcp" else ()  # tests/mcp has one
    settings = [name for name, field in STEP_TYPES[kind].model_fields.items() if field.title]
    settings = [name for name in settings if name not in from_a_server]
    assert settings
    assert [name for name in settings if f'data-setting="{name}"' not in html] == []


def test_a_samples_columns_follow_a_table_through_its_steps(signed_in, agent, user, stranger):
    document = example("triage")
    operations = [{"op": "rename", "names": {"message": "body"}}, {"op": "sort"}]
    document["steps"].append({"id": "tidy", "type": "table", "source": "{{triage}}", "operations": operations})
    document["inputs"][0]["sample"] = [upload(user, "t.csv", "id,message\n1,<b>Late</b>\n").id]
    assert escape("<b>Late</b>") in panel(signed_in, agent, document, "triage")
    html = panel(signed_in, agent, document, "tidy")
    assert [name for name in ("id", "body", "category", "message") if f'"add-line">{name}<' in html] == [
        "id",
        "body",
        "category",
    ]
    document["inputs"][0]["sample"] = [upload(stranger, "theirs.csv", "secret\n1\n").id]
    assert "secret" not in panel(signed_in, agent, document, "triage")


def test_only_what_is_upstream_is_offered(signed_in, agent):
    html = panel(signed_in, agent, example("review"), "all_clear")
    offered = [
        name for name in ("clause", "assess.risky", "route.path", "reader", "memo") if f"{{{{{name}}}}}&quot;" in html
    ]
    assert offered == ["clause", "assess.risky", "route.path"]


def places(value, place=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*place, key)
        yield from places(item, (*place, key))


@given(data=st.data())
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_misshapen_draft_still_opens(signed_in, agent, data):
    document = example(data.draw(st.sampled_from(["review", "agent-with-tool", "analysis"])))
    *path, key = data.draw(st.sampled_from(list(places(document))))
    holder = document
    for part in path:
        holder = holder[part]
    holder[key] = data.draw(st.sampled_from([None, 7, "x", [], [[]], {"a": {}}, True]))
    agent.publish(document, agent.owner)
    for name in ("agent", "agent-history"):
        assert signed_in.get(reverse(name, args=[agent.pk])).status_code == 200
    for subject in (":inputs", ":output:0", "route", "assess", "score_leads", "brief"):
        assert post(signed_in, "agent-panel", agent, document=document, subject=subject).status_code in (200, 400)


def test_anothers_agent_is_not_found(client, agent, stranger):
    client.force_login(stranger)
    for name in ("agent", "agent-edit", "agent-draft", "agent-history", "agent-export", "agent-debug", "debug-state"):
        assert client.get(reverse(name, args=[agent.pk])).status_code == 404, name
    for name in ("agent-draft", "agent-panel", "agent-rename", "agent-reconcile", "agent-samples", "agent-duplicate"):
        assert post(client, name, agent).status_code == 404, name


@pytest.mark.parametrize("slug", examples())
def test_every_setting_of_the_bundled_examples_has_its_control(signed_in, user, slug):
    agent = examples()[slug].copy_for(user)
    for step in agent.draft["steps"]:
        html = panel(signed_in, agent, agent.draft, step["id"])
        assert "setting-unknown" not in html
        settings = step.keys() - {"type", "name", "position", "tool_of"}
        assert [name for name in settings if f'data-setting="{name}"' not in html] == []
