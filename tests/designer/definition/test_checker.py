import pytest

from designer.definition.checker import check
from designer.definition.parsing import parse
from designer.definition.paths import paths_of_outputs
from tests.support.agents import agent, branch, question, rule, writer
from tests.support.engine import AGENTS, example
from tests.support.graphs import diamonds

YES = rule("a", "==", "a")
FIELDS = [{"name": "risky", "type": "boolean"}]


def tool(id="find", **settings):
    return {"id": id, "type": "rag_search", "tool_of": "write"} | settings


def file(**settings):
    return {"id": "file", "type": "write_file", "file_name": "a.docx", "content": "Hi"} | settings


def forked(*paths, edge=("fork", "write", "no"), **settings):
    steps = branch("fork", *paths, **settings), writer(), writer("always")
    return agent(*steps, edges=[edge])


def referring(reference):
    steps = writer("first", fields=FIELDS), writer(prompt=reference), writer("later"), tool(tool_of="first")
    return agent(*steps, inputs={"topic": "text", "notes": "file"})


def with_default(kind, default):
    return agent(writer()) | {"inputs": [{"name": "given", "type": kind, "default": default}]}


@pytest.mark.parametrize("name", sorted(path.stem for path in AGENTS.glob("*.json")))
def test_the_examples_have_no_problem(name):
    assert check(example(name)) == []


@pytest.mark.parametrize(
    "document",
    [
        referring("{{topic}} {{notes.name}} {{first}} {{first.risky}} {{first.file.name}} {{first.table.rows}}"),
        agent(writer("first"), writer(), tool(query="{{first}}")),
        agent(file(file_name="{{name}}"), inputs={"name": "text"}, outputs=[("file", "file"), ("file", "text")]),
        with_default("number", "1e3"),
        with_default("boolean", False),
        with_default("text", 0),
    ],
)
def test_what_can_run_has_no_problem(document):
    assert check(document) == []


