"""Sharing a run's budget with its child runs. Each child gets an allowance, and its usage is added to the parent's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from designer.definition.document import Budget
from runs.engine.budget import Shortfall
from runs.engine.unanswered import Unanswered
from runs.models import Call, Run
from runs.steps.contract.results import RunOptions

_COUNTS = ("request_count", "prompt_tokens", "completion_tokens")


def used_by(run: Run) -> dict[str, float]:
    """A run's usage, keyed by the name of the budget that it counts against."""
    unsure = Unanswered.from_stored(run.possibly_billed)
    tokens = run.tokens + unsure.tokens
    return {"max_tokens": tokens, "max_cost": (run.cost or 0) + (unsure.cost or 0)}


def count_usage(parent: Run, call: Call, child: Run) -> dict[str, Any]:
    """Add the child's usage since the last count to the parent, and return it. The caller saves both runs."""
    before, unsure = call.counted, Unanswered.from_stored(child.possibly_billed)
    added: dict[str, Any] = {name: getattr(child, name) - before.get(name, 0) for name in _COUNTS}
    for name, count in added.items():
        setattr(parent, name, getattr(parent, name) + count)
    added["cost"] = None if child.cost is None else child.cost - (before.get("cost") or 0)
    parent.cost = None if parent.cost is None or added["cost"] is None else parent.cost + added["cost"]
    known = Unanswered.from_stored(before.get("possibly_billed"))
    taken_back = Unanswered(-known.requests, -known.tokens, -(known.cost or 0))
    parent.possibly_billed = Unanswered.total(
        [Unanswered.from_stored(parent.possibly_billed), unsure, taken_back]
    ).to_stored()
    call.counted = {name: getattr(child, name) for name in (*_COUNTS, "cost", "possibly_billed")}
    call.counted |= used_by(child)
    return added


def options_for(parent: Run, call: Call, own: Budget, going: Sequence[Call], sharers: int) -> RunOptions:
    """Give the child a share of the budget that is not yet spent or allotted.

    The child's `own` budget applies only where the parent has none.
    """
    limits: dict[str, Any] = {}
    for name, used in used_by(parent).items():
        if (most := parent.options.get(name)) is None:
            limits[name] = getattr(own, name)
            continue
        lent = sum(each.child.options[name] - each.counted.get(name, 0) for each in going if each.child)
        limit = call.counted.get(name, 0) + max(0, most - used - lent) / sharers
        limits[name] = int(limit) if name == "max_tokens" else limit
    return replace(RunOptions(**parent.options), **limits)


def parents_shortfall(parent: Run, reached: Shortfall) -> Shortfall:
    used = used_by(parent)[reached.budget]
    return Shortfall(budget=reached.budget, most=parent.options[reached.budget], used=used, needed=reached.needed)
