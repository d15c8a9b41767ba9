from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.engine import events, run_agent
from tests.support.graphs import all_choices, graphs, steps_that_run


@pytest.mark.django_db(transaction=True)
@settings(max_examples=settings().max_examples // 2, suppress_health_check=list(HealthCheck))
@given(graphs(), st.data())
def test_each_step_runs_once_exactly_when_the_rule_says(user, document, data):
    # With no edges, this step makes every path reach an output.
    document["steps"].append({"id": "always", "type": "write_file", "file_name": "a.txt", "content": "a"})
    document["outputs"].append({"name": "Always", "format": "file", "from": "always"})
    choices = data.draw(st.sampled_from(all_choices(document)))
    run = run_agent(user, document, {f"take-{branch}": path for branch, path in choices.items()})

    expected = steps_that_run(document, choices)
    assert run.status == ("completed_with_warnings" if run.warnings else "completed")
    assert all("leads nowhere" in warning for warning in run.warnings)
    assert Counter(event["step"] for event in events(run, "step.started")) == Counter(expected)
    assert run.steps == {s["id"]: "completed" if s["id"] in expected else "skipped" for s in document["steps"]}
    assert [out["step"] for out in run.outputs] == [
        out["from"] for out in document["outputs"] if out["from"] in expected
    ]

    started = {event["step"]: event["seq"] for event in events(run, "step.started")}
    settled = {event["step"]: event["seq"] for event in events(run, "step.finished") + events(run, "step.skipped")}
    assert all(settled[edge["from"]] < started[edge["to"]] for edge in document["edges"] if edge["to"] in started)
