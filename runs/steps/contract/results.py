"""The small values that pass between the engine and a step's runner."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any

from designer.definition.values import FileRef, TableRef, Value, decode, encode, public
from designer.llm.types import Reply, RequestFailed
from runs.shapes import BatchEstimate

NO_LIMIT = math.inf


@dataclass(frozen=True)
class RunOptions:
    fresh: bool = False  # reuse no earlier run's answers
    rehearse: bool = False  # batches do a sample, and estimate the whole
    compare_packs: bool = False  # a rehearsal also asks its sample one row a request
    rehearsal: str | None = None  # the id of the rehearsal whose whole job this is
    max_tokens: int | None = None
    max_cost: float | None = None
    model: str | None = None  # in place of every step's own
    send: bool = False  # a Debug run carries out its effects
    called: dict[str, int] | None = None  # the pinned revision id for each `agent` setting, at any depth
    today: str = ""  # set as the run starts, in its starter's time zone

    def for_another_run(self) -> "RunOptions":
        """Only a whole job shares its rehearsal's answers. Otherwise a fresh run would find all its answers cached."""
        return replace(self, rehearsal=None, send=False)

    def with_budget(self, max_tokens: float | None, max_cost: float | None) -> "RunOptions":
        """None leaves a budget unchanged, and NO_LIMIT removes it."""
        given = {"max_tokens": max_tokens, "max_cost": max_cost}
        changes: dict[str, Any] = {
            name: None if most == NO_LIMIT else most for name, most in given.items() if most is not None
        }
        return replace(self, **changes)

    @property
    def has_budget(self) -> bool:
        return self.max_tokens is not None or self.max_cost is not None


@dataclass(frozen=True)
class StepResult:
    text: str = ""
    answer: Value = None  # a person's
    files: list[FileRef] = field(default_factory=list)
    table: TableRef | None = None
    data: dict[str, Value] = field(default_factory=dict)  # what {{step.NAME}} picks from; a branch gives `path`
    warnings: list[str] = field(default_factory=list)
    failure_files: list[FileRef] = field(default_factory=list)  # delivered with a Table output too
    unfinished: bool = False  # a resume should run the step again, to retry what failed
    excused: bool = False  # the step said what it could not deliver, so its outputs are not checked
    rejected: bool = False  # a person rejected a draft in the agent that it called
    estimate: BatchEstimate | None = None  # a rehearsal's rows, tokens, cost and seconds for the whole job
    sample: dict[str, Any] | None = None  # the fields of a Sample, if its table and files are of a rehearsal's rows

    def _values(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def to_stored(self) -> Any:
        return encode(self._values())

    @classmethod
    def from_stored(cls, stored: Any) -> "StepResult":
        return cls(**decode(stored))

    def to_public(self) -> dict[str, Any]:
        shown = {name: self._values()[name] for name in ("text", "answer", "files", "table", "data", "warnings")}
        return dict(public(shown))


@dataclass(frozen=True)
class Feedback:
    """A draft that a reviewer sent back."""

    question: str
    draft: StepResult
    comment: str


@dataclass(frozen=True)
class Exchange:
    """How a request ended, and the id of the record of its last attempt."""

    id: str
    outcome: Reply | RequestFailed
