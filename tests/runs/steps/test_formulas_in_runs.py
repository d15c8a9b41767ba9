"""Formulas and queries in whole runs, and in the checker."""

import json

import pytest

from designer.chat.tools import editing_tools
from designer.definition.checker import examine
from designer.editor.following import follow
from tests.support.agents import agent, calls, says, writer
from tests.support.columns import batch, of_rows, table
from tests.support.engine import rows_of, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)


def of_sales(*operations, **inputs):
    step = {"id": "work", "type": "table", "source": "{{sales}}", "operations": list(operations)}
    return agent(step, inputs={"sales": "file", **inputs}, outputs=[("work", "table")])


def compute(name, formula):
    return {"op": "compute", "name": name, "formula": formula}


def test_references_reach_a_formula_with_their_types(user):
    document = of_sales(
        compute("late", "due < {{today}} and team = '{{ who }}'"),
        {"op": "filter", "formula": "amount > {{least}}"},
        least="number",
        who="text",
    )
    sales = upload(user, "a.csv", "team,due,amount\nO'Neil,2001-01-31,900\nx,2001-01-31,1000\nx,2001-01-31,80\n")
    run = run_agent(user, document, {"sales": sales, "least": 99.5, "who": "o'neil"})
    assert run.status == "completed", run.error
    assert [row[-1] for row in rows_of(run.outputs[0]["files"][0])] == ["late", "true", "false"]


def test_an_agent_writes_the_query_that_was_left_open(user, simulator):
    operations = [{"op": "filter", "formula": "team <> 'secret'"}, {"op": "sql"}]
    tool = {"id": "ask", "type": "table", "tool_of": "write", "source": "{{sales}}", "operations": operations}
    query = "select sum(amount) as total, '{{sales}}' as braces from source"
    script = [calls("ask", query="drop table source"), calls("ask", query=query, operations=[]), says("0.3")]
    model = simulator(script=script)
    sales = upload(user, "a.csv", "team,amount\na,0.1\nb,0.2\nsecret,5\n")
    run = run_agent(
        user, agent(writer(), tool, inputs={"sales": "file"}, outputs=[("write", "text")]), {"sales": sales}
    )

    assert run.status == "completed", run.error
    first, second, third = model.requests()
    offered = first["tools"][0]["function"]
    assert list(offered["parameters"]["properties"]) == ["query"]
    assert '"team", "amount"' in offered["description"]
    assert "only read" in json.dumps(second["messages"][-1])
    assert "0.3,{{sales}}" in json.dumps(third["messages"][-1])


def test_a_query_that_takes_too_much_memory_fails_alone(user, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_TASK_MEGABYTES", "250")
    document = of_sales({"op": "sql", "query": "select length(repeat(a, 400000000)) from source"})
    run = run_agent(user, document, {"sales": upload(user, "a.csv", "a\nx\n")})
    assert run.status == "failed"
    assert "over the limit of 250 MB of memory" in run.error


def test_a_join_on_a_key_that_all_rows_share_is_refused_or_leaves_the_worker(user):
    count = {"op": "group", "values": [{"name": "pairs"}]}
    document = of_sales({"op": "join", "table": "{{sales}}", "on": "key"}, count)
    large, small = (
        run_agent(user, document, {"sales": upload(user, "a.csv", "key,n\n" + "same,1\n" * rows)})
        for rows in (5000, 400)
    )
    assert "25,000,000 pairs, is over the limit" in large.error
    assert rows_of(small.outputs[0]["files"][0]) == [["pairs"], ["160000"]]


def test_the_checker_reads_formulas_and_a_rename_is_followed_into_them():
    def document(name, formula="round(net * 1.19, 2) + length('net')"):
        return of_sales({"op": "select", "columns": ["a"]}, compute(name, "a * 2"), compute("gross", formula))

    assert not examine(document("net")).problems
    assert "no column “nett”" in examine(document("net", "nett")).problems[0].message
    assert "never closed" in examine(document("net", "round(net")).problems[0].message
    followed = follow(document("net"), document("net price")).document
    assert followed["steps"][0]["operations"][2]["formula"] == "round(\"net price\" * 1.19, 2) + length('net')"
    assert examine(of_sales({"op": "sql"})).problems[0].where.endswith("query")


def test_a_reworded_choice_is_followed_into_a_formula_or_else_flagged():
    def document(*choices):
        labelled = batch(columns=[{"name": "risk", "type": "choice", "choices": list(choices)}])
        return of_rows(labelled, table(compute("urgent", "risk = 'high' or risk in ('low')")))

    before, after = document("high", "low"), document("very high", "low")
    assert "“high”" in examine(after).cautions[0].message
    [operation] = follow(before, after).document["steps"][1]["operations"]
    assert operation["formula"] == "risk = 'very high' or risk in ('low')"


def test_the_chats_schema_lets_it_write_every_operation():
    [set_step] = (tool for tool in editing_tools() if tool.name == "set_step")
    settings = set_step.parameters["properties"]["operations"]["items"]["properties"]
    assert [settings[name]["type"] for name in ("formula", "by", "columns")] == ["string", "array", "array"]
    assert not examine(of_sales({"op": "pivot", "rows": ["shop"], "columns": ["month"]})).problems
