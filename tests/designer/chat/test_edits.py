import json
from copy import deepcopy
from itertools import chain
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from designer.chat.edits import apply_edit, read_arguments
from designer.chat.instructions import instructions
from designer.chat.proposals import offer, without_positions
from designer.chat.tools import editing_tools
from designer.definition.base import Step, setting
from designer.definition.checker import check
from designer.definition.parsing import parse, read_document
from designer.definition.steps import STEP_TYPES
from designer.editor.changes import describe_changes
from designer.errors import UserError
from designer.examples import examples
from tests.support.agents import agent, branch, calls, writer
from tests.support.chat import CONTRACT_REVIEW, connect, output

SPOT = {"x": 8, "y": 16}
EMPTY = agent(outputs=[])
DRAFT = agent(
    writer("a", position=SPOT, name="First", model="big", instructions="Be brief."),
    writer("b", prompt="Improve {{a}} with {{notes}}"),
    {"id": "c", "type": "rag_search", "tool_of": "a"},
) | {"inputs": [{"name": "notes", "type": "file", "sample": ["id"]}], "budget": {"max_tokens": 5}}


def edited(document, *script):
    for call in script:
        document = apply_edit(document, call["tool"], read_arguments(json.dumps(call["arguments"]))).document
    return document


def test_the_contract_review_can_be_built():
    assert check(edited(EMPTY, *CONTRACT_REVIEW[:-1])) == []


@pytest.mark.parametrize("example", examples().values(), ids=examples())
def test_the_tools_can_write_every_example(example):
    tools = {"inputs": "set_input", "steps": "set_step", "edges": "connect", "outputs": "set_output"}
    script = [
        {"tool": tool, "arguments": item} for name, tool in tools.items() for item in example.document.get(name, [])
    ]
    script.append(calls("set_agent", name=example.document["name"], description=example.document["description"]))
    steps = [STEP_TYPES[step["type"]].starts_with | step for step in example.document["steps"]]
    assert describe_changes(EMPTY | example.document | {"steps": steps}, edited(EMPTY, *script)) == []


def test_a_set_replaces_by_name_and_keeps_the_users_own_choices():
    edit = apply_edit(DRAFT, "set_step", {"id": "a", "type": "agent", "prompt": "New.", "position": {"x": 0, "y": 0}})
    assert edit.document["steps"][0] == writer("a", prompt="New.", position=SPOT, name="First", model="big")
    assert "no longer has instructions" in edit.advice
    assert edited(DRAFT, calls("set_step", id="a", prompt="New."))["steps"][0] == DRAFT["steps"][0] | {"prompt": "New."}
    assert edited(DRAFT, calls("set_input", name="notes", type="files"))["inputs"][0]["sample"] == ["id"]
    assert edited(DRAFT, calls("set_input", name="notes", type="text"))["inputs"] == [{"name": "notes", "type": "text"}]
    assert [each["format"] for each in edited(DRAFT, output("B TEXT", "file", "b"))["outputs"]] == ["file"]


def test_empty_settings_of_other_types_are_passed_over():
    top = {"op": "top", "count": 0}
    call = calls(
        "set_step", id="t", type="table", operations=[top | {"by": []}], prompt="", web_search=False, task=None
    )
    assert edited(EMPTY, call)["steps"] == [{"id": "t", "type": "table", "operations": [top]}]


@pytest.mark.parametrize(
    "arguments",
    [{"name": "a"}, {"id": "a"}, {"step": "a"}, {"kind": "step", "name": "a", "from": "", "to": ""}, {"name": "First"}],
)
def test_a_removed_step_takes_its_edges_and_tools(arguments):
    assert edited(DRAFT, calls("remove", **arguments)) == DRAFT | {"steps": [DRAFT["steps"][1]], "edges": []}


