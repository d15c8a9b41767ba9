"""What the checker knows of columns and choices, as a run meets it."""

import json

import pytest
from django.core.management import call_command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from designer.definition.account import take_account
from designer.definition.checker import check
from designer.definition.parsing import Invalid, parse
from designer.errors import UserError
from runs.engine.files import FileAccess
from runs.engine.preflight import Preflight
from runs.steps.contract.results import RunOptions
from runs.steps.contract.scope import Scope
from runs.steps.table import preflight
from tests.support.agents import agent, branch, rule, says, writer
from tests.support.columns import RISK, batch, keep, of_rows, routed, table
from tests.support.engine import queue_agent, rows_of, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)


def rows(user, content="id,text\n1,Clause K100001\n"):
    return {"rows": upload(user, "rows.csv", content)}


def test_a_rule_on_a_reworded_choice_ends_the_run_with_a_warning(user, simulator):
    simulator(script=[says({"risk": "high risk"}), says("All clear.")])
    run = run_agent(user, routed(RISK | {"choices": ["high risk", "low risk"]}))
    assert run.status == "completed_with_warnings"
    assert run.warnings == [
        "In the step “fork”: “high” is not a choice of “risk”, so this never holds. Did you mean “high risk”?"
    ]


@pytest.mark.parametrize(("risk", "warned"), [("high", []), ("low", ["leads nowhere"]), ("none", ["single choice"])])
def test_only_the_cautions_on_the_way_taken_become_warnings(user, simulator, risk, warned):
    document = routed(RISK | {"choices": ["high", "low", "none"]})
    document["steps"][1]["paths"].insert(0, {"name": "mild", "when": rule("{{read.risk}}", "==", "low")})
    document["steps"][3]["fields"] = [RISK | {"choices": ["a, b"]}]
    document["outputs"].append({"name": "Notes", "from": "read"})
    simulator(script=[says({"risk": risk}), says({"risk": "a, b"})])
    warnings = run_agent(user, document).warnings
    assert all(words in warning for words, warning in zip(warned, warnings, strict=True))


def test_a_column_that_a_later_step_will_lack_is_refused_before_the_batch_is_paid_for(user, simulator):
    model = simulator()
    with pytest.raises(Invalid) as refused:
        queue_agent(user, of_rows(batch(), table(keep("label"))), rows(user))
    [problem] = refused.value.problems
    assert problem.where == "steps.pick.operations[0].column"
    assert "has no column “label”. Its columns are “id”, “text”, “risk”." in problem.message
    assert model.stats()["requests"] == 0


def test_naming_the_old_column_after_a_batch_wrote_its_own_beside_it_is_a_warning(user, simulator):
    simulator()
    run = run_agent(user, of_rows(batch(), table(keep("risk"))), rows(user, "risk,text\nold,Clause K100001\n"))
    assert run.status == "completed_with_warnings"
    assert "wrote its own as “risk_2”" in run.warnings[0]


def test_a_filter_meant_for_two_columns_is_a_warning(user):
    document = of_rows(table(keep("billed", "!=", "shipped"), source="{{rows}}"))
    run = run_agent(user, document, rows(user, "billed,shipped\nRome,Rome\nOslo,Bern\n"))
    assert any("the word “shipped”" in warning for warning in run.warnings)


def test_a_reference_in_a_description_reaches_the_model_as_its_value(user, simulator):
    model = simulator()
    document = of_rows(batch(columns=[{"name": "reply", "description": "A reply in {{language}}"}]), language="text")
    for language in ("Welsh", "Dutch"):
        assert run_agent(user, document, rows(user) | {"language": language}).status == "completed"
        sent = json.dumps(model.requests()[-1])
        assert f"A reply in {language}" in sent
        assert "{{" not in sent


def themed(user, simulator, themes):
    labelled = batch(columns=[RISK | {"choices": ["{{find.themes}}", "Other"]}])
    model = simulator(script=[says({"themes": themes}), says({"r1": {"risk": "Other"}})])
    return run_agent(user, of_rows(writer("find", fields=[{"name": "themes"}]), labelled), rows(user)), model


