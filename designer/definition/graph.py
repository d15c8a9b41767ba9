"""The order that edges put steps in."""

from collections.abc import Mapping
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import or_


class Graph:
    def __init__(self, sources: Mapping[str, list[str]]) -> None:
        """`sources` lists, for each step, those with an edge into it. With a cycle, there is no order."""
        self.order: list[str] = []
        self.cycle: list[str] = []
        try:
            self.order = list(TopologicalSorter(sources).static_order())
        except CycleError as error:
            self.cycle = error.args[1]
        self._bit = {step: 1 << index for index, step in enumerate(self.order)}
        self._before: dict[str, int] = {}
        for step in self.order:
            self._before[step] = reduce(or_, (self._before[s] | self._bit[s] for s in sources.get(step, ())), 0)

    def leads_to(self, earlier: str, later: str) -> bool:
        return bool(self._before.get(later, 0) & self._bit.get(earlier, 0))
