"""The Settings page's card about the OpenTelemetry collector."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from designer.web.http import Request, admins_only
from runs.telemetry.status import current_status


@require_GET
@admins_only
def telemetry_card(request: Request) -> HttpResponse:
    return render(request, "runs/_telemetry.html", {"traces": current_status() if settings.TRACES_URL else None})
