"""Renamed columns and reworded choices are followed by the settings that name them."""

import json
from typing import Any

import pytest

from designer.chat.edits import apply_edit
from designer.definition.base import Step, setting
from designer.definition.checker import examine
from designer.definition.steps import STEP_TYPES
from designer.editor.following import follow
from designer.editor.renaming import rename, renames_between
from tests.support.agents import agent, writer
from tests.support.columns import RISK, batch, keep, of_rows, routed, table

COUNT = {"op": "group", "by": ["risk"], "values": [{"name": "n"}, {"name": "worst", "fn": "max", "column": "risk"}]}


def chain(name):
    """Names the batch's column in every way there is."""
    first = table(
        keep("risk"),
        {"op": "select", "columns": ["id", "risk"]},
        {"op": "dedupe", "by": ["risk"]},
        COUNT,
        {"op": "join", "table": "{{sort}}", "on": "risk"},
    )
    second = table({"op": "rename", "names": {"risk": "Level"}}, keep("Level"), id="last", source="{{pick}}")
    again = batch("again", [{"name": "why"}], source="{{sort}}", use_columns=["id", "risk"])
    return json.loads(json.dumps(of_rows(batch(split_by="risk"), first, again, second)).replace('"risk"', f'"{name}"'))


def with_columns(document, *columns):
    first, *others = document["steps"]
    return document | {"steps": [first | {"columns" if "columns" in first else "fields": list(columns)}, *others]}


def test_a_renamed_column_is_followed_through_every_later_step():
    followed = follow(chain("risk"), with_columns(chain("risk"), RISK | {"name": "danger"}))
    assert followed.document == chain("danger")
    assert sorted(followed.steps) == ["again", "last", "pick", "sort"]


def test_a_name_given_by_a_table_operation_is_followed():
    def counted(name, shown, sorted_by):
        group = {"op": "group", "by": ["risk"], "values": [{"name": name}]}
        return of_rows(
            batch(), table(group, {"op": "rename", "names": {"risk": shown}}, {"op": "sort", "by": sorted_by})
        )

    before = counted("n", "Level", ["n", "Level"])
    assert follow(before, counted("rows", "Risk level", ["n", "Level"])).document == counted(
        "rows", "Risk level", ["rows", "Risk level"]
    )


@pytest.mark.parametrize(
    "columns", [[{"name": "new"}, RISK, {"name": "why"}], [{"name": "why"}, RISK], [{"name": "why"}], [{"name": ""}]]
)
def test_adding_moving_or_removing_a_column_renames_nothing(columns):
    before = with_columns(chain("risk"), RISK, {"name": "why"})
    after = with_columns(before, *columns)
    assert follow(before, after).document == after


@pytest.mark.parametrize(
    ("choices", "tested"),
    [
        (["high risk", "low risk"], "high risk"),
        (["severe", "low"], "severe"),
        (["none", "low", "high risk"], "high risk"),
        (["low", "high"], "high"),
        (["low"], "high"),
        (["very high", "rather high", "low"], "high"),
        (["grave", "serious", "low"], "high"),
    ],
)
def test_a_reworded_choice_is_followed_where_its_heir_is_plain_and_flagged_where_not(choices, tested):
    branching, filtering = (
        follow(before, with_columns(before, RISK | {"choices": choices})).document
        for before in (routed(RISK), of_rows(batch(), table(keep("risk"))))
    )
    assert branching["steps"][1]["paths"][0]["when"]["right"] == tested
    assert filtering["steps"][1]["operations"][0]["value"] == tested
    assert len(examine(branching).cautions) == len(examine(filtering).cautions) == (tested not in choices)


def test_the_chats_edit_of_a_step_is_followed_too():
    edit = apply_edit(chain("risk"), "set_step", {"id": "sort", "columns": [RISK | {"name": "danger"}]})
    assert edit.document == chain("danger")
    assert "followed what you renamed" in edit.advice


@pytest.mark.parametrize(
    ("prompt", "inputs", "renames"),
    [
        ("{{x}} to {{y}}", ["y", "x"], {"a": "x", "b": "y"}),
        ("{{x}} to {{b}}", ["x", "b"], {"a": "x"}),
        ("{{b}} to {{c}}", ["b", "c"], {}),
    ],
)
def test_inputs_that_look_alike_are_told_apart_by_their_references(prompt, inputs, renames):
    before = agent(writer(prompt="{{a}} to {{b}}"), inputs={"a": "text", "b": "text"})
    assert renames_between(before, agent(writer(prompt=prompt), inputs=dict.fromkeys(inputs, "text"))) == renames


