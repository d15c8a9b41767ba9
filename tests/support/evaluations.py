"""Write evaluation sets and run them in the test's own process. Such tests need `django_db(transaction=True)`."""

import io
import json

from django.core.management import call_command

from tests.support.engine import example

OUTPUT = "Triaged tickets"
CATEGORIES = example("triage")["steps"][0]["columns"][0]["choices"]
EXACT = {"type": "csv_exact_match", "output": OUTPUT, "columns": ["category"], "key": "id", "line_by_line": True}


def expected_csv(count, wrong=()):
    """What the simulator answers for `tickets_csv(count)`, except in the rows `wrong`."""
    rows = (f"T-{n},{CATEGORIES[(100000 + n + (n in wrong)) % 5]}\n" for n in range(count))
    return "id,category\n" + "".join(rows)


def write_set(folder, cases, evaluators=(EXACT,), *, agent="triage", files=None, **settings):
    for name, content in (files or {}).items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    document = {"format": 1, "name": "Triage", "cases": cases, "evaluators": list(evaluators), **settings}
    if agent:
        (folder / "agent.json").write_text(json.dumps(example(agent) if isinstance(agent, str) else agent))
        document["agent"] = "agent.json"
    (folder / "set.json").write_text(json.dumps(document))
    return folder / "set.json"


def triage_set(folder, tickets, expected, evaluators=(EXACT,), **settings):
    case = {"name": "March", "inputs": {"tickets": "@in.csv"}, "expected": {OUTPUT: "@expected.csv"}}
    return write_set(folder, [case], evaluators, files={"in.csv": tickets, "expected.csv": expected}, **settings)


def files_set(folder, expected, actual, evaluators=(EXACT,), **settings):
    case = {"name": "March", "expected": {OUTPUT: "@expected.csv"}, "actual": {OUTPUT: "@actual.csv"}}
    files = {"expected.csv": expected, "actual.csv": actual}
    return write_set(folder, [case], evaluators, files=files, **{"agent": None} | settings)


def run_eval(*arguments, as_json=True):
    """`branchline eval`: its exit status, and what it printed."""
    out = io.StringIO()
    try:
        call_command("eval", *map(str, arguments), *["--json"] * as_json, stdout=out)
        status = 0
    except SystemExit as ending:
        status = ending.code
    return status, json.loads(out.getvalue()) if as_json else out.getvalue()


def rows_in(report, evaluator=0):
    return report["results"][evaluator]["rows"]


def statuses(report, evaluator=0):
    return [row["status"] for row in rows_in(report, evaluator)]
