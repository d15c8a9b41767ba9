"""Random agents with branches, and what the rule for edges says of them, worked out the slow way."""

from functools import cache
from itertools import product

from hypothesis import strategies as st

from tests.support.agents import agent, branch, rule, writer


@st.composite
def graphs(draw, most_steps=9):
    """Each branch takes the path that the input `take-ID` names. Steps are listed in any order."""
    ids = [f"s{number}" for number in range(draw(st.integers(1, most_steps)))]
    paths = {step: "abc"[: draw(st.sampled_from([0, 0, 2, 3]))] for step in ids[:-1]} | {ids[-1]: ""}
    edges = [
        (source, step, *([draw(st.sampled_from(paths[source]))] if paths[source] else []))
        for index, step in enumerate(ids[1:], 1)
        for source in draw(st.lists(st.sampled_from(ids[:index]), max_size=3))
    ]
    plain = [step for step in ids if not paths[step]]
    steps = [{"id": step, "type": "write_file", "file_name": "a.txt", "content": step} for step in plain]
    for step in filter(paths.get, ids):
        *ruled, otherwise = paths[step]
        steps.append(branch(step, *((name, rule(f"{{{{take-{step}}}}}", "==", name)) for name in ruled), otherwise))
    outputs = [(step, "file") for step in draw(st.lists(st.sampled_from(plain), min_size=1, unique=True))]
    inputs = {f"take-{step}": "text" for step in ids if paths[step]}
    return agent(*draw(st.permutations(steps)), edges=edges, outputs=outputs, inputs=inputs)


def diamonds(count):
    """Branches in a row, each of whose two paths meet again at the next: 2**count ways through."""
    steps, edges = [], []
    for n in range(count):
        steps += [
            branch(f"b{n}", ("left", rule("a", "==", "a")), "right"),
            writer(f"left{n}"),
            writer(f"right{n}", prompt="{{b0}}"),
        ]
        edges += [
            edge for side in ("left", "right") for edge in ((f"b{n}", f"{side}{n}", side), (f"{side}{n}", f"b{n + 1}"))
        ]
    return agent(*steps, writer(f"b{count}"), edges=edges)


def all_choices(document):
    paths = {step["id"]: [path["name"] for path in step["paths"]] for step in document["steps"] if "paths" in step}
    return [dict(zip(paths, taken, strict=True)) for taken in product(*paths.values())]


def steps_that_run(document, choices):
    @cache
    def runs(step):
        into = [edge for edge in document["edges"] if edge["to"] == step]
        return not into or any(edge.get("path") == choices.get(edge["from"]) and runs(edge["from"]) for edge in into)

    return {step["id"] for step in document["steps"] if runs(step["id"])}
