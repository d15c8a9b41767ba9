"""POST /hooks/SECRET starts a run. The address is the only credential, so the caller learns just the run's id."""

import mimetypes
import secrets
from collections.abc import Collection
from tempfile import SpooledTemporaryFile
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import transaction
from django.db.models import Case, F, Value, When
from django.http import HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.utils.http import parse_header_parameters
from django.utils.text import Truncator
from django.utils.timezone import now
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from designer import limits
from designer.api.common import read_object
from designer.definition.base import Problem
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.encryption import digest
from designer.errors import UserError
from designer.models import Revision
from runs.engine.uploads import Keep, keeping_uploads
from runs.models import Trigger
from runs.triggers.history import add_line, record
from runs.triggers.starting import ready_revision, run_started_for, saved_inputs, start_for

CALLS = limits.Limit("BRANCHLINE_MAX_HOOK_CALLS", 60, "requests a minute")
_FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
_UNREADABLE = (TooManyFieldsSent, TooManyFilesSent, MultiPartParserError)
_NOT_READY = "This webhook can't start its agent now. Its owner can see why on the agent's Triggers page."


def give_new_address(trigger: Trigger) -> str:
    """Returns the secret, of which the trigger keeps only a hash. The caller saves it."""
    secret = f"blh_{secrets.token_urlsafe(32)}"
    trigger.sha256, trigger.hint = digest(secret), secret[:8]
    return secret


@csrf_exempt
@login_not_required
@require_POST
def receive(request: HttpRequest, secret: str) -> JsonResponse:
    trigger = Trigger.objects.filter(sha256=digest(secret)).select_related("owner").first()
    if trigger is None:
        return _refusal(404, "There is no such webhook. It may have been deleted, or given a new address.")
    if too_many := _count_call(trigger):
        return too_many
    key = request.headers.get("Idempotency-Key") or request.headers.get("webhook-id") or ""
    what = f"Request {Truncator(key).chars(60)}" if key else "Request"
    if run := run_started_for(trigger, key):
        add_line(trigger, what=what, run=run, note="Sent again, so no second run was started.")
        return JsonResponse({"run": run.pk}, status=202)
    if trigger.paused:
        add_line(trigger, what=what, note="Turned away, because the webhook was paused.")
        return _refusal(409, "This webhook is paused.")
    try:
        revision, agent = ready_revision(trigger)
    except UserError as error:
        record(trigger, what, error=str(error))
        return _refusal(409, _NOT_READY)
    try:
        return _start(request, trigger, revision, agent, key=key, what=what)
    except (UserError, RequestDataTooBig, *_UNREADABLE) as error:
        status, reason = _status_and_reason(error)
        record(trigger, what, error=Truncator(reason).chars(2_000))
        if isinstance(error, Invalid):
            problems = [each.to_json() for each in error.problems]
            return JsonResponse({"detail": reason, "status": "invalid", "problems": problems}, status=status)
        return _refusal(status, reason)


def _refusal(status: int, detail: str) -> JsonResponse:
    return JsonResponse({"detail": detail}, status=status)


def _status_and_reason(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestDataTooBig):
        most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        return 413, f"The request's fields are over the limit of {most:,} bytes. Send long content as a file."
    if isinstance(error, _UNREADABLE):
        return 400, f"The request's fields can't be read. {error}"
    return 422 if isinstance(error, Invalid) else 413 if isinstance(error, limits.OverLimit) else 400, str(error)


def _count_call(trigger: Trigger) -> JsonResponse | None:
    """The refusal, if this minute has had its calls. Counted in the database, so that all web servers share it."""
    moment, most = now(), CALLS.value
    minute, this = moment.replace(second=0, microsecond=0), Trigger.objects.filter(pk=trigger.pk)
    calls = trigger.calls if trigger.minute == minute else 0
    if calls <= most:  # beyond that a flood costs no more writes
        with transaction.atomic():
            this.update(calls=Case(When(minute__gte=minute, then=F("calls") + 1), default=Value(1)), minute=minute)
            calls = this.values_list("calls", flat=True).first() or 0
        if calls == most + 1:
            reason = f"More than {most:,} requests came within a minute, and the rest were told to try again later."
            record(trigger, "Requests", error=f"{reason} An admin can raise {CALLS.variable}.")
    if calls <= most:
        return None
    response = _refusal(429, f"This webhook takes {most:,} requests a minute. Try again after Retry-After seconds.")
    response["Retry-After"] = 60 - moment.second
    return response


def _start(
    request: HttpRequest, trigger: Trigger, revision: Revision, agent: AgentDefinition, *, key: str, what: str
) -> JsonResponse:
    ignored: list[str] = []
    with keeping_uploads(trigger.owner) as keep:
        if trigger.input:
            arrived = _whole_body(request, agent, trigger.input, keep)
        else:
            arrived, ignored = _fields(request, agent, saved_inputs(trigger), keep)
        run = start_for(trigger, revision, arrived, key)
    note = ignored and f"Ignored, as no input or a fixed one: {Truncator(', '.join(ignored)).chars(200)}."
    record(trigger, what, run=run, note=note or "")
    return JsonResponse({"run": run.pk} | ({"ignored": ignored} if ignored else {}), status=202)


def _fields(
    request: HttpRequest, agent: AgentDefinition, fixed: Collection[str], keep: Keep
) -> tuple[dict[str, Any], list[str]]:
    """The inputs, and the names of other fields: few senders can be told to send only what the agent takes."""
    sent: dict[str, Any] = dict(request.POST.lists()) if request.content_type in _FORMS else read_object(request.body)
    inputs = {item.name: item for item in agent.inputs if item.name not in fixed}
    ignored = [name for name in {**sent, **request.FILES} if name.partition(".")[0] not in inputs]
    arrived = {name: value for name, value in sent.items() if name not in ignored and value not in (None, "", [""])}
    for name in arrived:
        # Text would be taken for the id of one of the owner's files.
        if name in inputs and inputs[name].holds_files:
            raise Invalid(Problem(("inputs", name), f"The input “{name}” takes a file. Upload it as multipart."))
    for name in inputs.keys() & request.FILES.keys():
        files = [keep(upload, upload.name or "") for upload in request.FILES.getlist(name)]
        arrived[name] = [*arrived.get(name, []), *files]
    return arrived, ignored


def _whole_body(request: HttpRequest, agent: AgentDefinition, name: str, keep: Keep) -> dict[str, Any]:
    if request.content_type == "multipart/form-data":
        raise UserError(f"This webhook takes its whole body as “{name}”. Send the content itself, not a form.")
    if not any(item.name == name and item.holds_files for item in agent.inputs):
        try:
            return {name: request.body.decode(request.encoding or "utf-8")}
        except UnicodeError:
            raise UserError("The body is not UTF-8 text. Send that, or name its charset in Content-Type.") from None
    named = parse_header_parameters(request.headers.get("Content-Disposition", ""))[1].get("filename")
    suffix = "" if request.content_type in _FORMS else mimetypes.guess_extension(request.content_type or "")
    with SpooledTemporaryFile(2**20) as body:
        while block := request.read(2**20):
            body.write(block)
        return {name: keep(body, named or f"{name}{suffix or ''}") if body.tell() else None}