def test_remove_takes_inputs_outputs_and_edges():
    assert edited(DRAFT, calls("remove", name="notes"))["inputs"] == []
    assert edited(DRAFT, calls("remove", **{"from": "a", "to": "b"})) == DRAFT | {"edges": []}
    twins = edited(DRAFT, output("b", "text", "b"))
    assert edited(twins, calls("remove", name="b", kind="output")) == DRAFT
    with pytest.raises(UserError, match="more than one"):
        edited(twins, calls("remove", name="b"))


def test_connecting_again_puts_a_path_right():
    forked = agent(branch("fork", ("yes", "It is so"), "no"), writer("a"), edges=[("fork", "a")])
    again = edited(forked, *(connect("fork", "a", path=path) for path in ("yes", "no", "yes")))
    assert [edge["path"] for edge in again["edges"]] == ["yes", "no"]


def test_rename_follows_references():
    renamed = edited(DRAFT, calls("rename", **{"from": "a", "to": "z"}))
    assert (renamed["steps"][0]["position"], renamed["steps"][1]["prompt"]) == (SPOT, "Improve {{z}} with {{notes}}")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (calls("set_step", id="notes", type="agent"), "already names one of the inputs"),
        (calls("set_step", id="x y", type="agent"), "only letters"),
        (calls("set_step", id="x", type="loop"), "one of agent, batch_transform"),
        (calls("set_step", id="x", type="agent", task="Do."), "no setting “task”"),
        (calls("set_output", format="text"), "needs “name”"),
        (connect("notes", "a"), "join steps only"),
        (connect("a", "nowhere"), "no step “nowhere”"),
        (calls("remove", name="note"), "Did you mean “notes”"),
    ],
)
def test_a_wrong_call_says_what_to_do(call, words):
    with pytest.raises(UserError, match=words):
        edited(DRAFT, call)


def schemas_in(schema):
    yield schema
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from schemas_in(inner)


def test_the_schemas_keep_to_what_every_provider_takes():
    for tool in editing_tools():
        assert tool.parameters["type"] == "object"
        assert len(tool.description) < 1024
        for schema in schemas_in(tool.parameters):
            assert set(schema) <= {
                "type",
                "description",
                "enum",
                "items",
                "properties",
                "required",
                "additionalProperties",
            }
            assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
            assert (schema["type"] == "array") == ("items" in schema)


def test_a_new_step_type_is_known_with_no_more_work(monkeypatch):
    class Translate(Step):
        title, purpose = "Translate", "Put text into another language."
        type: Literal["translate"]
        language: Literal["de", "fr"] = setting("de", "Language", "The one to write.", needed=True)

    monkeypatch.setitem(STEP_TYPES, "translate", Translate)
    properties = editing_tools.__wrapped__()[1].parameters["properties"]
    assert ("translate" in properties["type"]["enum"], properties["language"]["enum"]) == (True, ["de", "fr"])
    assert "language*: The one to write." in instructions.__wrapped__()
    assert edited(EMPTY, calls("set_step", id="t", type="translate", language="fr"))["steps"][0]["language"] == "fr"


def test_an_offer_keeps_what_the_user_did_since():
    proposal = edited(DRAFT, calls("set_step", id="a", prompt="New."), calls("remove", name="b"))
    moved = DRAFT | {"steps": [step | {"position": {"x": 1, "y": 2}} for step in DRAFT["steps"]]}
    same = offer(DRAFT, proposal, moved)
    assert (same.rebased, same.basis) == (False, offer(DRAFT, proposal, DRAFT).basis)
    assert same.document["steps"][0] == proposal["steps"][0] | {"position": {"x": 1, "y": 2}}

    rebased = offer(DRAFT, proposal, edited(DRAFT, calls("set_step", id="a", instructions="Mine.")))
    assert rebased.rebased
    assert rebased.basis != same.basis
    assert rebased.document["steps"][0] == proposal["steps"][0] | {"instructions": "Mine."}
    assert offer(DRAFT, proposal, edited(DRAFT, calls("set_step", id="a", prompt="Mine."))).document is None


