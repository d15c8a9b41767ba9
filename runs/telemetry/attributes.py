"""Spans' names and attributes, in OpenTelemetry's GenAI conventions.

All of this is sent whether content is on or not, so it holds only figures, Branchline's own words and the names in an
agent's design. Each field is listed here by name, so a new one stays private.
"""

import re

from runs.journal import events
from runs.journal.events import Began, EventData, ModelRequested, StageStarted, ToolStarted
from runs.models import Run
from runs.shapes import Json, RunReport
from runs.steps.agent.own_tools import OWN_TOOLS

Named = tuple[str, Json]

_OPERATION = "gen_ai.operation.name"
_PROVIDERS = {"azure": "azure.ai.openai", "gemini": "gcp.gemini", "other": "openai_compatible"}
# A stage's name may hold a file's name, or a tool's that a model made up.
_PLAIN_STAGE = re.compile(
    r"Turn \d+|Search|Cut into chunks|Summarise the chunks|Combine the notes|Write the (answer|readers' instructions)"
    r"|Read the pages that are pictures|The sample, (one row|\d+ rows) a request"
)
# The events that become events of a span, with their fields that hold no content.
MOMENTS: dict[type[EventData], tuple[str, ...]] = {
    events.BudgetReached: ("budget", "most", "used", "needed"),
    events.CheckFailed: (),
    events.ChildSettled: ("run", "status"),
    events.EffectReceipt: ("status", "row"),
    events.FileSaved: (),
    events.ModelRejected: ("request",),
    events.ModelWait: ("seconds",),
    events.Note: (),
    events.Notice: (),
    events.QuestionAnswered: (),
    events.QuestionAsked: (),
    events.RowsCorrected: (),
    events.RowsRetried: ("count",),
    events.RowsReviewed: ("approved", "rejected", "added"),
    events.StepSkipped: ("name",),
}


def of_run(run: Run) -> Named:
    name = run.revision.definition["name"]
    return f"invoke_agent {name}", {
        _OPERATION: "invoke_agent",
        "gen_ai.agent.id": str(run.agent_id),
        "gen_ai.agent.name": name,
        "gen_ai.agent.version": run.revision.number and str(run.revision.number),
        "user.id": str(run.owner_id),
        "branchline.run.id": str(run.pk),
        "branchline.run.origin": run.origin,
    }


def of_report(report: RunReport) -> Json:
    """Not under `gen_ai.usage`, since viewers add that up over a trace and would count each token twice."""
    usage = report["usage"]
    return {
        "branchline.run.requests": usage["requests"],
        "branchline.run.tokens": usage["prompt_tokens"] + usage["completion_tokens"],
        "branchline.run.cost": usage["cost"],
        "branchline.run.warning_count": len(report["warnings"]),
        "branchline.run.possibly_billed_requests": (report.get("possibly_billed") or {}).get("requests"),
    }


def of_step(step: str, event: Began) -> Named:
    attributes = {"branchline.step.id": step, "branchline.step.type": event.step_type}
    if isinstance(event, ToolStarted):
        name, tool = _of_tool(step)
        return name, tool | attributes
    return event.name, attributes


def of_stage(run: Run, event: StageStarted, has_content: bool) -> Named:
    if (tool := event.details.get("tool")) is not None:
        return _of_tool(tool if has_content or tool in OWN_TOOLS or tool in run.steps else "unknown")
    if has_content or _PLAIN_STAGE.fullmatch(event.name):
        return event.name, {}
    return "Read a document" if event.name.startswith("Read ") else "Stage", {}


def _of_tool(name: str) -> Named:
    return f"execute_tool {name}", {_OPERATION: "execute_tool", "gen_ai.tool.name": name}


def of_request(event: ModelRequested) -> Named:
    operation = "embeddings" if event.embedding else "chat"
    return f"{operation} {event.model}", {
        _OPERATION: operation,
        "gen_ai.provider.name": _PROVIDERS.get(event.provider or "", event.provider),
        "gen_ai.request.model": event.model,
        "gen_ai.usage.input_tokens": event.prompt_tokens,
        "gen_ai.usage.output_tokens": event.completion_tokens,
        "gen_ai.usage.cache_read.input_tokens": event.cached_tokens,
        "gen_ai.usage.cost": event.cost,
        "branchline.request.id": event.request,
        "branchline.request.attempt": event.attempt,
        "branchline.request.rows": event.rows or None,
        "branchline.request.possibly_billed": event.possibly_billed,
    }


def of_moment(event: EventData) -> Json:
    return {f"branchline.{name}": getattr(event, name) for name in MOMENTS[type(event)]}
