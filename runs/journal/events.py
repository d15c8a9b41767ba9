"""Every type of event in a run's trace. Other Python code refers to a type by its class here.

To add one, write a class here and a line in docs/api.md. Its fields are the keys of the event's `data`. A field that
is added to an existing type needs a default, because stored events lack it.
"""

from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar, dataclass_transform

from runs.shapes import AskedQuestion, BatchEstimate, Json, LearningAccount, RunReport

EVENT_TYPES: dict[str, type["EventData"]] = {}

_OPTIONAL = {"optional": True}  # the key is left out while the value is None
_SPREAD = {"spread": True}  # a dict whose keys are stored beside the other fields


@dataclass(frozen=True)
class NewEvent:
    """An event as it will be stored. `EventData.for_step` and `for_run` make one."""

    type: str
    data: Json
    step: str = ""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


class _Layout(NamedTuple):
    named: frozenset[str]
    optional: tuple[str, ...]
    spread: str | None


def _layout_of(kind: type) -> _Layout:
    spread = next((each.name for each in fields(kind) if "spread" in each.metadata), None)
    optional = tuple(each.name for each in fields(kind) if "optional" in each.metadata)
    return _Layout(frozenset(each.name for each in fields(kind) if each.name != spread), optional, spread)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class EventData:
    """Each subclass is a dataclass. One without a `type` is a family: a base class that matches all its subtypes."""

    type: ClassVar[str]
    _layout: ClassVar[_Layout]

    def __init_subclass__(cls) -> None:
        cls._layout = _layout_of(dataclass(kw_only=True)(cls))
        if "type" in vars(cls):
            EVENT_TYPES[cls.type] = cls

    def to_data(self) -> Json:
        layout, data = self._layout, vars(self).copy()
        for name in layout.optional:
            if data[name] is None:
                del data[name]
        if layout.spread:
            data.update(data.pop(layout.spread))
        return data

    @classmethod
    def from_data(cls, data: Json) -> Self:
        layout = cls._layout
        values = {name: value for name, value in data.items() if name in layout.named}
        if layout.spread:
            values[layout.spread] = {name: value for name, value in data.items() if name not in layout.named}
        return cls(**values)

    def for_step(self, step: str) -> NewEvent:
        return NewEvent(self.type, self.to_data(), step)

    def for_run(self) -> NewEvent:
        return self.for_step("")


E = TypeVar("E", bound=EventData)


def read_event(name: str, data: Json) -> EventData | None:
    """None for a type that this version does not know."""
    return EVENT_TYPES[name].from_data(data) if name in EVENT_TYPES else None


def names_of(*kinds: type[EventData]) -> tuple[str, ...]:
    """The stored names of these types and families."""
    return tuple(name for name, kind in EVENT_TYPES.items() if issubclass(kind, kinds))


# The run


class RunStarted(EventData):
    type = "run.started"
    agent: str
    revision: int | None
    inputs: Json


class RunResumed(EventData):
    type = "run.resumed"
    attempt: int


class RunSettled(EventData):
    report: RunReport = field(metadata=_SPREAD)


class RunWaiting(RunSettled):
    type = "run.waiting"


class RunFinished(RunSettled):
    type = "run.finished"


class ChildrenAwaited(EventData):
    type = "children.awaited"


class ChildrenReturned(EventData):
    type = "children.returned"


class Notice(EventData):
    type = "notice"
    message: str


class BudgetReached(EventData):
    type = "budget.reached"
    budget: Literal["max_tokens", "max_cost"]
    most: float
    used: float
    needed: float  # by the next request, at worst


# Steps and tool calls


class StepEvent(EventData):
    """The start or end of a step or a tool call. The events inside it name its `span` as their `parent`."""

    span: str
    parent: str | None = None


class Began(StepEvent):
    step_type: str
    name: str
    inputs: Json


class StepStarted(Began):
    type = "step.started"


class StepResumed(Began):
    type = "step.resumed"


class ToolStarted(Began):
    type = "tool.started"
    arguments: Json


class Paused(StepEvent):
    status: str = "waiting"


class StepWaiting(Paused):
    type = "step.waiting"


class ToolWaiting(Paused):
    type = "tool.waiting"


