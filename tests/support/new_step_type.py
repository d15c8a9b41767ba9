"""A whole step type in one file. Load it with `pytest -p`, since a type is registered before any agent is read."""

from typing import Literal

from designer.definition.base import Step, setting
from designer.definition.steps import register
from designer.definition.traits import Reuse
from designer.llm.types import Tool
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner

CALLS = []  # the outside world: what each call that was carried out sent


class Counter(Step):
    title = "Counter"
    purpose = "Look at a counter in another system, or raise it."
    icon = "table"
    group = "outside"
    runner_module = __name__
    is_tool = True
    formats = frozenset({"text"})

    type: Literal["counter"]
    action: Literal["look", "raise"] = setting("look", "Action")
    labels: dict[str, str] = setting({}, "Labels", "Sent with the call.", references=True)
    counter: str = setting("", "Counter", needed=True)

    @property
    def has_effects(self):
        return self.action == "raise"

    @property
    def reuse(self):
        return Reuse.NEVER


async def run(step, ctx):
    CALLS.append((step.action, step.counter, ctx.value(step.labels)))
    return StepResult(text=f"Call {len(CALLS)}")


async def dry_run(step, ctx):
    return StepResult(text=f"Would raise {step.counter}")


def preflight(step, ahead):
    from designer.errors import UserError

    if ahead.value(step.labels).get("team") == "nobody":
        raise UserError("There is no such team.")


def estimate(step, rehearsed):
    from runs.steps.contract.forecasts import Forecast, Spend

    return Forecast(Spend(requests=1, tokens=7), [f"“{step.label}” may count otherwise."])


async def tools(step, ctx):
    from runs.steps.contract.tools import Offer

    def offer(name):
        return Offer(Tool(f"{step.id}_{name}", name, {"type": "object", "properties": {}}), lambda _: {"counter": name})

    return [offer("cats"), offer("dogs")]


register(Counter)
RUNNER = Runner(Counter, run, preflight=preflight, estimate=estimate, tools=tools, dry_run=dry_run)
