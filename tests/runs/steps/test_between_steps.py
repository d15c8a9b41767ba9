"""What one kind of step hands to another."""

import pytest

from tests.support.agents import agent, branch, calls, rule, saves, says, writer
from tests.support.batch import keyed, table_of
from tests.support.documents import fact
from tests.support.engine import run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)

BATCH = {"id": "batch", "type": "batch_transform", "source": "{{rows}}", "task": "Note.", "columns": [{"name": "ref"}]}


def table(id, source, *operations):
    return {"id": id, "type": "table", "source": source, "operations": list(operations) or [{"op": "dedupe"}]}


def written(content):
    return {"id": "copy", "type": "write_file", "file_name": "copy.csv", "content": content}


@pytest.mark.parametrize("last", [table("last", "{{copy}}"), BATCH | {"id": "last", "source": "{{copy}}"}])
def test_a_step_that_wrote_a_file_can_be_a_source(user, simulator, last):
    simulator()
    run = run_agent(user, agent(written("id,text\n007,K000001"), last, outputs=[("last", "table")]))
    assert [row[:2] for row in table_of(run)] == [["id", "text"], ["007", "K000001"]]


@pytest.mark.parametrize(
    "last", [{"type": "information_analysis", "intent": "Sites"}, {"type": "rag_search", "query": "K000001"}]
)
def test_the_file_that_an_agent_step_saved_can_be_a_document(user, simulator, last):
    simulator(script=[saves("memo.md", fact(1)), says("Done"), says({"notes": []})])
    run = run_agent(user, agent(writer(), last | {"id": "last", "document_ids": ["{{write}}"]}))
    assert [source["name"] for source in run.outputs[0]["data"]["sources"]] == ["memo.md"]


@pytest.mark.parametrize(("size", "kept"), [(9, "3"), (1, "1")])
def test_append_joins_the_tables_of_paths_that_meet(user, size, kept):
    steps = (
        branch("route", ("big", rule("{{size}}", ">", 5)), "small"),
        table("big", "{{rows}}", {"op": "sort", "by": ["n"], "descending": True}),
        table("small", "{{rows}}", {"op": "sort", "by": ["n"]}),
        table("last", "{{big}}", {"op": "append", "table": "{{small}}"}, {"op": "top", "count": 1}),
    )
    edges = [("route", "big", "big"), ("route", "small", "small"), ("big", "last"), ("small", "last")]
    document = agent(*steps, edges=edges, inputs={"rows": "file", "size": "number"}, outputs=[("last", "table")])
    run = run_agent(user, document, {"rows": upload(user, "a.csv", "n\n2\n1\n3\n"), "size": size})
    assert table_of(run) == [["n"], [kept]]


@pytest.mark.parametrize("last", [written("{{batch}}"), written("{{batch.file}}"), table("copy", "{{batch.file}}")])
def test_a_cell_that_a_model_wrote_keeps_its_guard(user, simulator, last):
    simulator(script=[keyed({"ref": "+1+2"})])
    kind = "table" if last["type"] == "table" else "file"
    document = agent(BATCH, last, inputs={"rows": "file"}, outputs=[("copy", kind)])
    run = run_agent(user, document, {"rows": upload(user, "a.csv", "who\n@home\n")})
    assert table_of(run)[1] == ["@home", "'+1+2"]


@pytest.mark.parametrize(
    ("left", "name", "content", "path"),
    [
        ("{{file}}", "a.txt", "Strictly SECRET.", "yes"),
        ("{{file}}", "a.csv", "id,mark\n1,secret\n", "yes"),
        ("{{file}}", "secret.txt", "Public.", "no"),
        ("{{file.name}}", "secret.txt", "Public.", "yes"),
    ],
)
def test_contains_looks_inside_a_file(user, left, name, content, path):
    steps = branch("route", ("yes", {"all": [rule(left, "contains", "secret")]}), "no"), written("{{route}}")
    edges = [("route", "copy", "yes"), ("route", "copy", "no")]
    document = agent(*steps, edges=edges, inputs={"file": "file"}, outputs=[("copy", "file")])
    assert table_of(run_agent(user, document, {"file": upload(user, name, content)})) == [[path]]


def test_a_table_that_goes_by_its_id_keeps_its_column_types(user, simulator):
    simulator(script=[keyed({"tags": ["a", "b"]})])
    tagging = BATCH | {"columns": [{"name": "tags", "type": "multi_choice", "choices": ["a", "b"]}]}
    document = agent(tagging, inputs={"rows": "file"}, outputs=[("batch", "file")])
    [tagged] = run_agent(user, document, {"rows": upload(user, "a.csv", "id\n1\n")}).outputs[0]["files"]

    simulator(script=[calls("count", source=tagged["id"]), says("Done")])
    count = table("count", "", {"op": "group", "by": ["tags"], "values": [{"name": "n", "fn": "count"}]})
    run = run_agent(user, agent(writer(), count | {"tool_of": "write"}, outputs=[("write", "table")]))
    assert table_of(run)[1:] == [["a", "1"], ["b", "1"]]


def test_a_step_that_saved_no_file_is_named_as_the_cause(user, simulator):
    simulator(script=[says("Only words.")])
    run = run_agent(user, agent(writer(), table("last", "{{write}}"), outputs=[("last", "table")]))
    assert run.error.startswith("{{write}} gave text, but a file or a table is needed")
