"""Agents whose later steps depend on the columns and choices of earlier ones."""

from tests.support.agents import agent, branch, rule, writer

RISK = {"name": "risk", "type": "choice", "choices": ["high", "low"]}


def batch(id="sort", columns=(RISK,), **settings):
    return {
        "id": id,
        "type": "batch_transform",
        "source": "{{rows}}",
        "task": "Judge.",
        "columns": [*columns],
    } | settings


def table(*operations, id="pick", source="{{sort}}"):
    return {"id": id, "type": "table", "source": source, "operations": [*operations]}


def keep(column, test="==", value="high"):
    return {"op": "filter", "column": column, "test": test, "value": value}


def of_rows(*steps, rows="file", **inputs):
    return agent(*steps, inputs={"rows": rows} | inputs, outputs=[(steps[-1]["id"], "table")])


def routed(field, op="==", right="high"):
    """An agent step fills `field`, and a branch tests it."""
    fork = branch("fork", ("flag", rule(f"{{{{read.{field['name']}}}}}", op, right)), "clear")
    edges = [("read", "fork"), ("fork", "memo", "flag"), ("fork", "fine", "clear")]
    steps = writer("read", fields=[field]), fork, writer("memo"), writer("fine")
    return agent(*steps, edges=edges, outputs=[("memo", "text"), ("fine", "text")])
