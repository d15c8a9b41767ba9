"""The agent's page."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from designer.editor.drafts import objects, steps_of, text, title_of
from designer.models import Agent
from designer.web.access import visible_agent
from designer.web.http import Request


@require_safe
def agent_page(request: Request, agent_id: UUID) -> HttpResponse:
    agent = visible_agent(request, agent_id)
    can_edit = Agent.objects.editable_by(request.user).filter(pk=agent.pk).exists()
    unsaved = can_edit and agent.is_only_a_draft and bool(agent.draft.get("steps"))
    document = agent.revision.definition if agent.revision and not unsaved else agent.draft
    steps = steps_of(document)
    context = {
        "agent": agent,
        "document": document,
        "inputs": objects(document.get("inputs")),
        "outputs": [
            (output, title_of(steps.get(text(output.get("from")), {}))) for output in objects(document.get("outputs"))
        ],
        "can_edit": can_edit,
        "unsaved": unsaved,
        "has_draft": agent.draft != document,
    }
    return render(request, "designer/agent.html" if can_edit else "designer/agent_to_run.html", context)
