import pytest

from designer.definition.parsing import Invalid
from tests.support.agents import agent, says, writer
from tests.support.engine import events, rows_of, run_agent, upload

pytestmark = pytest.mark.django_db(transaction=True)

THEMES = 'Theme,meaning\nLate,"Came after\nthe day promised"\n,stray\nPrice,\nlate ,Never came\n'
FROM = {"table": "{{themes}}", "column": "theme", "description": "meaning"}


def labelling(**settings):
    column = {"name": "theme", "type": "choice", "choices": ["price", "other"], "choices_from": FROM} | settings
    step = {"id": "label", "type": "batch_transform", "source": "{{answers}}", "task": "Label.", "columns": [column]}
    return agent(step, inputs={"answers": "file", "themes": "file"}, outputs=[("label", "table")])


def files(user, themes=THEMES):
    return {"answers": upload(user, "answers.csv", "answer\nSlow\n"), "themes": upload(user, "themes.csv", themes)}


def test_a_tables_values_come_first_and_the_model_is_told_what_they_mean(user, simulator):
    model = simulator(script=[says({"r1": {"theme": "Late"}})])
    run = run_agent(user, labelling(), files(user))

    assert (run.status, rows_of(run.outputs[0]["files"][0])[1]) == ("completed", ["Slow", "Late"])
    [request] = model.requests()
    row = request["response_format"]["json_schema"]["schema"]["$defs"]["r"]
    assert row["properties"]["theme"]["enum"] == ["Late", "Price", "other"]
    assert '  - "Late": Came after the day promised / Never came' in request["messages"][0]["content"]
    assert events(run, "batch.started")[0]["data"]["columns"][0]["choices"] == ["Late", "Price", "other"]


def test_answers_are_reused_until_a_description_changes(user, simulator):
    model = simulator()
    for themes, requests in ((THEMES, 1), (THEMES + ",more\n", 1), (THEMES.replace("Never", "Seldom"), 2)):
        assert run_agent(user, labelling(), files(user, themes)).status == "completed"
        assert len(model.requests()) == requests


@pytest.mark.parametrize(
    ("themes", "settings", "told"),
    [
        ("theme,meaning\n", {}, "but that has none"),
        ("theme,meaning\na; b,x\n", {"type": "multi_choice"}, "can't be one of them"),
        ("theme,meaning\n" + "".join(f"t{n},x\n" for n in range(2001)), {}, "more than 2,000 different values"),
    ],
    ids=["empty", "semicolon", "too many"],
)
def test_choices_that_cannot_work_fail_before_any_request(user, simulator, themes, settings, told):
    model = simulator()
    run = run_agent(user, labelling(**settings), files(user, themes))
    assert (run.status, model.requests()) == ("failed", [])
    assert told in run.error


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"choices_from": FROM | {"description": "notes"}}, "has no column “notes”"),
        ({"choices_from": {"table": "{{themes}}"}}, "Name the column"),
        ({"choices_from": {}, "choices": []}, "needs a list of choices"),
        ({"type": "text"}, "is not a choice"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_run(user, simulator, settings, told):
    simulator()
    with pytest.raises(Invalid, match=told):
        run_agent(user, labelling(**settings), files(user))


def test_an_agent_steps_field_takes_choices_from_a_table_too(user, simulator):
    model = simulator(script=[says({"theme": "price"})])
    step = writer(fields=[{"name": "theme", "type": "choice", "choices_from": FROM}])
    run = run_agent(user, agent(step, inputs={"themes": "file"}), {"themes": files(user)["themes"]})
    assert run.outputs[0]["data"]["theme"] == "Price"
    assert "Never came" in str(model.requests()[0]["messages"])
