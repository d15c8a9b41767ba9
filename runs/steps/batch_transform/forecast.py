"""A batch's remaining cost in the whole job, extrapolated from its sample."""

from designer.definition.references import references_in
from designer.definition.steps.batch_transform import BatchTransform
from runs.steps.contract.forecasts import Forecast, Rehearsed, Spend


def forecast(step: BatchTransform, rehearsed: Rehearsed) -> Forecast:
    left, estimates = Spend(), rehearsed.estimates
    caveats: list[str] = []
    for span, estimate in estimates.items():
        left += Spend(estimate.get("remaining_requests", 0), estimate["remaining_tokens"], estimate["remaining_cost"])
        left += rehearsed.searches.get(span, Spend()) * (estimate["growth"] - 1)
        caveats += estimate.get("caveats", [])
    settings = [text for place, text in step.templates() if place[0] != "source"]
    if estimates and any(found.name in rehearsed.changing for text in settings for found in references_in(text)):
        caveats.append(
            f"The instructions of “{step.label}” draw on the sample, and will be others in the whole job. "
            "Its sample is then asked again, and its part of the estimate may be too low."
        )
    elif estimates and step.tool_of and step.missing():
        caveats.append(
            f"“{rehearsed.agent.steps_by_id[step.tool_of].label}” chooses how to call “{step.label}”. "
            "If it chooses otherwise in the whole job, the sample is asked again and the estimate won't hold."
        )
    return Forecast(left, caveats, sum(estimate["seconds"] for estimate in estimates.values()))
