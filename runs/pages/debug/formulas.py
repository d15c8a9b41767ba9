"""The formula editor's live result, which the step's own runner works out on the first rows of the samples."""

from uuid import UUID

from django.http import JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from designer.editor.drafts import typed
from designer.editor.editing import posted_document
from designer.editor.panel.surroundings import Surroundings
from designer.web.access import editable_agent
from designer.web.http import Request
from runs.steps.contract.runner import Typing, runner_of


@require_POST
def try_formula(request: Request, agent_id: UUID) -> JsonResponse:
    """`operation` counts from 0 in the step `subject`, and `text` is its formula or query as it now stands."""
    editable_agent(request, agent_id)
    around = Surroundings(posted_document(request), request.user, request.POST.get("subject", ""))
    reply: dict[str, object] = {"columns": [], "functions": []}
    if (step := typed(around.step)) and (try_out := runner_of(step).try_out):
        typing = Typing(request.POST.get("operation", ""), request.POST.get("text", ""), timezone.localdate())
        reply |= try_out(step, typing, around.account)
    return JsonResponse(reply)
