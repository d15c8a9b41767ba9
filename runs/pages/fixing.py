"""Fix with chat: what went wrong in a run, brought into the conversation about its agent."""

from collections.abc import Iterator
from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from designer.chat.turns import Evidence, chat_url, start_turn
from designer.definition.withheld import Withheld
from designer.errors import Conflict
from designer.fields import dump_json
from designer.models import Agent, Revision, StoredFile
from designer.web.access import editable_agent
from designer.web.http import Request, go_to
from designer.wording import clipped
from runs.access import visible_run
from runs.models import Run
from runs.pages.grid.batches import batches_of

_FILES, _ROWS, _WARNINGS, _OUTPUTS = 3, 6, 5, 4


def drift(revision: Revision, agent: Agent) -> list[str]:
    return [] if revision.definition == agent.draft else ["The draft has been edited since this ran."]


@require_POST
def fix_with_chat(request: Request, run_id: UUID) -> HttpResponse:
    run = visible_run(request, run_id)
    agent = editable_agent(request, run.agent_id)
    if run.is_active:
        raise Conflict("This run is still going. Wait for its end, or stop it.")
    lines = [*drift(run.revision, agent), *_findings(run)]
    evidence = Evidence(f"Run: {run.get_status_display()}", run.get_absolute_url(), "\n".join(lines))
    files = run.files.filter(kind__in=[StoredFile.Kind.INPUT, StoredFile.Kind.DOCUMENT])[:_FILES]
    if run.status == Run.Status.FAILED or run.warnings:
        message = "This run went wrong. Find out why and fix the agent, or tell me if the cause lies elsewhere."
        start_turn(agent, request.user, message, files, evidence)
    else:
        reply = "Nothing failed in this run. What should be different?"
        start_turn(agent, request.user, "Look at this run.", files, evidence, reply=reply)
    return go_to(request, chat_url(agent))


def _findings(run: Run) -> Iterator[str]:
    if run.error:
        yield f"Error: {clipped(run.error, 1_500)}"
    yield from (f"Warning: {clipped(warning, 400)}" for warning in run.warnings[:_WARNINGS])
    yield "Steps: " + clipped(", ".join(f"{step} {status}" for step, status in run.steps.items()), 800)
    failed = run.rows.filter(error__isnull=False).order_by("batch", "number")
    if (count := failed.count()) > _ROWS:
        yield f"{count:,} rows failed. The first {_ROWS}:"
    labels = {batch.span: batch.labels for batch in batches_of(run)}
    for row in failed[:_ROWS]:
        cells = dict(zip(labels[row.batch], row.cells, strict=False))
        for document in (run.revision.definition, run.agent.draft):
            cells = Withheld.by(document).shown_inputs(cells)
        yield f"Row {row.number} {clipped(dump_json(list(cells.values())), 300)} failed: {clipped(row.error, 300)}"
    for output in run.outputs[:_OUTPUTS]:
        yield f"Output “{output['name']}”: {clipped(output.get('text') or '', 400)}"
