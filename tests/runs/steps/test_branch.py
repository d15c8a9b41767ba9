import pytest

from designer.definition.values import FileRef, TableRef
from designer.errors import UserError
from runs.steps.branch.rules import compare
from tests.support.agents import agent, branch, rule, says, writer
from tests.support.engine import events, run_agent

NO_ROWS = TableRef(FileRef("1", "a.csv", "text/csv", 2, ""), ["a"], 0)


@pytest.mark.parametrize(
    ("left", "op", "right", "holds"),
    [
        (True, "==", "true", True),
        (True, "==", 1, False),
        (None, "==", False, False),
        (" Legal", "==", "legal", True),
        ("1.0", "==", 1, True),
        ("007", "==", "7", False),
        ("1234567890123456789", "!=", "1234567890123456788", True),
        ("9", "<", "10", True),
        ("1,200", ">=", 1200, True),
        ("2025-01-09", "<", "2025-10-01", True),
        (None, "<", 5, False),
        ("Late payment", "contains", "LATE", True),
        (["debug"], "contains", "bug", False),
        (["bug", "billing"], "contains", "bug", True),
        ("text", "contains", None, False),
        (0, "empty", None, False),
        (False, "not_empty", None, True),
        (" ", "empty", None, True),
        (NO_ROWS, "empty", None, True),
    ],
)
def test_comparisons(left, op, right, holds):
    assert compare(left, op, right) is holds


def test_an_order_between_words_and_a_number_is_never_guessed():
    with pytest.raises(UserError, match="“about ten” > “5” can't be decided"):
        compare("about ten", ">", 5)


def routed(*paths, **settings):
    end = {"id": "end", "type": "write_file", "file_name": "path.txt", "content": "{{route}}"}
    route = branch("route", *paths, **settings)
    edges = [("route", "end", path["name"]) for path in route["paths"]]
    return agent(route, end, edges=edges, inputs={"amount": "number"}, outputs=[("end", "file")])


def taken(run):
    return events(run, "step.finished")[0]["data"]["result"]["data"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("amount", "path", "reason"),
    [
        (700, "large", "{{amount}} (700) is more than 500 and {{amount}} (700) does not equal 999."),
        (999, "odd", "{{amount}} (999) is more than 600."),
        (5, "other", "{{amount}} (5) is not more than 500. {{amount}} (5) is not less than 0 and"),
    ],
)
def test_the_first_rule_that_holds_is_taken_with_its_reason(user, amount, path, reason):
    large = {"all": [rule("{{amount}}", ">", 500), rule("{{amount}}", "!=", 999)]}
    odd = {"any": [rule("{{amount}}", "<", 0), rule("{{amount}}", ">", 600)]}
    run = run_agent(user, routed(("large", large), ("odd", odd), "other"), {"amount": amount})
    assert (run.status, taken(run)["path"]) == ("completed", path)
    assert reason in events(run, "note")[0]["data"]["message"]


@pytest.mark.django_db(transaction=True)
def test_the_model_chooses_among_described_paths_that_can_still_win(user, simulator):
    replies = [says({"path": "nowhere"}), says({"path": "round", "reason": "It ends in 0."}), says({"path": "other"})]
    model = simulator(script=replies)
    paths = ("negative", rule("{{amount}}", "<", 0)), ("round", "A round sum"), ("big", rule("{{amount}}", ">", 9))
    document = routed(*paths, "other", prompt="The sum is {{amount}}")

    assert (taken(run_agent(user, document, {"amount": -10}))["path"], model.requests()) == ("negative", [])
    assert taken(run_agent(user, document, {"amount": 10})) == {"path": "round", "reason": "It ends in 0."}
    assert taken(run_agent(user, document, {"amount": 11}))["path"] == "big"
    assert taken(run_agent(user, document, {"amount": 1}))["path"] == "other"


@pytest.mark.django_db(transaction=True)
def test_steps_on_one_path_run_side_by_side(user, simulator):
    model = simulator(latency=1)
    steps = branch("route", "only"), writer("a"), writer("b"), writer("both", prompt="{{a}} {{b}}")
    edges = [("route", "a", "only"), ("route", "b", "only"), ("a", "both"), ("b", "both")]
    assert run_agent(user, agent(*steps, edges=edges)).status == "completed"
    assert (model.stats()["requests"], model.stats()["peak_concurrency"]) == (3, 2)
