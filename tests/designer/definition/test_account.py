"""The checker knows the columns, types and choices that each step gives."""

from typing import Any, Literal

import pytest

from designer.definition.base import Step, setting
from designer.definition.checker import check, examine
from designer.examples import examples
from designer.formats.tables import Table, scan_table
from tests.support.agents import agent, branch, question, rule, writer
from tests.support.columns import RISK, batch, keep, of_rows, routed, table

REWORDED = RISK | {"choices": ["high risk", "low risk"]}
COUNTED = {"op": "group", "by": ["risk"], "values": [{"name": "n"}]}
RULE = "steps.fork.paths[0].when.right"


def typed(type, **settings):
    return {"name": "risk", "type": type} | settings


def asked(answer, right, **settings):
    fork = branch("fork", ("yes", rule("{{ask}}", "==", right)), "no")
    edges = [("ask", "fork"), ("fork", "write", "yes"), ("fork", "write", "no")]
    return agent(question(answer=answer, **settings), fork, writer(), edges=edges)


@pytest.fixture
def with_file(tmp_path):
    def examined(document, content):
        (path := tmp_path / "rows.csv").write_text(content)
        file = Table(path, "rows.csv", scan_table(path, "rows.csv"))
        return examine(document, {"{{rows}}": file}.get)

    return examined


@pytest.mark.parametrize(
    ("document", "where", "words"),
    [
        (routed(REWORDED), RULE, "“high” is not a choice of “risk”, so this never holds. Did you mean “high risk”?"),
        (routed(REWORDED, "!="), RULE, "always holds"),
        (routed(REWORDED | {"type": "multi_choice"}, "contains"), RULE, "not a choice"),
        (routed(RISK, "==", True), RULE, "true is not a choice"),
        (routed(typed("boolean")), RULE, "is true or false, and “high” is not"),
        (routed(typed("number")), RULE, "is a number"),
        (routed(typed("date"), ">", 5), RULE, "is a date"),
        (routed(typed("text"), "==", True), RULE, "Make it Yes or no"),
        (routed(typed("text"), ">", 500), RULE, "Make it a Number"),
        (routed(RISK | {"choices": ["low", "medium", "high"]}, ">=", "medium"), RULE, "alphabet"),
        (asked("approval", "approved"), RULE, "Did you mean “approve”?"),
        (asked("choice", "No", choices=["Go", "Wait"]), RULE, "“Go”, “Wait”"),
        (of_rows(batch(columns=[REWORDED]), table(keep("risk"))), "steps.pick.operations[0].value", "“high risk”"),
        (
            of_rows(batch(), table({"op": "rename", "names": {"risk": "level"}}, keep("level", value="severe"))),
            "steps.pick.operations[1].value",
            "not a choice of “level”",
        ),
        (of_rows(batch(), table(COUNTED, keep("n", "!=", "risk"))), "steps.pick.operations[1].value", "the word"),
        (of_rows(batch(columns=[RISK | {"choices": ["high, low"]}])), "steps.sort.columns[0].choices", "single choice"),
        (agent(question(answer="choice", choices=["a, b"])), "steps.ask.choices", "single choice"),
        (of_rows(batch(split_by="{{by}}"), by="text"), "steps.sort.split_by", "not looked up"),
        (
            of_rows(batch(), batch("again", source="{{sort}}"), table(keep("risk"), source="{{again}}")),
            "steps.pick.operations[0].column",
            "wrote its own as “risk_2”",
        ),
    ],
)
def test_what_is_almost_surely_wrong_is_a_caution(document, where, words):
    found = examine(document)
    assert (found.problems, [caution.where for caution in found.cautions]) == ([], [where])
    assert words in found.cautions[0].message


