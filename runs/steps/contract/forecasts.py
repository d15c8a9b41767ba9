"""The argument and result of a runner's `estimate`: a step's usage in a rehearsal, and its remaining cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from designer.definition.base import Step
from designer.definition.document import AgentDefinition
from designer.llm.types import Model
from runs.shapes import BatchEstimate

RAN_IN_FULL = "Only a batch takes a sample, and this agent has none, so it ran in full."


@dataclass(frozen=True)
class Spend:
    requests: float = 0
    tokens: float = 0
    cost: float | None = 0
    seconds: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Spend(self.requests + other.requests, self.tokens + other.tokens, cost, self.seconds + other.seconds)

    def __mul__(self, times: float) -> "Spend":
        cost = None if self.cost is None else self.cost * times
        return Spend(self.requests * times, self.tokens * times, cost, self.seconds * times)


@dataclass(frozen=True)
class Rehearsed:
    agent: AgentDefinition
    model: Model | None  # None if it has none, or its connection was removed while the run went on
    changing: set[str]  # the steps whose result will differ in the whole job
    runs_again: bool  # it finished, but the whole job can't reuse its result
    last_time: Spend
    estimates: Mapping[str, BatchEstimate]  # a row-by-row step's own estimates, keyed by each call's span
    searches: Mapping[str, Spend]  # the usage of its requests that held no rows, by span
    tokens_read: float  # in the files that it refers to
    tokens_to_come: float  # how many more those will hold in the whole job
    rough: bool  # the sample is too small for that figure to be reliable

    @property
    def reads_more(self) -> bool:
        return self.runs_again and bool(self.tokens_to_come or self.rough)

    def price_of(self, prompt_tokens: float) -> Spend:
        return Spend(tokens=prompt_tokens, cost=self.model.cost(round(prompt_tokens), 0) if self.model else None)


@dataclass(frozen=True)
class Forecast:
    left: Spend = Spend()
    caveats: Sequence[str] = ()
    # In the whole job. None means the longer of its last duration and the time for its remaining requests.
    seconds: float | None = None


def same_again(step: Step, rehearsed: Rehearsed) -> Forecast:
    """For a step that costs the same however many rows there are."""
    return Forecast(rehearsed.last_time if rehearsed.runs_again else Spend())


def scaled_up(step: Step) -> str:
    return f"“{step.label}” read only the sample's rows. Its part is scaled up by their size, so it is rough."


def with_longer_prompts(step: Step, rehearsed: Rehearsed) -> Forecast:
    """The default estimate, for a step that includes the files that it refers to in every request."""
    if not rehearsed.reads_more:
        return same_again(step, rehearsed)
    before, model, caveat = rehearsed.last_time, rehearsed.model, scaled_up(step)
    whole = rehearsed.tokens_read + rehearsed.tokens_to_come
    if model and whole > model.context_tokens - model.max_output_tokens:
        caveat = (
            f"“{step.label}” read only the sample's rows. All of them, about {round(whole, -2):,.0f} tokens, "
            f"are too long for a prompt to {model.name}, so it will fail unless it has a tool to read them. "
            "Group or filter them in a Table step first, or use Information analysis."
        )
    return Forecast(before + rehearsed.price_of(rehearsed.tokens_to_come * before.requests), [caveat])
