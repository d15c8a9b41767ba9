"""A rehearsal's estimate, in words."""

from collections.abc import Iterator

from designer.wording import cost, counted, duration
from runs.shapes import Estimate
from runs.steps.learning.wording import about_estimate


def estimate_in_words(estimate: Estimate) -> Iterator[str]:
    size = (
        f"{counted(estimate['rows'], 'row')}, about {estimate['tokens']:,} tokens and {duration(estimate['seconds'])}"
    )
    yield f"The whole job: {size}, cost {cost(estimate['cost'])}."
    if len(steps := estimate.get("steps", [])) > 1:
        for step in steps:
            rows = "" if step["rows"] is None else f"{counted(step['rows'], 'row')}, "
            yield f"  {step['name']}: {rows}{step['tokens']:,} tokens, cost {cost(step['cost'])}"
    yield f"Still to pay for: {estimate['remaining_tokens']:,} tokens, cost {cost(estimate['remaining_cost'])}."
    yield from (f"Note: {caveat}" for caveat in estimate.get("caveats", []))
    for step in steps:
        if "learning" in step:
            yield f"Note: {about_estimate(step)}"
        if step.get("learning") == "offered":
            yield '  To turn it on, give the step "learn": {"agreement": 0.95}.'
    agreements = estimate.get("agreements", [])
    for agreement in agreements:
        rows, pack = counted(agreement["rows"], "row"), counted(agreement["pack"], "row")
        whose = f"{agreement['name']}: " if len(steps) > 1 else ""
        yield f"{whose}{agreement['agreed']:,} of {rows} got the same answer alone as with {pack} a request."
        yield from (f"  {column['name']}: {column['agreed']:,} of {rows}" for column in agreement["columns"])
        yield f"Alone they took {agreement['tokens_alone']:,} tokens, and packed {agreement['tokens_packed']:,}."
