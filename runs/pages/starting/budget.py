"""The budget's fields, wherever a run is started or resumed."""

from dataclasses import dataclass

from django import forms

from runs.engine.budget import estimate_of, higher_budgets
from runs.models import Run
from runs.shapes import Estimate


class BudgetForm(forms.Form):
    max_tokens = forms.IntegerField(
        label="Token budget", label_suffix="", required=False, min_value=1, max_value=10**15
    )
    max_cost = forms.FloatField(
        label="Money budget, in dollars",
        label_suffix="",
        required=False,
        min_value=0.000001,
        max_value=10**12,
        error_messages={"min_value": "Enter more than 0."},
    )


@dataclass(frozen=True)
class Offer:
    fields: list[forms.BoundField]
    raised: bool
    estimate: Estimate | None


def offered_budget(run: Run) -> Offer:
    """The run's budget to go on with. Only what stopped the run, or is below its estimate, is raised."""
    higher = higher_budgets(run)
    form = BudgetForm(initial=run.options | higher)
    priced = run.cost is not None and (run.estimate is None or run.estimate["cost"] is not None)
    fields = [field for field in form if field.name == "max_tokens" or priced]
    for field in fields:
        field.field.widget.attrs["placeholder"] = "No limit"
    return Offer(fields, bool(higher), estimate_of(run))
