"""What views share: the type of their request, who may call them, and how to answer htmx."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails


class Request(HttpRequest):
    """A request as a view behind sign-in gets it."""

    user: User
    htmx: HtmxDetails


def admins_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def checked(request: Request, **arguments: Any) -> HttpResponse:
        if not request.user.is_staff:
            raise PermissionDenied("Only an admin can manage people and connections.")
        return view(request, **arguments)

    return checked


def public_url(request: HttpRequest, path: str) -> str:
    """An address that works for other people too."""
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)


def wants_fragment(request: Request) -> bool:
    """The Back button can arrive through htmx too, and needs the whole page."""
    return bool(request.htmx) and not request.htmx.history_restore_request


def go_to(request: Request, url: str) -> HttpResponse:
    """Redirect the whole window, whether or not htmx asked."""
    return HttpResponseClientRedirect(url) if request.htmx else HttpResponseRedirect(url)


def go_back(request: Request, otherwise: str) -> HttpResponse:
    """Load afresh the page that sent this htmx request, with its filters."""
    return HttpResponseClientRefresh() if request.htmx else HttpResponseRedirect(otherwise)
