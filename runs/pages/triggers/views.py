"""What people do to a trigger from its menu, and the history of a trigger or a schedule."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.definition.values import fingerprint
from designer.errors import UserError
from designer.web.http import Request, go_back, go_to, wants_fragment
from designer.wording import counted
from runs.models import Firing, Schedule, Trigger, WatchedFile
from runs.pages.triggers.secrets import secret_context
from runs.triggers import callbacks, folders, saving


def _own(request: Request, trigger_id: UUID) -> Trigger:
    return get_object_or_404(Trigger.objects.changeable_by(request.user), pk=trigger_id)


@require_GET
def trigger_history(request: Request, trigger_id: UUID) -> HttpResponse:
    return _history(request, get_object_or_404(Trigger.objects.visible_to(request.user), pk=trigger_id))


@require_GET
def schedule_history(request: Request, schedule_id: UUID) -> HttpResponse:
    return _history(request, get_object_or_404(Schedule.objects.visible_to(request.user), pk=schedule_id))


def _history(request: Request, source: Schedule | Trigger) -> HttpResponse:
    # A file can be taken again only from its latest line.
    lines = source.firings.select_related("run", "watched", "delivery").annotate(latest=Max("watched__firings"))
    page = Paginator(lines.order_by("-pk"), 50).get_page(request.GET.get("page"))
    shown = fingerprint([_state_of(line) for line in page])
    if wants_fragment(request) and request.GET.get("shown") == shown:
        return HttpResponse(status=204)
    template = "runs/triggers/_history.html" if wants_fragment(request) else "runs/triggers/history.html"
    return render(request, template, {"source": source, "agent": source.agent, "page": page, "shown": shown})


def _state_of(line: Firing) -> list[object]:
    delivery = getattr(line, "delivery", None)
    changing = [line.run and line.run.status, line.watched and line.watched.state, delivery and delivery.tries]
    return [line.pk, line.error, line.note, *changing]


@require_POST
def pause(request: Request, trigger_id: UUID) -> HttpResponse:
    """With `resume` it goes on."""
    trigger = get_object_or_404(Trigger.objects.visible_to(request.user), pk=trigger_id)
    saving.set_paused(trigger, "resume" not in request.POST)
    return go_back(request, trigger.get_absolute_url())


@never_cache
@require_http_methods(["GET", "POST"])
def rotate(request: Request, trigger_id: UUID) -> HttpResponse:
    """GET is the dialog that asks first."""
    trigger = _own(request, trigger_id)
    if request.method == "GET":
        return render(request, "runs/triggers/_rotate.html", {"trigger": trigger})
    return render(request, "runs/triggers/_rotated.html", secret_context(request, trigger, saving.rotate(trigger)))


@require_POST
def retry(request: Request, trigger_id: UUID) -> HttpResponse:
    """A callback's failed messages, a folder's refused files, or with `file` one that was passed over."""
    trigger = _own(request, trigger_id)
    if trigger.kind == Trigger.Kind.CALLBACK:
        outcome = f"{counted(callbacks.send_again(trigger), 'message')} will be sent again"
    else:
        one = request.POST.get("file", "")
        files = trigger.watched.filter(**{"key": one[:64]} if one.isalnum() else {"state": WatchedFile.State.REFUSED})
        outcome = f"{counted(folders.take_again(files), 'file')} will be tried again"
    messages.success(request, f"{outcome}{' once you resume it' if trigger.paused else ''}.")
    return go_back(request, trigger.get_absolute_url())


@require_POST
def send_test(request: Request, trigger_id: UUID) -> HttpResponse:
    trigger = _own(request, trigger_id)
    if trigger.kind != Trigger.Kind.CALLBACK or trigger.paused:
        raise UserError("Only a callback that isn't paused can send a test.")
    callbacks.queue_test(trigger)
    return go_to(request, reverse("trigger-history", args=[trigger.pk]))


@require_http_methods(["GET", "POST"])
def delete(request: Request, trigger_id: UUID) -> HttpResponse:
    """GET is the dialog that asks first."""
    trigger = get_object_or_404(Trigger.objects.deletable_by(request.user), pk=trigger_id)
    if request.method == "GET":
        return render(request, "runs/triggers/_delete.html", {"trigger": trigger})
    saving.delete_with_files(trigger)
    messages.success(request, f"The {trigger.noun} was deleted. The agent's runs are kept.")
    return go_back(request, trigger.get_absolute_url())