@pytest.mark.parametrize(
    ("document", "where", "words"),
    [
        (routed(RISK, ">", 3), RULE, "one of “high”, “low”, so it can't be over or under 3"),
        (routed(typed("boolean"), ">", 3), RULE, "true or false"),
        (routed(typed("number"), ">", "high"), RULE, "Compare it with a number"),
        (of_rows(batch(split_by="label"), rows="files"), "steps.sort.split_by", "no column “label”"),
        (of_rows(batch(), table(keep("risks")), rows="files"), "steps.pick.operations[0].column", "mean “risk”?"),
        (of_rows(batch(), table(COUNTED, {"op": "sort", "by": ["id"]})), "steps.pick.operations[1].by[0]", "“n”"),
        (
            of_rows(batch(), table(COUNTED), batch("next", source="{{pick}}", use_columns=["text"])),
            "steps.next.use_columns[0]",
            "no column “text”",
        ),
        (
            of_rows(batch(), table(COUNTED), table({"op": "join", "table": "{{pick}}", "on": "id"}, id="both")),
            "steps.both.operations[0].on",
            "no column “id”",
        ),
        (
            of_rows(batch(), table({"op": "group", "values": [{"name": "all", "fn": "sum", "column": "risk"}]})),
            "steps.pick.operations[0].values[0].column",
            "has no sum",
        ),
        (
            of_rows(batch(), table(COUNTED, {"op": "rename", "names": {"n": "risk"}})),
            "steps.pick.operations[1].names",
            "another column has it",
        ),
        (
            of_rows(batch(columns=[{"name": "a", "description": "In {{lang}}"}])),
            "steps.sort.columns[0].description",
            "{{lang}}",
        ),
        (of_rows(batch(columns=[RISK | {"choices": ["a", "{{x}}"]}])), "steps.sort.columns[0].choices[1]", "neither"),
    ],
)
def test_what_cannot_work_is_a_problem(document, where, words):
    [problem] = check(document)
    assert (problem.where, examine(document).cautions) == (where, [])
    assert words in problem.message


@pytest.mark.parametrize(
    "document",
    [
        routed(RISK, "==", " High"),
        routed(REWORDED, "contains"),
        routed(RISK | {"choices": ["1", "2", "3"]}, ">=", 2),
        routed(RISK | {"choices": ["1", "2"]}, "==", 2.0),
        routed(RISK | {"choices": ["A", "B", "C"]}, "<=", "B"),
        routed(typed("boolean"), "==", "True"),
        routed(typed("date"), ">", "2025-01-01"),
        routed(typed("number"), ">", "1,000"),
        routed(REWORDED, "empty", None),
        of_rows(batch(split_by="region"), table(keep("region"))),
        of_rows(batch(), table(keep("risk", value="{{level}}")), level="text"),
        of_rows(batch(columns=[RISK | {"choices": ["{{more}}", "low"]}]), table(keep("risk")), more="text"),
        of_rows(batch(), table({"op": "append", "table": "{{old}}"}, keep("risk", value="none")), old="file"),
        of_rows(batch(columns=[{"name": "q", "type": "quote"}]), table(keep("q_page", ">", 1)), rows="files"),
        *(example.document for example in examples().values()),
    ],
)
def test_what_may_be_right_raises_nothing(document):
    assert examine(document).to_json() == {"problems": [], "cautions": []}


def test_a_path_that_leads_nowhere_is_a_caution_unless_it_is_a_problem_or_the_otherwise():
    document = routed(RISK)
    document["steps"][1]["paths"].insert(0, {"name": "mild", "when": rule("{{read.risk}}", "==", "low")})
    found = examine(document)
    assert ([each.where for each in found.problems], found.cautions) == (["steps.fork.paths[0]"], [])
    document["outputs"].append({"name": "Notes", "from": "read"})
    document["edges"].pop()
    [caution] = examine(document).cautions
    assert (caution.where, caution.path) == ("steps.fork.paths[0]", "mild")


