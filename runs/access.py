"""What the views of one run share."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import trigger_client_event

from designer.web.http import Request
from runs.models import Run


def visible_run(request: Request, run_id: UUID) -> Run:
    runs = Run.objects.visible_to(request.user).select_related("agent", "revision", "owner")
    return get_object_or_404(runs, pk=run_id)


def controllable_run(request: Request, run_id: UUID) -> Run:
    return get_object_or_404(Run.objects.controllable_by(request.user).select_related("revision"), pk=run_id)


def may_control(request: Request, run: Run) -> bool:
    return Run.objects.controllable_by(request.user).filter(pk=run.pk).exists()


def run_changed(request: Request, run: Run) -> HttpResponse:
    """The page stays where it is, and brings itself up to date."""
    if not request.htmx:
        return redirect(run)
    return trigger_client_event(trigger_client_event(HttpResponse(status=204), "close-dialog"), "run-changed")
