"""What a run was given and what it delivered."""

from typing import Any

from django.db.models import Count

from designer.definition.values import public
from designer.formats.citations import replace_citations
from runs.engine.outputs import with_drafts_marked
from runs.engine.start import inputs_of
from runs.journal.events import Ended, RunFinished
from runs.journal.trace import Stored, read_all
from runs.models import Run
from runs.pages.grid.batches import batches_of
from runs.pages.inspecting.values import add_notes, shown_values
from runs.shapes import RunOutput


def results_context(run: Run) -> dict[str, Any]:
    inputs = public(inputs_of(run))
    steps = run.definition.steps_by_id
    drafts = {steps[question["step"]].reviews for question in run.questions}  # the question shows them
    stored = with_drafts_marked(run)
    outputs = [output for output in stored if output["delivered"] and output["step"] not in drafts]
    add_notes(run, [inputs, [output["files"] for output in outputs]])
    promised = {output.name: output.description for output in run.definition.outputs}
    endings = read_all(run.events.all(), RunFinished) if run.attempt > 1 else []
    pending = _pending_corrections(run)

    def shown(output: RunOutput) -> dict[str, Any]:
        made_from = {output["step"], *run.definition.upstream(output["step"])}
        return {
            **output,
            "pending": sum(count for step, count in pending if step in made_from),
            "description": promised[output["name"]],
            "plain_text": replace_citations(output["text"], lambda cited: f"[{cited.rank}]"),
            "versions": _earlier_versions(output, endings),
            "from_batch": steps[output["step"]].has_rows,
            "from_agent": steps[output["step"]].follows_outputs,
        }

    skipped = [output.name for output in run.definition.outputs if run.steps.get(output.source) == "skipped"]
    held_back = [output for output in stored if "draft" in output and not (run.questions or run.is_active)]
    return {
        "inputs": shown_values(inputs),
        "outputs": [shown(output) for output in outputs],
        "held_back": held_back,
        "skipped": skipped,
        "readings": _readings(run, outputs),
    }


def _pending_corrections(run: Run) -> list[tuple[str, int]]:
    """How many wait for a rebuild, by step of the flow."""
    counts = dict(run.corrections.filter(pending=True).values_list("batch").annotate(Count("pk")))
    batches = [batch for batch in batches_of(run) if not batch.replaced] if counts else []
    return [(batch.step.tool_of or batch.step.id, counts.get(batch.span, 0)) for batch in batches]


def _earlier_versions(output: RunOutput, endings: list[Stored[RunFinished]]) -> list[dict[str, Any]]:
    """What this output held each time that the run ended, oldest first, without what it holds now."""
    versions: dict[str, dict[str, Any]] = {}
    for ending in endings:
        for old in ending.data.report["outputs"]:
            if old["name"] == output["name"] and old["delivered"]:
                versions.setdefault(_identity(old), {**old, "at": ending.at})
    versions.pop(_identity(output), None)
    return list(versions.values())


def _identity(output: RunOutput) -> str:
    return " ".join(file["id"] for file in output["files"]) or str(output["text"])


def _readings(run: Run, outputs: list[RunOutput]) -> list[tuple[str, dict[str, Any]]]:
    """The sources of steps that read documents for a later one, whose citations lead back to them."""
    shown = {output["step"] for output in outputs if output["data"].get("sources")}
    readers = [step.id for step in run.definition.steps if "sources" in step.gives() and step.id not in shown]
    if not (readers and outputs):
        return []
    finished = read_all(run.events.filter(step__in=readers), Ended)
    data = {(event.step, event.data.span): event.data.values for event in finished}
    steps = run.definition.steps_by_id
    return [(steps[step].label, each) for (step, _), each in data.items() if each.get("sources")]
