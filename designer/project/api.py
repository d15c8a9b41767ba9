"""The HTTP API: each app's routers, named by string, behind one sign-in and one way of refusing."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from designer import limits
from designer.api.common import BrowserAuth, TokenAuth
from designer.definition.base import Problem
from designer.definition.parsing import Invalid
from designer.errors import Conflict, UserError

ROUTERS = [
    "designer.api.agents.router",
    "designer.api.files.router",
    "runs.api.router",
    "evaluations.api.router",
]

api = NinjaAPI(title="Branchline", version="1", urls_namespace="api", auth=[TokenAuth(), BrowserAuth()], docs_url=None)
for router in ROUTERS:
    api.add_router("", router)


def _refuse(request: HttpRequest, code: int, detail: str, **more: Any) -> HttpResponse:
    return api.create_response(request, {"detail": detail, **more}, status=code)


@api.exception_handler(Invalid)
def _invalid(request: HttpRequest, error: Invalid) -> HttpResponse:
    return _refuse(request, 422, str(error), status="invalid", problems=[each.to_json() for each in error.problems])


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    problems = [Problem(tuple(each["loc"]), f"{each['loc'][-1]}: {each['msg']}.") for each in error.errors]
    return _invalid(request, Invalid(*problems))


@api.exception_handler(UserError)
def _refused(request: HttpRequest, error: UserError) -> HttpResponse:
    return _refuse(request, 409 if isinstance(error, Conflict) else 400, str(error))


@api.exception_handler(RequestDataTooBig)
def _too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _refuse(request, 413, str(limits.AGENT_BYTES.exceeded("The request")))


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return _refuse(request, 404, "There is nothing with this id that you may see.")


@api.exception_handler(AuthenticationError)
def _unknown_caller(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = _refuse(request, 401, "Send `Authorization: Bearer TOKEN`. `branchline token` prints a token.")
    response["WWW-Authenticate"] = "Bearer"
    return response


def api_urls() -> tuple[list[URLResolver | URLPattern], str, str]:
    patterns, app_name, namespace = api.urls
    for pattern in patterns:
        # The operations answer 401 themselves, where the middleware would redirect to a page.
        if isinstance(pattern, URLPattern) and pattern.name not in ("openapi-json", "api-root"):
            login_not_required(pattern.callback)
    return patterns, app_name, namespace
