"""In a rehearsal each child is a rehearsal too, and the step's estimate is theirs, scaled up to all of its rows."""

from dataclasses import replace

from designer import limits
from designer.definition.steps.run_agent import RunAgent
from runs.journal.events import BatchEstimated
from runs.shapes import BatchEstimate
from runs.steps.contract.calls import Returned
from runs.steps.contract.context import StepContext
from runs.steps.contract.forecasts import RAN_IN_FULL, Forecast, Rehearsed, Spend, scaled_up
from runs.steps.contract.results import StepResult
from runs.steps.contract.samples import Sample


def with_estimate(
    result: StepResult, children: list[Returned], ctx: StepContext, fed: Sample | None = None
) -> StepResult:
    """`result` has an estimate of its rows if it went through some. `fed` is the sample that an input was."""
    estimates = [child.estimate for child in children if child.estimate]
    sampled = sum((Spend(e["requests"], e["tokens"], e["cost"], e["seconds"]) for e in estimates), Spend())
    rows, growth = result.estimate, fed.growth if fed else 1
    whole = sampled * (rows["rows"] / len(estimates)) if rows and estimates else sampled * growth
    left = whole + sum((child.reusable for child in children), Spend()) * -1
    caveats = [caveat for each in estimates for caveat in each["caveats"] if caveat != RAN_IN_FULL]
    inner = estimates[0] if estimates else None
    total = rows["rows"] if rows else round(inner["rows"] * growth) if inner else 0
    done = rows["sample_rows"] if rows else inner["sample_rows"] if inner else 0
    estimate = BatchEstimate(
        rows=total,
        tokens=round(whole.tokens),
        cost=whole.cost,
        seconds=round(whole.seconds / (min(total, limits.CALLS_AT_ONCE.value) or 1) if rows else whole.seconds, 1),
        requests=round(whole.requests),
        sample_rows=done,
        remaining_tokens=round(left.tokens),
        remaining_cost=left.cost,
        caveats=list(dict.fromkeys(caveats)),
        distinct_rows=total,
        sample_distinct_rows=done,
        remaining_rows=total,
        remaining_requests=round(left.requests),
        growth=total / done if done else 1,
        source=rows["source"] if rows else None if fed else ctx.key,
    )
    ctx.emit(BatchEstimated(estimate=estimate))
    return replace(result, estimate=estimate)


def estimate(step: RunAgent, rehearsed: Rehearsed) -> Forecast:
    estimates = rehearsed.estimates.values()
    left = sum((Spend(e["remaining_requests"], e["remaining_tokens"], e["remaining_cost"]) for e in estimates), Spend())
    caveats = [caveat for each in estimates for caveat in each["caveats"]]
    if rehearsed.reads_more and not step.goes_through:
        caveats.append(scaled_up(step))
    return Forecast(left, caveats, sum(each["seconds"] for each in estimates))