@pytest.mark.parametrize("themes", ["Price\nLate, or lost\n", "Price; Late, or lost; Other"])
def test_a_reference_among_choices_stands_for_each_of_its_values(user, simulator, themes):
    run, model = themed(user, simulator, themes)
    assert run.status == "completed"
    assert '"enum": ["Price", "Late, or lost", "Other"]' in json.dumps(model.requests()[-1])
    assert rows_of(run.outputs[0]["files"][0])[1][-1] == "Other"


def test_values_that_were_run_together_as_one_choice_are_a_warning(user, simulator):
    assert "taken as one choice" in themed(user, simulator, "Price, Delivery")[0].warnings[0]


def test_an_agent_steps_fields_have_their_references_looked_up_once(user, simulator):
    field = RISK | {"description": "For {{who}}", "choices": ["{{who}}", "nobody"]}
    model = simulator(script=[says({"risk": "nobody"})])
    run_agent(user, agent(writer(fields=[field]), inputs={"who": "text"}), {"who": "Ann {{who}}"})
    assert '- risk: For Ann {{who}} (one of: "Ann {{who}}", "nobody")' in model.requests()[0]["messages"][0]["content"]


def test_a_paths_description_has_its_references_looked_up(user, simulator):
    model = simulator(script=[says({"reason": "It is.", "path": "no"})])
    fork = branch("fork", ("yes", "It is about {{topic}}"), "no", prompt="A letter")
    document = agent(
        fork, writer(), edges=[("fork", "write", "yes"), ("fork", "write", "no")], inputs={"topic": "text"}
    )
    run_agent(user, document, {"topic": "refunds"})
    assert "- yes: It is about refunds" in model.requests()[0]["messages"][0]["content"]


NAMES = st.sampled_from(["a", "B", "b", "c", "a_2", "n"])
SOME = st.lists(NAMES, min_size=1, max_size=2, unique_by=str.lower)
OPERATIONS = st.one_of(
    st.builds(lambda names: {"op": "select", "columns": names}, SOME),
    st.builds(lambda old, new: {"op": "rename", "names": {old: new}}, NAMES, st.sampled_from(["c", "n", "z"])),
    st.builds(lambda by, name: {"op": "group", "by": by, "values": [{"name": name}]}, SOME, NAMES),
    st.builds(lambda on: {"op": "join", "table": "{{rows}}", "on": on}, NAMES),
    st.builds(lambda by: {"op": "dedupe", "by": by}, SOME),
    st.just({"op": "append", "table": "{{rows}}"}),
)


@given(st.lists(OPERATIONS, min_size=1, max_size=4))
@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_the_account_of_a_table_step_is_what_a_run_gives(user, operations):
    document = of_rows(table({"op": "select", "columns": ["a", "b", "c"]}, *operations, source="{{rows}}"))
    inputs = rows(user, "a,b,c\n1,2,3\n")
    try:
        run = run_agent(user, document, inputs)
    except Invalid:
        # The checker never refuses what the operations themselves, tried on the header, would take.
        assert refused_by_the_runner(user, document, inputs)
        return
    assert check(document) == []
    shape = take_account(parse(document), lambda _: FileAccess(user).open_table(inputs["rows"])).gives["pick"].table
    assert shape.names == rows_of(run.outputs[0]["files"][0])[0]


def refused_by_the_runner(user, document, inputs):
    definition = parse(document)
    try:
        preflight(definition.steps[0], Preflight(definition, RunOptions(), FileAccess(user), Scope(inputs)))
    except UserError:
        return True
    return False


def test_validate_and_the_api_list_cautions_without_failing(user, client, tmp_path, capsys):
    document = routed(RISK | {"choices": ["high risk", "low risk"]})
    (path := tmp_path / "agent.json").write_text(json.dumps(document))
    call_command("validate", str(path), "--json")
    validated = json.loads(capsys.readouterr().out)
    assert (validated["problems"], validated["cautions"][0]["where"]) == ([], "steps.fork.paths[0].when.right")
    client.force_login(user)
    saved = client.post("/api/v1/agents", document, content_type="application/json").json()
    assert saved["cautions"] == validated["cautions"]
