"""Keeping checked citations through a rewrite, and dropping those that the model made up."""

from dataclasses import dataclass, field
from typing import Any

from designer.formats.citations import check_citations, citations_in, known_sources
from runs.steps.contract.context import StepContext
from runs.steps.contract.results import StepResult

_SUPPORT = ("evidence", "passages")


@dataclass
class Sources:
    """The documents cited in what the step was given or its tools found, each with one rank."""

    _by_id: dict[str, dict[str, Any]] = field(default_factory=dict)
    _support: dict[str, list[Any]] = field(default_factory=dict)
    _cited: dict[str, set[int]] = field(default_factory=dict)  # ranks, by the reply or file that cites them
    _dropped: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self._by_id)

    def learn(self, result: StepResult) -> None:
        used = [source for source in _records(result, "sources") if source["used_in_response"]]
        ranks = {cited.id: cited.rank for cited in known_sources([*self._by_id.values(), *used])}
        for source in used:
            rank = ranks[source["id"]]
            self._by_id.setdefault(source["id"], source | {"rank": rank})
            for kind in _SUPPORT:
                for item in _records(result, kind):
                    if item["rank"] == source["rank"] and item | {"rank": rank} not in self._support.get(kind, []):
                        self._support.setdefault(kind, []).append(item | {"rank": rank})

    def checked(self, text: str, place: str) -> str:
        """`place` names the reply or the file, whose earlier versions no longer count."""
        found = check_citations(text, self._by_id.values())
        self._cited[place] = {cited.rank for cited in citations_in(found.text)}
        self._dropped[place] = found.dropped
        return found.text

    def data(self) -> dict[str, Any]:
        used = sorted({rank for ranks in self._cited.values() for rank in ranks})
        if not used:
            return {}
        listed = sorted(self._by_id.values(), key=lambda source: source["rank"])
        sources = [source | {"used_in_response": source["rank"] in used} for source in listed]
        return {"sources": sources, "sources_used": used, **self._support}

    def report_dropped(self, ctx: StepContext) -> None:
        if count := sum(self._dropped.values()):
            ctx.note(f"Citations dropped, because they named no checked source: {count}.", dropped=count)


def _records(result: StepResult, name: str) -> list[dict[str, Any]]:
    """An agent step may have a field of the same name, which holds none."""
    listed = result.data.get(name)
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
