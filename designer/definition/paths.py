"""Works out which outputs each branch can reach, without enumerating the combinations of paths."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from designer.definition.base import Step
from designer.definition.document import AgentDefinition

Choice: TypeAlias = tuple[Step, int]  # a step with exits, and the index of the one that it takes


def dead_ends(agent: AgentDefinition) -> Iterator[list[Choice]]:
    """Choices of paths under which no output's step runs.

    Each list ends with a choice that missed the last chance of an output. The edges must be valid, with no cycle.

    One taken edge is enough to run a step, so a run delivers nothing exactly when every step that it reaches can end
    without an output. Whether a step can depends only on the steps after it, and a branch can make the same choice
    however it was reached. So one backward pass decides it.
    """
    branches = {step.id: step for step in agent.flow if step.exits()}
    targets: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
    for edge in agent.edges:
        targets[edge.source, edge.path if edge.source in branches else None].append(edge.to)

    # For each step, the exits that can lead to no output: a path's index, or 0 for a step's only exit.
    barren: dict[str, dict[int, list[str]]] = {}
    branches_again: dict[str, bool] = {}
    delivering = {output.source for output in agent.outputs}
    for step in reversed(agent.graph.order):
        names = [*branches[step].exits()] if step in branches else [None]
        ways = {} if step in delivering else dict(enumerate(targets[step, name] for name in names))
        barren[step] = {way: steps for way, steps in ways.items() if all(barren[each] for each in steps)}
        branches_again[step] = step in branches or any(branches_again[each] for each in targets[step, None])

    starts = [step.id for step in agent.flow if not agent.edges_into[step.id]]
    if not all(barren[step] for step in starts):
        return
    # For each step, one route to it that delivers nothing.
    trails: dict[str, dict[str, int]] = {step: {} for step in starts}
    for step in agent.graph.order:
        for way, steps in barren[step].items() if step in trails else ():
            trail = trails[step] | {step: way} if step in branches else trails[step]
            for following in steps:
                trails.setdefault(following, trail)
            if step in branches and not any(branches_again[each] for each in steps):
                others = _all_choices(agent.graph.order, starts, barren, trail)
                yield [(branches[b], w) for b, w in others if b in branches and b != step] + [(branches[step], way)]


def _all_choices(
    order: list[str], starts: list[str], barren: dict[str, dict[int, list[str]]], fixed: dict[str, int]
) -> Iterator[tuple[str, int]]:
    """The exit taken by each step that runs, including those that run in parallel with the `fixed` ones."""
    reached = set(starts)
    for step in order:
        if step in reached:
            way = fixed.get(step, min(barren[step]))
            reached.update(barren[step][way])
            yield step, way


def paths_of_outputs(agent: AgentDefinition) -> list[dict[str, list[str]]]:
    """For each output, the branches that it always lies behind, each with the paths that lead to it.

    A branch whose paths all meet again before the output is left out.
    """
    names = {step.id: list(step.exits()) for step in agent.flow if step.has_exits}
    behind: dict[str, dict[str, set[str]]] = {}
    for step in agent.graph.order:
        ways = [
            behind[edge.source] | ({edge.source: {edge.path}} if edge.path and edge.source in names else {})
            for edge in agent.edges_into[step]
        ]
        shared = [branch for branch in (ways[0] if ways else ()) if all(branch in way for way in ways)]
        taken = {branch: {path for way in ways for path in way[branch]} for branch in shared}
        behind[step] = {branch: paths for branch, paths in taken.items() if not paths >= set(names[branch])}
    return [
        {branch: [name for name in names[branch] if name in paths] for branch, paths in found.items()}
        for found in (behind.get(output.source, {}) for output in agent.outputs)
    ]
