"""Questions, outputs and estimates, in the shape in which a run stores them and the API shows them."""

from typing import Any, Literal, NotRequired, TypedDict

from designer.definition.traits import AnswerKind

Json = dict[str, Any]


class ReviewColumn(TypedDict):
    name: str
    type: str  # a ColumnType, or "document" for the names of the documents that the rows came from
    choices: list[str]
    editable: bool


class Asker(TypedDict):
    run: str
    agent: str
    label: str  # the row or document that the run is for
    person: str


class AskedQuestion(TypedDict):
    step: str
    prompt: str
    answer: AnswerKind
    choices: list[str]
    files: list[Json]
    key: str  # names one asking: an approval is asked once a round
    assignee: str
    asker: NotRequired[Asker]  # if it comes from a run that this one called
    # An approval has these too.
    draft: NotRequired[str]
    warnings: NotRequired[list[str]]
    comments: NotRequired[list[str]]
    rounds_left: NotRequired[int]
    sending: NotRequired[str]  # what a tool's call would send, if that is what is to be approved
    # A review of rows has these, and its table is the first of `files`.
    rows: NotRequired[int]
    columns: NotRequired[list[ReviewColumn]]
    unused_answer: NotRequired[str]  # why the answer that was given in advance won't do


class RunOutput(TypedDict):
    name: str
    format: str
    text: str
    data: Json
    files: list[Json]
    step: str
    delivered: bool
    draft: NotRequired[Literal["unreviewed", "rejected"]]
    outdated: NotRequired[bool]  # its step has to run again


class Agreement(TypedDict):
    """How far a sample's answers were the same when its rows were asked alone as when they were packed."""

    pack: int
    quoted_pack: int
    rows: int
    agreed: int
    tokens_alone: int
    tokens_packed: int
    columns: list[Json]
    differences: list[Json]
    # A run's estimate says whose it is.
    step: NotRequired[str]
    name: NotRequired[str]


class _Totals(TypedDict):
    rows: int
    tokens: int
    cost: float | None
    seconds: float
    requests: int
    sample_rows: int
    remaining_tokens: int
    remaining_cost: float | None
    caveats: list[str]
    agreement: NotRequired[Agreement]


class BatchEstimate(_Totals):
    """What one batch would take in the whole job."""

    distinct_rows: int
    sample_distinct_rows: int
    remaining_rows: int
    remaining_requests: int
    growth: float
    source: str | None
    learning: NotRequired[Literal["on", "offered"]]  # the figures are for asking every row, either way


class StepEstimate(TypedDict):
    step: str
    name: str
    rows: int | None
    tokens: int
    cost: float | None
    learning: NotRequired[Literal["on", "offered"]]


class Estimate(_Totals):
    """What the whole job would take."""

    steps: list[StepEstimate]
    agreements: NotRequired[list[Agreement]]


class LabelAccount(TypedDict):
    column: str
    label: str
    asked: int  # rows to which the model gave it
    learned: int
    audited: int  # draws for which the model gave it
    agreed: int  # those for which the classifier had it too
    rare: bool


class LearningAccount(TypedDict):
    """Who answered a batch's rows, and what was proven. It is of the answers before anybody's corrections."""

    step: str
    name: str
    batch: str
    promised: float
    agreement: float  # the proven lower bound
    total: int
    rows: int  # those that were learned
    asked: int  # those with the model's answer
    audited: int
    most_differing: int  # of the learned rows
    saved_tokens: int
    saved_cost: float | None
    why_not: str  # if nothing was learned
    labels: list[LabelAccount]


class RunReport(TypedDict):
    run: str
    status: str
    error: str | None
    warnings: list[str]
    notices: list[str]
    question: AskedQuestion | None
    steps: dict[str, str]
    outputs: list[RunOutput]
    usage: Json
    estimate: NotRequired[Estimate]
    learning: NotRequired[list[LearningAccount]]
    in_flight: NotRequired[Json]
    possibly_billed: NotRequired[Json]