class Ended(StepEvent):
    status: str
    error: str | None = field(default=None, metadata=_OPTIONAL)
    result: Json | None = field(default=None, metadata=_OPTIONAL)
    reused: bool | None = field(default=None, metadata=_OPTIONAL)

    @property
    def values(self) -> Json:
        """The named values of the result, if there is one."""
        return dict((self.result or {}).get("data", {}))


class StepFinished(Ended):
    type = "step.finished"


class ToolFinished(Ended):
    type = "tool.finished"


class StepSkipped(EventData):
    type = "step.skipped"
    parent: None = None
    name: str


class RepliesAwaited(EventData):
    type = "replies.awaited"
    parent: None = None
    replies: int
    status: str
    reason: str


# Inside a step


class Nested(EventData):
    """Happens inside a step, a tool call or a stage. `StepContext.emit` fills in `parent`."""

    parent: str = ""


class StageStarted(Nested):
    type = "stage.started"
    span: str
    name: str
    details: Json = field(default_factory=dict, metadata=_SPREAD)


class StageFinished(Nested):
    type = "stage.finished"
    span: str
    status: str


class Note(Nested):
    type = "note"
    message: str
    details: Json = field(default_factory=dict, metadata=_SPREAD)


class Progress(Nested):
    type = "progress"
    done: int
    total: int
    details: Json = field(default_factory=dict, metadata=_SPREAD)


class FileSaved(Nested):
    type = "file.saved"
    file: Json = field(metadata=_SPREAD)


class CheckFailed(Nested):
    type = "check.failed"
    reasons: list[str]


class QuestionAsked(Nested):
    type = "question.asked"
    question: AskedQuestion = field(metadata=_SPREAD)


class QuestionAnswered(Nested):
    type = "question.answered"
    value: Any
    by: str


class EffectReceipt(Nested):
    type = "effect.receipt"
    status: str
    what: str
    content: str
    row: int | None
    message: str
    key: str | None  # its idempotency key, if it was tried


class ChildStarted(Nested):
    type = "child.started"
    run: str
    agent: str
    label: str


class ChildSettled(Nested):
    """Its usage figures count from the same child's previous event of this type."""

    type = "child.settled"
    run: str
    status: str
    error: str | None
    requests: int
    tokens: int
    cost: float | None


# The model


class ModelRequested(Nested):
    type = "model.request"
    request: str
    model: str
    attempt: int
    rows: int
    seconds: float
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    error: str | None
    retry_of: str | None = field(default=None, metadata=_OPTIONAL)
    possibly_billed: Literal[True] | None = field(default=None, metadata=_OPTIONAL)
    provider: str | None = field(default=None, metadata=_OPTIONAL)
    cached_tokens: int | None = field(default=None, metadata=_OPTIONAL)  # a part of `prompt_tokens`
    embedding: Literal[True] | None = field(default=None, metadata=_OPTIONAL)


class ModelRejected(Nested):
    type = "model.rejected"
    request: str
    rows: list[int]
    reasons: list[str]


class ModelWait(Nested):
    type = "model.wait"
    seconds: float
    reason: str
    request: str | None


class ModelText(Nested):
    type = "model.text"
    request: str
    text: str


class ModelStatus(Nested):
    type = "model.status"
    message: str
    done: int | None
    total: int | None


# Rows


class BatchStarted(Nested):
    type = "batch.started"
    instructions: str | None = field(default=None, metadata=_OPTIONAL)
    instructions_in: int | None = field(default=None, metadata=_OPTIONAL)  # the `seq` of the event that has them
    source: Json
    header: list[str]
    columns: list[Json]
    total: int
    rows_per_request: int
    many: bool
    decimal_comma: bool
    documents: list[Json]
    learns: bool = False  # then its last column is `answered_by`


class BatchEstimated(Nested):
    type = "batch.estimate"
    estimate: BatchEstimate = field(metadata=_SPREAD)


class BatchLearned(Nested):
    type = "batch.learned"
    account: LearningAccount
    is_call: bool = False  # of a tool, so a later one doesn't replace it


class LearningDeclined(Nested):
    type = "learning.declined"
    by: str
    count: int


class RowsCorrected(Nested):
    type = "rows.corrected"
    by: str
    changes: list[Json]


class RowsReviewed(Nested):
    type = "rows.reviewed"
    approved: int
    rejected: int
    added: int
    changes: list[Json]


class RowsRetried(Nested):
    type = "rows.retried"
    by: str
    count: int
    rows: list[int] | str
