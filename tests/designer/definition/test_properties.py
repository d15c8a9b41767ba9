import copy
import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from designer.definition.checker import check
from designer.definition.parsing import Invalid, parse, read_document
from designer.definition.paths import dead_ends, paths_of_outputs
from designer.definition.references import Reference, sole_reference, split
from tests.support.engine import AGENTS, example
from tests.support.graphs import all_choices, graphs, steps_that_run

EXAMPLES = [example(path.stem) for path in sorted(AGENTS.glob("*.json"))]
WORDS = sorted({*re.findall(r'"([^"]{1,20})"', json.dumps(EXAMPLES)), "tool_of", "review", "table", "op", "all", ""})
words = st.sampled_from(WORDS) | st.text(max_size=5)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=max(200, settings().max_examples))
@given(graphs())
def test_the_checker_agrees_with_brute_force(document):
    agent, sources = parse(document), [output["from"] for output in document["outputs"]]
    runs = [(choices, steps_that_run(document, choices)) for choices in all_choices(document)]
    assert bool(check(document)) == any(ran.isdisjoint(sources) for _, ran in runs)

    for end in dead_ends(agent):
        named = {branch.id: branch.paths[path].name for branch, path in end}
        assert all(ran.isdisjoint(sources) for choices, ran in runs if named.items() <= choices.items())
    for source, behind in zip(sources, paths_of_outputs(agent), strict=True):
        assert all(choices[b] in paths for choices, ran in runs if source in ran for b, paths in behind.items())


@st.composite
def damaged_agents(draw):
    document = copy.deepcopy(draw(st.sampled_from(EXAMPLES)))
    for _ in range(draw(st.integers(1, 3))):
        holders = [document]
        for holder in holders:
            inner = holder.values() if isinstance(holder, dict) else holder
            holders += [value for value in inner if isinstance(value, dict | list) and value]
        holder = draw(st.sampled_from(holders))
        key = draw(
            st.sampled_from(list(holder)) | words if isinstance(holder, dict) else st.integers(0, len(holder) - 1)
        )
        holder[key] = draw(json_values)
        if draw(st.integers(0, 4)) == 0:
            del holder[key]
    return document


@given(damaged_agents().map(json.dumps) | json_values.map(json.dumps) | st.binary(max_size=30))
def test_any_document_gets_problems_and_never_a_crash(content):
    try:
        problems = check(read_document(content))
    except Invalid as invalid:
        problems = invalid.problems
        assert problems
    assert all(problem.where and problem.message for problem in problems)


@given(
    st.lists(st.sampled_from(["{{", "}}", "{", "}", ".", " ", "\n", "a", "é-1", "{{a}}"]) | st.text(max_size=2)).map(
        "".join
    )
)
def test_splitting_a_template_loses_nothing_but_spaces_inside_references(template):
    pieces = split(template)
    assert "".join("".join(map(str, pieces)).split()) == "".join(template.split()) or re.search(r"\.\s+}}", template)
    assert all(sole_reference(str(piece)) == piece for piece in pieces if isinstance(piece, Reference))
    assert all(split(piece) == [piece] for piece in pieces if isinstance(piece, str))