def test_a_join_keeps_the_other_tables_name_for_its_key():
    def joined(name, **on):
        join = {"op": "join", "table": "{{owners}}"} | on
        return of_rows(batch(columns=[RISK | {"name": name}]), table(join), owners="file")

    followed = follow(joined("risk", on="risk"), joined("danger", on="risk"))
    assert followed.document == joined("danger", on="danger", other_on="risk")


def test_a_reference_is_renamed_at_any_depth(monkeypatch):
    class Call(Step):
        body: dict[str, Any] = setting({}, "Body", references=True)

    monkeypatch.setitem(STEP_TYPES, "call", Call)
    document = agent({"id": "call", "type": "call", "body": {"to": [{"name": "Dear {{a}}"}]}}, inputs={"a": "text"})
    assert rename(document, {"a": "b"})["steps"][0]["body"] == {"to": [{"name": "Dear {{b}}"}]}


def test_the_chats_model_is_told_the_columns_that_a_step_leaves():
    edit = apply_edit(chain("risk"), "set_step", {"id": "pick", "operations": [COUNT]})
    assert "Its table has the columns “risk”, “n”, “worst”." in edit.advice


@pytest.mark.parametrize("choices", [["severe", "not high"], ["low risk", "severe"]])
def test_a_choice_does_not_follow_to_what_may_be_another_ones_heir(choices):
    before = routed(RISK)
    after = with_columns(before, RISK | {"choices": choices})
    assert follow(before, after).document == after
    assert "is not a choice" in examine(after).cautions[0].message


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ([{"name": "reason", "description": "Why"}], "verdict"),
        ([{"name": "amount", "type": "number"}, {"name": "why"}], "verdict"),
        ([{"name": "ruling", "description": "In a word"}], "ruling"),
    ],
)
def test_a_column_is_not_taken_for_one_that_only_came_to_stand_in_its_place(columns, kept):
    asked = [{"name": "verdict", "description": "In a word"}, {"name": "why", "description": "Why"}]
    before = of_rows(batch(columns=asked), table(keep("verdict")))
    assert follow(before, with_columns(before, *columns)).document["steps"][1]["operations"] == [keep(kept)]


def queried(query, name="risk", **settings):
    return of_rows(batch(columns=[RISK | {"name": name}]), table({"op": "sql", "query": query, **settings}))


@pytest.mark.parametrize(
    "query",
    [
        "select id, @, 'risk' as kind from source where @ = 'high' order by @",
        "select s.@, count(*) as n from source s group by s.@ having n > 1",
        "with high as (select * from source where @ = 'high') select h.@, @ from high h",
        "select max(@) as risk from source where @ <> 'é' having min(@) > '' order by risk",
        "select source.@, other.risk from source join other on source.@ = other.risk",
    ],
)
def test_a_query_follows_a_renamed_column(query):
    before, tables = query.replace("@", "risk"), {"other": "{{rows}}"}
    followed = follow(queried(before, tables=tables), queried(before, "risk level", tables=tables))
    assert followed.document == queried(query.replace("@", '"risk level"'), "risk level", tables=tables)


@pytest.mark.parametrize("query", ["select id, @ from source", "select *, 1 as one from source"])
def test_a_rename_goes_on_through_a_query(query):
    def document(name, first):
        later = table({"op": "sql", "query": query.replace("@", name)}, keep(name))
        return of_rows(batch(columns=[RISK | {"name": first}]), later)

    assert follow(document("risk", "risk"), document("risk", "danger")).document == document("danger", "danger")


@pytest.mark.parametrize(
    ("query", "is_right"),
    [
        ("select danger from source", False),
        ("with a as (select * from source) select n from a where danger > 1", False),
        ("select risk as level, n + 1 as m, m * 2 from source where level > '' order by level", True),
        ("with a(x) as (select n from source) select x, a.x from a", True),
        ("select i, n from source, range(3) t(i)", True),
        ("select range from range(3)", True),
        ('select "sum(n)" from (select sum(n) from source)', True),
        ("select x from (select * rename (n as x) from source)", True),
        ("select high from source pivot (sum(n) for risk in ('high'))", True),
        ("select p.a, list_transform([n], lambda x: x + 1) from (select {a: n} as p, n from source)", True),
        ("select source from source union all select {{today}}", True),
    ],
)
def test_a_query_that_names_a_missing_column_is_a_problem_before_the_run(query, is_right):
    counted = {"op": "group", "by": ["risk"], "values": [{"name": "n"}]}
    problems = examine(of_rows(batch(), table(counted, {"op": "sql", "query": query}))).problems
    assert [problem.message.split(" at ")[0] for problem in problems] == ["The table has no column “danger”"] * (
        not is_right
    )
