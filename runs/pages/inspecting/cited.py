"""Where a citation leads: to its document, or to the passages of it that the reader's runs show."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from designer.models import StoredFile
from designer.web.http import Request
from runs.journal.events import Ended
from runs.journal.trace import read_all
from runs.models import Run
from runs.pages.sources import source_rows

_MOST_RUNS = 5
_UNSEEN = "This document is private to whoever started the run, or has been deleted. Ask them for a copy."


@require_GET
def cited_document(request: Request, file_id: UUID) -> HttpResponse:
    if StoredFile.objects.visible_to(request.user).filter(pk=file_id).exists():
        return redirect("document", file_id)
    runs = Run.objects.visible_to(request.user).filter(private_files__file=file_id).order_by("-created_at")
    shown = [(run, found) for run in runs[:_MOST_RUNS] if (found := _passages_in(run, str(file_id)))]
    if not shown:
        return render(request, "error.html", {"message": _UNSEEN}, status=404)
    return render(request, "runs/cited.html", {"shown": shown, "source": shown[0][1][0]})


def _passages_in(run: Run, file_id: str) -> list[dict[str, Any]]:
    """The document with its quotes and passages, from each step that has some."""
    results = (event.data.values for event in read_all(run.events.all(), Ended))
    sources = (source for data in results if "sources_used" in data for source in source_rows(data))
    return [source for source in sources if source["id"] == file_id and (source["quotes"] or source["passages"])]
