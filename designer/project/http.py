"""What views share: the type of their request, and how to answer htmx."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails


class Request(HttpRequest):
    """A request as a view behind sign-in gets it."""

    user: User
    htmx: HtmxDetails


def wants_fragment(request: Request) -> bool:
    """The Back button can arrive through htmx too, and needs the whole page."""
    return bool(request.htmx) and not request.htmx.history_restore_request


def go_to(request: Request, url: str) -> HttpResponse:
    """Redirect the whole window, whether or not htmx asked."""
    return HttpResponseClientRedirect(url) if request.htmx else HttpResponseRedirect(url)


def go_back(request: Request, otherwise: str) -> HttpResponse:
    """Load afresh the page that sent this htmx request, with its filters."""
    return HttpResponseClientRefresh() if request.htmx else HttpResponseRedirect(otherwise)