def test_a_sample_file_shows_the_columns_that_a_run_will_lack_or_mistake(with_file):
    found = with_file(of_rows(batch(split_by="label"), table(keep("risk"))), "id,risk\n1,old\n")
    assert found.problems == []
    assert [caution.message for caution in found.cautions] == [
        "The table made from rows.csv has no column “label”. Its columns are “id”, “risk”.",
        "“risk” is the column that the table had before “sort”, which wrote its own as “risk_2”. "
        "Name “risk_2” here, or give the new column another name.",
    ]
    both = of_rows(batch(split_by="risk"), table({"op": "select", "columns": ["risk", "risk_2"]}))
    assert with_file(both, "id,risk\n1,old\n").cautions == []


def test_a_filter_that_names_a_second_column_is_a_caution_unless_cells_hold_that_word(with_file):
    document = of_rows(table(keep("line_sum", "!=", "total"), source="{{rows}}"))
    [caution] = with_file(document, "line_sum,total\n5,5\n6,7\n").cautions
    assert "with the word “total”, not with the column" in caution.message
    assert with_file(document, "line_sum,total\nitem,5\nTotal,5\n").cautions == []


def test_references_are_found_at_any_depth():
    class Call(Step):
        type: Literal["call"] = "call"
        body: dict[str, Any] = setting({}, "Body", references=True)

    step = Call(id="call", body={"to": [{"name": "{{who}}"}, 5], "deep": [["{{what}}"]]})
    assert list(step.templates()) == [(("body", "to", 0, "name"), "{{who}}"), (("body", "deep", 0, 0), "{{what}}")]


def test_a_table_joined_to_itself_again_and_again_is_given_up_on():
    steps = [table(COUNTED, id="t0")]
    for n in range(60):
        steps.append(
            table({"op": "join", "table": f"{{{{t{n}}}}}", "on": "risk"}, id=f"t{n + 1}", source=f"{{{{t{n}}}}}")
        )
    assert check(of_rows(batch(), *steps)) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"budget": {"max_tokens": "100,000"}}, "“Most tokens a run” should be a whole number in plain digits"),
        ({"budget": {"max_cost": "$5"}}, "should be a number in plain digits, such as 2.5 or 1000, not “$5”."),
        ({"budget": {"max_cost": 0}}, "“Most cost a run” should be more than 0, not 0."),
        ({"steps": [batch(rows_per_request="ten")]}, "“Rows a request” should be 'auto' or a whole number"),
    ],
)
def test_a_value_of_the_wrong_kind_is_explained_in_plain_words(change, words):
    [problem] = check(of_rows(batch()) | change)
    assert words in problem.message


def test_naming_the_new_column_later_does_not_excuse_a_filter_on_the_old_one(with_file):
    document = of_rows(batch(), table(keep("risk"), {"op": "select", "columns": ["id", "risk_2"]}))
    [caution] = with_file(document, "id,risk\n1,old\n").cautions
    assert caution.where == "steps.pick.operations[0].column"


@pytest.mark.parametrize(
    ("field", "right", "kind"),
    [
        (RISK, "1,000", "problems"),
        (RISK, "2024-01-31", "problems"),
        (typed("text"), "$1,000", "cautions"),
        (typed("date"), "500", "cautions"),
        (typed("number"), "2024-01-31", "cautions"),
        (typed("number"), "$1,000", None),
        (typed("date"), "March 2024", None),
    ],
)
def test_a_rules_value_is_read_as_a_run_reads_it(field, right, kind):
    found = examine(routed(field, ">", right)).to_json()
    assert [name for name, each in found.items() if each] == ([kind] if kind else [])


@pytest.mark.parametrize(
    ("listed", "stray"), [("high, medium", "high"), ("High risk or medium", None), ("late, or lost; medium", None)]
)
def test_a_list_that_should_contain_the_answer_holds_only_choices(listed, stray):
    document = routed(RISK | {"choices": ["high risk", "medium", "late, or lost"]})
    document["steps"][1]["paths"][0]["when"] = rule(listed, "contains", "{{read.risk}}")
    messages = [caution.message.partition(" of ")[0] for caution in examine(document).cautions]
    assert messages == ([f"“{stray}” is not a choice"] if stray else [])