def test_outputs_with_no_name_yet_keep_their_own_places():
    draft = DRAFT | {"outputs": [{"name": "", "position": {"x": x, "y": 0}} for x in (1, 2)]}
    assert offer(draft, draft | {"name": "New"}, draft).document == draft | {"name": "New"}


NAMES = st.sampled_from(["a", "b", "c", "d", "notes", "b text", "", "{{a}}", "a.b", "\0", "\ud800", "é²"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)


def fitting(schema):
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    if "properties" in schema:
        return arguments_for(schema, fitting)
    if "items" in schema:
        return st.lists(fitting(schema["items"]), max_size=2)
    return {"integer": st.integers(-1, 3), "boolean": st.booleans()}.get(schema["type"], NAMES)


@st.composite
def arguments_for(draw, schema, values):
    extra = draw(st.lists(st.sampled_from(list(schema["properties"])), max_size=2))
    keys = [*schema.get("required", []), *({"type", "op"} & schema["properties"].keys()), *extra]
    return {key: draw(values(schema["properties"][key])) for key in keys}


CALLS = st.one_of(
    st.tuples(st.just(tool.name), arguments_for(tool.parameters, values))
    for tool in editing_tools()
    for values in (fitting, lambda schema: fitting(schema) | JUNK)
)
# Random arguments are mostly refused. These mostly aren't, so that there is a graph to damage.
IDS = st.sampled_from("abcd")
ENDS = st.fixed_dictionaries({"from": IDS, "to": IDS}, optional={"path": IDS})
LIKELY_CALLS = st.one_of(
    st.tuples(st.sampled_from(["connect", "connect", "remove", "rename"]), ENDS),
    st.tuples(st.just("remove"), st.fixed_dictionaries({"name": IDS})),
    st.tuples(
        st.just("set_step"),
        st.fixed_dictionaries({"id": IDS, "type": st.sampled_from(list(STEP_TYPES))}, optional={"tool_of": IDS}),
    ),
)
SCRIPTS = st.lists(st.tuples(LIKELY_CALLS, CALLS | st.tuples(NAMES, JUNK)), min_size=5, max_size=15)


@given(st.sampled_from([EMPTY, DRAFT]), SCRIPTS.map(chain.from_iterable).map(list))
def test_no_sequence_of_calls_corrupts_a_draft(start, script):
    document = start
    for tool, arguments in script:
        before, copy = document, deepcopy(document)
        try:
            document = apply_edit(document, tool, read_arguments(json.dumps(arguments))).document
        except UserError:
            continue
        finally:
            assert before == copy
        typed = parse(read_document(json.dumps(document)))
        names = [item.name for item in typed.inputs] + [step.id for step in typed.steps]
        assert len(set(names)) == len(names)
        assert len({each.name.casefold() for each in typed.outputs}) == len(typed.outputs)
        assert len(set(typed.edges)) == len(typed.edges)
        assert {end for edge in typed.edges for end in (edge.source, edge.to)} <= typed.steps_by_id.keys()
        assert document.get("budget") == start.get("budget")
        if tool not in ("remove", "rename"):
            assert [step.get("position") for step in document["steps"][: len(before["steps"])]] == [
                step.get("position") for step in before["steps"]
            ]
    shown = offer(start, document, start)
    assert without_positions(shown.document) == without_positions(document)
    assert shown.problems == check(document)
    assert all(change.words for change in shown.changes)


@given(st.dictionaries(st.sampled_from(["inputs", "steps", "edges", "outputs"]), JUNK), st.lists(CALLS, max_size=6))
def test_a_misshapen_draft_can_still_be_edited(parts, script):
    document = DRAFT | parts
    for tool, arguments in script:
        try:
            document = apply_edit(document, tool, read_arguments(json.dumps(arguments))).document
        except UserError as error:
            assert str(error)