@pytest.mark.parametrize(
    ("document", "where", "words"),
    [
        (agent(writer()) | {"name": " "}, "name", "no name"),
        (agent(writer(), outputs=[]), "outputs", "no output"),
        (agent(writer(prompt=" ")), "steps.write.prompt", "“Prompt” is missing"),
        (agent(writer(), inputs={"write": "text"}), "steps.write.id", "more than one"),
        (agent(writer(fields=[{"name": "text"}])), "steps.write.fields[0].name", "another name"),
        (agent(writer("a"), writer("b"), edges=["ab", "ba"]), "steps.a", "a → b → a"),
        (agent(writer(), edges=[("write", "write")]), "steps.write", "cycle"),
        (agent(writer(), edges=[("write", "wirte")]), "edges[0].to", "Did you mean “write”?"),
        (agent(writer("a"), writer("b"), edges=[("a", "b", "yes")]), "edges[0].path", "not a branch"),
        (referring("{{topics}}"), "steps.write.prompt", "Did you mean {{topic}}?"),
        (referring("{{later}}"), "steps.write.prompt", "does not run before"),
        (referring("{{write}}"), "steps.write.prompt", "no result yet"),
        (referring("{{find}}"), "steps.write.prompt", "Refer to {{first}}"),
        (referring("{{first.Risk}}"), "steps.write.prompt", "Did you mean {{first.risky}}?"),
        (referring("{{first.file.nam}}"), "steps.write.prompt", "Did you mean {{first.file.name}}?"),
        (referring("{{topic.name}}"), "steps.write.prompt", "Write {{topic}}"),
        (referring("{{notes.text}}"), "steps.write.prompt", "Write {{notes}}"),
        (agent(writer(), tool(query="{{write}}")), "steps.find.query", "no result yet"),
        (agent(writer(), tool(), edges=[("write", "find")]), "edges[0].to", "tool node"),
        (agent(writer(), tool(tool_of="writer")), "steps.find.tool_of", "Did you mean “write”?"),
        (agent(writer(), question(tool_of="write")), "steps.ask.tool_of", "can't be a tool"),
        (agent(writer(), tool("save_file")), "steps.save_file.id", "already has"),
        (agent(writer(), tool("größe")), "steps.größe.id", "A–Z"),
        (agent(writer(), tool(), outputs=[("find", "text")]), "outputs[0].from", "Take it from “write”"),
        (forked(("yes", YES), ("no", YES)), "steps.fork.paths[1]", "otherwise"),
        (forked("yes", "no"), "steps.fork.paths[0]", "no rule"),
        (forked(("no", YES), "no"), "steps.fork.paths[1].name", "twice"),
        (forked(("yes", "If it is urgent"), "no"), "steps.fork.prompt", "prompt"),
        (forked(("yes", YES), "no", edge=("fork", "write")), "edges[0].path", "yes, no"),
        (forked(("yes", YES), "no", edge=("fork", "write", "Yes")), "edges[0].path", "Did you mean “yes”?"),
        (forked(("yes", {"all": []}), "no"), "steps.fork.paths[0].when.all", "no rules"),
        (forked(("yes", YES | {"any": [YES]}), "no"), "steps.fork.paths[0].when", "Keep one"),
        (forked(("yes", {"any": [{"left": 1}]}), "no"), "steps.fork.paths[0].when.any[0].op", "no comparison"),
        (forked(("yes", rule(1, ">")), "no"), "steps.fork.paths[0].when.right", "needs a value"),
        (forked(("yes", rule("{{x}}", "empty")), "no"), "steps.fork.paths[0].when.left", "neither"),
        (agent(question(answer="choice")), "steps.ask.choices", "list of choices"),
        (agent(writer(), question(review="write")), "steps.ask.review", "Only an approval"),
        (agent(file(), question(answer="approval", review="file")), "steps.ask.review", "not an agent step"),
        (agent(question(answer="approval", review="write"), writer()), "steps.ask.review", "does not run before"),
        (agent(question(), outputs=[("ask", "file")]), "outputs[0].format", "Change the format to Text"),
        (agent(file()), "outputs[0].format", "Change the format to File"),
        (agent(file(file_name="a.pdf"), outputs=[("file", "file")]), "steps.file.file_name", ".docx"),
        (agent(writer(), outputs=[("write", "text")] * 2), "outputs[1].name", "Two outputs"),
        (agent(writer(), outputs=[("gone", "text")]), "outputs[0].from", "not a step"),
        (with_default("number", "many"), "inputs[0].default", "a number"),
        (with_default("number", True), "inputs[0].default", "a number"),
        (with_default("boolean", "perhaps"), "inputs[0].default", "true or false"),
        (with_default("file", "notes.txt"), "inputs[0].default", "id of one"),
        (with_default("text", ["a", "b"]), "inputs[0].default", "one piece"),
    ],
)
def test_a_problem_names_its_place_and_its_fix(document, where, words):
    [problem] = check(document)
    assert problem.where == where
    assert words in problem.message


def test_a_path_that_reaches_no_output_is_named():
    document = example("review")
    del document["outputs"][1]
    [problem] = check(document)
    assert problem.where == "steps.route.paths[1]"
    assert "When “route” takes “clean”, the run reaches no output" in problem.message


def test_a_step_of_the_wrong_shape_hides_no_other_problem_and_causes_none():
    document = example("review")
    document["steps"][0]["max_turns"] = "many"
    document["steps"][3]["prompt"] = "{{clauses}}"
    document["outputs"][1]["format"] = "pdf"
    wheres = [problem.where for problem in check(document)]
    assert wheres == ["steps.assess.max_turns", "outputs[1].format", "steps.memo.prompt"]


def test_each_output_knows_the_paths_that_lead_to_it():
    assert paths_of_outputs(parse(example("review"))) == [{"route": ["issues"]}, {"route": ["clean"]}]


@pytest.mark.parametrize("count", [30, 166])
def test_many_branches_in_a_row_are_not_enumerated(count):
    document = diamonds(count)
    assert check(document) == []
    assert paths_of_outputs(parse(document)) == [{}]
    document["edges"].remove({"from": "right20", "to": "b21"})
    assert [problem.where for problem in check(document)] == ["steps.b20.paths[1]"]
