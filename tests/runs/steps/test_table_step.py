import pytest

from designer.errors import UserError
from tests.support.engine import content_of, events, queue_agent, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)


def agent(*operations, then=(), **settings):
    steps = [
        {"id": "first", "type": "table", "source": "{{sales}}", "operations": list(operations)},
        {"id": "last", "type": "table", "source": "{{first}}", "operations": [*then, {"op": "dedupe"}], **settings},
    ]
    optional = [{"name": "shops", "type": "file", "required": False}, {"name": "least", "type": "number", "default": 2}]
    return {
        "format": 1,
        "name": "Sales",
        "inputs": [{"name": "sales", "type": "file"}, *optional],
        "steps": steps,
        "edges": [{"from": "first", "to": "last"}],
        "outputs": [{"name": "Result", "format": "table", "description": "The rows", "from": "last"}],
    }


def test_cells_and_separator_survive_and_the_trace_counts_rows(user):
    sales = upload(user, "sales.csv", "March sales\nshop;sum;note\n007;99,5;NA\n8;1,5;x\n8;1.234,5; padded \n")
    shops = upload(user, "shops.csv", "Shop,id\n007,1234567890123456789\n8,3.10\n")
    document = agent(
        {"op": "filter", "column": "sum", "test": ">=", "value": "{{least}}"},
        {"op": "join", "table": "{{shops}}", "on": "shop"},
        then=[{"op": "sort", "by": ["sum"], "descending": True}],
    )
    run = run_agent(user, document, {"sales": sales, "shops": shops})
    assert run.status == "completed", run.error
    [output] = run.outputs
    assert output["data"] == {"rows": 2}
    expected = b"shop;sum;note;id\n8;1.234,5; padded ;3.10\n007;99,5;NA;1234567890123456789\n"
    assert content_of(output["files"][0]) == expected
    notes = [event["data"]["message"] for event in events(run, "note")]
    assert notes[:2] == ["sales.csv: Passed over 1 row above the header: “March sales”.", "Filter: 3 rows in, 2 out."]


@pytest.mark.parametrize(("escape", "cell"), [(True, b"'=1+1"), (False, b"=1+1")])
def test_a_formula_is_guarded_once(user, escape, cell):
    document = agent({"op": "top", "count": 1}, escape_formulas=escape)
    run = run_agent(user, document, {"sales": upload(user, "a.csv", "a\n=1+1\n")})
    assert content_of(run.outputs[0]["files"][0]) == b"a\n" + cell + b"\n"


def test_an_absent_column_is_refused_before_the_run(user):
    document = agent({"op": "rename", "names": {"a": "b"}}, {"op": "sort", "by": ["a"]})
    with pytest.raises(UserError, match=r"Operation 2 \(sort\): a.csv has no column “a”. Its columns are “b”"):
        queue_agent(user, document, {"sales": upload(user, "a.csv", "a\n1\n")})


def test_a_sum_that_meets_text_fails_the_run(user):
    document = agent({"op": "group", "values": [{"name": "total", "fn": "sum", "column": "a"}]})
    run = run_agent(user, document, {"sales": upload(user, "a.csv", "a\n1\nten\n")})
    assert run.status == "failed"
    assert "“ten” in row 2 of a.csv" in run.error
