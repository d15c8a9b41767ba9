"""An HTTP step's request as the panel shows it, made by the code that makes the real one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from designer.definition import requests
from designer.definition.base import Step
from designer.definition.references import Reference, sole_reference, split
from designer.definition.traits import Calls
from designer.editor.curl import read_curl
from designer.editor.drafts import samples_of, typed
from designer.editor.editing import posted_document
from designer.editor.panel.surroundings import Surroundings
from designer.errors import UserError
from designer.models import Credential
from designer.outside.secrets import Secret
from designer.web.access import editable_agent
from designer.web.http import Request


@dataclass(frozen=True)
class Preview:
    text: str = ""
    about: str = ""
    warnings: list[str] = field(default_factory=list)


def preview_of(around: Surroundings) -> Preview:
    step = typed(around.step)
    if not (step and (calls := step.calls) and calls.url.strip()):
        return Preview(about="It shows here once there is an address.")
    sampled: set[Reference] = set()
    stood_in: set[Reference] = set()

    def fill(template: str) -> requests.Pieces:
        return [piece if isinstance(piece, str) else filled(piece) for piece in split(template)]

    def filled(reference: Reference) -> requests.Filled:
        sample = _sample(reference, step, around)
        (stood_in if sample is None else sampled).add(reference)
        text = f"{reference.name}.{reference.part}".rstrip(".").upper() if sample is None else sample
        return requests.Filled(str(reference), text, text)

    whole = isinstance(calls.body, str) and sole_reference(calls.body)
    try:
        request = requests.build(calls.method, calls.url, calls.headers, "" if whole else calls.body, fill)
    except UserError as error:
        return Preview(about=f"It can’t be made yet. {error}")
    warnings = list(_secrets_written_in(calls))
    request = replace(request, body=f"(all of {whole})") if whole else request
    if calls.credential:
        request = _with_credential(request, calls.credential, around, warnings)
    if step.has_effects and not requests.header_of(request.headers, "Idempotency-Key"):
        request = replace(request, headers=request.headers | {"Idempotency-Key": "(one for each send)"})
    about = ["Values come from the samples." * bool(sampled), "Names in capitals stand for values." * bool(stood_in)]
    return Preview(f"{request.line}\n{request.content()}".strip(), " ".join(filter(None, about)), warnings)


def _sample(reference: Reference, step: Step, around: Surroundings) -> str | None:
    if step.is_cell(reference):
        column = around.account.table(step.goes_through).find(reference.part)
        return next(iter(column.first_cells() or column.choices), None) if column else None
    item = around.inputs.get(reference.name, {})
    is_text = item.get("type") not in ("file", "files")
    return next(iter(samples_of(item)), None) if is_text else None


def _secrets_written_in(calls: Calls) -> Iterator[str]:
    in_query = [name for name, _ in parse_qsl(calls.url.partition("?")[2])]
    for name in filter(requests.holds_secret, [*calls.headers, *in_query]):
        yield f"Whoever can see or export this agent can read “{name}”. If it is secret, use a credential."


def _with_credential(
    request: requests.Request, name: str, around: Surroundings, warnings: list[str]
) -> requests.Request:
    saved = Credential.objects.usable_by(around.user).named(name)
    if saved is None:
        warnings.append(f"You have no credential “{name}”, so your own runs will be refused.")
        return request
    secret = Secret(saved.name, saved.kind, saved.host_list, saved.label, "")  # type: ignore[arg-type]
    if request.url.lower().startswith("http"):
        try:
            secret.check(request.url)
        except UserError as error:
            warnings.append(str(error))
    if saved.kind == Credential.Kind.ADDRESS:
        return replace(request, url=f"(the secret address at {saved.hosts})")
    return replace(request, headers=request.headers | {secret.header()[0]: "•••"})


@require_POST
def preview(request: Request, agent_id: UUID) -> HttpResponse:
    editable_agent(request, agent_id)
    around = Surroundings(posted_document(request), request.user, request.POST.get("subject", ""))
    return JsonResponse(
        {"html": render_to_string("designer/editor/widgets/_request.html", {"preview": preview_of(around)})}
    )


@require_POST
@sensitive_post_parameters("line")
def from_curl(request: Request, agent_id: UUID) -> HttpResponse:
    editable_agent(request, agent_id)
    pasted = read_curl(request.POST.get("line", ""))
    return JsonResponse({"settings": pasted.settings, "leftOut": pasted.left_out})
