"""What the run page says about batches that learn, and its two buttons for them."""

from copy import deepcopy
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_POST

from designer.editor.drafts import kind_of, steps_of
from designer.errors import Conflict
from designer.models import Agent
from designer.web.http import Request, go_to
from runs.access import controllable_run, run_changed, visible_run
from runs.engine.learned_rows import ask_about_learned_rows
from runs.journal.learned import accounts_of
from runs.models import Run
from runs.pages.grid.batches import batches_of
from runs.pages.grid.changes import later_steps
from runs.shapes import LearningAccount, StepEstimate
from runs.steps.learning import wording as words


def learning_context(run: Run) -> dict[str, Any]:
    accounts = [] if run.is_active else accounts_of(run)
    return {
        "learning": [shown_account(each) | {"later_corrections": _later_corrections(run, each)} for each in accounts],
        "learnable": [{**step, "about": words.about_estimate(step)} for step in _learnable(run)],
    }


def shown_account(account: LearningAccount) -> dict[str, Any]:
    return {
        **account,
        "sentence": words.in_a_sentence(account),
        "proven": words.percent(account["agreement"]),
        "unanswered": account["total"] - account["rows"] - account["asked"],
        "about_agreement": words.about_agreement(account),
        "about_savings": words.about_savings(account),
        "about_rare_labels": list(words.about_rare_labels(account)),
        "several_columns": len({label["column"] for label in account["labels"]}) > 1,
    }


def _later_corrections(run: Run, account: LearningAccount) -> int:
    batches = (batch for batch in batches_of(run) if batch.span == account["batch"])
    return sum(later.corrections for batch in batches for later in later_steps(batch))


def _learnable(run: Run) -> list[StepEstimate]:
    return [step for step in run.estimate.get("steps", []) if "learning" in step] if run.estimate else []


@require_POST
def ask_learned(request: Request, run_id: UUID) -> HttpResponse:
    ask_about_learned_rows(run := controllable_run(request, run_id), request.user, request.GET.get("batch", ""))
    return run_changed(request, run)


@require_POST
@transaction.atomic
def turn_on(request: Request, run_id: UUID) -> HttpResponse:
    """Changes the draft, and opens the run form with the rehearsal's inputs."""
    run, wanted = visible_run(request, run_id), request.GET.get("step")
    agent = get_object_or_404(Agent.objects.editable_by(request.user), pk=run.agent_id)
    offer = next((step for step in _learnable(run) if step["step"] == wanted), None)
    step = steps_of(draft := deepcopy(agent.draft)).get(offer["step"], {}) if offer else {}
    if not (offer and (settings := kind_of(step).edited_as("learn"))):
        raise Conflict("The agent no longer has this step. Turn on “Learn from the model” in the editor.")
    if not step.get(settings[0]):
        step[settings[0]] = {"agreement": 0.95}
        agent.save_draft(draft, agent.draft_version, request.user)
    messages.success(request, f"“{offer['name']}” now learns from the model. Start the run when you are ready.")
    return go_to(request, f"{reverse('run-form', args=[agent.pk])}?from={run.pk}")
