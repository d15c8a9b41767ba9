"""The HTTP API: each app's routers, named by string, behind one sign-in and one way of refusing."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import render
from django.urls import URLPattern
from django.views import defaults
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError
from ninja.operation import Operation

from designer import limits
from designer.api.common import BrowserAuth, TokenAuth
from designer.api.reference import routes_by_tag, shapes
from designer.definition.base import Problem
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.errors import Conflict, UserError

ROUTERS = [
    "designer.api.agents.router",
    "designer.api.files.router",
    "designer.chat.api.router",
    "runs.api.router",
    "runs.triggers.api.router",
    "evaluations.api.router",
]

PREFIX = "api/v1/"
_DESCRIPTION = """\
Send `Authorization: Bearer TOKEN` with each request. A token may do whatever its owner may.

- **To get a result,** start a run, ask for it with `?wait=300` until its `status` is neither `queued` nor `running`, \
and download the files of its `outputs`.
- **Lists** are arrays, paged by `limit` and `offset`. `X-Total-Count` gives the total, and `Link` the next page.
- **A refusal** has a `detail` that says why: 401 without a valid token, 404 for what is not there or not yours, \
409 if things have changed meanwhile, and 422, with `problems`, for a bad agent, input or parameter.
- **Live events** come over the websocket `/ws/runs/{run_id}?after=SEQ`, one JSON message each, with the same header.
"""


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Generated clients name their methods by it, so it must not change when a module moves."""
        return operation.view_func.__name__


api = _Api(
    title="Branchline",
    version="1",
    description=_DESCRIPTION,
    urls_namespace="api",
    auth=[TokenAuth(), BrowserAuth()],
    openapi_url=None,
)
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
    response = _refuse(request, 401, "Send `Authorization: Bearer TOKEN`. Make one on the API tokens page.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return _refuse(request, 403, str(error))


@api.exception_handler(TooManyFieldsSent)
@api.exception_handler(TooManyFilesSent)
@api.exception_handler(MultiPartParserError)
def _unreadable(request: HttpRequest, error: Exception) -> HttpResponse:
    return _refuse(request, 400, f"The request's fields can't be read. {error}")


@cache
def openapi_schema() -> dict[str, Any]:
    """What ninja derives from the routes, with what pydantic derives from the agent's settings classes."""
    schema = dict(api.get_openapi_schema(path_prefix=f"/{PREFIX}"))
    document = AgentDefinition.model_json_schema(ref_template="#/components/schemas/{model}")
    schema["components"]["schemas"] |= document.pop("$defs") | {"AgentDefinition": document}
    return schema


@api.get("/openapi.json", include_in_schema=False)
def openapi(request: HttpRequest) -> dict[str, Any]:
    return openapi_schema()


@api.get("/agent.schema.json", include_in_schema=False)
def agent_schema(request: HttpRequest) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | AgentDefinition.model_json_schema()


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    schema = openapi_schema()
    context = {"description": api.description, "groups": routes_by_tag(schema), "shapes": shapes(schema)}
    return render(request, "designer/api/reference.html", context)


def _served(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_not_required  # the operations answer 401 themselves, where the middleware would redirect to a page
    @wraps(view)
    def served(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = _refuse(request, 405, f"This route doesn't take {request.method}. It takes {allowed}.")
            response["Allow"] = allowed
        return response

    return served


def api_urls() -> tuple[list[URLPattern], str, str]:
    patterns, app_name, namespace = api.urls
    operations = [each for each in patterns if isinstance(each, URLPattern) and each.name != "api-root"]
    for pattern in operations:
        pattern.callback = _served(pattern.callback)
    return operations, app_name, namespace


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's handler for a path that no route matches."""
    if request.path.split("/")[1] != "api":
        return defaults.page_not_found(request, exception)
    return _refuse(request, 404, f"There is no such route, or its id is not a UUID. /{PREFIX}docs lists the routes.")


def server_error(request: HttpRequest) -> HttpResponse:
    if request.path.split("/")[1] != "api":
        return defaults.server_error(request)
    return _refuse(request, 500, "Branchline failed to answer. The server's log has the cause.")
