"""What the API's routes share: who is calling, how a list is paged, and the shape of a refusal."""

import json
from typing import Annotated, Any, Literal, TypeVar

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Field, Schema
from ninja.security import HttpBearer, SessionAuth
from pydantic import ValidationError

from designer.accounts.tokens import user_for_token
from designer.definition.parsing import Invalid, shape_problems
from designer.errors import UserError

Q = TypeVar("Q", bound="QuerySet[Any]")
S = TypeVar("S", bound=Schema)


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_for_token(token):
            request.user = user
        return user


class BrowserAuth(SessionAuth):
    """A caller with no session gets 401 from the API, where ninja's own class would blame the CSRF token."""

    def __call__(self, request: HttpRequest) -> Any:
        return super().__call__(request) if request.user.is_authenticated else None


class Refusal(Schema):
    detail: str


class ProblemOut(Schema):
    where: str
    message: str


class InvalidOut(Refusal):
    status: Literal["invalid"]
    problems: list[ProblemOut]


REFUSALS = {frozenset({400, 401, 403, 404, 409, 413}): Refusal, 422: InvalidOut}


class Paging(Schema):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    offset: Annotated[int, Field(ge=0, le=2**31)] = 0

    def of(self, items: Q, request: HttpRequest, response: HttpResponse) -> Q:
        """One page, as a plain list. The total and the link to the next page go in the headers."""
        total, end = items.count(), self.offset + self.limit
        response["X-Total-Count"] = total
        if end < total:
            query = request.GET.copy()
            query["offset"] = str(end)
            response["Link"] = f'<{request.build_absolute_uri(request.path)}?{query.urlencode()}>; rel="next"'
        return items[self.offset : end]


def read_object(body: bytes) -> dict[str, Any]:
    """A JSON body that ninja doesn't read, because it is optional or has no fixed fields."""
    try:
        if isinstance(value := json.loads(body or "{}"), dict):
            return value
    except (ValueError, RecursionError):
        pass
    raise UserError("The body must be a JSON object.")


def validated(schema: type[S], value: dict[str, Any]) -> S:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        raise Invalid(*shape_problems(error, value)) from None
